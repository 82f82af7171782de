"""What every engine's benchmark does: both sides speak the same lines, in turns, and are then compared."""

import json
import math
import random
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch

from besttake.engines.protocol import Request, RollingEngine
from besttake.engines.registry import engine_spec
from besttake.models import cuda
from besttake.models.budgets import ModelBudget
from tests.support.takes import load_engine, no_warning, noise_slice, speak

WORDS = ("the", "old", "bridge", "was", "shining", "just", "after", "rain", "and", "nobody", "walked", "home")
WORKING_BYTES = 4e9


@dataclass(frozen=True)
class Setup:
    device: str
    takes: int
    slots: int
    rounds: int
    steps: int | None
    compiles: bool
    makers_python: Path | None
    makers_path: Path | None
    peak_tflops: float | None

    @property
    def on_gpu(self):
        return self.device.startswith("cuda")


class Benchmark:
    """A subclass has the engine's checkpoint and its makers' side."""

    name: str
    fits_fp16: bool
    cpu_takes: int
    gpu_takes: int
    """In a round, for besttake. The makers get the first `makers_takes` of them."""
    makers_takes: int
    rounds = 2
    words = 4, 26

    def __init__(self, setup, folder):
        self.setup, self.folder, self.size = setup, folder, "full" if setup.on_gpu else "reduced"
        self.dtype = str(cuda.precision(setup.device, self.fits_fp16)).removeprefix("torch.")
        self.options = {"steps": setup.steps} if setup.steps else {}

    def write_checkpoint(self):
        raise NotImplementedError

    def time_makers(self, requests):
        """Seconds of speech, and the seconds that they took."""
        raise NotImplementedError

    def compare(self, requests):
        """`max_abs_diff`, and any other figures of agreement in fp32."""
        raise NotImplementedError

    def more_figures(self, rounds, seconds):
        return {}

    def workload(self, takes, seed):
        """Lines of mixed lengths, from eight slices of 6 to 10 s. Each seed gives new lengths."""
        draw = random.Random(seed)
        slices = [
            noise_slice(s, sentence(random.Random(s), round(2.8 * s))) for s in np.linspace(6, 10, 8).tolist()
        ]
        return [
            Request(sentence(draw, draw.randint(*self.words)), draw.getrandbits(31), slices[index % 8])
            for index in range(takes)
        ]

    def load(self, **options):
        return load_engine(
            self.name, self.folder, self.setup.device, ModelBudget(8), cpu_bf16=True, **self.options | options
        )

    def load_in_fp32(self):
        torch.backends.cudnn.allow_tf32 = False
        with patch.object(cuda, "precision", lambda *_, **__: torch.float32):
            return self.load()

    def time_ours(self, engine, requests):
        size = len(requests) if isinstance(engine, RollingEngine) else self.slots
        batches = [requests[start : start + size] for start in range(0, len(requests), size)]
        return timed_speech(lambda: [take for batch in batches for take in speak(engine, batch)])

    def run(self):
        setup = self.setup
        self.write_checkpoint()
        takes = setup.takes or (self.gpu_takes if setup.on_gpu else self.cpu_takes)
        rounds = [self.workload(takes, seed) for seed in range(setup.rounds or self.rounds)]
        figures = self._get_ready(rounds[0])
        speech_s, seconds = np.zeros((2, 2))
        for number, requests in enumerate(rounds):
            turns = [
                (0, "besttake", self.time_ours, self.engine, requests),
                (1, "makers", self.time_makers, requests[: self.makers_takes]),
            ]
            for side, who, work, *arguments in turns[:: -1 if number % 2 else 1]:
                made_s, took_s = work(*arguments)
                speech_s[side] += made_s
                seconds[side] += took_s
                print(f"round {number + 1}, {who}: {made_s:.0f} s of speech in {took_s:.2f} s", flush=True)
        ours, theirs = speech_s / seconds
        figures |= {"takes": takes * len(rounds), "audio_s_per_s": ours, "makers_audio_s_per_s": theirs}
        figures |= {"speedup": ours / theirs, **self.more_figures(rounds, seconds)}
        if isinstance(self.engine, RollingEngine):
            figures["slot_use"] = self.engine.slot_frames / self.engine.frames / self.slots
        del self.engine
        cuda.release_memory(setup.device)
        return figures | self.compare(rounds[0][: self.makers_takes])

    def _get_ready(self, requests):
        """Loading, compiling and encoding the slices are not timed."""
        setup, self.engine = self.setup, self.load()
        slots = setup.slots or engine_spec(self.name, "en", {}).batch_size(setup.device)
        memory_bytes = torch.cuda.mem_get_info(setup.device)[0] - WORKING_BYTES if setup.on_gpu else math.inf
        began = time.perf_counter()
        budget = ModelBudget(slots, memory_bytes, math.inf if setup.compiles else 0, longest_s=23)
        self.slots = self.engine.reserve(budget, no_warning)
        self.warm_up = [replace(each, spoken="Go on.") for each in requests[:8]]
        self.time_ours(self.engine, self.warm_up)
        figures = {"slots": self.slots, "ready_s": time.perf_counter() - began}
        figures["fast_path_error"] = self.engine.fast_path_error()
        self.engine.frames = self.engine.slot_frames = 0
        return figures


def sentence(draw, words):
    return " ".join(draw.choices(WORDS, k=words)).capitalize() + "."


def timed_speech(make_takes):
    began = time.perf_counter()
    return sum(take.seconds for take in make_takes() if take), time.perf_counter() - began


def report(benchmark_type, setup):
    with tempfile.TemporaryDirectory() as folder:
        benchmark = benchmark_type(setup, Path(folder))
        figures = benchmark.run()
    hardware = (
        torch.cuda.get_device_name(setup.device) if setup.on_gpu else f"{torch.get_num_threads()} threads"
    )
    about = {
        "engine": benchmark.name,
        "device": f"{setup.device}, {hardware}" if setup.on_gpu else setup.device,
        "hardware": hardware,
        "size": benchmark.size,
        "dtype": benchmark.dtype,
    }
    rounded = {
        key: float(f"{each:.4g}") if isinstance(each, float) else each for key, each in figures.items()
    }
    print(json.dumps(about | rounded))
