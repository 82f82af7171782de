"""Two engines and three judges that need no weights. They are plugins, declared in `PLUGINS`.

A voice is a warbling tone. A take is a tone near its slice's pitch, with its words written into the signs
of a few samples, where they survive trimming, levelling and 16 bits. The judges read both back.
"""

import io
import os
import random
import re
import signal
import sys
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from threading import Lock

import numpy as np
import soundfile
from cachetools import LRUCache, cached
from pydantic import Field

from besttake.audio.sound import Audio
from besttake.engines.spec import EngineOptions, EngineSpec
from besttake.errors import WorkerDiedError
from besttake.judges.protocol import QualityJudgeSpec, RecogniserSpec, SpeakerJudgeSpec
from besttake.models.weights import Files, Weights
from besttake.text.duration import spoken_seconds
from besttake.workers.worker import CALLS_AT_ONCE, Worker

PLUGINS = Path(__file__).with_name("plugins")
"""Once it is on `sys.path`, the stand-ins are installed."""
RATE = 8_000
PREAMBLE = b"\x5a\xc3\x99\x6e"


def babble(seconds, pitch=200.0, rate=RATE, seed=0):
    """Words of 0.7 s with pauses of 0.2 s, each at its own pitch."""
    t = np.arange(round(seconds * rate)) / rate
    word = (t / 0.9).astype(int)
    pitches = pitch * np.random.default_rng(seed).uniform(0.85, 1.15, word[-1] + 1)
    return (0.3 * np.sin(2 * np.pi * pitches[word] * t) * (t % 0.9 < 0.7)).astype(np.float32)


def write_voice(path, seconds=32, pitch=200.0, rate=RATE):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(_voice_file(path.suffix[1:], seconds, pitch, rate))
    return path


@lru_cache(16)
def _voice_file(format_, seconds, pitch, rate):
    soundfile.write(file := io.BytesIO(), babble(seconds, pitch, rate, seed=int(pitch)), rate, format=format_)
    return file.getvalue()


def signs_of(words):
    return 0.28 * np.unpackbits(np.frombuffer(PREAMBLE + words.encode() + b"\0", np.uint8)) - 0.14


def tone_saying(words, seconds, pitch, lead_s=0.3, tail_s=0.3):
    samples = 0.2 * np.sin(2 * np.pi * pitch * np.arange(round(seconds * RATE)) / RATE)
    signs = signs_of(words)
    samples[100 : 100 + len(signs)] = signs
    return Audio(np.pad(samples, (round(lead_s * RATE), round(tail_s * RATE))).astype(np.float32), RATE)


def words_in(audio):
    signs = (audio.samples > 0).tobytes()
    pieces = signs.split(np.unpackbits(np.frombuffer(PREAMBLE, np.uint8)).tobytes())[1:]
    messages = (np.packbits(np.frombuffer(piece, np.uint8)).tobytes() for piece in pieces)
    return " ".join(message.partition(b"\0")[0].decode() for message in messages)


@cached(
    LRUCache(256),
    key=lambda audio: (zlib.crc32(audio.samples.tobytes()), len(audio.samples), audio.rate),
    lock=Lock(),
)
def pitch_of(audio):
    """Most tests make the same takes from the same slices."""
    size = 1 << len(audio.samples).bit_length()
    power = np.abs(np.fft.rfft(audio.samples, size)) ** 4
    return float((np.fft.rfftfreq(size, 1 / audio.rate) * power).sum() / power.sum())


def as_asked(request, words=None, stretch=1.0, **edges):
    pitch = pitch_of(request.slice.audio) * random.Random(request.seed).uniform(0.8, 1.2)
    seconds = stretch * max(0.3, spoken_seconds(request.spoken))
    return tone_saying(request.spoken if words is None else words, seconds, pitch, **edges)


def press_ctrl_c(request):
    """The take is still being made when the run stops."""
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(0.5)
    return as_asked(request)


@dataclass
class StandIns:
    """What the stand-ins are told to do, and what they have been asked."""

    perform: object = as_asked
    batches: list = field(default_factory=list)
    heard: list = field(default_factory=list)
    rated: int = 0
    embedded: list = field(default_factory=list)
    """Each batch's judge and size."""
    loads: list = field(default_factory=list)
    steps: list = field(default_factory=list)
    """The requests in the rolling engine's slots at each."""
    budgets: list = field(default_factory=list)
    fast_path_error: float = 0.0
    traits: dict = field(default_factory=dict)
    """By name, the attributes in which a stand-in differs from its class."""

    @property
    def requests(self):
        return [request for batch in self.batches for request in batch]

    def forget(self):
        self.batches, self.heard, self.loads, self.steps, self.budgets = [], [], [], [], []
        self.rated, self.embedded = 0, []


class Ready(Files):
    def fetch(self):
        return Weights(self.source, Path("model"), self.source, self.required)

    def is_cached(self):
        return True


_current = StandIns()


def register(stand_ins):
    """Install the stand-ins in this process. `stand_ins` directs the specs that are made from now on."""
    global _current
    _current = stand_ins
    if str(PLUGINS) not in sys.path:
        sys.path.append(str(PLUGINS))


def write_plugin(folder, package, engines=None, judges=None):
    """The metadata that an installer leaves. `engines` and `judges` map names to `module:class`."""
    metadata = Path(folder, f"{package.replace('-', '_')}-1.0.dist-info")
    metadata.mkdir(parents=True, exist_ok=True)
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
    rows = []
    for group, entries in (("engines", engines), ("judges", judges)):
        rows += [f"[besttake.{group}]", *(f"{name} = {value}" for name, value in (entries or {}).items())]
    (metadata / "entry_points.txt").write_text("\n".join(rows))
    return folder


