"""F5, against f5-tts's inference helper, which speaks to the same lengths at equal steps and precision."""

import contextlib
import io
import time
from dataclasses import replace
from functools import cached_property
from unittest import mock

import numpy as np
import torch

from besttake.audio.sound import Audio
from besttake.engines.f5.mels import BANDS, HOP, RATE
from besttake.engines.layers.ops import linear
from besttake.models import cuda
from tests.benchmarks.engines.harness import Benchmark, timed_speech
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
SIZES = {
    "full": (FULL, {"dim": 512, "intermediate_dim": 1536, "num_layers": 8}),
    "reduced": (
        FULL | {"dim": 256, "depth": 2, "heads": 4, "text_dim": 128},
        {"dim": 128, "intermediate_dim": 384, "num_layers": 2},
    ),
}
# Dense fp16 with fp32 sums, from NVIDIA's data sheets. The first name that matches counts.
PEAK_TFLOPS = {"H100 PCIe": 756, "H100 NVL": 835, "H200 NVL": 835, "H100": 989, "H200": 989, "A100": 312}
PAUSE = round(0.05 * RATE)  # besttake puts this after a slice, so upstream is given it too.


class F5(Benchmark):
    name, fits_fp16, cpu_takes, gpu_takes, makers_takes, rounds = "f5", True, 3, 32, 32, 3

    def __init__(self, setup, folder):
        super().__init__(setup, folder)
        self.dtype = "float16" if setup.on_gpu else "float32"

    @property
    def steps(self):
        return self.setup.steps or 32

    def write_checkpoint(self):
        network, vocoder = SIZES[self.size]
        write_vocos(write_f5(self.folder, spread=0.02, **network), **vocoder)

    @cached_property
    def makers(self):
        makers = Upstream(self.folder, self.setup.device, SIZES[self.size][0], self.steps)
        makers.take(self.warm_up[0], self.engine.prompt(self.warm_up[0]).frames)
        return makers

    def time_makers(self, requests):
        makers, frames = self.makers, [self.engine.prompt(request).frames for request in requests]
        return timed_speech(lambda: [Audio(wave, RATE) for wave, _, _ in map(makers.take, requests, frames)])

    def more_figures(self, rounds, seconds):
        device, requests = self.setup.device, [request for each in rounds for request in each]
        operations = sum(self._operations(self.engine.prompt(request).frames) for request in requests)
        tflops, card = (
            operations / seconds[0] / 1e12,
            torch.cuda.get_device_name(device) if self.setup.on_gpu else "",
        )
        peak = self.setup.peak_tflops or next(
            (peak for name, peak in PEAK_TFLOPS.items() if name in card), None
        )
        by_steps = {count: self.time_ours(self.load(steps=count), rounds[0])[1] for count in (32, 16, 7)}
        counts = {
            "besttake": len(requests),
            "upstream": sum(len(each[: self.makers_takes]) for each in rounds),
        }
        return {
            "steps": self.steps,
            "takes_per_s": {
                who: round(n / spent, 3) for (who, n), spent in zip(counts.items(), seconds, strict=True)
            },
            "tflops": tflops,
            "share_of_peak": peak and tflops / peak,
            "share_of_matrix_product": tflops / product_tflops(device),
            "gain_over_32_steps": {count: round(by_steps[32] / by_steps[count], 2) for count in (16, 7)},
        }

    def compare(self, requests):
        """Of the mels, since upstream's take starts a frame earlier."""
        torch.backends.cudnn.allow_tf32 = False
        ours, requests = self.load(precision="fp32"), requests[:2]
        self.makers.use_fp32()
        prompts = list(map(ours.prompt, requests))
        differences = [
            np.abs(mel.cpu().numpy() - self.makers.mel(request, prompt.frames)).max()
            for request, prompt, mel in zip(requests, prompts, ours.sampler.sample(prompts), strict=True)
        ]
        return {"max_abs_diff": float(max(differences))}

    def workload(self, takes, seed):
        """Loud enough for neither side to change a slice's level, which they measure a little differently."""
        return [
            replace(each, slice=replace(each.slice, audio=Audio(1.5 * each.slice.audio.samples, RATE)))
            for each in super().workload(takes, seed)
        ]

    def _operations(self, frames):
        """Of the transformer's products, attention and position convolutions, with guidance."""
        sizes = SIZES[self.size][0]
        dim = sizes["dim"]
        layer = 2 * (4 + 2 * sizes["ff_mult"]) * dim**2 + 4 * frames * dim
        ends = 2 * dim * (3 * BANDS + sizes["text_dim"]) + 2 * 2 * 31 * dim**2 / 16
        return 2 * self.steps * frames * (sizes["depth"] * layer + ends)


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

    def mel(self, request, frames):
        noise = torch.randn(frames, BANDS, generator=torch.Generator().manual_seed(request.seed))
        with mock.patch("torch.randn", lambda *_, device, dtype: noise.to(device, dtype)):
            _, _, mel = self.take(request, frames)
        return mel.T[1:]  # It starts on the slice's last frame.


def product_tflops(device):
    """What this device reaches on one large matrix product, which no model can beat."""
    size, dtype = (8192, torch.float16) if cuda.is_cuda(device) else (2048, torch.float32)
    matrix, seconds = torch.randn(size, size, device=device, dtype=dtype), []
    for _ in range(10):
        began = time.perf_counter()
        float(linear(matrix, matrix)[0, 0])
        seconds.append(time.perf_counter() - began)
    return 2 * size**3 / min(seconds) / 1e12
