"""What was asked for: a job file, the flags that override it, or both."""

import json
import re
import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, SerializeAsAny, ValidationInfo

from besttake.engines.registry import ENGINES
from besttake.errors import InputError
from besttake.judges.registry import JUDGES, NO_JUDGE
from besttake.settings import ONE_OR_MORE, JobPath, Settings, Source, locate_source, parse_settings
from besttake.text.chunks import MAX_CHARS
from besttake.text.languages import language_code
from besttake.text.readers.files import STDIN, read_text
from besttake.voices.slices import Slicing


def _locate_choice(choice: str, info: ValidationInfo) -> str:
    name, colon, source = choice.partition(":")
    if name in ENGINES or name in JUDGES or name == NO_JUDGE:
        return name + colon + locate_source(source, info)
    return locate_source(choice, info)


Choice = Annotated[str, AfterValidator(_locate_choice)]
"""A model as `NAME`, `NAME:SOURCE` or `SOURCE`."""

Choices = Annotated[list[Choice], ONE_OR_MORE]
_SpeakerChoices = Annotated[Choices, PlainSerializer(lambda names: names[0] if len(names) == 1 else names)]
"""A single one is stored as its name."""


class Pauses(Settings):
    sentence_s: float = Field(default=0.4, ge=0, le=10)
    clause_s: float = Field(default=0.18, ge=0, le=10)
    paragraph_s: float = Field(default=0.9, ge=0, le=10)
    heading_s: float = Field(default=1.4, ge=0, le=10)
    scene_s: float = Field(default=2.0, ge=0, le=10)


class BookJob(Settings):
    file: JobPath | None = None
    chapters: Annotated[str, BeforeValidator(str)] | None = None
    notes: bool = False
    title: str | None = None
    author: str | None = None
    cover: JobPath | None = None
    dialogue_voice: JobPath | None = None


_FILE_OR_TABLE = BeforeValidator(
    lambda value: {"file": value} if isinstance(value, str | PathLike) else value
)
_Item = Annotated[
    dict[str, Any], BeforeValidator(lambda item: {"text": item} if isinstance(item, str) else item)
]
NARRATED = {"steady": True, "takes": 2}
"""A book's defaults. However many lines are weak, it then costs at most twice what single takes do."""


class LanguageJob(Settings):
    text: JobPath
    engine: Choices = Field(default_factory=list)
    asr: Choices = Field(default_factory=list)


class Job(Settings):
    """docs/jobs.md describes each setting."""

    languages: dict[str, LanguageJob] = Field(default_factory=dict)
    text: JobPath | None = None
    lines: list[_Item] = Field(default_factory=list)
    skipped_lines: list[int] | None = None
    book: Annotated[BookJob, _FILE_OR_TABLE] = Field(default_factory=BookJob)
    language: str | None = None
    encoding: str | None = None
    lexicon: JobPath | None = None
    voices: Annotated[list[JobPath], ONE_OR_MORE] = Field(default_factory=list)
    voice_language: str | None = None
    out: JobPath = Path("outputs")

    preset: Literal["cpu", "cpu-clone", "gpu"] | None = None
    device: Annotated[list[str], ONE_OR_MORE] = Field(default_factory=list)
    ray: str | None = Field(default=None, min_length=1)
    engine: Choices = Field(default_factory=list)
    speaker: _SpeakerChoices | None = None
    asr: Choices = Field(default_factory=list)
    quality: Choice | None = None
    audit: Choices | None = None
    engines: dict[str, SerializeAsAny[Settings]] = Field(default_factory=dict)
    commercial: bool = False
    cleared: Annotated[list[Source], ONE_OR_MORE] = Field(default_factory=list)

    takes: int = Field(default=8, ge=1, le=1000)
    exhaustive: bool = False
    audition: int = Field(default=24, ge=0)
    extra_takes: int = Field(default=4, ge=0, le=100)
    weight: float = Field(default=0.5, ge=0, le=1)
    quality_weight: float = Field(default=0.2, ge=0, le=1)
    max_cer: float = Field(default=0.2, ge=0)
    steady: bool = False
    seed: int = 0
    strict: bool = False

    speed: float = Field(default=1.0, ge=0.25, le=4)
    max_chars: int = Field(default=MAX_CHARS, ge=20, le=MAX_CHARS)
    transliterate: bool = True
    rate: int | None = Field(default=None, ge=16_000, le=192_000)
    watermark: bool = False
    slices: Slicing = Field(default_factory=Slicing)
    pauses: Pauses = Field(default_factory=Pauses)

    def texts(self) -> dict[str | None, Path | None]:
        """By language, unless that is left to the text itself. `lines` and a book have no path."""
        tables = self._tables()
        code = language_code(self.language) if self.language else None
        if self.text or self.lines or self.book.file:
            return {code or (next(iter(tables)) if len(tables) == 1 else None): self.text}
        if code and code not in tables:
            raise InputError(f"There is no text for the language {code}. Give --text FILE.")
        if not tables:
            raise InputError(
                "There is no text to speak. Give --text FILE and --language CODE, or a job file."
            )
        return {each: table.text for each, table in tables.items() if code in (each, None)}

    def settings(self, given_only: bool = False) -> dict[str, Any]:
        """As JSON values, which `parse_job` takes back."""
        return json.loads(
            json.dumps(self.model_dump(exclude_none=True, exclude_unset=given_only), default=str)
        )

    def paths(self) -> list[Path]:
        """The files and folders that it names for reading, models aside."""
        of_book = self.book.file, self.book.cover, self.book.dialogue_voice
        named = [*self.voices, *self.texts().values(), *of_book, self.lexicon]
        return [path for path in named if path and path != STDIN]

    def choices(self, language: str) -> tuple[list[str], list[str]]:
        """The engines and the recognisers that are named for a language."""
        own = self._tables().get(language) or self
        return own.engine or self.engine, own.asr or self.asr

    def _tables(self) -> dict[str, LanguageJob]:
        tables = {language_code(code): table for code, table in self.languages.items()}
        if len(tables) < len(self.languages):
            raise InputError(f"Two of the job's languages ({', '.join(self.languages)}) are one. Merge them.")
        return tables


