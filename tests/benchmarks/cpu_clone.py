"""Qwen3-TTS on this machine's CPU, at full size with random weights. The last line is JSON.

Takes follow slices of 10 s, and most last 3 to 13 s. Each time runs from the first request to the last take,
so it includes encoding the slices and draining the batch, and not loading the model.

- `audio_s_per_s`: seconds of speech a second.
- `share_of_limit`: of the speed that this processor's matrix products allow, which is measured too.
- `speedup`: over the makers' package, in the same precision and with the same slices.
- `peak_gb`: the process's greatest resident memory.
- `one_line`: a single take, alone.
- `job`: a book through the command with the cpu-clone preset, whose judges have their real weights. They
  mishear random speech, so every line gets all its planned takes, and retries are turned off.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated, Literal

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT))

import numpy as np  # noqa: E402
import typer  # noqa: E402

from besttake.engines.protocol import Request  # noqa: E402
from besttake.models.library_logs import quieten_libraries  # noqa: E402
from tests.support.talks import write_talk  # noqa: E402

TEXT = "The old bridge was shining just after the rain, and nobody had thought to bring a coat. " * 2
SIZES = {"0.6B": "0.6B", "1.7B": "full"}
GFLOP = {"0.6B": 120, "1.7B": 176}
"""Of the products in a second of speech, done plainly: its share of a prefill, its frames and its vocoder."""
REAL_VOICE = ROOT.parent / "shared/data/voices/arctic-slt.flac"


def in_new_process(function, *arguments):
    """So that each part's memory is its own, and torch is imported as in a worker."""
    with ProcessPoolExecutor(1, get_context("spawn"), quieten_libraries) as process:
        began, result = time.perf_counter(), process.submit(function, *arguments).result()
    print(f"{function.__name__}, in {time.perf_counter() - began:.0f} s: {result}", flush=True)
    return result


def peak_gb(whose):
    return resource.getrusage(whose).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def requests(count):
    from tests.support.takes import noise_slice

    slices = [noise_slice(10 + index / 1000, TEXT[:40]) for index in range(4)]
    return [Request(TEXT[: 100 + 7 * seed % 60], seed, slices[seed % 4]) for seed in range(count)]


def write_checkpoint(folder, model):
    from tests.support.qwen3 import write_qwen3

    write_qwen3(folder, SIZES[model])
    return model


def time_products():
    """The best of several large products, on all the cores."""
    import torch

    from besttake.engines.layers.ops import linear, packed
    from besttake.models.cuda import precision

    dtype, seconds = precision("cpu", fits_fp16=False), []
    x, weight = torch.randn(1024, 1024).to(dtype), packed(torch.randn(6144, 1024).to(dtype))
    for _ in range(40):
        began = time.perf_counter()
        linear(x, weight)
        seconds.append(time.perf_counter() - began)
    gflop_per_s = 2 * len(x) * weight.numel() / min(seconds) / 1e9
    return {
        "dtype": str(dtype).removeprefix("torch."),
        "threads": torch.get_num_threads(),
        "gflop_per_s": gflop_per_s,
    }


def time_engine(folder, count):
    from besttake.engines.registry import engine_spec
    from besttake.models.budgets import ModelBudget
    from besttake.models.devices import free_bytes, release_memory
    from besttake.workers.residency import CPU_WORKING_BYTES
    from tests.support.takes import load_engine, no_warning, speak

    def timed(wanted):
        began = time.perf_counter()
        lengths_s = [take.seconds for take in speak(engine, wanted) if take]
        return lengths_s, time.perf_counter() - began

    engine = load_engine("qwen3-tts", folder, cpu_bf16=True)
    error = engine.fast_path_error()  # It also compiles the loops, as the first run on a machine does.
    release_memory("cpu")
    most_slots = min(count, engine_spec("qwen3-tts", "en", {}).batch_size("cpu"))
    slots = engine.reserve(
        ModelBudget(most_slots, free_bytes("cpu") - CPU_WORKING_BYTES, longest_s=23), no_warning
    )
    lengths_s, seconds = timed(requests(count))
    (line_s,), line_seconds = timed(requests(1))
    return {
        "audio_s_per_s": sum(lengths_s) / seconds,
        "peak_gb": peak_gb(resource.RUSAGE_SELF),
        "takes": len(lengths_s),
        "slots": slots,
        "lengths_s": dict(
            zip(("least", "median", "most"), np.quantile(lengths_s, [0, 0.5, 1]).tolist(), strict=True)
        ),
        "fast_path_error": error,
        "one_line": {"audio_s": line_s, "seconds": line_seconds},
    }


def time_makers(folder, count, dtype):
    from tests.support.qwen3_oracle import RATE, ask_makers, order

    ((_, takes, seconds),) = ask_makers([order(folder, requests(count), dtype=dtype, batch=count)])
    return sum(len(take) for take in takes if take is not None) / RATE / seconds


def time_job(folder, lines):
    voice = REAL_VOICE if REAL_VOICE.exists() else ROOT / "manifests/demo/synthetic-piper.ogg"
    write_talk(folder.with_name("book.txt"), "en", lines, (6, 10))
    folder.with_name("job.toml").write_text("extra_takes = 0\naudition = 0\n")
    command = [sys.executable, "-m", "besttake_cli", "book", "book.txt", "--job=job.toml", "--out=out"]
    command += [f"--voice={voice}", "--language=en", "--preset=cpu-clone", f"--engine=qwen3-tts:{folder}"]
    homes = {"XDG_STATE_HOME": str(folder.parent)}
    done = subprocess.run(command, cwd=folder.parent, env=os.environ | homes, capture_output=True, text=True)
    assert folder.with_name("out").joinpath("run.json").exists(), done.stderr
    record = json.loads(folder.with_name("out").joinpath("run.json").read_bytes())
    seconds = record["seconds"]
    return {
        "audio_s_per_s": record["speech_s"] / (seconds["total"] - seconds["fetch"] - seconds["load"]),
        "peak_gb": peak_gb(resource.RUSAGE_CHILDREN),
        "takes": record["counts"]["takes_made"],
        "transcripts": record["counts"]["transcripts_made"],
        "seconds": seconds,
    }


def main(
    model: Annotated[Literal["0.6B", "1.7B"], typer.Option()] = "0.6B",
    takes: Annotated[int | None, typer.Option(show_default="128, or 48 without bf16")] = None,
    makers_takes: Annotated[int, typer.Option(help="In one batch. 0 leaves them out.")] = 8,
    job_lines: Annotated[int, typer.Option(help="Time a book of so many lines too.")] = 0,
):
    with tempfile.TemporaryDirectory() as scratch:
        folder, result = Path(scratch, "model"), {"model": model} | in_new_process(time_products)
        in_new_process(write_checkpoint, folder, model)
        if takes is None:
            takes = 128 if result["dtype"] == "bfloat16" else 48
        if takes:
            result |= in_new_process(time_engine, folder, takes)
            result["share_of_limit"] = result["audio_s_per_s"] * GFLOP[model] / result["gflop_per_s"]
        if takes and makers_takes:
            theirs = in_new_process(time_makers, folder, makers_takes, result["dtype"])
            result |= {"makers_audio_s_per_s": theirs, "speedup": result["audio_s_per_s"] / theirs}
        if job_lines:
            result["job"] = in_new_process(time_job, folder, job_lines)
    print(json.dumps(json.loads(json.dumps(result), parse_float=lambda digits: round(float(digits), 3))))


if __name__ == "__main__":
    typer.run(main)
