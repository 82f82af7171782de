"""Takes per second of besttake's f5 engine against f5-tts's own inference helper, on random weights.

Both load one checkpoint, and speak the same lines from the same slices to the same lengths, in turns, at
equal steps and precision. A GPU gets the full-size model and a CPU a reduced one. The last line is JSON.
"""

import contextlib
import io
import json
import random
import sys
import tempfile
import time
from pathlib import Path
from typing import Annotated
from unittest import mock

sys.path.insert(0, str(Path(__file__).parents[2]))

import numpy as np
import torch
import typer

from besttake.audio.sound import Audio
from besttake.engines.f5.mels import BANDS, HOP, RATE
from besttake.engines.f5.spec import F5Spec, Options
from besttake.engines.protocol import Reference, Request
from besttake.models.library_logs import quieten_libraries
from besttake.models.weights import load
from tests.support.tiny_models import write_f5, write_vocos

FULL = {
    "dim": 1024,
    "depth": 22,
    "heads": 16,
    "dim_head": 64,
    "ff_mult": 2,
    "text_dim": 512,
    "conv_layers": 4,
}
REDUCED = FULL | {"dim": 256, "depth": 2, "heads": 4, "text_dim": 128}
FULL_VOCODER = {"dim": 512, "intermediate_dim": 1536, "num_layers": 8}
REDUCED_VOCODER = {"dim": 128, "intermediate_dim": 384, "num_layers": 2}
# Dense fp16 with fp32 sums, from NVIDIA's data sheets. The first name that matches counts.
PEAK_TFLOPS = {"H100 PCIe": 756, "H100 NVL": 835, "H200 NVL": 835, "H100": 989, "H200": 989, "A100": 312}
WORDS = ("the", "old", "bridge", "was", "shining", "just", "after", "rain", "and", "nobody", "walked", "home")
PAUSE = round(0.05 * RATE)  # besttake puts this after a slice, so upstream is given it too.


def sentence(draw, words):
    return " ".join(draw.choices(WORDS, k=words)).capitalize() + "."


def workload(takes, seed):
    """Lines of 4 to 26 words, from eight slices of 6 to 10 s. Each seed gives new lengths, as a job does."""
    draw, slices = random.Random(seed), []
    for index, seconds in enumerate(np.linspace(6, 10, 8)):
        samples = np.random.default_rng(index).normal(0, 0.15, round(seconds * RATE)).astype(np.float32)
        transcript = sentence(random.Random(index), round(2.8 * seconds))
        slices.append(Reference(str(index), Audio(samples, RATE), transcript))
    return [
        Request(sentence(draw, draw.randint(4, 26)), draw.getrandbits(31), draw.choice(slices))
        for _ in range(takes)
    ]


class Besttake:
    def __init__(self, folder, device, **options):
        spec = F5Spec.configure("f5", "en", Options(model=str(folder), **options))
        self.engine, self.batch = load(spec, device), spec.batch_size(device)

    def speak(self, requests):
        batches = (requests[start : start + self.batch] for start in range(0, len(requests), self.batch))
        return [take for batch in batches for take in self.engine.speak(batch)]


class Upstream:
    """`infer_batch_process` joins all that one call says into one wave, so each take is a call."""

    def __init__(self, folder, device, sizes, steps):
        from f5_tts.infer import utils_infer
        from f5_tts.model import DiT

        self.helpers, self.device, self.steps = utils_infer, device, steps
        self.weights = str(folder / "model.safetensors")
        with contextlib.redirect_stdout(io.StringIO()):
            vocab = str(folder / "vocab.txt")
            self.model = utils_infer.load_model(DiT, sizes, self.weights, vocab_file=vocab, device=device)
            self.vocoder = utils_infer.load_vocoder("vocos", True, str(folder), device)

    def use_fp32(self):
        self.model = self.helpers.load_checkpoint(self.model, self.weights, self.device, torch.float32)

    def take(self, request, frames):
        audio = torch.from_numpy(np.pad(request.slice.audio.samples, (0, PAUSE)))[None], RATE
        words = request.slice.transcript, [request.spoken]
        settings = {
            "nfe_step": self.steps,
            "fix_duration": (frames + 0.5) * HOP / RATE,
            "device": self.device,
        }
        return next(
            self.helpers.infer_batch_process(
                audio, *words, self.model, self.vocoder, progress=None, **settings
            )
        )

    def speak(self, requests, frames):
        return list(map(self.take, requests, frames))

    def mel(self, request, frames):
        noise = torch.randn(frames, BANDS, generator=torch.Generator().manual_seed(request.seed))
        with mock.patch("torch.randn", lambda *_, device, dtype: noise.to(device, dtype)):
            _, _, mel = self.take(request, frames)
        return mel.T[1:]  # It starts on the slice's last frame.


