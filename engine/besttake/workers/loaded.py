"""The models that a worker holds, and how their caches share its device's memory."""

import gc
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from besttake.engines.isolated.parent import EngineError
from besttake.engines.protocol import RollingEngine
from besttake.errors import (
    BesttakeError,
    ModelError,
    NoRoomError,
    OnWarning,
    WorkerDiedError,
    describe,
    first_line,
    is_out_of_memory,
)
from besttake.models.devices import free_bytes, release_memory, select_device
from besttake.models.kv_cache import HasKvCache
from besttake.models.library_logs import log_traceback
from besttake.models.loading import load_concurrently
from besttake.models.weights import Spec
from besttake.workers.protocol import Capacity, MemoryPlan, ModelToLoad

JUDGES_SHARE = 0.35
"""The most that the judges' caches get of the spare memory. An engine's gets what they leave."""


@dataclass
class LoadedModel:
    spec: Spec[Any]
    model: Any
    cache_slots: int = 0
    cache_bytes: int = 0
    allowed_bytes: float | None = None
    """It stands while the same models are held, so that a small change in free memory rebuilds no cache."""


class LoadedModels(dict[str, LoadedModel]):
    """By the ids that the coordinator gives them."""

    def __init__(self, device: str, warn: OnWarning) -> None:
        super().__init__()
        self._device, self._warn = device, warn

    def hold(self, wanted: Mapping[str, ModelToLoad], memory: MemoryPlan) -> dict[str, Capacity]:
        """These models and no others, each ready for its budget."""
        unwanted = [id_ for id_ in self if id_ not in wanted or wanted[id_].spec != self[id_].spec]
        for id_ in unwanted:
            del self[id_]
        if unwanted:
            gc.collect()
            release_memory(self._device)
        absent = [id_ for id_ in wanted if id_ not in self]
        models = load_concurrently([partial(self._load, wanted[id_]) for id_ in absent])
        self.update(zip(absent, models, strict=True))
        for each in self.values() if unwanted or absent else ():
            each.allowed_bytes = None
        select_device(self._device)
        self._reserve_caches(wanted, memory)
        return {
            id_: Capacity(each.cache_slots or wanted[id_].budget.slots, isinstance(each.model, RollingEngine))
            for id_, each in self.items()
        }

    def _load(self, wanted: ModelToLoad) -> LoadedModel:
        name = wanted.spec.name
        try:
            select_device(self._device)
            model = wanted.spec.load(wanted.weights, self._device)
            release_memory(self._device)
            return LoadedModel(wanted.spec, model)
        except (BesttakeError, WorkerDiedError):
            raise
        except Exception as error:  # Every library has its own exceptions for a file that it cannot use.
            if is_out_of_memory(error):
                raise NoRoomError(
                    f"{name} does not fit on {self._device}. Free some memory, or change --device."
                ) from error
            log_traceback(error)
            # Only a download can be had again.
            cached = " or ".join(str(w.folder) for w in wanted.weights if not Path(w.source).is_dir())
            way_out = f"If the files in {cached} are damaged, remove them and repeat the command. " * bool(
                cached
            )
            cause = first_line(error)[:160] if isinstance(error, EngineError) else describe(error)
            raise ModelError(
                f"{name} did not load on {self._device} ({cause}). "
                f"{way_out}BESTTAKE_DEBUG=1 shows the traceback."
            ) from error

    def _reserve_caches(self, wanted: Mapping[str, ModelToLoad], memory: MemoryPlan) -> None:
        cached = [id_ for id_, each in self.items() if isinstance(each.model, HasKvCache)]
        if not cached:
            return
        engines = [id_ for id_ in cached if isinstance(self[id_].model, RollingEngine)]
        judges = [id_ for id_ in cached if id_ not in engines]
        held = sum(self[id_].cache_bytes for id_ in cached)
        spare = (
            max(0, self._free_bytes() / memory.sharers + held - memory.headroom_bytes) * memory.cache_share
        )
        for id_ in judges:
            self._reserve(self[id_], wanted[id_], JUDGES_SHARE * spare / len(judges), memory)
        spare -= min(JUDGES_SHARE * spare, sum(self[id_].cache_bytes for id_ in judges))
        for id_ in engines:
            self._reserve(self[id_], wanted[id_], spare / len(engines), memory)

    def _reserve(
        self, loaded: LoadedModel, wanted: ModelToLoad, share_bytes: float, memory: MemoryPlan
    ) -> None:
        if loaded.allowed_bytes is None or share_bytes < 0.9 * loaded.allowed_bytes:
            loaded.allowed_bytes = share_bytes
        slots = max(1, int(wanted.budget.slots * memory.cache_share))
        budget, before = (
            replace(wanted.budget, slots=slots, memory_bytes=loaded.allowed_bytes),
            self._free_bytes(),
        )
        loaded.cache_slots = slots  # If memory runs out, this shows that a smaller cache may do.
        loaded.cache_slots = loaded.model.reserve(budget, self._warn)
        loaded.cache_bytes = max(0, loaded.cache_bytes + before - self._free_bytes())

    def _free_bytes(self) -> int:
        release_memory(self._device)
        return free_bytes(self._device)
