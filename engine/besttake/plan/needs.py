"""The memory that a job needs and a rough time for it, from stated figures and with no model loaded."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from besttake.engines.spec import EngineSpec
from besttake.models.devices import cores, cpu_has_bf16, find_gpus, lacking_bf16, memory_bytes
from besttake.models.weights import Pretrained, Spec
from besttake.plan.models import ModelSpecs
from besttake.workers.placement import Placement


@dataclass(frozen=True)
class EngineCost:
    """Speeds are in seconds of speech a second. docs/jobs.md says where each figure is from."""

    core_speed: float | None = None
    """For each of two cores."""
    h100_speed: float | None = None
    uses_bf16: bool = False
    """Whether a CPU that has bf16 runs it in that. Without it, it is half as fast and twice as large."""
    slot_bytes: float = 0
    """In bf16."""


ENGINE_COSTS = {
    "Qwen/Qwen3-TTS-12Hz-0.6B-Base": EngineCost(2.7, 320, uses_bf16=True, slot_bytes=52e6),
    "Qwen/Qwen3-TTS-12Hz-1.7B-Base": EngineCost(1.7, 320, uses_bf16=True, slot_bytes=52e6),
    "voxcpm": EngineCost(0.45, 200, uses_bf16=True, slot_bytes=22e6),
    "omnivoice": EngineCost(0.1, 90, uses_bf16=True),
    "kokoro": EngineCost(3, uses_bf16=True),
    "f5": EngineCost(0.05, 45),
    "chatterbox": EngineCost(h100_speed=16),
    "cosyvoice": EngineCost(h100_speed=16),
}
"""By the source of the published weights, or else by the engine's name."""
WORKER_BYTES = 1.5e9
"""For its process and the work in hand."""
FEWEST_SLOTS = 8
LOADING_S = 20.0
CORE_SCALING = 0.8
"""Speed grows as this power of the number of cores."""
H100_BYTES = 80e9
"""A smaller card is taken to be slower in proportion to its memory."""
RECOGNISER_PARAMETERS_A_SECOND = 73e6
"""A clip costs one core a second for every so many parameters, as it does with Whisper base."""


def least_memory_bytes(specs: ModelSpecs, placement: Placement) -> int:
    """For one worker with every judge, and one engine at a time. A model of unknown size counts as none."""
    on_cards, has_bf16 = _on_cards(placement), _has_bf16(placement)

    def engine_bytes(engine: EngineSpec) -> float:
        cost = _cost(engine)
        is_narrow = has_bf16 if cost.uses_bf16 else on_cards
        return (2 * _parameters(engine) + FEWEST_SLOTS * cost.slot_bytes) * (1 if is_narrow else 2)

    judge_bytes = sum(map(_parameters, specs.judges)) * (2 if on_cards else 4)
    return round(WORKER_BYTES + judge_bytes + max(map(engine_bytes, specs.engines.values())))


def device_memory_bytes(placement: Placement) -> int | None:
    """Of the smallest of the job's cards, or else of this machine. A cluster's is not known."""
    if _on_cards(placement):
        return min(filter(None, _card_bytes(placement)), default=None)
    return None if placement.cluster else memory_bytes()


def rough_seconds(specs: ModelSpecs, placement: Placement, speech_s: float, clips: int) -> float | None:
    """To make so much speech, shared evenly by the engines, and to transcribe so many clips."""
    count = sum(allocation.cores for allocation in placement.allocations) or cores()
    useful_cores = min(count, 2 * (count / 2) ** CORE_SCALING)
    on_cards, seconds = _on_cards(placement), LOADING_S
    for cost in map(_cost, specs.engines.values()):
        if on_cards and cost.h100_speed:
            speed = cost.h100_speed * sum(min(1, size / H100_BYTES) or 1 for size in _card_bytes(placement))
        elif cost.core_speed:
            speed = cost.core_speed * useful_cores / (3 if cost.uses_bf16 and not cpu_has_bf16() else 1)
        else:
            return None
        seconds += speech_s / len(specs.engines) / speed
    parameters = 0 if on_cards else sum(map(_parameters, specs.recognisers.values()))
    return seconds + clips * parameters / RECOGNISER_PARAMETERS_A_SECOND / useful_cores


def _on_cards(placement: Placement) -> bool:
    return any(device.startswith("cuda") for device in placement.devices)


def _has_bf16(placement: Placement) -> bool:
    if placement.cluster:
        return True
    if _on_cards(placement):
        return not lacking_bf16(placement.devices)
    return "mps" not in placement.devices and cpu_has_bf16()


def _card_bytes(placement: Placement) -> list[int]:
    """The memory of each of the job's cards, or 0 for one that is not on this machine."""
    known = {} if placement.cluster else {gpu.device: gpu.card.memory_bytes for gpu in find_gpus().gpus}
    cards = (device for device in placement.devices if device.startswith("cuda"))
    return [known.get("cuda:0" if card == "cuda" else card, 0) for card in cards]


def _cost(engine: EngineSpec) -> EngineCost:
    published = _published(engine)
    return ENGINE_COSTS.get(published.source) or ENGINE_COSTS.get(engine.name) or EngineCost()


def _parameters(spec: Spec[Any]) -> float:
    return _published(spec).parameters


def _published(spec: Spec[Any]) -> Pretrained:
    """Other weights are taken for a fine-tune of the published ones that are nearest in size."""
    if own := spec.find_pretrained(spec.source):
        return own
    on_disk = 0
    for name in spec.files[0].required if spec.files else ():
        with suppress(OSError):
            on_disk += Path(spec.source, name).stat().st_size
    return min(
        (published for published in spec.pretrained if published.parameters),
        key=lambda published: abs(sum(published.sizes.values()) - on_disk),
        default=Pretrained(spec.source),
    )