class Directed:
    """A spec that carries the test's `StandIns` with it, into a worker's process too."""

    def __init__(self, name, *others):
        super().__init__(name, *others)
        vars(self).update(_current.traits.get(name, {}), stand_ins=_current)


class StandInOptions(EngineOptions):
    model: str = "first"
    batch: int = 4
    needs_transcript: bool = False
    files: tuple[str, ...] = ()
    """To be read from `model` in the working folder, which other machines do not share."""


class StandInEngine(Directed, EngineSpec):
    options_type, rate, max_chunk_s = StandInOptions, RATE, 30.0
    perform = None
    """In place of the one that all the stand-ins share."""
    lacks = "[\u0e00-\u0e7f]"
    __eq__, __hash__ = object.__eq__, object.__hash__

    @classmethod
    def configure(cls, name, language, options):
        """Its model need not exist."""
        return cls(name, language, options)

    @property
    def needs_transcript(self):
        return self.options.needs_transcript

    def settings(self, weights):
        return {}

    def batch_size(self, device):
        return self.options.batch

    @property
    def files(self):
        return [Ready(self.options.model, self.options.files)]

    def unspeakable(self, spoken, weights):
        return "".join(dict.fromkeys(re.findall(self.lacks, spoken)))

    def load(self, weights, device):
        self.stand_ins.loads.append(self.name)
        for name in self.options.files:
            (weights[0].folder / name).read_bytes()
        return self

    def speak(self, requests):
        self.stand_ins.batches.append(requests)
        return map(self.perform or self.stand_ins.perform, requests)


class PacedOptions(StandInOptions):
    speed: float = Field(default=1.0, ge=0.3, le=3)


class PacedEngine(StandInEngine):
    options_type = PacedOptions

    def settings(self, weights):
        return {"speed": self.options.speed}

    def perform(self, request):
        return as_asked(request, stretch=1 / self.options.speed)


class RollingSpec(StandInEngine):
    """One loaded model serves all its languages."""

    def __eq__(self, other):
        return isinstance(other, RollingSpec) and self.options == other.options

    def load(self, weights, device):
        super().load(weights, device)
        return RollingStandIn(self.stand_ins)


class RollingStandIn:
    """A take holds its slot for as many frames as it lasts."""

    FRAMES_PER_S, FRAMES_PER_STEP, SLOT_BYTES = 12.5, 4, 1 << 20

    def __init__(self, stand_ins):
        self.stand_ins, self.slots, self.waiting, self.live = stand_ins, 0, {}, {}

    def wanted_bytes(self, budget):
        return budget.slots * self.SLOT_BYTES

    def reserve(self, budget, warn):
        self.stand_ins.budgets.append(budget)
        self.slots = max(1, int(min(budget.slots, budget.memory_bytes / self.SLOT_BYTES)))
        return self.slots

    def fast_path_error(self):
        return self.stand_ins.fast_path_error

    def add(self, requests):
        self.waiting |= requests

    def step(self):
        for key in list(self.waiting)[: self.slots - len(self.live)]:
            self.live[key] = self.begin(self.waiting.pop(key))
        self.stand_ins.steps.append([request for request, _, _ in self.live.values()])
        for _ in range(self.FRAMES_PER_STEP):
            self.frame(sum(frames > 0 for _, _, frames in self.live.values()))
            self.live = {
                key: (request, take, frames - 1) for key, (request, take, frames) in self.live.items()
            }
        return {key: self.live.pop(key)[1] for key in list(self.live) if self.live[key][2] <= 0}

    def begin(self, request):
        self.stand_ins.batches.append([request])
        take = self.stand_ins.perform(request)
        return request, take, round(self.FRAMES_PER_S * getattr(take, "seconds", 0))

    def frame(self, live):
        time.sleep(0.0002)


class StandInJudge(Directed):
    slip = str
    """From the words that were said to those that it reports."""
    batch = 1
    is_keyed_by_name = False

    def batch_size(self, device):
        return self.batch

    @property
    def files(self):
        return [Ready(self.name, ())]

    def load(self, weights, device):
        self.stand_ins.loads.append(self.name)
        return self

    @staticmethod
    def angle(clip):
        return 3 * np.log(pitch_of(clip))

    def embed(self, clips):
        self.stand_ins.embedded.append((self.name, len(clips)))
        angles = [self.angle(clip) for clip in clips]
        return [np.array([np.cos(angle), np.sin(angle)], np.float32) for angle in angles]

    def transcribe(self, clips, language):
        self.stand_ins.heard += [language] * len(clips)
        return [self.slip(words_in(clip)) or "purple elephants" for clip in clips]

    def predict_mos(self, clips):
        self.stand_ins.rated += len(clips)
        return [self.opinion(clip) for clip in clips]


class Ear(StandInJudge, SpeakerJudgeSpec):
    batch = 16


class Reader(StandInJudge, RecogniserSpec):
    pass


class Critic(StandInJudge, QualityJudgeSpec):
    @staticmethod
    def opinion(clip):
        """The higher the pitch the better, from 1 at 100 Hz to 5 at 300 Hz."""
        return pitch_of(clip) / 50 - 1


class WorkerThread(ThreadPoolExecutor):
    """In place of a worker's process, so that a test can direct the stand-ins and watch them."""

    def __init__(self, device, threads):
        super().__init__(CALLS_AT_ONCE)
        self._worker = Worker(device)

    def call(self, method, *arguments):
        return self.submit(self._worker.call, method, *arguments)

    def end(self):
        self._worker._post({}, WorkerDiedError("it was ended"))
        self._worker._device_thread.shutdown()
        self.shutdown()


def play(search, answer):
    """Drive a search to its end, with no run behind it."""
    answers = None
    try:
        while True:
            answers = answer(search.send(answers))
    except StopIteration as stop:
        return stop.value
