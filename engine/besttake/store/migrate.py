"""Fill a new database from a store of format 1. No other code knows an earlier format.

Its later stores have tables of jobs and lines. The first have only `review.jsonl`, the CSVs and `run.json`.
"""

import csv
import json
import sqlite3
from base64 import urlsafe_b64encode
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from besttake.audio.edit import joined_seconds
from besttake.errors import is_out_of_room
from besttake.keys import clip_key, content_key
from besttake.metrics.error_rates import ErrorCounts, count_errors
from besttake.results.jobs import SavedJob, model_sources
from besttake.results.lines import FinishedLine
from besttake.results.rows import LineRow, TakeRow, TranscriptRow
from besttake.store.layout import RUN_JSON, TAKES
from besttake.store.lines import AUDITION, COST, JOB, LINE, DamagedRecordError, FinishedLines
from besttake.store.outputs import AUDIO_SUFFIXES
from besttake.store.overrides import Override, read_overrides, write_overrides
from besttake.store.takes import TakeStore, copy_rows
from besttake.takes import Flag, Take

_REVIEW = "review.jsonl"
_DESCRIBED = "preset devices settings rate models watermark licences versions environments voices".split()
_ADDED_SETTINGS = {"quality": "none", "quality_weight": 0.2, "speed": 1.0}
"""What a job amounts to that was saved before these settings existed."""
_FIRST_DEFAULTS = {
    **{"commercial": False, "takes": 8, "exhaustive": False, "audition": 24, "extra_takes": 4, "weight": 0.5},
    **{
        "max_cer": 0.2,
        "steady": False,
        "seed": 0,
        "max_chars": 200,
        "transliterate": True,
        "watermark": False,
    },
    "book": {"notes": False},
    "slices": {"length_s": 10.0, "hop_s": 5.0, "at_pauses": True},
    "pauses": {"sentence_s": 0.4, "clause_s": 0.18, "paragraph_s": 0.9, "heading_s": 1.4, "scene_s": 2.0},
}
"""The first stores do not say which settings were given, so those that differ from these count as given."""
_Json = dict[str, Any]


@contextmanager
def unless_damaged() -> Iterator[None]:
    """Skip the rest of the block if what it reads is absent or garbled. A full disk is still an error."""
    try:
        yield
    except (
        sqlite3.Error,
        OSError,
        ValueError,
        LookupError,
        TypeError,
        csv.Error,
        DamagedRecordError,
    ) as error:
        if is_out_of_room(error):
            raise


def migrate(folder: Path, old: sqlite3.Connection, new: sqlite3.Connection, read_only: bool = False) -> None:
    with new:
        copy_rows(old, new, "takes", "fates", "outputs", *([] if read_only else ["verdicts"]))
    with unless_damaged():
        _import_tables(old, new)
    import_review(folder, old, new, read_only)
    disown_other_audio(folder, new)


def import_review(
    folder: Path, old: sqlite3.Connection, new: sqlite3.Connection, read_only: bool = False
) -> None:
    """Add the lines of any review, if the tables gave none, and write the pins to their file."""
    finished, lines = FinishedLines(new), []
    with unless_damaged():
        head, *rows = (folder / _REVIEW).read_bytes().splitlines() if not finished.entries() else []
        for row in rows:
            with unless_damaged():
                lines.append(_line(json.loads(row), {}, None))
        _import_files(folder, json.loads(head), lines, TakeStore(folder, old), new, finished)
    overrides = {line.key: Override.of(line) for line in lines if line.is_pinned or line.is_retaken}
    overrides, pin_type = overrides | read_overrides(folder, finished), TypeAdapter(tuple[Take, ...])
    with unless_damaged():
        for key, candidates, pin in old.execute("SELECT * FROM wishes"):
            known, takes = overrides.get(key, Override()), pin_type.validate_json(pin)
            overrides[key] = replace(
                known if known.pin == takes else Override(), candidates=candidates, pin=takes
            )
    if overrides and not read_only:
        write_overrides(folder, overrides)


