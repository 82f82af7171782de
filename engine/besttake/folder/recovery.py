"""Fill the store's record of finished lines from the folder's review, tables and `run.json`.

A folder that was finished without that record gets one in this way, and so does a store that has lost it.
"""

import csv
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from besttake.errors import InputError
from besttake.folder.finished import Cost, FinishedLines, Position
from besttake.folder.jobs import SavedJob, engine_sources
from besttake.keys import clip_key, content_key
from besttake.metrics.error_rates import ErrorCounts, count_errors
from besttake.plan.models import labels
from besttake.results.lines import FlaggedLine, LineRows
from besttake.results.reviews import LineReview, RunReview
from besttake.results.rows import LineRow, TakeRow, TranscriptRow
from besttake.store.database import open_database
from besttake.store.layout import DATABASE, REVIEW, STORE
from besttake.store.review_file import read_line_reviews, read_run_review
from besttake.store.run_json import read_run_json
from besttake.store.takes import TakeStore
from besttake.takes import Flag
from besttake.writers.tables import TABLES, from_cell

Row = TypeVar("Row", LineRow, TakeRow, TranscriptRow)
_Name = tuple[str, str, int]
_DESCRIBED = "preset devices settings rate models watermark licences versions environments voices".split()


def load_finished(folder: Path, database: sqlite3.Connection, to_write: bool) -> FinishedLines:
    finished, review = FinishedLines(folder, database, to_write), folder / STORE / REVIEW
    if review.is_file():
        with review.open("rb") as file:
            is_behind = len(finished) < sum(1 for _ in file) - 1
        if is_behind and all(job.is_finished for job in finished.jobs().values()):
            finished.allow_changes()
            # With a damaged review, the files' ledger is all that there is to go by.
            with suppress(InputError, KeyError, TypeError):
                _recover(finished, TakeStore(folder / STORE, database))
    return finished


@contextmanager
def read_finished(folder: Path) -> Iterator[tuple[FinishedLines, sqlite3.Connection] | None]:
    """It changes nothing. A folder with no store gives `None`."""
    if not (folder / STORE / DATABASE).is_file():
        yield None
        return
    with open_database(folder / STORE, to_write=False) as database:
        yield load_finished(folder, database, to_write=False), database


def _recover(finished: FinishedLines, store: TakeStore) -> None:
    folder = finished.folder
    run, reviews = (
        read_run_review(folder / STORE),
        [_without_outlier_flag(each) for each in read_line_reviews(folder / STORE)],
    )
    record = read_run_json(folder) or {}
    job = _job(run, record, reviews)
    rows = _table(folder, LineRow)
    takes, transcripts = _table(folder, TakeRow), _table(folder, TranscriptRow)
    positions = _positions(reviews, rows) if job.is_book else [None] * len(reviews)

    def recovered(review: LineReview, position: Position | None) -> tuple[Any, ...]:
        name, models = (
            (review.language, review.voice, review.line),
            job.described["models"].get(review.language),
        )
        row = next(iter(rows[name]), None)
        embedding = _embedding(review, models, store) if models and job.is_book else None
        is_whole = models and (
            not review.kept or (row and row.text == review.text and (embedding or not job.is_book))
        )
        result = (
            _line_rows(review, row, takes[name], transcripts[name], len(models["recognisers"]))
            if is_whole
            else None
        )
        return review, result, embedding, position

    finished.add_absent(map(recovered, reviews, positions), finished.save_job(job))
    if "counts" in record and not finished.costs():
        counts = record["counts"]
        with suppress(KeyError, TypeError, ValueError):
            made = {name: counts[name] for name in ("takes_made", "takes_reused", "transcripts_made")}
            spent = {"speech_s": record.get("speech_s", 0), "seconds": record["seconds"]}
            finished.add_earlier_cost(TypeAdapter(Cost).validate_python(made | spent))


