"""Each engine's slots and peak memory on five simulated cards, beside the gpu preset's judges.

The models have their published sizes and no values, and the worker's own code chooses, loads and sizes them.
The simulated card does not see what cuDNN and cuFFT use, so its peaks are lower bounds. The last line is
JSON. For each card it has each engine's slots by name, `memory_gb`, and under `details`, for each engine:

- `held_gb`: the weights and caches of the engine and the judges.
- `peaks_gb`: the most that was reserved during each kind of work, or null if memory ran out.
- `fits`: whether all the models were held at once, and memory never ran out.
"""

import gc
import json
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated

sys.path.insert(0, str(Path(__file__).parents[2]))

import numpy as np
import torch
import typer

from besttake.engines.continuous.engine import ContinuousEngine
from besttake.engines.protocol import Request
from besttake.engines.registry import ENGINES, engine_spec
from besttake.errors import NoRoomError
from besttake.judges.registry import quality_spec, recogniser_spec, speaker_spec
from besttake.models.budgets import ModelBudget
from besttake.models.weights import Model, Weights, fetch
from besttake.workers.loaded import LoadedModels
from besttake.workers.protocol import MemoryPlan, ModelToLoad, Stage
from besttake.workers.residency import Residency
from tests.support import hollow
from tests.support.judges import bursts, write_full_ecapa
from tests.support.simulated_card.cards import CARDS
from tests.support.simulated_card.device import device
from tests.support.simulated_card.install import install
from tests.support.takes import noise_slice

WRITERS = {
    "qwen3-tts": hollow.write_qwen3,
    "voxcpm": hollow.write_voxcpm,
    "omnivoice": hollow.write_omnivoice,
    "f5": hollow.write_f5,
}
DEVICE = "cuda:0"
JOB = ModelBudget(slots=0, speech_s=10_000, longest_s=25)
"""Slices of 10 s and chunks of up to 15. It is too short to compile for, which needs values."""
CHUNK = "We walked home in the rain, and nobody had thought to bring a coat. " * 3


def queue_for(stage, spec, folder=None):
    """What `Residency` reads of a queue. A hollow folder is not fetched, since that would hash it."""
    if folder:
        names = tuple(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())
        weights = [
            Weights(str(folder), folder, "", () if index else names) for index in range(len(spec.files))
        ]
    else:
        weights = fetch(spec)
    return SimpleNamespace(stage=stage, model_id=spec.name, model=Model(spec, weights))


def write_engine(name, folder):
    """Every step of a diffusion model has the same peak, so it takes one."""
    options = {name: ENGINES[name].options_type(**({"steps": 1} if name in ("omnivoice", "f5") else {}))}
    return queue_for(Stage.SYNTHESISE, engine_spec(f"{name}:{WRITERS[name](folder)}", "en", options), folder)


def write_judges(root):
    """CAM++ is left out, since it runs on the CPU."""
    ecapa, whisper = write_full_ecapa(root / "ecapa"), hollow.write_whisper(root / "whisper")
    return [
        queue_for(Stage.EMBED, speaker_spec(f"ecapa:{ecapa}"), ecapa),
        queue_for(Stage.TRANSCRIBE, recogniser_spec(str(whisper), "en"), whisper),
        queue_for(Stage.RATE, quality_spec("distill-mos")),
    ]


def load(queues):
    """As a dispatcher and its worker do for the first take."""
    residency, models = Residency(DEVICE), LoadedModels(DEVICE, lambda message: print(f"  {message}"))
    residency.expect(queues)
    residency.measure(device.allocator.free_bytes)
    residency.admit(queues[0], with_others=True)
    wanted = {}
    for id_, queue in residency.resident.items():
        spec, weights = queue.model.spec, queue.model.weights
        wanted[id_] = ModelToLoad(spec, weights, replace(JOB, slots=spec.batch_size(DEVICE)))
    capacities = models.hold(wanted, MemoryPlan(residency.headroom_bytes, 1, 1.0))
    return {id_: (models[id_].model, capacity.slots) for id_, capacity in capacities.items()}


def engine_work(engine, slots):
    requests = [Request(CHUNK, seed, noise_slice(10.0), language="en") for seed in range(slots)]
    if not isinstance(engine, ContinuousEngine):
        return {"batch": lambda: list(engine.speak(requests))}
    scheduler, takes = engine._scheduler, []

    def with_frames(count):
        return replace(takes[0], frames=np.zeros((count, takes[0].frames.shape[1]), takes[0].frames.dtype))

    def step_with(*added):
        for take in added:
            scheduler.add(take)
        while not scheduler.step().frames:
            pass

    def vocode():
        queue = scheduler.vocoder_queue
        queue.add("", engine.model.segments(with_frames(queue.window)))
        queue.finish()

    return {
        "slice": lambda: takes.append(engine.model.begin("", requests[0])),
        "prefill_and_frames": lambda: step_with(*takes * min(slots, 32)),
        "overflow": lambda: step_with(with_frames(scheduler.main.shape.positions - len(takes[0]))),
        "vocoder": vocode,
    }


def judges_work(held):
    clips = [bursts(15, seed) for seed in range(32)]
    work = {
        "ecapa": lambda judge, slots: judge.embed(clips),
        "whisper": lambda judge, slots: judge.transcribe(clips[:slots], "en"),
        "distill-mos": lambda judge, slots: judge.predict_mos(clips[:slots]),
    }
    return {name: partial(work[name], *held[name]) for name in work if name in held}


def gb(size):
    return round(size / 1e9, 2)


@torch.inference_mode()
def peak_gb(work):
    device.allocator.empty_cache()
    device.allocator.peak_bytes = device.allocator.reserved_bytes
    try:
        work()
    except (torch.OutOfMemoryError, NoRoomError):
        return None
    return gb(device.allocator.peak_bytes)


def measure(card, engine, judges):
    gc.collect()
    device.plug_in(card, has_values=False)
    held = load([engine, *judges])
    device.allocator.empty_cache()
    held_gb, peaks = gb(device.allocator.reserved_bytes), {"loading": gb(device.allocator.peak_bytes)}
    for name, work in (engine_work(*held[engine.model_id]) | judges_work(held)).items():
        peaks[name] = peak_gb(work)
    return {
        "slots": held[engine.model_id][1],
        "whisper_slots": held["whisper"][1] if "whisper" in held else 0,
        "held_gb": held_gb,
        "peaks_gb": peaks,
        "fits": len(held) == 1 + len(judges) and None not in peaks.values(),
    }


def main(
    card: Annotated[list[str] | None, typer.Option(help="Only these.")] = None,
    engine: Annotated[list[str] | None, typer.Option(help="Only these.")] = None,
):
    result = {}
    with tempfile.TemporaryDirectory() as scratch:
        engines = {name: write_engine(name, Path(scratch, name)) for name in engine or WRITERS}
        judges = write_judges(Path(scratch))
        install(CARDS["h100"], has_values=False)
        for card_name in card or CARDS:
            details = {}
            for name, queue in engines.items():
                details[name] = measure(CARDS[card_name], queue, judges)
                print(card_name, name, details[name], flush=True)
            slots = {name: detail.pop("slots") for name, detail in details.items()}
            result[card_name] = slots | {"memory_gb": gb(device.allocator.capacity_bytes), "details": details}
    print(json.dumps(result))


if __name__ == "__main__":
    typer.run(main)