def disown_other_audio(folder: Path, new: sqlite3.Connection) -> None:
    """Have a run's audio that no line accounts for count as edited, so that it is never removed or lost."""
    entries = FinishedLines(new).entries()
    if (folder / TAKES).exists() and not any(entry.chapter for entry in entries):
        names = {name for (name,) in new.execute("SELECT path FROM outputs") if name.endswith(AUDIO_SUFFIXES)}
        with new:
            for name in names - {entry.file for entry in entries}:
                new.execute("UPDATE OR REPLACE outputs SET sha256 = '' WHERE path = ?", [name])


def remove_migrated_files(folder: Path) -> None:
    (folder / _REVIEW).unlink(missing_ok=True)


def _import_tables(old: sqlite3.Connection, new: sqlite3.Connection) -> None:
    copy_rows(old, new, "costs")
    finished = FinishedLines(new)
    for serial, record in old.execute("SELECT serial, record FROM jobs ORDER BY serial").fetchall():
        if (job := json.loads(record))["described"]["models"]:
            _save_job(finished, job, serial)
    # A stopped run of a book has left its lines beside the finished ones, which therefore go in last.
    for serial in sorted(finished.jobs, key=lambda each: finished.jobs[each].is_finished):
        query = "SELECT number, chapter, file, review, result, embedding FROM lines WHERE job = ?"
        for number, chapter, file, review, rows, embedding in old.execute(query, [serial]):
            line = _line(json.loads(review), json.loads(rows or "{}"), embedding)
            _add(line.placed(line.voice, number, file), serial, chapter or 1, new, finished)


def _import_files(
    folder: Path,
    run: _Json,
    lines: list[FinishedLine],
    old: TakeStore,
    new: sqlite3.Connection,
    finished: FinishedLines,
) -> None:
    record = json.loads((folder.parent / RUN_JSON).read_bytes())
    sources = {language: model_sources(each)["engine"] for language, each in record["models"].items()}
    engines = {
        language: [name if len(dict(each)) == len(each) else f"{name}:{source}" for name, source in each]
        for language, each in sources.items()
    }
    described = {name: record[name] for name in _DESCRIBED if name in record}
    job = run | {"described": described, "engines": engines, "auditions": run["voices"], "is_finished": True}
    serial, chapter = _save_job(finished, job, None), 1
    finished.save_cost(COST.validate_python(record["counts"] | {"seconds": record["seconds"]}))
    rows, takes = _table(folder, "lines", LineRow), _table(folder, "takes", TakeRow)
    transcripts = _table(folder, "transcripts", TranscriptRow)
    for line in lines:
        name, models = (line.language, line.voice, line.number), record["models"][line.language]
        line = replace(line, takes=takes[name], transcripts=transcripts[name])
        if row := next((each for each in rows[name] if each.text == line.text), None):
            # An even vote counts the text twice, once for each of its two middle transcripts.
            size, times = (
                count_errors(line.text, "", line.language, line.lexicon),
                2 - len(models["recognisers"]) % 2,
            )
            words, chars, first = times * size.words, times * size.chars, row.first_cer
            errors = ErrorCounts(round(row.wer * words), words, round(row.cer * chars), chars)
            first_errors = None if first is None else ErrorCounts(0, words, round(first * chars), chars)
            line = replace(line, row=row, errors=errors, first_errors=first_errors).with_flags(line.flags)
        if row and row.file.startswith("chapters/"):  # A line with no row goes with the line before it.
            chapter = int(Path(row.file).name.partition("-")[0])
            judge = content_key([each["revision"] for each in models["speaker"]["weights"]], None)
            subject = clip_key([take.audio_sha256 for take in line.kept], line.pauses_s)
            with unless_damaged():
                line = replace(line, embedding=old.verdict(judge, subject) or b"")
        _add(line, serial, chapter, new, finished)