def _job(run: RunReview, record: Mapping[str, Any], reviews: Sequence[LineReview]) -> SavedJob:
    """Without `run.json`, a later run has changed the files since this job's end."""
    described: dict[str, Any] = {"models": {}, "voices": {}} | {
        name: record[name] for name in _DESCRIBED if name in record
    }
    speakers = Counter(review.voice for review in reviews)
    narrator = [Path(each).stem for each in run.settings["voices"][:1] if Path(each).stem in speakers]
    usual = (
        (narrator or [name for name, _ in speakers.most_common(1)])
        if "file" in run.settings["book"]
        else speakers
    )
    engines = {language: labels(engine_sources(models)) for language, models in described["models"].items()}
    return SavedJob(
        run.title,
        run.settings,
        run.bases,
        described,
        engines,
        tuple(usual),
        auditions=run.voices,
        is_finished=True,
    )


def _table(folder: Path, kind: type[Row]) -> dict[_Name, list[Row]]:
    """It is empty if the file is gone, or is no longer as it was written."""
    rows: dict[_Name, list[Row]] = defaultdict(list)
    adapter = TypeAdapter(kind)
    try:
        with (folder / TABLES[kind]).open(encoding="utf-8", newline="") as file:
            for cells in csv.DictReader(file):
                texts = {name: from_cell(cell) for name, cell in cells.items()}
                row = adapter.validate_python(
                    {k: v if v or k in ("flags", "heard") else None for k, v in texts.items()}
                )
                rows[row.language, row.voice, row.line].append(row)
    except (OSError, ValueError, TypeError, csv.Error):
        rows.clear()
    return rows


def _positions(
    reviews: Sequence[LineReview], rows: Mapping[_Name, Sequence[LineRow]]
) -> Sequence[Position | None]:
    """A line's row names its chapter's file. One with no audio is taken to go with the line before it."""
    files = [next((row.file for row in rows[each.language, each.voice, each.line]), "") for each in reviews]
    numbers = [int(Path(file).name.partition("-")[0]) if file else 0 for file in files]
    if not any(numbers):
        return [None] * len(reviews)
    chapters = list(
        accumulate(numbers, lambda last, each: each or last, initial=next(filter(None, numbers)))
    )[1:]
    sizes = Counter(chapters)
    return [Position(review.line, each, sizes[each]) for review, each in zip(reviews, chapters, strict=True)]


def _embedding(review: LineReview, models: Mapping[str, Any], store: TakeStore) -> bytes | None:
    if not review.kept:
        return None
    judge = content_key([each["revision"] for each in models["speaker"]["weights"]], None)
    subject = clip_key([take.audio_sha256 for take in review.kept.takes], review.pauses_s)
    embedding = store.verdict(judge, subject)
    return embedding if embedding and len(embedding) % 4 == 0 else None


def _line_rows(
    review: LineReview,
    row: LineRow | None,
    takes: Sequence[TakeRow],
    transcripts: Sequence[TranscriptRow],
    recognisers: int,
) -> LineRows:
    flagged = FlaggedLine(review.language, review.voice, review.line, review.flags, bool(review.kept))
    result = LineRows(review.language, review.voice, takes, transcripts, flagged if review.flags else None)
    if not (row and review.kept):
        return result
    # An even vote counts the text twice, once for each of its two middle transcripts.
    length, times = count_errors(review.text, "", review.language, review.lexicon), 2 - recognisers % 2
    words, chars = times * length.words, times * length.chars
    first = None if row.first_cer is None else ErrorCounts(0, words, round(row.first_cer * chars), chars)
    errors = ErrorCounts(round(row.wer * words), words, round(row.cer * chars), chars)
    return replace(result, row=replace(row, flags=review.flags), errors=errors, first_errors=first)


def _without_outlier_flag(review: LineReview) -> LineReview:
    """That flag is worked out afresh whenever the folder is written."""
    return replace(
        review, flags=" ".join(flag for flag in review.flags.split() if flag != Flag.UNLIKE_THE_REST)
    )
