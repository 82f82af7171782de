"""From an engine's name, as a user writes it, to its spec. A new engine is one row here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from besttake.engines.f5 import spec as f5
from besttake.engines.kokoro import spec as kokoro
from besttake.engines.protocol import EngineSpec
from besttake.errors import InputError
from besttake.settings import Settings


@dataclass(frozen=True)
class Entry:
    options: type[Settings]
    """Its table in a job file. It has a `model`, which `--engine NAME:SOURCE` sets."""
    configure: Callable[[str, Any], EngineSpec]
    """From a language and the options to a spec, or to an error that says why not."""
    cpu_only: bool = False


ENGINES = {
    "f5": Entry(f5.Options, f5.configure),
    "kokoro": Entry(kokoro.Options, kokoro.configure, cpu_only=True),
}


def engine_spec(choice: str, language: str, options: Mapping[str, Settings]) -> EngineSpec:
    """`choice` is `NAME` or `NAME:SOURCE`, and `options` holds the job's tables by engine."""
    name, _, source = choice.partition(":")
    if name not in ENGINES:
        raise InputError(f"No engine named {name!r}. Choose from: {', '.join(ENGINES)}.")
    entry = ENGINES[name]
    chosen = options.get(name) or entry.options()
    return entry.configure(language, chosen.model_copy(update={"model": source}) if source else chosen)