def _add(
    line: FinishedLine, job: int, chapter: int, new: sqlite3.Connection, finished: FinishedLines
) -> None:
    if "file" in finished.jobs[job].settings["book"]:
        finished.add(line, job, chapter, None)
        return
    file = line.file or f"{line.language}/{line.language}_{line.number:03}_{line.voice}.wav"
    digests = new.execute("SELECT sha256 FROM outputs WHERE path = ?", [file]).fetchall()
    is_known = len(digests) == 1 and finished.jobs[job].is_finished
    finished.add(replace(line, file=file), job, None, digests[0][0] if is_known else None)


def _save_job(finished: FinishedLines, job: _Json, serial: int | None) -> int:
    settings = job["settings"]
    usual = _FIRST_DEFAULTS | {"preset": settings["preset"]} | _ADDED_SETTINGS
    usual |= {"steady": True, "takes": 3} if "file" in settings["book"] else {}
    given = job.get("given") or _differing(settings, usual)
    settings = settings if "quality_weight" in settings else _ADDED_SETTINGS | settings
    saved: SavedJob = JOB.validate_python(job | {"settings": settings, "given": given})
    for each in job["auditions"]:
        if voice := saved.described["voices"].get(each["voice"]):
            finished.save_audition(each["language"], voice["key"], AUDITION.validate_python(each))
    return finished.save_job(saved, serial)


def _differing(settings: _Json, usual: _Json) -> _Json:
    return {
        name: _differing(value, usual.get(name, {})) if isinstance(value, dict) else value
        for name, value in settings.items()
        if value not in (usual.get(name), [])
    }


def _line(review: _Json, rows: _Json, embedding: bytes | None) -> FinishedLine:
    renamed = {
        "number": "line",
        "candidates_made": "readings_made",
        "winner": "kept",
        "candidates": "readings",
    }
    fields: _Json = {"takes": [], "transcripts": [], "flagged": None} | rows | review
    fields |= {name: review[old] for name, old in renamed.items()}
    line = LINE.validate_python(fields | {"embedding": urlsafe_b64encode(embedding or b"").decode()})
    if (kept := line.winner) and not line.row:  # Its table is lost, and the review has these figures.
        seconds = joined_seconds([take.seconds or 0 for take in kept.takes], line.pauses_s)
        errors = count_errors(line.text, kept.heard or "", line.language, line.lexicon)
        row = LineRow(
            *(line.language, line.voice, line.number, line.file or "", line.text, kept.heard or ""),
            *(errors.cer, errors.wer, kept.similarity, None, kept.score or 0, None),
            *(kept.takes[0].order.origin.engine, kept.slice_start_s, line.candidates_made, seconds, ""),
            *(None, None, None, int(line.is_pinned)),
        )
        line = replace(line, row=row, errors=errors)
    # That flag is worked out afresh whenever the folder is written.
    return line.with_flags(" ".join(flag for flag in review["flags"].split() if flag != Flag.UNLIKE_THE_REST))


def _table(folder: Path, name: str, kind: type) -> dict[tuple[str, str, int], list[Any]]:
    """A CSV's rows by line. It is empty if the file is gone, or is no longer as it was written."""
    rows, adapter = defaultdict(list), TypeAdapter[Any](kind)
    with unless_damaged(), (folder.parent / f"metrics/{name}.csv").open(encoding="utf-8", newline="") as file:
        for cells in csv.DictReader(file):
            texts = {
                k: v[1:] if v[:1] == "'" and v[1:2] in tuple("=+-@\t\r") else v for k, v in cells.items()
            }
            row = adapter.validate_python(
                {k: v if v or k in ("flags", "heard") else None for k, v in texts.items()}
            )
            rows[row.language, row.voice, row.line].append(row)
        return rows
    return defaultdict(list)
