"""Check a whole job and work out what it will make, without loading a model or writing a file."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from joblib import Parallel, delayed

from besttake.engines.protocol import EngineSpec
from besttake.engines.registry import ENGINES, engine_spec
from besttake.errors import InputError
from besttake.job import Job, LanguageJob
from besttake.judges.protocol import Recogniser, SpeakerJudge
from besttake.judges.registry import recogniser_spec, speaker_spec
from besttake.languages import language_code
from besttake.presets import LIGHT_MODELS, PRESETS, Preset
from besttake.search.audition import Round, audition_rounds
from besttake.search.promise import MAX_CANDIDATES
from besttake.slices import Slice, cut_slices
from besttake.store.outputs import RECORD, check_folder
from besttake.text.chunks import Chunk, split_line
from besttake.text.lines import Line, read_text
from besttake.text.warnings import line_warnings
from besttake.voices import Voice, find_voices, load_voice
from besttake.weights import Spec
from besttake.workers.hardware import Crew, Hardware
from besttake.writers.names import wav_path
from besttake.writers.tables import TABLES


@dataclass(frozen=True)
class Part:
    """One language's share of a job."""

    language: str
    engine: EngineSpec
    recogniser: Spec[Recogniser]
    chunks: dict[Line, list[Chunk]]
    """Those with something to say."""


@dataclass(frozen=True)
class Plan:
    job: Job
    preset: str
    crew: Crew
    speaker: Spec[SpeakerJudge]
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

    def readings(self, voice: Voice) -> int:
        """How many times the voice reads each line, if none goes wrong."""
        return len(self.slices[voice]) if self.job.exhaustive else self.job.takes

    def audition(self, part: Part, voice: Voice) -> list[Round]:
        """A single line is better served by its own takes. No other size of text changes the audition."""
        if self.job.exhaustive or len(part.chunks) == 1:
            return []
        return audition_rounds(part.language, min(len(self.slices[voice]), MAX_CANDIDATES, self.job.audition))

    def orders(self, part: Part) -> Counter[str]:
        """How many takes of each text are planned: auditions included, and extra takes for bad lines not."""
        counts: Counter[str] = Counter()
        for voice in self.slices:
            counts.update(dict(self.audition(part, voice)))
        readings = sum(map(self.readings, self.slices))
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
    hardware = Hardware(job.device, job.ray)
    name = job.preset or ("gpu" if hardware.has_gpus else "cpu")
    preset = PRESETS[name]
    speaker = speaker_spec(job.speaker or preset.speaker)
    voice_language = language_code(job.voice_language) if job.voice_language else None

    files = find_voices(job.voices).values()
    parts = [_plan_part(job, preset, language, text) for language, text in texts.items()]
    models = {speaker.name, *(spec.name for part in parts for spec in (part.engine, part.recogniser))}
    crew = hardware.crew(preset.on_gpus, models_are_light=models <= LIGHT_MODELS)
    warnings = list(dict.fromkeys(warning for part in parts for warning in _warnings(part, crew)))
    # Decoding releases the interpreter's lock, so threads are enough.
    voices = Parallel(n_jobs=-1, prefer="threads")(delayed(load_voice)(file) for file in files)
    slices = {voice: cut_slices(voice, job.slices) for voice in voices}
    plan = Plan(job, name, crew, speaker, voice_language, parts, slices, warnings)
    check_folder(job.out, plan.outputs)
    return plan


def _plan_part(job: Job, preset: Preset, language: str, own: LanguageJob) -> Part:
    engine = engine_spec(own.engine or job.engine or preset.engine, language, job.engines)
    recogniser = recogniser_spec(own.asr or job.asr or preset.asr(language), language)
    chunks = {
        line: [c for c in split_line(line.text, language, job.max_chars, engine.max_chunk_s) if c.spoken]
        for line in read_text(own.text, job.encoding).lines
    }
    return Part(language, engine, recogniser, chunks)


def _warnings(part: Part, crew: Crew) -> Iterator[str]:
    if set(crew.devices) != {"cpu"} and ENGINES[part.engine.name].cpu_only:
        yield f"{part.engine.name} runs on the CPU; only the judges use {crew}."
    for line, chunks in part.chunks.items():
        yield from line_warnings(line, chunks, part.language)
