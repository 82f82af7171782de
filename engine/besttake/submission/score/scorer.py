"""Score one submission in one language. Verdicts are stored, so a repeat judges only what changed."""

import json
from asyncio import TaskGroup
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace

from besttake.audio.sound import Audio
from besttake.metrics.bootstrap import CorpusMetrics, CorpusRow, FileId, Ratio
from besttake.metrics.paired import Difference, paired_difference
from besttake.models.budgets import ModelBudget
from besttake.plan.downloads import Models
from besttake.private_paths import without_private_paths
from besttake.results.lines import FlaggedLine, LineRows
from besttake.results.rows import LineRow
from besttake.run.progress import Progress
from besttake.run.session import Session
from besttake.run.verdicts import Judges
from besttake.sinks.tables import Tables
from besttake.store.outputs import Outputs
from besttake.store.takes import TakeStore
from besttake.submission.files import Finding, SubmittedFile, match_files, read_audio
from besttake.submission.score.file_scores import VoiceScorer
from besttake.submission.score.plan import SCORE_TABLES, Entry, ScorePlan
from besttake.submission.score.real_recordings import AcousticsRow, RealRecordings
from besttake.submission.score.systems import SCORE_JSON, identity_of
from besttake.workers.dispatcher import BATCHES_ON_A_GPU
from besttake.workers.lookahead import Lookahead
from besttake.workers.pool import Pool

FORMAT = 1
_MEANS = "similarity", "similarity_heldout", "score", "quality", "prosody"
_FileResult = tuple[LineRows, Mapping[str, float | None] | None]
"""A file's rows and, if its line has a real recording, the figures of their comparison."""


@dataclass(frozen=True)
class Scores:
    """A submission's figures, with their confidence intervals, overall and by voice."""

    entry: Entry
    rows: Sequence[CorpusRow]
    flagged: Sequence[FlaggedLine]
    lines: Mapping[str, LineRow]
    """By file name."""
    by_file: Mapping[str, Mapping[FileId, Ratio]]
    """By measure."""
    difference: Mapping[str, Difference] | None = None
    """From the baseline, by measure, unless it is the baseline."""

    @property
    def missing(self) -> int:
        return sum(not line.written for line in self.flagged)

    @property
    def overall(self) -> dict[str, CorpusRow]:
        return {row.measure: row for row in self.rows if row.voice is None}

    def figures(self) -> dict[str, object]:
        overall = self.overall
        figures = {
            "system": self.entry.system,
            "language": self.entry.task.language,
            "files": len(self.lines) - self.missing,
            "missing": self.missing,
            "flagged": len(self.flagged),
            **{name: row.value for name, row in overall.items()},
            "intervals": {
                name: None if row.low is None else [row.low, row.high] for name, row in overall.items()
            },
        }
        if self.difference is not None:
            figures["difference"] = {name: asdict(each) for name, each in self.difference.items()}
        return figures

    def against(self, baseline: "Scores", seed: int) -> "Scores":
        pairs = ((name, own, baseline.by_file.get(name, {})) for name, own in self.by_file.items())
        found = {name: paired_difference(own, other, seed) for name, own, other in pairs}
        return replace(self, difference={name: each for name, each in found.items() if each})


@dataclass(frozen=True)
class Scoring:
    """What the submissions share. With one store, a file that two of them have is judged once."""

    plan: ScorePlan
    store: TakeStore
    outputs: Outputs
    progress: Progress
    session: Session

    def score(self, entry: Entry, models: Models, baseline: Scores | None) -> Scores:
        plan, store, outputs, progress, task = self.plan, self.store, self.outputs, self.progress, entry.task
        with (
            closing(Tables(outputs.scratch, {}, SCORE_TABLES)) as tables,
            task.open(entry.submission) as files,
        ):
            progress.expect(ModelBudget(len(task.expected)))
            verdicts = Judges(models, [task.language], None, store, progress, can_wait=True)
            scorer = _Scorer(plan, entry, files, verdicts, store, tables, progress)
            self.session.serve(plan.placement, verdicts.queues, scorer.score_all, progress, store.is_empty())
            rows = list(scorer.corpus.rows())
            tables.write(rows)
            for name, scratch_file in tables.finish().items():
                outputs.place(entry.folder + name, scratch_file)
        scores = Scores(entry, rows, tables.flagged, scorer.lines, scorer.corpus.by_file)
        scores = scores.against(baseline, plan.job.seed) if baseline else scores
        summary = {
            "seed": plan.job.seed,
            "weight": plan.job.weight,
            "recipe": plan.options.recipe,
            "models": models.describe(),
            "licences": {source: asdict(licence) for source, licence in plan.licences.items()},
            **scores.figures(),
        }
        self.write_json(entry.folder, [entry], summary)
        return scores

    def write_json(self, folder: str, entries: Sequence[Entry], content: Mapping[str, object]) -> None:
        record = without_private_paths(
            {"format": FORMAT, **identity_of([entry.submission for entry in entries]), **content}
        )
        self.outputs.write(folder + SCORE_JSON, f"{json.dumps(record, indent=2)}\n".encode())


