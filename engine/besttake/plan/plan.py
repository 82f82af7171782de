"""Check a whole job and work out what it will make, without loading a model or writing a file."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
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
from besttake.plan.assignments import Assignments, GivenLines, assign
from besttake.plan.models import ModelChooser, ModelSpecs
from besttake.plan.presets import PRESETS
from besttake.results.rows import ChapterRow
from besttake.search.audition import FINALISTS, VARIANT_SENTENCES, Round, audition_rounds
from besttake.search.prior import MAX_SHORTLIST
from besttake.search.sentences import SENTENCES
from besttake.store.layout import REPORT, RUN_JSON
from besttake.store.outputs import check_folder
from besttake.store.run_json import read_run_json
from besttake.text.chunks import Chunk, line_warnings, split_line
from besttake.text.languages import language_code
from besttake.text.lines import Line
from besttake.voices.recordings import Voice, load_voices
from besttake.voices.slices import Slice, Slicing, cut_slices
from besttake.workers.placement import Placement
from besttake.writers.tables import OPTIONAL_TABLES, TABLES


@dataclass(frozen=True)
class LanguagePart:
    """One language's share of a job."""

    language: str
    specs: ModelSpecs
    chunks: dict[Line, list[Chunk]]
    """Each line's, less those with nothing to say."""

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
    warnings: list[str]
    assignments: Assignments
    book: Book | None
    watermark: Model | None
    caches_audition: bool = False
    """Whether later jobs will reuse the audition, which makes one worth holding for a single line."""
    reports_gain: bool = True
    """Whether each line's kept take is compared with its first, and with the held-out speech."""
    may_replace: bool = False
    """`--replace`: whether it may remove or remake the folder's finished audio."""
    only: frozenset[tuple[str, str, int]] | None = None
    """For a retake, the language, voice and number of each line that is to be spoken."""
    is_line_by_line: bool = False
    """Whether lines are spoken in the text's order, and not voice by voice."""
    is_part: bool = False
    """Whether these are only some lines of a stream."""
    is_awaited: bool = False
    """Whether someone waits for each line, so that no take is held back to fill a batch."""

    def awaited(self) -> "Plan":
        placement = self.placement if self.job.device else self.placement.for_latency()
        return replace(self, placement=placement, is_awaited=True)

    def lines(self, part: LanguagePart, voice: Voice) -> Sequence[Line]:
        """Those that the voice is to speak in this run."""
        lines = self.assignments.lines_of(part.language, voice.name)
        if self.only is None:
            return lines
        return [line for line in lines if (part.language, voice.name, line.number) in self.only]

    def has_one_line(self, part: LanguagePart, voice: Voice) -> bool:
        return not self.is_part and len(self.assignments.lines_of(part.language, voice.name)) == 1

    def voices(self, part: LanguagePart) -> list[Voice]:
        return [voice for voice in self.slices if self.lines(part, voice)]

    def file(self, part: LanguagePart, line: Line, voice: Voice) -> str | None:
        """Relative to the output folder. A book's lines have no files of their own."""
        return (
            None
            if self.book
            else f"{part.language}/{self.assignments.file_name(part.language, line, voice.name)}"
        )

    @property
    def files(self) -> list[str]:
        if self.book:
            return book_files(self.book)
        return [
            f"{part.language}/{name}"
            for part in self.parts
            for name, _, _ in self.assignments.files(part.language)
        ]

    @property
    def tables(self) -> dict[type, str]:
        return {**TABLES, **({ChapterRow: "metrics/chapters.csv"} if self.book else {})}

    @property
    def outputs(self) -> list[str]:
        return [RUN_JSON, REPORT, *self.tables.values(), *OPTIONAL_TABLES.values(), *self.files]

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
        """A single line is better served by its own takes. No other size of text changes the audition."""
        is_wasted = self.has_one_line(part, voice) and not (self.job.steady or self.caches_audition)
        if self.job.exhaustive or is_wasted:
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

    def orders(self, part: LanguagePart) -> Counter[str]:
        """How many takes of each text are planned: auditions included, and extra takes for bad lines not."""
        counts: Counter[str] = Counter()
        for voice in self.voices(part):
            counts.update(dict(self.variant_rounds(part)))
            counts.update(dict(self.audition(part, voice)))
            counts.update(dict(self.narrator_rounds(part, voice)))
            candidates = self.candidates_per_line(part, voice)
            for chunk in self.chunks(part, voice):
                counts[chunk.spoken] += candidates
        return counts

    def chunks(self, part: LanguagePart, voice: Voice) -> Iterator[Chunk]:
        return (chunk for line in self.lines(part, voice) for chunk in part.chunks[line])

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

    def _origins(self, part: LanguagePart, voice: Voice) -> int:
        return min(len(self.slices[voice]), MAX_SHORTLIST) * len(part.specs.engines)


