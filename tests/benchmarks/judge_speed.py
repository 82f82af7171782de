"""Milliseconds a clip for the ecapa and Whisper judges, against the libraries' plain calls in the same run.

ECAPA has its published size and random weights. A GPU gets a random Whisper of large-v3's size, and a CPU
the real whisper-base. Clips are 3 to 13 s of the demo voice, each of a length not met before.
The last line is JSON.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))
sys.path.insert(0, str(Path(__file__).parents[2] / "engine"))

import numpy as np
import soundfile
import torch

from besttake.audio.sound import Audio
from besttake.judges.registry import recogniser_spec, speaker_spec
from besttake.models.budgets import ModelBudget
from besttake.models.cuda import varying_shapes
from besttake.models.library_logs import quieten_libraries
from besttake.models.weights import fetch, load
from tests.support.judges import plain_speechbrain, plain_whisper, write_full_ecapa, write_whisper

VOICE = Path(__file__).parents[2] / "manifests" / "demo" / "synthetic-piper.ogg"
ROUNDS = 5
CPU_CLIPS = 4
PLAIN_GPU_BATCH = 16


def rounds_of_clips(count, rate):
    voice = Audio(*soundfile.read(VOICE, dtype="float32")).at_rate(rate)
    random = np.random.default_rng(0)
    for _ in range(1 + ROUNDS):
        spans = zip(
            random.integers(0, 30 * rate, count), random.integers(3 * rate, 13 * rate, count), strict=True
        )
        yield [Audio(voice.samples[start : start + length], rate) for start, length in spans]


def race(ours, plain, rounds):
    """The figures, and what each side returned in the last round. The first round only warms up."""
    times = []
    for clips in rounds:
        results = []
        for call in (ours, plain):
            start = time.perf_counter()
            results.append(call(clips))
            times.append(1000 * (time.perf_counter() - start) / len(clips))
    ours_ms, plain_ms = np.reshape(times, (-1, 2))[1:].T
    figures = {
        "ms": np.median(ours_ms),
        "plain_ms": np.median(plain_ms),
        "speedup": np.median(plain_ms / ours_ms),
    }
    return {name: round(float(value), 2) for name, value in figures.items()}, results


def time_ecapa(folder, device):
    spec = speaker_spec(str(write_full_ecapa(folder)))
    judge, plain = load(spec, device), plain_speechbrain(folder, device)
    # A worker resamples for this judge on another thread.
    rounds = list(rounds_of_clips(CPU_CLIPS if device == "cpu" else spec.batch_size(device), spec.rate))
    figures, (embeddings, _) = race(judge.embed, plain, rounds)
    with varying_shapes():  # cuDNN would round the plain side to TF32.
        return figures | {"max_error": float(np.abs(embeddings - plain(rounds[-1])).max())}


def time_whisper(folder, device):
    is_cpu = device == "cpu"
    spec = recogniser_spec("whisper-base" if is_cpu else str(write_whisper(folder, "large-v3")), "en")
    weights = fetch(spec)
    judge, generate = spec.load(weights, device), plain_whisper(weights[0].folder, device)
    free_bytes = np.inf if is_cpu else torch.cuda.mem_get_info(device)[0]
    slots = judge.reserve(ModelBudget(spec.batch_size(device), free_bytes / 2), print)
    size = 1 if is_cpu else PLAIN_GPU_BATCH

    def plain(clips):
        return [
            text
            for start in range(0, len(clips), size)
            for text in generate(clips[start : start + size], "en")
        ]

    rounds = rounds_of_clips(CPU_CLIPS if is_cpu else slots, 24_000)
    figures, texts = race(lambda clips: judge.transcribe(clips, "en"), plain, rounds)
    # In fp16 a random model's near ties fall either way, so on a GPU the error says more than the share.
    same = float(np.mean([ours == theirs for ours, theirs in zip(*texts, strict=True)]))
    return figures | {"slots": slots, "same_text": same, "fast_path_error": judge.fast_path_error()}


def main():
    quieten_libraries()
    device = "cuda:0" if torch.cuda.is_available() else "cpu"
    result = {"device": "cpu" if device == "cpu" else torch.cuda.get_device_name(device)}
    with tempfile.TemporaryDirectory() as scratch:
        result["ecapa"] = time_ecapa(Path(scratch, "ecapa"), device)
        result["whisper"] = time_whisper(Path(scratch, "whisper"), device)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
