"""What this machine has, and what each model still needs. It uses no network and loads no model."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from platformdirs import user_cache_path

from besttake.engines.isolated.environments import is_built
from besttake.engines.registry import ENGINES, engine_spec
from besttake.judges.registry import RECOGNISERS, SPEAKER_JUDGES, recogniser_spec, speaker_spec
from besttake.models.devices import cores, cuda_devices, free_disk_bytes, memory_bytes
from besttake.models.licences import licence_of
from besttake.models.weights import Files, Spec


@dataclass(frozen=True)
class Device:
    name: str
    description: str
    memory_bytes: int


@dataclass(frozen=True)
class Stock:
    """One engine or judge, with its published weights."""

    role: str
    name: str
    languages: list[str]
    licence: str
    cached: list[str]
    missing: list[str]
    """What it still needs in order to run in English."""


@dataclass(frozen=True)
class Survey:
    devices: list[Device]
    models: list[Stock]
    has_ray: bool
    cache: str
    free_bytes: int


def survey_machine() -> Survey:
    cache = user_cache_path("besttake")
    return Survey(
        list(_devices()), list(_models()), bool(find_spec("ray")), str(cache), free_disk_bytes(cache)
    )


def _devices() -> Iterator[Device]:
    yield Device("cpu", f"{cores()} cores", memory_bytes())
    for name in cuda_devices():
        import torch

        card = torch.cuda.get_device_properties(name)
        yield Device(name, card.name, card.total_memory)


def _models() -> Iterator[Stock]:
    for name, entry in ENGINES.items():
        spec = engine_spec(name, "en", {})
        others = {each.source: each for code in entry.languages for each in engine_spec(name, code, {}).files}
        stock = _stock("engine", name, spec, sorted(entry.languages), others.values())
        if spec.requirements:
            (stock.cached if is_built(spec.requirements) else stock.missing).append("its environment")
        yield stock
    yield from (_stock("speaker", name, speaker_spec(name), []) for name in SPEAKER_JUDGES)
    yield from (_stock("asr", name, recogniser_spec(name, "en"), []) for name in RECOGNISERS)


def _stock(
    role: str, name: str, spec: Spec[Any], languages: list[str], others: Collection[Files] = ()
) -> Stock:
    cached = dict.fromkeys(files.source for files in (*spec.files, *others) if files.is_cached())
    missing = [files.source for files in spec.files if not files.is_cached()]
    licence = licence_of(spec.files[0].source)
    varies = any(licence_of(files.source) != licence for files in others if files not in spec.files)
    return Stock(role, name, languages, f"{licence}{'; varies by language' * varies}", list(cached), missing)
