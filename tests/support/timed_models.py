"""Stand-ins that take as long as the gpu preset's models would on an H100 with 8 cores.

Each that uses the card notes its work in the file that its trait `log` names:
the kind, how many takes or clips, when it began, and how long it was to last.
"""

import random
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from math import ceil
from pathlib import Path

import numpy as np

from besttake.audio.sound import Audio
from besttake.judges.protocol import QualityJudgeSpec, RecogniserSpec, SpeakerJudgeSpec, unit_length
from besttake.judges.quality.distill_mos.shapes import PASS_WINDOWS, WINDOW_SAMPLES
from besttake.judges.quality.distill_mos.spec import DistillMosSpec
from besttake.judges.quality.windows import window_starts
from besttake.judges.speaker.fbank.spec import CamPlusPlusSpec
from besttake.text.duration import spoken_seconds
from besttake.workers import loaded
from tests.support.stand_ins import Directed, Ready, RollingSpec, RollingStandIn, StandIns, signs_of, words_in

RATE, SLOTS, ASR_BATCH, ECAPA_BATCH = 24_000, 512, 64, 64
CARD_BYTES = 70 << 30
FRAME_S, PREFILL_S, CODEC_S, EMBED_S = 0.0225, 0.001, 0.0035, 0.0012
"""Measured on an H100, with prototypes of Qwen3-TTS 1.7B and ECAPA."""
ENCODE_S, DECODE_S = 0.010, 0.007 * ASR_BATCH * 4 / 32
"""Whisper's features and encoder cost by the clip, and its decoder the same however few the clips are. Both
were measured with large-v3. The decoder's cost is scaled to turbo's 4 layers of 32."""
WINDOW_S = 0.001
"""Not measured: one of Distill-MOS's windows is 30 GFLOP, and the card is taken to make 30 TFLOP/s."""
CAMPPLUS_CORE_S = 0.007
"""For each second of speech, features included. Measured on one core of an AMD EPYC."""
CORES, BUSY_CORES = 8, 2
"""The coordinator and the worker's other threads really run, and CAM++ sleeps on the cores that are left."""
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
            return [self._embedding(clip) for clip in clips]

    def _draw(self, clip):
        return np.random.default_rng(zlib.crc32(self.name.encode() + clip.samples[5_000:6_000].tobytes()))

    def _embedding(self, clip):
        return unit_length(1 + self._draw(clip).normal(0, 0.6, 192))

    def transcribe(self, clips, language):
        with Card(self.log) as spend:
            spend("transcribe", len(clips), DECODE_S + ENCODE_S * len(clips))
            return [words_in(Audio(clip.samples[: RATE // 2], RATE)) or "A slice." for clip in clips]


class TimedEcapa(TimedJudge, SpeakerJudgeSpec):
    batch, rate = ECAPA_BATCH, 16_000


@cache
def _free_cores():
    return ThreadPoolExecutor(CORES - BUSY_CORES)


class TimedCamPlusPlus(TimedJudge, SpeakerJudgeSpec):
    rate, cpu_only, batch_size = 16_000, True, CamPlusPlusSpec.batch_size

    def embed(self, clips):
        list(_free_cores().map(time.sleep, [CAMPPLUS_CORE_S * clip.seconds for clip in clips]))
        return [self._embedding(clip) for clip in clips]


class TimedDistillMos(TimedJudge, QualityJudgeSpec):
    rate, batch_size = 16_000, DistillMosSpec.batch_size

    def predict_mos(self, clips):
        with Card(self.log) as spend:
            windows = sum(len(window_starts(len(clip.samples), WINDOW_SAMPLES)) for clip in clips)
            spend("rate", len(clips), WINDOW_S * PASS_WINDOWS * ceil(windows / PASS_WINDOWS))
            return [self._draw(clip).normal(4.2, 0.1) for clip in clips]


class TimedWhisper(TimedJudge, RecogniserSpec):
    batch = ASR_BATCH
