"""Check a whole job and work out what it will make, without loading a model or writing a file."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from besttake.books.audio.encoders import check_encoders
from besttake.books.book import Book, book_files
from besttake.engines.spec import EngineSpec
from besttake.errors import LanguageError
from besttake.job import Job, with_defaults
from besttake.metrics.score import ScoreWeights
from besttake.models.licences import Licence
from besttake.models.watermark import watermark_model
from besttake.models.weights import Model
from besttake.plan.assignments import Assignments, assign
from besttake.plan.models import ModelChooser, ModelSpecs
from besttake.plan.presets import PRESETS
from besttake.search.audition import FINALISTS, VARIANT_SENTENCES, Round, audition_rounds
from besttake.search.prior import MAX_SHORTLIST
from besttake.search.sentences import SENTENCES
from besttake.text.chunks import Chunk, line_warnings, split_line
from besttake.text.languages import language_code
from besttake.text.lexicon import Lexicon
from besttake.text.lines import Line
from besttake.voices.recordings import Voice, load_voices
from besttake.voices.slices import Slice, Slicing, cut_slices
from besttake.workers.placement import Placement


@dataclass(frozen=True)
class LanguagePart:
    """One language's share of a job."""

    language: str
    specs: ModelSpecs
    chunks: Callable[[Line], list[Chunk]]
    """Splits a line, leaving out the chunks that have nothing to say."""

    def variants(self, voice_language: str) -> dict[str, Sequence[str]]:
        """Each engine's, for a voice in that language."""
        return {
            label: spec.variants if voice_language == self.language else spec.cross_lingual_variants
            for label, spec in self.specs.engines.items()
        }


@dataclass(frozen=True)
class Plan:
    """A job whose files have been read and checked, with its lines split and its voices sliced."""

    job: Job
    preset: str
    placement: Placement
    licences: dict[str, Licence]
    voice_language: str | None
    parts: list[LanguagePart]
    slicing: Slicing
    slices: dict[Voice, list[Slice]]
    assignments: Assignments
    book: Book | None
    watermark: Model | None
    to_speak: Mapping[tuple[str, str], Sequence[Line]]
    """The lines, by language and voice."""
    unauditioned: Collection[tuple[str, str]]
    """The voices, by language, that have one line in all, which is better served by its own takes."""
    notes: Sequence[str]

    @cached_property
    def warnings(self) -> list[str]:
        found = [*self.assignments.warnings]
        for part in self.parts:
            found += part.specs.notes
            for engine in part.specs.engines.values():
                if set(self.placement.devices) != {"cpu"} and engine.cpu_only:
                    found.append(
                        f"{engine.name} runs on the CPU; only the other models use {self.placement}."
                    )
            for line in self.assignments.lines[part.language]:
                found += line_warnings(line, part.chunks(line), part.language)
            has_audition = self.job.exhaustive or all(self.audition(part, each) for each in self.voices(part))
            if not has_audition and (untried := ", ".join(list(part.specs.engines)[self.job.takes :])):
                found.append(f"With no audition and so few --takes, {untried} will not be tried.")
        for voice in (
            voice for voice, slices in self.slices.items() if all(each.is_noisy for each in slices)
        ):
            found.append(
                f"{voice.path}: every slice has music or noise under its speech, which takes may copy."
            )
        return list(dict.fromkeys([*found, *self.notes]))

    def awaited(self) -> "Plan":
        """With the workers that finish a line soonest, unless the job names its own."""
        return self if self.job.device else replace(self, placement=self.placement.for_latency())

    def lines(self, part: LanguagePart, voice: Voice) -> Sequence[Line]:
        return self.to_speak.get((part.language, voice.name), ())

    def voices(self, part: LanguagePart) -> list[Voice]:
        return [voice for voice in self.slices if self.lines(part, voice)]

    @property
    def files(self) -> list[str]:
        """The audio files and a book's subtitles, relative to the output folder."""
        if self.book:
            return book_files(self.book)
        languages = self.assignments.lines
        return [f"{code}/{name}" for code in languages for name, _, _ in self.assignments.files(code)]

    @property
    def inputs(self) -> list[Path]:
        return [*(voice.path for voice in self.slices), *self.job.paths()]

    @property
    def rate(self) -> int:
        """Of every written file. The highest of the engines' loses nothing."""
        return self.job.rate or max(spec.rate for part in self.parts for spec in part.specs.engines.values())

    def score_weights(self, part: LanguagePart) -> ScoreWeights:
        return ScoreWeights(self.job.weight, self.job.quality_weight if part.specs.quality else 0.0)

    def candidates_per_line(self, part: LanguagePart, voice: Voice) -> int:
        """How many times the voice speaks each line, if no take goes wrong or, with a narrator, is weak."""
        if self.job.exhaustive:
            return len(self.slices[voice]) * len(part.specs.engines)
        return 1 if self.job.steady else self.job.takes

    def audition(self, part: LanguagePart, voice: Voice) -> list[Round]:
        """No size of text changes the audition, though a single line may go without."""
        if self.job.exhaustive or ((part.language, voice.name) in self.unauditioned and not self.job.steady):
            return []
        return audition_rounds(part.language, self.job.audition, self._origins(part, voice))

    def variant_rounds(self, part: LanguagePart) -> list[Round]:
        """In these, the engines that have several variants try each, before the slices are auditioned.

        A voice whose language has yet to be detected counts as being in the text's.
        """
        variants = part.variants(self.voice_language or part.language).values()
        count = sum(len(each) for each in variants if len(each) > 1)
        return [(sentence, count) for sentence in self.variant_sentences(part) if count]

    def variant_sentences(self, part: LanguagePart) -> Sequence[str]:
        return SENTENCES.get(part.language, ())[:VARIANT_SENTENCES] if self.job.audition > 1 else ()

    def narrator_rounds(self, part: LanguagePart, voice: Voice) -> list[Round]:
        if self.job.exhaustive or not self.job.steady or self.job.audition <= 1:
            return []
        finalists = min(self._origins(part, voice), FINALISTS)
        return [(sentence, finalists) for sentence in SENTENCES.get(part.language, ())]

    def rounds(self, part: LanguagePart, voice: Voice) -> list[Round]:
        """All that a voice speaks before its lines."""
        return [*self.variant_rounds(part), *self.audition(part, voice), *self.narrator_rounds(part, voice)]

    def orders(self, part: LanguagePart) -> Counter[str]:
        """How many takes of each text are planned: auditions included, and extra takes for bad lines not."""
        counts: Counter[str] = Counter()
        for voice in self.voices(part):
            for sentence, takes in self.rounds(part, voice):
                counts[sentence] += takes
            candidates = self.candidates_per_line(part, voice)
            for chunk in self.chunks(part, voice):
                counts[chunk.spoken] += candidates
        return counts

    def chunks(self, part: LanguagePart, voice: Voice) -> Iterator[Chunk]:
        return (chunk for line in self.lines(part, voice) for chunk in part.chunks(line))

    @cached_property
    def takes(self) -> int:
        return sum(self.orders(part).total() for part in self.parts)

    def counts(self) -> dict[str, int]:
        return {
            "lines": sum(map(len, self.assignments.lines.values())),
            "voices": len(self.slices),
            "slices": sum(map(len, self.slices.values())),
            "files": len(self.files),
            "takes_planned": self.takes,
        }

    def _origins(self, part: LanguagePart, voice: Voice) -> int:
        return min(len(self.slices[voice]), MAX_SHORTLIST) * len(part.specs.engines)