def plan_job(
    job: Job, book: Book | None = None, given: GivenLines | None = None, sliced: Plan | None = None
) -> Plan:
    """`book` stands in for the job's own, if that has been read already or only a part is wanted.

    The voices of the plan `sliced` are not read again.
    """
    if job.book.file and not book:
        from besttake.books.parse.reader import read_book  # Its readers would slow every other job's start.

        book = read_book(job)
    if book and book.language_error:
        raise LanguageError(book.language_error)
    assignments, chooser = assign(job, book, given), ModelChooser(job)
    voice_language = language_code(job.voice_language) if job.voice_language else None
    all_specs = {language: chooser.choose(language) for language in assignments.lines}
    engines = [spec for specs in all_specs.values() for spec in specs.engines.values()]
    useful_takes = max((spec.useful_takes or job.takes for spec in engines), default=job.takes)
    for name, most in [("takes", useful_takes), *PRESETS[chooser.preset].limits.items()]:
        job = with_defaults(job, {name: min(getattr(job, name), most)})
    watermark = watermark_model() if job.watermark else None
    if book:
        check_encoders()

    parts = [
        _plan_part(job, language, all_specs[language], lines) for language, lines in assignments.lines.items()
    ]
    placement = chooser.placement(all_specs.values())
    of_parts = (warning for part in parts for warning in _warnings(part, placement))
    slicing, slicing_notes = _within_limits(job.slices, engines)
    warnings = list(dict.fromkeys([*assignments.warnings, *of_parts, *slicing_notes]))
    plan = Plan(
        job=job,
        preset=chooser.preset,
        placement=placement,
        licences=chooser.licences(all_specs.values()),
        voice_language=voice_language,
        parts=parts,
        slicing=slicing,
        slices=_slice_voices(list(assignments.voices.values()), slicing, sliced),
        warnings=warnings,
        assignments=assignments,
        book=book,
        watermark=watermark,
        is_line_by_line=bool(book or given),
    )
    for part in parts:
        has_audition = all(plan.audition(part, voice) for voice in plan.voices(part))
        has_audition |= bool(given and not given.is_whole and job.audition)
        if not (has_audition or job.exhaustive) and (untried := list(part.specs.engines)[job.takes :]):
            warnings.append(f"With no audition and so few --takes, {', '.join(untried)} will not be tried.")
    for voice in (voice for voice, slices in plan.slices.items() if all(each.is_noisy for each in slices)):
        warnings.append(
            f"{voice.path}: every slice has music or noise under its speech, which takes may copy."
        )
    read_run_json(job.out)
    check_folder(job.out, plan.outputs)
    return plan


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


def _plan_part(job: Job, language: str, specs: ModelSpecs, lines: Sequence[Line]) -> LanguagePart:
    longest_s = min(engine.max_chunk_s for engine in specs.engines.values())
    split = partial(
        split_line,
        language=language,
        max_chars=job.max_chars,
        max_seconds=longest_s,
        transliterate=job.transliterate,
    )
    chunks = {
        line: [each for each in split(line.text, lexicon=line.lexicon) if each.spoken] for line in lines
    }
    return LanguagePart(language, specs, chunks)


def _warnings(part: LanguagePart, placement: Placement) -> Iterator[str]:
    yield from part.specs.notes
    for engine in part.specs.engines.values():
        if set(placement.devices) != {"cpu"} and engine.cpu_only:
            yield f"{engine.name} runs on the CPU; only the other models use {placement}."
    for line, chunks in part.chunks.items():
        yield from line_warnings(line, chunks, part.language)
