"""Seconds of speech a second from besttake's Qwen3-TTS, against the makers' package at a batch of 16.

Both load one random checkpoint, and speak the same lines from the same slices with the same random numbers.
Takes end by themselves, mostly after 3 to 13 s. Loading, compiling and encoding the slices are not timed.
A GPU gets the 1.7B model, and there besttake goes on to many more such takes, since a few would not fill
its slots. A CPU gets a reduced model. The last line is JSON.

Codes are compared in fp32, place by place. A draw that falls within rounding of the border between two codes
sends the rest of its take another way, so the share falls short of 1 as takes get longer and models deeper.
"""

import json
import math
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated
from unittest.mock import patch

ROOT = Path(__file__).parents[2]
sys.path[:0] = [str(ROOT), str(ROOT / "engine")]

from besttake.models.library_logs import quieten_libraries  # noqa: E402

quieten_libraries()  # Before torch is imported, as in a worker, since it sets how threads wait.

import numpy as np  # noqa: E402
import torch  # noqa: E402
import typer  # noqa: E402

from besttake.engines.protocol import Request  # noqa: E402
from besttake.engines.qwen3_tts.spec import Options, Qwen3Spec  # noqa: E402
from besttake.models import cuda  # noqa: E402
from besttake.models.kv_cache import CacheBudget  # noqa: E402
from tests.support.qwen3 import write_qwen3  # noqa: E402
from tests.support.qwen3_oracle import ask_makers, order  # noqa: E402
from tests.support.qwen3_takes import drain, load_engine, noise_slice, speak, speak_with_codes  # noqa: E402

TEXT = "The old bridge was shining just after the rain, and nobody had thought to bring a coat. " * 2
SLICES = [noise_slice(seconds, TEXT[:40]) for seconds in (8.0, 8.7, 9.3, 10.0)]
MAKERS_BATCH = 16
MAKERS_TAKES = 32
GPU_TAKES = 10_240
WORKING_BYTES = 4e9


def workload(takes):
    return [Request(TEXT[: 100 + 7 * seed % 60], seed, SLICES[seed % len(SLICES)]) for seed in range(takes)]


def time_ours(folder, device, requests, slots, compiles):
    engine = load_engine(folder, device, CacheBudget(1))
    memory_bytes = torch.cuda.mem_get_info()[0] - WORKING_BYTES if device == "cuda" else math.inf
    began = time.perf_counter()
    slots = engine.reserve(CacheBudget(slots, memory_bytes, math.inf if compiles else 0, longest_s=23), print)
    figures = {
        "slots": slots,
        "ready_s": time.perf_counter() - began,
        "fast_path_error": engine.fast_path_error(),
    }
    speak(engine, [replace(each, spoken="a") for each in requests[: len(SLICES)]])
    engine.frames = engine.slot_frames = 0
    began = time.perf_counter()
    audio_s = sum(take.seconds for _, take in drain(engine, requests) if take)
    return figures | {
        "audio_s_per_s": audio_s / (time.perf_counter() - began),
        "slot_use": engine.slot_frames / engine.frames / slots,
    }


def codes_in_fp32(folder, device, requests):
    with patch.object(cuda, "precision", lambda *_, **__: torch.float32):
        return speak_with_codes(load_engine(folder, device, CacheBudget(MAKERS_BATCH)), requests)[1]


def main(
    takes: Annotated[int, typer.Option(help="For besttake; by default 32, or 10,240 on a GPU.")] = 0,
    slots: Annotated[int, typer.Option(help="At most; by default as many as a job would get.")] = 0,
    compiles: Annotated[bool, typer.Option("--compile/--no-compile", help="On a GPU.")] = True,
    makers_python: Annotated[
        Path | None, typer.Option(help="One that has qwen-tts; by default built.")
    ] = None,
    makers_path: Annotated[Path | None, typer.Option(help="Or a folder that has it, for PYTHONPATH.")] = None,
):
    on_gpu = torch.cuda.is_available()
    device, size = ("cuda", "full") if on_gpu else ("cpu", "reduced")
    requests = workload(takes or (GPU_TAKES if on_gpu else MAKERS_TAKES))
    shared = requests[:MAKERS_TAKES]
    with tempfile.TemporaryDirectory() as temporary:
        folder = write_qwen3(Path(temporary), size)
        slots = slots or Qwen3Spec.configure("qwen3-tts", "en", Options(model=temporary)).batch_size(device)
        figures = time_ours(folder, device, requests, slots, compiles)
        print(f"besttake: {figures['audio_s_per_s']:.1f} s of speech a second", flush=True)
        cuda.release_memory(device)
        dtype = str(cuda.precision(device, fits_fp16=False)).removeprefix("torch.")
        orders = [order(folder, shared, device=device, dtype=dtype, batch=MAKERS_BATCH, warm_up=True)]
        if dtype != "float32":
            shared = shared[:MAKERS_BATCH]
            orders.append(order(folder, shared, device=device, batch=MAKERS_BATCH))
        answers = ask_makers(orders, makers_python, makers_path)
        codes = codes_in_fp32(folder, device, shared)

    (_, sounds, makers_s), (their_codes, _, _) = answers[0], answers[-1]
    makers_rate = sum(len(each) for each in sounds if each is not None) / 24_000 / makers_s
    ended = [(ours, theirs) for ours, theirs in zip(codes, their_codes, strict=True) if ours is not None]
    same = sum((ours[: len(theirs)] == theirs[: len(ours)]).sum() for ours, theirs in ended)
    figures |= {
        "makers_audio_s_per_s": makers_rate,
        "speedup": figures["audio_s_per_s"] / makers_rate,
        "same_codes": same / sum(max(ours.size, theirs.size) for ours, theirs in ended),
        "same_takes": np.mean([np.array_equal(*pair) for pair in ended]),
    }
    name = torch.cuda.get_device_name() if on_gpu else "cpu"
    rounded = {
        key: value if isinstance(value, int) else float(f"{value:.4g}") for key, value in figures.items()
    }
    print(json.dumps({"device": name, "size": size, "dtype": dtype, "takes": len(requests), **rounded}))


if __name__ == "__main__":
    typer.run(main)
