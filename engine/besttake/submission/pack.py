"""Pack a finished run as one zip for each language."""

import re
import shutil
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from besttake.errors import BesttakeError, InputError, OnWarning, ignore
from besttake.grouping import grouped
from besttake.keys import file_digest
from besttake.plan.assignments import job_lines
from besttake.plan.saved_job import find_base, load_saved, text_files
from besttake.store.database import open_finished
from besttake.store.lines import FinishedLines, LineEntry
from besttake.text.readers.files import STDIN_NAME


def pack(folder: Path, team: str, allow_missing: bool = False, warn: OnWarning = ignore) -> list[Path]:
    """Only the run's own WAVs go in, with no folders. The same files always give the same bytes."""
    if not re.fullmatch(r"\w[\w.+ -]{0,99}", team):
        raise InputError(f"{team!r} cannot be part of a file name. Give a --team such as our-lab.")
    with open_finished(folder, warn) as store:
        outputs, written = store.outputs, _finished_lines(folder, store.lines, allow_missing)
        for entry in written:
            if not outputs.holds(entry.file or "", entry.sha256 or ""):
                raise BesttakeError(
                    f"{folder}/{entry.file}: missing or changed since the run. Repeat the run to restore it."
                )
        by_archive = grouped(written, lambda entry: f"{team}_{entry.language}.zip")
        outputs.claim(by_archive)
        for archive, entries in by_archive.items():
            files = [folder / (entry.file or "") for entry in entries]
            outputs.place(archive, _write_zip(files, outputs.scratch / archive), is_extra=True)
    return [folder / archive for archive in by_archive]


def _finished_lines(folder: Path, finished: FinishedLines, allow_missing: bool) -> list[LineEntry]:
    finished.require_finished(folder)
    entries = finished.entries()
    if any(entry.chapter for entry in entries):
        raise InputError(f"{folder}: it holds a book, which is ready as it is. Only a run's WAVs are packed.")
    if (unfinished := finished.unfinished_languages(entries)) and not allow_missing:
        raise InputError(
            f"{folder}: its run in {', '.join(unfinished)} has not finished. Repeat that run first."
        )
    for language, own in grouped(entries, lambda entry: entry.language).items():
        if language not in unfinished and (text := _changed_text(folder, finished, language, own)):
            raise InputError(
                f"{text}: changed since its lines in {language} were spoken. Repeat the run, and pack again."
            )
    written, missing = (
        [each for each in entries if each.seconds],
        [each.file for each in entries if not each.seconds],
    )
    missing += [f"{STDIN_NAME}: line {row}" for row in finished.missing_rows()]
    if missing and not (allow_missing and written):
        raise BesttakeError(
            f"{folder}: {len(missing)} of its files could not be made, the first being {missing[0]}. "
            "Fix those lines and repeat the run, or pack the others with --allow-missing."
        )
    return written


def _changed_text(
    folder: Path, finished: FinishedLines, language: str, entries: Sequence[LineEntry]
) -> Path | None:
    """A text that is gone is not held against the folder, which may have been sent on alone."""
    saved, path = finished.last_jobs()[language], None
    # Another language's job may have had the file written anew for itself.
    digests = {digest for job in finished.jobs.values() for digest in job.text_digests}
    with suppress(InputError):  # The job may name an engine that is no longer installed.
        job = load_saved(saved.settings, find_base(saved, folder) or folder / saved.bases[0], folder)
        job = job.model_copy(update={"lexicon": None} | ({} if job.text else {"language": language}))
        path = next((each for each in text_files(job) if file_digest(each) not in digests), None)
        now = {(line.number, line.text) for line in job_lines(job).get(language, ())} if path else set()
        return None if now == {(entry.number, entry.text) for entry in entries} else path
    return path if saved.text_digests else None


def _write_zip(files: list[Path], path: Path) -> Path:
    with zipfile.ZipFile(path, "w") as archive:
        for file in sorted(files):
            entry = zipfile.ZipInfo(file.name)  # Dated 1980, so that the clock does not change the bytes.
            entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, 0o100644 << 16
            with file.open("rb") as source, archive.open(entry, "w") as target:
                shutil.copyfileobj(source, target)
    return path
