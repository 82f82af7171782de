"""Carry out a plan for scoring. Verdicts are stored, so a second time judges only the files that changed."""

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
from besttake.submission.score.file_scores import mark
from besttake.submission.score.plan import SCORE_JSON, SCORE_TABLES, ScorePlan
from besttake.submission.score.real_recordings import AcousticsRow, RealRecordings
from besttake.voices.crops import draw_crops
from besttake.workers.dispatcher import BATCHES_ON_A_GPU
from besttake.workers.pool import Pool
from besttake.writers.tables import Tables

FORMAT = 1
_Marked = tuple[LineRows, Mapping[str, float | None] | None]


@dataclass(frozen=True)
class Scores:
    expected: int
    rows: Sequence[CorpusRow]
    flagged: Sequence[FlaggedLine]

    @property
    def missing(self) -> int:
        return sum(not line.written for line in self.flagged)

    def figures(self) -> dict[str, object]:
        whole = [row for row in self.rows if row.voice is None]
        return {
            "files": self.expected - self.missing,
            "missing": self.missing,
            "flagged": len(self.flagged),
            **{row.measure: row.value for row in whole},
            "intervals": {row.measure: None if row.low is None else [row.low, row.high] for row in whole},
        }


def score_submission(
    plan: ScorePlan, on_event: OnEvent = lambda event: None, session: Session | None = None
) -> Scores:
    with closing(Progress(on_event)) as progress:
        plan.placement.check()
        progress.begin("fetching models")
        models = fetch_models(plan.specs)
        with open_database(plan.job.out / STORE, warn=progress.warn) as database:
            store, outputs = (
                TakeStore(plan.job.out / STORE, database, progress.warn),
                Outputs(plan.job.out, database, progress.warn),
            )
            outputs.claim(plan.outputs, [])
            on_event(Started())
            scores = _write_tables(plan, models, store, outputs, progress, session)
            record = {
                "format": FORMAT,
                "submission": str(plan.submission.resolve()),
                "seed": plan.job.seed,
                "weight": plan.job.weight,
                "models": models.describe(),
                "licences": {source: asdict(licence) for source, licence in plan.licences.items()},
                **scores.figures(),
            }
            outputs.write(SCORE_JSON, f"{json.dumps(record, indent=2)}\n".encode())
    return scores


def _write_tables(
    plan: ScorePlan,
    models: Models,
    store: TakeStore,
    outputs: Outputs,
    progress: Progress,
    session: Session | None,
) -> Scores:
    corpus = CorpusMetrics(plan.language, plan.job.seed)
    with (
        closing(Tables(outputs.scratch, {}, SCORE_TABLES)) as tables,
        open_submission(plan.submission, plan.language) as entries,
        borrow(session) as session,
    ):
        progress.expect(CacheBudget(len(plan.expected)))
        verdicts = VerdictCache(models, [plan.language], None, store, progress)
        marker = _Marker(
            plan, entries, verdicts, RealRecordings(store, progress.warn), tables, corpus, progress
        )
        session.serve(plan.placement, verdicts.queues, marker.mark_all, progress, loads_all=store.is_empty())
        rows = list(corpus.rows())
        tables.write(rows)
        for name, staged in tables.finish().items():
            outputs.place(name, staged)
    return Scores(len(plan.expected), rows, tables.flagged)


class _Marker:
    def __init__(
        self,
        plan: ScorePlan,
        entries: Sequence[SubmittedFile],
        verdicts: VerdictCache,
        recordings: RealRecordings,
        tables: Tables,
        corpus: CorpusMetrics,
        progress: Progress,
    ) -> None:
        self._plan, self._verdicts, self._tables, self._corpus, self._progress = (
            plan,
            verdicts,
            tables,
            corpus,
            progress,
        )
        self._crops = {
            each: draw_crops(each, plan.job.seed) for each in {v for _, v in plan.expected.values()}
        }
        self._recordings = recordings
        self._entries = {}
        for entry, meant, fault in match_files(entries, plan.expected):
            if meant:
                self._entries[meant] = entry
            if fault:
                fate = "taken for it" if meant else "not scored"
                progress.warn(f"{fault.kind}: {fault.file} ({fault.detail}) is {fate}.")

    async def mark_all(self, pool: Pool) -> None:
        """Only a few batches' worth of files are in memory at once."""
        open_files: deque[Task[_Marked]] = deque()
        devices, queues = self._plan.placement.devices, self._verdicts.queues
        most = BATCHES_ON_A_GPU * sum(max(queue.batch_size(device) for queue in queues) for device in devices)
        async with TaskGroup() as tasks:
            for name in self._plan.expected:
                open_files.append(tasks.create_task(self._mark(name)))
                if len(open_files) >= most:
                    self._add(*await open_files.popleft())
            for task in open_files:
                self._add(*await task)

    async def _mark(self, name: str) -> _Marked:
        entry, real = self._entries.get(name), self._plan.real.get(name)
        audio = read_audio(entry) if entry else Finding("missing", name, "")
        if entry and isinstance(audio, Finding):
            self._progress.warn(f"{audio.kind}: {audio.file} ({audio.detail}) counts as saying nothing.")
        result = await mark(
            self._plan, name, audio, self._crops[self._plan.expected[name][1]], self._verdicts
        )
        if real and isinstance(audio, Audio):
            return result, await self._recordings.compare(audio, real)
        return result, None

    def _add(self, result: LineRows, acoustics: Mapping[str, float | None] | None) -> None:
        row, errors = result.row, result.errors
        assert row and errors
        self._progress.begin(f"{row.language} {row.voice}: line {row.line}")
        self._progress.advance(1)
        self._tables.add(result)
        if acoustics:
            self._tables.write([AcousticsRow(row.language, row.voice, row.line, **acoustics)])
        means = {name: getattr(row, name) for name in ("similarity", "similarity_heldout", "score")}
        rates = {"cer": (errors.char_errors, errors.chars), "wer": (errors.word_errors, errors.words)}
        self._corpus.add(
            row.voice, row.line, rates | {k: (v, 1) for k, v in {**means, **(acoustics or {})}.items()}
        )