def timed(device, work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    if device.startswith("cuda"):
        torch.cuda.synchronize(device)
    return time.perf_counter() - started


def operations(frames, sizes, steps):
    """Of the transformer's products, attention and position convolutions, for both branches of guidance."""
    dim = sizes["dim"]
    layer = 2 * (4 + 2 * sizes["ff_mult"]) * dim**2 + 4 * frames * dim
    ends = 2 * dim * (3 * BANDS + sizes["text_dim"]) + 2 * 2 * 31 * dim**2 / 16
    return 2 * steps * frames * (sizes["depth"] * layer + ends)


def product_tflops(device):
    """What this device reaches on one large matrix product, which no model can beat."""
    size, dtype = (8192, torch.float16) if device.startswith("cuda") else (2048, torch.float32)
    matrix = torch.randn(size, size, device=device, dtype=dtype)
    return 2 * size**3 / min(timed(device, torch.mm, matrix, matrix) for _ in range(10)) / 1e12


def compare_speed(ours, theirs, device, rounds):
    seconds, all_frames = {"besttake": 0.0, "upstream": 0.0}, []
    for number, requests in enumerate(rounds):
        frames = [ours.engine.prompt(request).frames for request in requests]
        turns = [("besttake", ours.speak, requests), ("upstream", theirs.speak, requests, frames)]
        took = {name: timed(device, *work) for name, *work in turns[:: 1 if number % 2 else -1]}
        print(
            f"round {number or 'to warm up'}:",
            *(f"{name} {took[name]:.2f} s" for name in seconds),
            flush=True,
        )
        if number:
            seconds = {name: seconds[name] + took[name] for name in seconds}
            all_frames += frames
    return seconds, all_frames


def compare_mels(folder, device, theirs, requests):
    torch.backends.cudnn.allow_tf32 = False
    ours = Besttake(folder, device, steps=theirs.steps, precision="fp32")
    theirs.use_fp32()
    prompts = [ours.engine.prompt(request) for request in requests]
    return max(
        float(np.abs(mel.cpu().numpy() - theirs.mel(request, prompt.frames)).max())
        for request, prompt, mel in zip(requests, prompts, ours.engine.sampler.sample(prompts), strict=True)
    )


def main(
    device: Annotated[str | None, typer.Option(show_default="cuda if there is one")] = None,
    steps: int = 32,
    rounds: int = 3,
    compile_layers: Annotated[bool, typer.Option("--compile", help="besttake's compile setting.")] = False,
    peak_tflops: Annotated[
        float | None, typer.Option(help="Of a card that the script does not know.")
    ] = None,
):
    quieten_libraries()
    device = device or ("cuda" if torch.cuda.is_available() else "cpu")
    on_gpu = device.startswith("cuda")
    sizes, vocoder, takes = (FULL, FULL_VOCODER, 32) if on_gpu else (REDUCED, REDUCED_VOCODER, 3)
    name = torch.cuda.get_device_name(device) if on_gpu else f"cpu, {torch.get_num_threads()} threads"
    peak_tflops = peak_tflops or next((peak for card, peak in PEAK_TFLOPS.items() if card in name), None)
    work = [workload(takes if seed else max(1, takes // 2), seed) for seed in range(1 + rounds)]

    with tempfile.TemporaryDirectory() as scratch:
        folder = write_vocos(write_f5(Path(scratch), spread=0.02, **sizes), **vocoder)
        theirs = Upstream(folder, device, sizes, steps)
        ours = Besttake(folder, device, steps=steps, compile=compile_layers)
        seconds, frames = compare_speed(ours, theirs, device, work)
        by_steps = {}
        for count in (32, 16, 7):
            fewer = Besttake(folder, device, steps=count, compile=compile_layers)
            by_steps[count] = timed(device, fewer.speak, work[1])
        difference = compare_mels(folder, device, theirs, work[1][:2])

    tflops = sum(operations(count, sizes, steps) for count in frames) / seconds["besttake"] / 1e12
    result = {
        "device": device,
        "speedup": round(seconds["upstream"] / seconds["besttake"], 2),
        "max_abs_diff": difference,
        "hardware": name,
        "model": "full" if on_gpu else "reduced",
        "precision": "fp16" if on_gpu else "fp32",
        "steps": steps,
        "takes": len(frames),
        "takes_per_s": {who: round(len(frames) / spent, 3) for who, spent in seconds.items()},
        "tflops": round(tflops, 3),
        "share_of_peak": peak_tflops and round(tflops / peak_tflops, 3),
        "share_of_matrix_product": round(tflops / product_tflops(device), 3),
        "gain_over_32_steps": {count: round(by_steps[32] / by_steps[count], 2) for count in (16, 7)},
    }
    print(json.dumps(result))


if __name__ == "__main__":
    typer.run(main)