class _Scorer:
    """Scores the expected files concurrently, and adds their rows to the tables in order."""

    def __init__(
        self,
        plan: ScorePlan,
        entry: Entry,
        files: Sequence[SubmittedFile],
        verdicts: Judges,
        store: TakeStore,
        tables: Tables,
        progress: Progress,
    ) -> None:
        task = entry.task
        self.corpus = CorpusMetrics(task.language, plan.job.seed)
        self.lines: dict[str, LineRow] = {}
        self._task, self._tables, self._progress = task, tables, progress
        self._prefix = f"{entry.system}: " * (len(plan.entries) > 1)
        self._most_open = BATCHES_ON_A_GPU * sum(
            max(queue.batch_size(device) for queue in verdicts.queues) for device in plan.placement.devices
        )
        voices = {voice for _, voice in task.expected.values()}
        self._voices = {voice: VoiceScorer(voice, task, plan.job, verdicts, store) for voice in voices}
        self._real = RealRecordings(store, progress.warn)
        self._files = {}
        for file, match, finding in match_files(files, task.expected):
            if match:
                self._files[match] = file
            if finding:
                self._warn(finding, "is taken for it" if match else "is not scored")

    async def score_all(self, pool: Pool) -> None:
        """Only a few batches' worth of files are in memory at once."""
        async with TaskGroup() as tasks:
            lookahead = Lookahead(pool, tasks, self._add, self._progress.begin, self._most_open)
            for name, (line, voice) in self._task.expected.items():
                await lookahead.wait_until(lookahead.has_room)
                label = f"{self._prefix}{self._task.language} {voice.name}: line {line.number}"
                lookahead.append(label, lookahead.start(self._score(name)))
            await lookahead.finish()

    async def _score(self, name: str) -> _FileResult:
        file, real = self._files.get(name), self._task.real.get(name)
        audio = read_audio(file) if file else Finding("missing", name, "")
        if file and isinstance(audio, Finding):
            self._warn(audio, "counts as saying nothing")
        line, voice = self._task.expected[name]
        result = await self._voices[voice].score(name, line, audio)
        if real and isinstance(audio, Audio):
            return result, await self._real.compare(audio, real)
        return result, None

    def _add(self, scored: _FileResult) -> None:
        result, acoustics = scored
        row, errors = result.row, result.errors
        assert row
        self._progress.advance(1)
        self._tables.add(result)
        self.lines[row.file] = row
        if acoustics:
            self._tables.write([AcousticsRow(row.language, row.voice, row.line, **acoustics)])
        values = {name: getattr(row, name) for name in ("cer", "wer", *_MEANS)}
        values |= {f"similarity_{each.judge}": each.kept for each in result.judges}
        ratios = {name: (value, 1) for name, value in {**values, **(acoustics or {})}.items()}
        if errors:  # Our own error rates are over all the words, and a recipe's are means over files.
            ratios |= {"cer": (errors.char_errors, errors.chars), "wer": (errors.word_errors, errors.words)}
        self.corpus.add(row.voice, row.line, ratios)

    def _warn(self, finding: Finding, outcome: str) -> None:
        self._progress.warn(f"{self._prefix}{finding.kind}: {finding.file} ({finding.detail}) {outcome}.")
