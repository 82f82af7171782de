"""The models that a worker holds, and how their caches share its device's memory."""

import gc
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from besttake.engines.isolated.parent import EngineError
from besttake.engines.protocol import RollingEngine
from besttake.engines.spec import EngineSpec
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
from besttake.models.budgets import ModelBudget, Reserving
from besttake.models.devices import free_bytes, release_memory, select_device
from besttake.models.library_logs import log_traceback
from besttake.models.loading import load_concurrently
from besttake.models.weights import Spec
from besttake.workers.protocol import Capacity, MemoryPlan, ModelToLoad
from besttake.workers.shares import divide_memory

JUDGES_SHARE, ENGINES_FIRST_BYTES = 0.35, 1 << 30
"""The judges' caches get up to this share of the spare memory after the first GiB. Engines get the rest."""
FEW_SLOTS = 8
"""An engine that has memory for fewer gains little from batching, and the user is told."""


@dataclass
class LoadedModel:
    spec: Spec[Any]
    model: Any
    slots: int = 1
    """The takes or clips that it works on at once."""
    cache_slots: int = 0
    cache_bytes: int = 0
    allowed_bytes: float | None = None
    """It stands while the same models are held, so that a small change in free memory rebuilds no cache."""

    @property
    def is_rolling(self) -> bool:
        return isinstance(self.model, RollingEngine)


class LoadedModels(dict[str, LoadedModel]):
    """By the ids that the coordinator gives them."""

    def __init__(self, device: str, warn: OnWarning) -> None:
        super().__init__()
        self._device, self._warn = device, warn
        self._said_to_be_short: set[str] = set()

    def hold(self, wanted: Mapping[str, ModelToLoad], memory: MemoryPlan) -> dict[str, Capacity]:
        """These models and no others, each ready for its budget."""
        unwanted = [id_ for id_ in self if id_ not in wanted or wanted[id_].spec != self[id_].spec]
        for id_ in unwanted:
            del self[id_]
        if unwanted:
            gc.collect()
            release_memory(self._device)
        absent = [id_ for id_ in wanted if id_ not in self]
        # An engine leaves gaps in a card's memory as it fuses its weights, and the judges then fill them.
        first = [id_ for id_ in absent if isinstance(wanted[id_].spec, EngineSpec) and self._device != "cpu"]
        for group in (first, [id_ for id_ in absent if id_ not in first]):
            models = load_concurrently([partial(self._load, wanted[id_]) for id_ in group])
            self.update(zip(group, models, strict=True))
        for each in self.values() if unwanted or absent else ():
            each.allowed_bytes = None
        select_device(self._device)
        self._reserve_caches(wanted, memory)
        for id_, loaded in self.items():
            loaded.slots = loaded.cache_slots or wanted[id_].budget.slots
        return {id_: Capacity(loaded.slots, loaded.is_rolling) for id_, loaded in self.items()}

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
        reserving = [id_ for id_, each in self.items() if isinstance(each.model, Reserving)]
        if not reserving:
            return
        budgets = {
            id_: replace(each.budget, slots=max(1, int(each.budget.slots * memory.cache_share)))
            for id_, each in wanted.items()
        }
        judges = [id_ for id_ in reserving if not isinstance(self[id_].spec, EngineSpec)]
        held = sum(self[id_].cache_bytes for id_ in reserving)
        spare = (
            max(0, self._free_bytes() / memory.sharers + held - memory.headroom_bytes) * memory.cache_share
        )
        for_judges = JUDGES_SHARE * max(0, spare - ENGINES_FIRST_BYTES)
        for id_ in judges:
            self._reserve(self[id_], budgets[id_], for_judges / len(judges))
        spare -= min(for_judges, sum(self[id_].cache_bytes for id_ in judges))
        needs = {
            id_: self[id_].model.wanted_bytes(budgets[id_]) if self[id_].is_rolling else 0
            for id_ in reserving
            if id_ not in judges
        }
        allowed = divide_memory(spare, needs, {id_: 1 + budgets[id_].speech_s for id_ in needs})
        # Those that give memory up go before those that get it.
        for id_ in sorted(allowed, key=lambda id_: allowed[id_] - self[id_].cache_bytes):
            self._reserve(self[id_], budgets[id_], allowed[id_])
            self._warn_if_short(self[id_], budgets[id_], allowed[id_])

    def _reserve(self, loaded: LoadedModel, budget: ModelBudget, share_bytes: float) -> None:
        if loaded.allowed_bytes is None or not 0.9 <= share_bytes / max(1, loaded.allowed_bytes) <= 1.25:
            loaded.allowed_bytes = share_bytes
        before = self._free_bytes()
        loaded.cache_slots = budget.slots  # If memory runs out, this shows that a smaller cache may do.
        loaded.cache_slots = loaded.model.reserve(
            replace(budget, memory_bytes=loaded.allowed_bytes), self._warn
        )
        loaded.cache_bytes = max(0, loaded.cache_bytes + before - self._free_bytes())

    def _warn_if_short(self, engine: LoadedModel, budget: ModelBudget, allowed_bytes: float) -> None:
        name, slots, enough = engine.spec.name, engine.cache_slots, min(FEW_SLOTS, budget.slots)
        if slots >= enough or name in self._said_to_be_short or not engine.is_rolling:
            return
        if (needed := engine.model.wanted_bytes(replace(budget, slots=enough))) > allowed_bytes:
            self._said_to_be_short.add(name)
            self._warn(
                f"{name} makes only {slots} take{'s' * (slots > 1)} at a time on {self._device}, which is "
                f"slow: it needs {needed / 1e9:.2f} GB beside the models for {enough}, and has "
                f"{allowed_bytes / 1e9:.2f}. Close other programs, or choose a smaller --engine or --asr."
            )

    def _free_bytes(self) -> int:
        release_memory(self._device)
        return free_bytes(self._device)
