"""Stand-ins that take as long as Qwen3-TTS 1.7B, ECAPA and Whisper large-v3 did on an H100, as prototypes.

Each notes its work in the file that its trait `log` names:
the kind, how many takes or clips, when it began, and how long it was to last.
"""

import random
import time
import zlib
from functools import cache
from pathlib import Path

import numpy as np

from besttake.audio.sound import Audio
from besttake.judges.protocol import RecogniserSpec, SpeakerJudgeSpec
from besttake.text.duration import spoken_seconds
from besttake.workers import loaded
from tests.support.stand_ins import Directed, Ready, RollingSpec, RollingStandIn, StandIns, signs_of, words_in

RATE, SLOTS, ASR_BATCH, ECAPA_BATCH = 24_000, 512, 64, 64
CARD_BYTES = 70 << 30
FRAME_S, PREFILL_S, CODEC_S = 0.0225, 0.001, 0.0035
EMBED_S = 0.0012
ENCODE_S, DECODE_S = 0.010, 0.007 * ASR_BATCH
"""Features and the encoder cost by the clip. The decoder costs the same however few the clips are."""
SLIPS, GARBLED = 0.3, 0.03
"""The shares of takes that are transcribed with one word wrong, and with half of them missing."""


class Card:
    """The stand-ins' own work counts towards their time, as a real model's launches overlap its kernels."""

    def __init__(self, log):
        self._log, self._started, self._rows = Path(log), 0.0, []

    def __enter__(self):
        self._started, self._rows = time.monotonic(), []
        return lambda kind, count, seconds: self._rows.append((kind, count, seconds))

    def __exit__(self, *_):
        with self._log.open("a") as file:
            file.writelines(
                f"{kind} {count} {self._started} {seconds}\n" for kind, count, seconds in self._rows
            )
        time.sleep(max(0, self._started + sum(row[2] for row in self._rows) - time.monotonic()))


@cache
def _syllables():
    """Noise compresses worse than speech, so the FLAC and the pipes have no less to do."""
    t = np.arange(60 * RATE) / RATE
    noise = np.random.default_rng(0).normal(0, 0.02, len(t))
    return ((0.1 * np.sin(2 * np.pi * 140 * t) + noise) * (1.1 + np.sin(2 * np.pi * 4 * t))).astype(
        np.float32
    )


def take_of(request):
    draw = random.Random(request.seed)
    words, luck = request.spoken.split(), draw.random()
    if luck < GARBLED:
        words = words[::2]
    elif luck < GARBLED + SLIPS:
        words[len(words) // 2] = "slip"
    start, length = (
        draw.randrange(20 * RATE),
        round(spoken_seconds(request.spoken) * draw.uniform(0.85, 1.1) * RATE),
    )
    samples = np.pad(_syllables()[start : start + length], RATE // 10)
    signs = signs_of(" ".join(words))
    samples[RATE // 10 :][: len(signs)] = signs
    return Audio(samples, RATE)


class _Discard(list):
    def append(self, item):
        pass


class TimedEngineSpec(RollingSpec):
    rate = RATE

    def load(self, weights, device):
        loaded.free_bytes = lambda device: CARD_BYTES
        return TimedEngine(self.log)


class TimedEngine(RollingStandIn):
    def __init__(self, log):
        super().__init__(StandIns(take_of, batches=_Discard(), steps=_Discard()))
        self._card = Card(log)

    def step(self):
        with self._card as self._spend:
            takes = super().step()
            self._spend("codec", sum(take.seconds for take in takes.values()), CODEC_S * len(takes))
        return takes

    def begin(self, request):
        self._spend("prefill", 1, PREFILL_S)
        return super().begin(request)

    def frame(self, live):
        self._spend("frame", live, FRAME_S)


class TimedJudge(Directed):
    @property
    def files(self):
        return [Ready(self.name, ())]

    def batch_size(self, device):
        return self.batch

    def load(self, weights, device):
        return self

    def embed(self, clips):
        with Card(self.log) as spend:
            spend("embed", len(clips), EMBED_S * len(clips))
            draws = (np.random.default_rng(zlib.crc32(clip.samples[5_000:6_000].tobytes())) for clip in clips)
            vectors = [1 + draw.normal(0, 0.6, 192).astype(np.float32) for draw in draws]
            return [each / np.linalg.norm(each) for each in vectors]

    def transcribe(self, clips, language):
        with Card(self.log) as spend:
            spend("transcribe", len(clips), DECODE_S + ENCODE_S * len(clips))
            return [words_in(Audio(clip.samples[: RATE // 2], RATE)) or "A slice." for clip in clips]


class TimedEcapa(TimedJudge, SpeakerJudgeSpec):
    batch, rate = ECAPA_BATCH, 16_000


class TimedWhisper(TimedJudge, RecogniserSpec):
    batch = ASR_BATCH