def plan_job(
    job: Job, book: Book | None = None, assignments: Assignments | None = None, sliced: Plan | None = None
) -> Plan:
    """`book` and `assignments` stand in for the job's own text. The voices of `sliced` are not read again."""
    if job.book.file and not book:
        from besttake.books.parse.reader import read_book  # Its readers would slow every other job's start.

        book = read_book(job)
    if book and book.language_error:
        raise LanguageError(book.language_error)
    assignments, chooser = assignments or assign(job, book), ModelChooser(job)
    voice_language = language_code(job.voice_language) if job.voice_language else None
    all_specs = {language: chooser.choose(language) for language in assignments.lines}
    engines = [spec for specs in all_specs.values() for spec in specs.engines.values()]
    useful_takes = max((spec.useful_takes or job.takes for spec in engines), default=job.takes)
    for name, most in [("takes", useful_takes), *PRESETS[chooser.preset].limits.items()]:
        job = with_defaults(job, {name: min(getattr(job, name), most)})
    watermark = watermark_model() if job.watermark else None
    if book:
        check_encoders()
    slicing, notes = _within_limits(job.slices, engines)
    return Plan(
        job=job,
        preset=chooser.preset,
        placement=chooser.placement(all_specs.values()),
        licences=chooser.licences(all_specs.values()),
        voice_language=voice_language,
        parts=[_plan_part(job, language, specs) for language, specs in all_specs.items()],
        slicing=slicing,
        slices=_slice_voices(list(assignments.voices.values()), slicing, sliced),
        assignments=assignments,
        book=book,
        watermark=watermark,
        to_speak=assignments.by_voice,
        unauditioned={names for names, lines in assignments.by_voice.items() if len(lines) == 1},
        notes=notes,
    )


def _slice_voices(paths: Sequence[Path], slicing: Slicing, sliced: Plan | None) -> dict[Voice, list[Slice]]:
    slices = dict(sliced.slices) if sliced and sliced.slicing == slicing else {}
    known = {voice.path for voice in slices}
    if new := [path for path in paths if path not in known]:
        slices |= {voice: cut_slices(voice, slicing) for voice in load_voices(new)}
    voices = {voice.path: voice for voice in slices}
    return {voices[path]: slices[voices[path]] for path in paths}


def _within_limits(slicing: Slicing, engines: Sequence[EngineSpec]) -> tuple[Slicing, list[str]]:
    """Slices are cut shorter, and not clipped later, so that each still says all of its transcript."""
    strictest = min(engines, key=lambda spec: spec.max_slice_s, default=None)
    if not strictest or slicing.length_s <= strictest.max_slice_s:
        return slicing, []
    longest_s = strictest.max_slice_s
    note = f"Slices are {longest_s:g} s long, not {slicing.length_s:g}, since {strictest.name} takes no more."
    return slicing.model_copy(update={"length_s": longest_s}), [note]


def _plan_part(job: Job, language: str, specs: ModelSpecs) -> LanguagePart:
    """A line is split only when it is wanted, so that a book's finished chapters cost nothing."""
    longest_s = min(engine.max_chunk_s for engine in specs.engines.values())

    @cache
    def split(text: str, lexicon: Lexicon) -> list[Chunk]:
        chunks = split_line(
            text,
            language=language,
            max_chars=job.max_chars,
            max_seconds=longest_s,
            transliterate=job.transliterate,
            lexicon=lexicon,
        )
        return [chunk for chunk in chunks if chunk.spoken]

    return LanguagePart(language, specs, lambda line: split(line.text, line.lexicon))
