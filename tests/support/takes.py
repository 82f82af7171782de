"""Driving an engine as a worker does, for the engines' tests and benchmarks."""

from unittest.mock import patch

import numpy as np

from besttake.audio.sound import Audio
from besttake.engines.protocol import Reference, Request, RollingEngine
from besttake.engines.registry import ENGINES, engine_spec
from besttake.models import cuda
from besttake.models.budgets import ModelBudget
from besttake.models.weights import Weights


def no_warning(message):
    raise AssertionError(message)


def load_engine(name, folder, device="cpu", budget=None, warn=no_warning, cpu_bf16=False, **options):
    """A CPU gets fp32 unless `cpu_bf16`, so that tests mean the same on every processor."""
    spec = engine_spec(f"{name}:{folder}", "en", {name: ENGINES[name].options_type(**options)})
    has_bf16 = cuda.has_native_bf16(device) and (cpu_bf16 or device != "cpu")
    with patch.object(cuda, "has_native_bf16", lambda device: has_bf16):
        engine = spec.load([Weights(str(folder), folder, "unhashed")] * len(spec.files), device)
    engine.reserve(budget or ModelBudget(slots=4), warn)
    return engine


def noise_slice(seconds, transcript="Nobody had thought to bring a coat.", rate=24_000):
    """Noise whose level wanders, so that its frames get different codes."""
    draw = np.random.default_rng(round(1000 * seconds))
    count = round(seconds * rate)
    levels = np.repeat(draw.uniform(0, 0.2, count // 1000 + 1), 1000)[:count]
    samples = (levels * draw.normal(size=count)).astype(np.float32)
    return Reference(f"{seconds} s", Audio(samples, rate), transcript)


def mixed_requests(count):
    """Both kinds of prompt, three languages, and texts that end within the slice's frames and after them."""
    slices = [noise_slice(3.1), noise_slice(1.0, "Hush.", 16_000), noise_slice(6.0, ""), noise_slice(6.0)]
    texts = [
        ("We walked home in the rain.", "en"),
        ("Il pleut (encore) ici.", "fr"),
        ("我们冒着雨走回家。", "zh"),
    ]
    return [Request(texts[i % 3][0], i, slices[i % 4], language=texts[i % 3][1]) for i in range(count)]


def drain(engine, requests):
    """Each take's index and the take, as it ends."""
    engine.add({str(index): request for index, request in enumerate(requests)})
    left, fruitless = len(requests), 0
    while left:
        takes = engine.step()
        left, fruitless = left - len(takes), 0 if takes else fruitless + 1
        assert fruitless < 20_000, "the engine has lost a take"
        yield from ((int(key), take) for key, take in takes.items())


def speak(engine, requests):
    if not isinstance(engine, RollingEngine):
        return list(engine.speak(requests))
    return [take for _, take in sorted(drain(engine, requests), key=lambda pair: pair[0])]


def distance(samples, expected):
    """The largest difference, as a share of the peak."""
    return (
        np.abs(samples - expected).max() / np.abs(expected).max() if len(samples) == len(expected) else np.inf
    )


def alike(takes, others, within=1e-4):
    return all(
        distance(take.samples, other.samples) <= within if take and other else take is other
        for take, other in zip(takes, others, strict=True)
    )
