"""Check a whole job and work out what it will make, without loading a model or writing a file."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from besttake.cast import Cast, Casting
from besttake.engines.registry import ENGINES
from besttake.errors import InputError
from besttake.job import Job
from besttake.languages import language_code
from besttake.licences import Licence
from besttake.search.audition import Round, audition_rounds
from besttake.search.promise import MAX_CANDIDATES
from besttake.slices import Slice, cut_slices
from besttake.store.outputs import RECORD, check_folder
from besttake.text.chunks import Chunk, split_line
from besttake.text.lines import Line, read_text
from besttake.text.warnings import line_warnings
from besttake.voices import Voice, find_voices, load_voices
from besttake.workers.hardware import Crew
from besttake.writers.names import wav_path
from besttake.writers.tables import TABLES


@dataclass(frozen=True)
class Part:
    """One language's share of a job."""

    language: str
    cast: Cast
    chunks: dict[Line, list[Chunk]]
    """Those with something to say."""


@dataclass(frozen=True)
class Plan:
    job: Job
    preset: str
    crew: Crew
    licences: dict[str, Licence]
    voice_language: str | None
    parts: list[Part]
    slices: dict[Voice, list[Slice]]
    warnings: list[str]

    @property
    def files(self) -> list[str]:
        return [
            wav_path(part.language, line.number, voice.name)
            for part in self.parts
            for voice in self.slices
            for line in part.chunks
        ]

    @property
    def outputs(self) -> list[str]:
        return [RECORD, *TABLES.values(), *self.files]

    @property
    def inputs(self) -> list[Path]:
        return [*(voice.path for voice in self.slices), *(part.text for part in self.job.texts().values())]

    @property
    def rate(self) -> int:
        """Of every written file. The highest of the engines' loses nothing."""
        return self.job.rate or max(spec.rate for part in self.parts for spec in part.cast.engines.values())

    def readings(self, part: Part, voice: Voice) -> int:
        """How many times the voice reads each line, if none goes wrong."""
        return len(self.slices[voice]) * len(part.cast.engines) if self.job.exhaustive else self.job.takes

    def audition(self, part: Part, voice: Voice) -> list[Round]:
        """A single line is better served by its own takes. No other size of text changes the audition."""
        if self.job.exhaustive or len(part.chunks) == 1:
            return []
        origins = min(len(self.slices[voice]), MAX_CANDIDATES) * len(part.cast.engines)
        return audition_rounds(part.language, min(origins, self.job.audition))

    def orders(self, part: Part) -> Counter[str]:
        """How many takes of each text are planned: auditions included, and extra takes for bad lines not."""
        counts: Counter[str] = Counter()
        for voice in self.slices:
            counts.update(dict(self.audition(part, voice)))
        readings = sum(self.readings(part, voice) for voice in self.slices)
        for chunk in chain.from_iterable(part.chunks.values()):
            counts[chunk.spoken] += readings
        return counts

    @property
    def takes(self) -> int:
        return sum(self.orders(part).total() for part in self.parts)

    def counts(self) -> dict[str, int]:
        return {
            "lines": sum(len(part.chunks) for part in self.parts),
            "voices": len(self.slices),
            "slices": sum(map(len, self.slices.values())),
            "files": len(self.files),
            "takes_planned": self.takes,
        }


def plan_job(job: Job) -> Plan:
    texts = job.texts()
    if not job.voices:
        raise InputError("There is no voice to speak in. Give --voices with a recording or a folder of them.")
    casting = Casting(job)
    voice_language = language_code(job.voice_language) if job.voice_language else None

    files = find_voices(job.voices).values()
    casts = {language: casting.cast(language, own) for language, own in texts.items()}
    parts = [_plan_part(job, language, casts[language], own.text) for language, own in texts.items()]
    crew = casting.crew(casts.values())
    warnings = list(dict.fromkeys(warning for part in parts for warning in _warnings(part, crew)))
    slices = {voice: cut_slices(voice, job.slices) for voice in load_voices(files)}
    plan = Plan(
        job, casting.preset, crew, casting.licences(casts.values()), voice_language, parts, slices, warnings
    )
    for part in parts:
        has_audition = all(plan.audition(part, voice) for voice in slices)
        if not (has_audition or job.exhaustive) and (untried := list(part.cast.engines)[job.takes :]):
            warnings.append(f"With no audition and so few --takes, {', '.join(untried)} will not be tried.")
    check_folder(job.out, plan.outputs)
    return plan


def _plan_part(job: Job, language: str, cast: Cast, text: Path) -> Part:
    longest_s = min(engine.max_chunk_s for engine in cast.engines.values())
    split = partial(
        split_line,
        language=language,
        max_chars=job.max_chars,
        max_seconds=longest_s,
        transliterate=job.transliterate,
    )
    lines = read_text(text, job.encoding).lines
    return Part(
        language, cast, {line: [chunk for chunk in split(line.text) if chunk.spoken] for line in lines}
    )


def _warnings(part: Part, crew: Crew) -> Iterator[str]:
    yield from part.cast.notes
    for engine in part.cast.engines.values():
        if set(crew.devices) != {"cpu"} and ENGINES[engine.name].cpu_only:
            yield f"{engine.name} runs on the CPU; only the other models use {crew}."
    for line, chunks in part.chunks.items():
        yield from line_warnings(line, chunks, part.language)
