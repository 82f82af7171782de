"""From an engine's name, as a user writes it, to its spec. A new engine is one row here."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from besttake.engines.chatterbox import Chatterbox
from besttake.engines.cloner import Cloner
from besttake.engines.cloner_spec import ClonerSpec
from besttake.engines.cosyvoice import CosyVoice
from besttake.engines.f5 import checkpoints
from besttake.engines.f5 import spec as f5
from besttake.engines.kokoro import spec as kokoro
from besttake.engines.omnivoice import OmniVoice
from besttake.engines.protocol import EngineSpec
from besttake.engines.qwen3_tts import spec as qwen3_tts
from besttake.engines.voxcpm import VoxCpm
from besttake.errors import InputError
from besttake.settings import Settings


@dataclass(frozen=True)
class Entry:
    options: type[Settings]
    """Its table in a job file. It has a `model`, which `--engine NAME:SOURCE` sets."""
    configure: Callable[[str, Any], EngineSpec]
    """From a language and the options to a spec, or to an error that says why not."""
    languages: Collection[str]
    """Those that it speaks with its published weights."""
    cpu_only: bool = False

    @classmethod
    def of(cls, kind: type[Cloner[Any]]) -> "Entry":
        return cls(kind.options_type, partial(ClonerSpec, kind), kind.languages)


ENGINES = {
    "chatterbox": Entry.of(Chatterbox),
    "cosyvoice": Entry.of(CosyVoice),
    "f5": Entry(f5.Options, f5.configure, checkpoints.LANGUAGES),
    "kokoro": Entry(kokoro.Options, kokoro.configure, kokoro.LANGUAGES, cpu_only=True),
    "omnivoice": Entry.of(OmniVoice),
    "qwen3-tts": Entry(qwen3_tts.Options, qwen3_tts.configure, qwen3_tts.Qwen3Tts.languages),
    "voxcpm": Entry.of(VoxCpm),
}


def engine_spec(choice: str, language: str, options: Mapping[str, Settings]) -> EngineSpec:
    """`choice` is `NAME` or `NAME:SOURCE`, and `options` holds the job's tables by engine."""
    name, _, source = choice.partition(":")
    if name not in ENGINES:
        raise InputError(f"No engine named {name!r}. Choose from: {', '.join(ENGINES)}.")
    entry = ENGINES[name]
    chosen = options.get(name) or entry.options()
    return entry.configure(language, chosen.model_copy(update={"model": source}) if source else chosen)
