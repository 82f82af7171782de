"""Score a submission. Verdicts are stored, so scoring it again judges only the files that changed."""

import json
from asyncio import Task, TaskGroup
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass

from besttake.audio.sound import Audio
from besttake.metrics.bootstrap import CorpusMetrics, CorpusRow
from besttake.models.kv_cache import CacheBudget
from besttake.plan.downloads import Models, fetch_models
from besttake.results.lines import FlaggedLine, LineRows
from besttake.run.events import OnEvent, Started
from besttake.run.progress import Progress
from besttake.run.session import Session, borrow
from besttake.run.verdicts import VerdictCache
from besttake.store.database import open_database
from besttake.store.layout import STORE
from besttake.store.outputs import Outputs
from besttake.store.takes import TakeStore
from besttake.submission.files import Finding, SubmittedFile, match_files, open_submission, read_audio
from besttake.submission.score.file_scores import score_file
from besttake.submission.score.plan import SCORE_JSON, SCORE_TABLES, ScorePlan
from besttake.submission.score.real_recordings import AcousticsRow, RealRecordings
from besttake.voices.crops import draw_crops
from besttake.workers.dispatcher import BATCHES_ON_A_GPU
from besttake.workers.pool import Pool
from besttake.writers.tables import Tables

FORMAT = 1
_FileResult = tuple[LineRows, Mapping[str, float | None] | None]
"""A file's rows and, if its line has a real recording, the figures of their comparison."""


@dataclass(frozen=True)
class Scores:
    """A submission's figures, with their confidence intervals, overall and by voice."""

    expected: int
    """The number of files that it should have."""
    rows: Sequence[CorpusRow]
    flagged: Sequence[FlaggedLine]

    @property
    def missing(self) -> int:
        return sum(not line.written for line in self.flagged)

    def figures(self) -> dict[str, object]:
        overall = [row for row in self.rows if row.voice is None]
        return {
            "files": self.expected - self.missing,
            "missing": self.missing,
            "flagged": len(self.flagged),
            **{row.measure: row.value for row in overall},
            "intervals": {row.measure: None if row.low is None else [row.low, row.high] for row in overall},
        }


def score_submission(
    plan: ScorePlan, on_event: OnEvent = lambda event: None, session: Session | None = None
) -> Scores:
    with closing(Progress(on_event)) as progress:
        plan.placement.check()
        progress.begin("fetching models")
        models = fetch_models(plan.specs)
        with open_database(plan.job.out / STORE, warn=progress.warn) as database:
            store = TakeStore(plan.job.out / STORE, database, progress.warn)
            outputs = Outputs(plan.job.out, database, progress.warn)
            outputs.claim(plan.outputs, [])
            on_event(Started())
            scores = _write_tables(plan, models, store, outputs, progress, session)
            summary = {
                "format": FORMAT,
                "submission": str(plan.submission.resolve()),
                "seed": plan.job.seed,
                "weight": plan.job.weight,
                "models": models.describe(),
                "licences": {source: asdict(licence) for source, licence in plan.licences.items()},
                **scores.figures(),
            }
            outputs.write(SCORE_JSON, f"{json.dumps(summary, indent=2)}\n".encode())
    return scores


def _write_tables(
    plan: ScorePlan,
    models: Models,
    store: TakeStore,
    outputs: Outputs,
    progress: Progress,
    session: Session | None,
) -> Scores:
    with (
        closing(Tables(outputs.scratch, {}, SCORE_TABLES)) as tables,
        open_submission(plan.submission, plan.language) as files,
        borrow(session) as session,
    ):
        progress.expect(CacheBudget(len(plan.expected)))
        verdicts = VerdictCache(models, [plan.language], None, store, progress)
        scorer = _Scorer(plan, files, verdicts, store, tables, progress)
        session.serve(plan.placement, verdicts.queues, scorer.score_all, progress, loads_all=store.is_empty())
        rows = list(scorer.corpus.rows())
        tables.write(rows)
        for name, scratch_file in tables.finish().items():
            outputs.place(name, scratch_file)
    return Scores(len(plan.expected), rows, tables.flagged)


class _Scorer:
    """Scores the expected files concurrently, and adds their rows to the tables in order."""

    def __init__(
        self,
        plan: ScorePlan,
        files: Sequence[SubmittedFile],
        verdicts: VerdictCache,
        store: TakeStore,
        tables: Tables,
        progress: Progress,
    ) -> None:
        self.corpus = CorpusMetrics(plan.language, plan.job.seed)
        self._plan, self._verdicts, self._tables, self._progress = plan, verdicts, tables, progress
        voices = {voice for _, voice in plan.expected.values()}
        self._crops = {voice: draw_crops(voice, plan.job.seed) for voice in voices}
        self._real = RealRecordings(store, progress.warn)
        self._files = {}
        for file, match, finding in match_files(files, plan.expected):
            if match:
                self._files[match] = file
            if finding:
                outcome = "taken for it" if match else "not scored"
                progress.warn(f"{finding.kind}: {finding.file} ({finding.detail}) is {outcome}.")

    async def score_all(self, pool: Pool) -> None:
        """Only a few batches' worth of files are in memory at once."""
        in_flight: deque[Task[_FileResult]] = deque()
        devices, queues = self._plan.placement.devices, self._verdicts.queues
        max_in_flight = BATCHES_ON_A_GPU * sum(
            max(queue.batch_size(device) for queue in queues) for device in devices
        )
        async with TaskGroup() as tasks:
            for name in self._plan.expected:
                in_flight.append(tasks.create_task(self._score(name)))
                if len(in_flight) >= max_in_flight:
                    self._add(*await in_flight.popleft())
            for task in in_flight:
                self._add(*await task)

    async def _score(self, name: str) -> _FileResult:
        file, real = self._files.get(name), self._plan.real.get(name)
        audio = read_audio(file) if file else Finding("missing", name, "")
        if file and isinstance(audio, Finding):
            self._progress.warn(f"{audio.kind}: {audio.file} ({audio.detail}) counts as saying nothing.")
        _, voice = self._plan.expected[name]
        result = await score_file(self._plan, name, audio, self._crops[voice], self._verdicts)
        if real and isinstance(audio, Audio):
            return result, await self._real.compare(audio, real)
        return result, None

    def _add(self, result: LineRows, acoustics: Mapping[str, float | None] | None) -> None:
        row, errors = result.row, result.errors
        assert row and errors
        self._progress.begin(f"{row.language} {row.voice}: line {row.line}")
        self._progress.advance(1)
        self._tables.add(result)
        if acoustics:
            self._tables.write([AcousticsRow(row.language, row.voice, row.line, **acoustics)])
        # Each measure is a numerator and a denominator, so that error rates are over all words, not lines.
        rates = {"cer": (errors.char_errors, errors.chars), "wer": (errors.word_errors, errors.words)}
        values = {name: getattr(row, name) for name in ("similarity", "similarity_heldout", "score")}
        means = {name: (value, 1) for name, value in {**values, **(acoustics or {})}.items()}
        self.corpus.add(row.voice, row.line, rates | means)
