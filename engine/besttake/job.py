"""What was asked for: a job file, the flags that override it, or both."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, SerializeAsAny, ValidationInfo

from besttake.engines.registry import ENGINES
from besttake.errors import InputError
from besttake.judges.registry import RECOGNISERS, SPEAKER_JUDGES
from besttake.languages import language_code
from besttake.settings import JobPath, Settings, Source, locate_source, parse_settings
from besttake.slices import Slicing
from besttake.text.chunks import MAX_CHARS
from besttake.text.lines import STDIN, read_text


def _locate_choice(choice: str, info: ValidationInfo) -> str:
    name, colon, source = choice.partition(":")
    if name in {*ENGINES, *SPEAKER_JUDGES, *RECOGNISERS}:
        return name + colon + locate_source(source, info)
    return locate_source(choice, info)


Choice = Annotated[str, AfterValidator(_locate_choice)]
"""A model as `NAME`, `NAME:SOURCE` or `SOURCE`."""

_ONE_OR_MORE = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Choices = Annotated[list[Choice], _ONE_OR_MORE]


class Pauses(Settings):
    sentence_s: float = Field(default=0.4, ge=0, le=10)
    clause_s: float = Field(default=0.18, ge=0, le=10)


class LanguageJob(Settings):
    text: JobPath
    engine: Choices = Field(default_factory=list)
    asr: Choices = Field(default_factory=list)


class Job(Settings):
    """docs/jobs.md describes each setting."""

    languages: dict[str, LanguageJob] = Field(default_factory=dict)
    text: JobPath | None = None
    language: str | None = None
    encoding: str | None = None
    voices: Annotated[list[JobPath], _ONE_OR_MORE] = Field(default_factory=list)
    voice_language: str | None = None
    out: JobPath = Path("outputs")

    preset: Literal["cpu", "gpu"] | None = None
    device: Annotated[list[str], _ONE_OR_MORE] = Field(default_factory=list)
    ray: str | None = Field(default=None, min_length=1)
    engine: Choices = Field(default_factory=list)
    speaker: Choice | None = None
    asr: Choices = Field(default_factory=list)
    engines: dict[str, SerializeAsAny[Settings]] = Field(default_factory=dict)
    commercial: bool = False
    cleared: Annotated[list[Source], _ONE_OR_MORE] = Field(default_factory=list)

    takes: int = Field(default=8, ge=1, le=1000)
    exhaustive: bool = False
    audition: int = Field(default=24, ge=0)
    extra_takes: int = Field(default=4, ge=0, le=100)
    weight: float = Field(default=0.5, ge=0, le=1)
    max_cer: float = Field(default=0.2, ge=0)
    seed: int = 0
    strict: bool = False

    max_chars: int = Field(default=MAX_CHARS, ge=20, le=MAX_CHARS)
    transliterate: bool = True
    rate: int | None = Field(default=None, ge=16_000, le=192_000)
    slices: Slicing = Field(default_factory=Slicing)
    pauses: Pauses = Field(default_factory=Pauses)

    def texts(self) -> dict[str, LanguageJob]:
        """Each language's part, whichever of the two ways the job gives it."""
        tables = {language_code(code): table for code, table in self.languages.items()}
        if len(tables) < len(self.languages):
            raise InputError(f"Two of the job's languages ({', '.join(self.languages)}) are one. Merge them.")
        if self.language:
            code = language_code(self.language)
        elif self.text and len(tables) != 1:
            raise InputError(f"{self.text}: its language is not given. Add one, such as --language en.")
        elif self.text:
            (code,) = tables
        elif tables:
            return tables
        else:
            raise InputError(
                "There is no text to speak. Give --text FILE and --language CODE, or a job file."
            )
        if self.text:
            return {
                code: tables.get(code, LanguageJob(text=self.text)).model_copy(update={"text": self.text})
            }
        if code not in tables:
            raise InputError(f"There is no text for the language {code}. Give --text FILE.")
        return {code: tables[code]}


def load_job(path: Path | None, flags: Mapping[str, Any]) -> Job:
    """`flags` are settings by name, with paths relative to the working folder. They override the file."""
    job = _read_job(path) if path else Job()
    if flags.get("exhaustive") and "takes" in flags:
        raise InputError("--takes and --exhaustive contradict each other. Give one of them.")
    given = parse_settings(Job, flags, "command line")
    update = {name: getattr(given, name) for name in flags}
    if "takes" in flags:
        update["exhaustive"] = False
    if "slices" in flags:
        update["slices"] = job.slices.model_copy(update=given.slices.model_dump(exclude_unset=True))
    # A flag outranks the whole file, its tables for single languages included.
    emptied: dict[str, list[str]] = {name: [] for name in ("engine", "asr") if name in flags}
    update["languages"] = {code: table.model_copy(update=emptied) for code, table in job.languages.items()}
    if "out" not in job.model_fields_set | flags.keys():
        named_after = path or given.text
        update["out"] = job.out / (named_after.stem if named_after and named_after != STDIN else "run")
    return job.model_copy(update=update)


def _read_job(path: Path) -> Job:
    try:
        values = tomllib.loads("".join(f"{row}\n" for row in read_text(path, way_out="").rows))
    except tomllib.TOMLDecodeError as error:
        hint = "Write a Windows path in single quotes." if "\\" in str(error) or "hex" in str(error) else ""
        raise InputError(
            f"{path}: not a TOML job file: {error}. {hint or 'Mend it, or give a text to speak with --text.'}"
        ) from None
    tables = values.pop("engines", {})
    if not isinstance(tables, dict):
        raise InputError(
            f"{path}: engines holds tables such as [engines.f5]. To choose an engine, set engine."
        )
    job = parse_settings(Job, values, str(path), path.parent)
    if job.languages and (job.text or job.language):
        raise InputError(
            f"{path}: it has both a text or language and [languages] tables. Keep one of the two."
        )
    if job.exhaustive and "takes" in values:
        raise InputError(f"{path}: takes and exhaustive contradict each other. Keep one of them.")
    if unknown := tables.keys() - ENGINES.keys():
        raise InputError(f"{path}: no engine named {min(unknown)!r}. Choose from: {', '.join(ENGINES)}.")
    engines = {
        name: parse_settings(ENGINES[name].options, table, f"{path}: [engines.{name}]", path.parent)
        for name, table in tables.items()
    }
    return job.model_copy(update={"engines": engines})
