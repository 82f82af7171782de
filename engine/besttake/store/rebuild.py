"""Tell whether a store's database is damaged, and fill a new one from what is left."""

import sqlite3
from contextlib import suppress
from pathlib import Path

import soundfile

from besttake.audio.edit import FADE_S
from besttake.audio.encode import from_bytes
from besttake.audio.levels import frame_levels, speech_level_db
from besttake.audio.sound import Audio
from besttake.keys import digest
from besttake.metrics.signal_checks import ABRUPT_DB
from besttake.store.layout import DATABASE, SCRATCH, TAKES, WAL
from besttake.store.lines import FinishedLines
from besttake.store.migrate import disown_other_audio, import_review, unless_damaged
from besttake.store.schema import FORMAT, TABLES
from besttake.store.takes import copy_rows
from besttake.takes import Flag

PAGE_BYTES = 4_096
_DAMAGE = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR
"""The last is what a missing table or column raises."""


def is_damage(error: Exception) -> bool:
    """As against a fault of the disk. Python's own errors, as for text that is not UTF-8, have no code."""
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF in _DAMAGE


def sound_format(folder: Path, database: sqlite3.Connection) -> tuple[int | None, int]:
    """Its format and purpose. The format is 0 if it has no tables yet, and `None` if it is damaged."""
    if not (folder / DATABASE).exists():
        return 0, 0
    # A full disk may leave part of a page, which is then complete in the log.
    is_cut = (folder / DATABASE).stat().st_size % PAGE_BYTES and not (folder / WAL).exists()
    try:
        (version,), (purpose,) = (
            database.execute(f"PRAGMA {n}").fetchone() for n in ("user_version", "application_id")
        )
        if not version and not any((folder / name).exists() for name in (SCRATCH, TAKES)):
            return 0, 0
        if FORMAT < version < 100 and purpose < 100:  # Random bytes almost never give two small numbers.
            return version, purpose
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        is_sound = (
            0 < version <= FORMAT
            and 0 <= purpose < 100
            and (version < FORMAT or tables >= TABLES.keys())
            and database.execute("PRAGMA integrity_check(1)").fetchone() == ("ok",)
            and (version < FORMAT or not database.execute("PRAGMA foreign_key_check").fetchone())
        )
        return version if is_sound and not is_cut else None, purpose
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        if not is_damage(error):
            raise
        return None, 0


def rebuild(folder: Path, old: sqlite3.Connection, new: sqlite3.Connection) -> str:
    """Takes come back from their files, and lines if SQLite can read them all. Says what was saved."""
    with unless_damaged(), new:
        copy_rows(old, new, "jobs", "records", "lines", "auditions", "costs")
        FinishedLines(new).check()
    with unless_damaged(), new:
        copy_rows(old, new, "outputs")
    import_review(folder, old, new)
    disown_other_audio(folder, new)
    with new:
        for path in folder.glob(f"{TAKES}/*/*.flac"):
            with suppress(
                OSError, ValueError, soundfile.SoundFileError
            ):  # It is damaged too, and is made again.
                audio = from_bytes(flac := path.read_bytes())
                if len(audio.samples) == soundfile.info(path).frames:
                    row = path.stem, _abrupt_end_flag(audio), digest(flac), audio.seconds
                    new.execute("INSERT OR IGNORE INTO takes VALUES (?, ?, ?, ?)", row)
    takes, lines = (
        new.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in ("takes", "lines")
    )
    again = "" if lines else "; repeat each run that made this folder"
    return f"takes saved: {takes:,}, finished lines: {lines:,}{again}"


def _abrupt_end_flag(take: Audio) -> Flag | None:
    """The only flag that a take with audio can have. The fade-out would hide it, so it is left out."""
    levels = frame_levels(Audio(take.samples[: -round(FADE_S * take.rate)], take.rate))
    return Flag.ABRUPT_END if min(levels[-3:]) + ABRUPT_DB > speech_level_db(levels) else None