def load_job(path: Path | None, flags: Mapping[str, Any], defaults: Mapping[str, Any] | None = None) -> Job:
    """`flags` are settings by name, with paths relative to the working folder. They override the file."""
    job = with_flags(_read_job(path) if path else Job(), flags)
    named_after = path or job.text or job.book.file
    usual = {
        "out": job.out / (named_after.stem if named_after and named_after != STDIN else "run"),
        **(NARRATED if job.book.file else {}),
        **(defaults or {}),
    }
    return with_defaults(job, usual)


def with_defaults(job: Job, usual: Mapping[str, Any]) -> Job:
    """They do not count as given, so that a change of default can be told from the user's own."""
    given = job.model_fields_set
    return Job.model_construct(set(given), **dict(job) | {name: usual[name] for name in usual.keys() - given})


def with_flags(job: Job, flags: Mapping[str, Any]) -> Job:
    if flags.get("exhaustive") and "takes" in flags:
        raise InputError("--takes and --exhaustive contradict each other. Give one of them.")
    given = parse_job(flags, "options")
    update = {name: getattr(given, name) for name in flags}
    if "takes" in flags:
        update["exhaustive"] = False
    if _sources(given):
        no_book = job.book.model_copy(update={"file": None})
        update = {"text": None, "lines": [], "skipped_lines": None, "book": no_book} | update
    for name in {"slices", "pauses", "book"} & flags.keys():
        update[name] = getattr(job, name).model_copy(update=update[name].model_dump(exclude_unset=True))
    # A flag outranks the whole file, its tables for single languages included.
    emptied: dict[str, list[str]] = {name: [] for name in ("engine", "asr") if name in flags}
    update["languages"] = {
        code: table.model_copy(update=emptied) for code, table in job.languages.items()
    } | given.languages
    return job.model_copy(update=update)


def parse_job(values: Mapping[str, Any], place: str, base: Path = Path()) -> Job:
    tables = values.get("engines", {})
    if not isinstance(tables, dict):
        raise InputError(
            f"{place}: engines holds tables such as [engines.f5]. To choose an engine, set engine."
        )
    job = parse_settings(Job, {name: values[name] for name in values if name != "engines"}, place, base)
    if len(sources := _sources(job)) > 1:
        raise InputError(f"{place}: it has both {' and '.join(sources[:2])}. Keep one of the two.")
    if unknown := [name for name in tables if name not in ENGINES]:
        raise InputError(f"{place}: no engine named {min(unknown)!r}. Choose from: {', '.join(ENGINES)}.")
    engines = {
        name: parse_settings(ENGINES[name].options_type, table, f"{place}: [engines.{name}]", base)
        for name, table in tables.items()
    }
    return job.model_copy(update={"engines": engines})


def _sources(job: Job) -> list[str]:
    return [
        name for name, given in {"text": job.text, "lines": job.lines, "book": job.book.file}.items() if given
    ]


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(written := "".join(f"{row}\n" for row in read_text(path, hint="").rows))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = "Write a Windows path in single quotes." if "\\" in str(error) or "hex" in str(error) else ""
        if re.search(r"[=\[,]\s*[“‘„«]", written):
            hint = "Write its quotation marks straight, and turn off your editor's smart quotes."
        raise InputError(
            f"{path}: not a TOML job file: {error}. {hint or 'Fix it, or give a text to speak with --text.'}"
        ) from None


def _read_job(path: Path) -> Job:
    values = read_toml(path)
    job = parse_job(values, str(path), path.parent)
    if job.languages and (job.text or job.language):
        raise InputError(
            f"{path}: it has both a text or language and [languages] tables. Keep one of the two."
        )
    if job.exhaustive and "takes" in values:
        raise InputError(f"{path}: takes and exhaustive contradict each other. Keep one of them.")
    return job
