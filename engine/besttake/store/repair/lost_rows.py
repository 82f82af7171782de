"""Restore the rows that a damaged database lost, from the takes' files, the review and the output folder."""

import re
import sqlite3
import zipfile
import zlib
from collections import defaultdict
from contextlib import suppress
from pathlib import Path, PurePosixPath

import soundfile

from besttake.audio.edit import FADE_S
from besttake.audio.encode import from_bytes, to_bytes
from besttake.audio.levels import frame_levels, speech_level_db
from besttake.audio.sound import Audio
from besttake.errors import BesttakeError
from besttake.keys import digest, file_digest
from besttake.metrics.signal_checks import ABRUPT_DB
from besttake.results.reviews import LineReview
from besttake.store.layout import RUN_JSON, TAKES
from besttake.store.outputs import UNKNOWN_DIGEST
from besttake.store.review_file import intact_line_reviews, kept_takes, winning_takes
from besttake.store.run_json import read_run_json
from besttake.store.schema import PIN
from besttake.store.takes import TakeStore
from besttake.takes import Flag

_ADD_TAKE = "INSERT OR IGNORE INTO takes VALUES (?, ?, ?, ?)"
_ADD_OUTPUT = "INSERT OR IGNORE INTO outputs VALUES (?, ?)"
_UNDATED = (1980, 1, 1, 0, 0, 0)


def restore_lost_rows(folder: Path, database: sqlite3.Connection) -> None:
    """`folder` is the store. A row that survived is left as it is."""
    store, out = TakeStore(folder, database), folder.parent
    in_ledger = {name for (name,) in database.execute("SELECT path FROM outputs")}
    wavs: dict[str, set[str]] = defaultdict(set)
    with database:
        for line in intact_line_reviews(folder):
            _restore_line(line, database)
            if line.file and (out / line.file).is_file():
                wavs[str(PurePosixPath(line.file).parent)].add(PurePosixPath(line.file).name)
                if line.file not in in_ledger:
                    database.execute(_ADD_OUTPUT, [line.file, _expected_digest(out / line.file, line, store)])
        for path in folder.glob(f"{TAKES}/*/*.flac"):
            _restore_take(path, database)
        extras = [
            path
            for language, names in wavs.items()
            for path in out.glob(f"*_{language}.zip")
            if _is_packed(path, names)
        ]
        extras += [out / RUN_JSON] if read_run_json(out) else []
        database.executemany(
            _ADD_OUTPUT, [(path.name, file_digest(path)) for path in extras if path.name not in in_ledger]
        )


def _restore_line(line: LineReview, database: sqlite3.Connection) -> None:
    takes = [take for each in (*line.readings, line.kept) if each for take in each.takes]
    database.executemany(
        _ADD_TAKE, [(take.key, take.flag, take.audio_sha256, take.seconds) for take in takes]
    )
    database.executemany("REPLACE INTO fates VALUES (?, 1)", [[take.key] for take in kept_takes(line)])
    if line.is_pinned or line.is_retaken:
        pin = PIN.dump_json(winning_takes(line) if line.is_pinned else ()).decode()
        candidates = line.readings_made if line.is_retaken else 0
        database.execute("INSERT OR IGNORE INTO wishes VALUES (?, ?, ?)", [line.key, candidates, pin])


def _restore_take(path: Path, database: sqlite3.Connection) -> None:
    is_known = database.execute("SELECT 1 FROM takes WHERE key = ?", [path.stem]).fetchone
    if re.fullmatch("[0-9a-f]{32}", path.stem) and not is_known():
        with suppress(OSError, ValueError, soundfile.SoundFileError):  # It is damaged too, and is made again.
            audio = from_bytes(flac := path.read_bytes())
            if len(audio.samples) == soundfile.info(path).frames:
                database.execute(_ADD_TAKE, [path.stem, _abrupt_end_flag(audio), digest(flac), audio.seconds])


def _abrupt_end_flag(take: Audio) -> Flag | None:
    """The only flag that a take with audio can have. The fade-out would hide it, so it is left out."""
    levels = frame_levels(Audio(take.samples[: -round(FADE_S * take.rate)], take.rate))
    return Flag.ABRUPT_END if min(levels[-3:]) + ABRUPT_DB > speech_level_db(levels) else None


def _expected_digest(path: Path, line: LineReview, store: TakeStore) -> str:
    """The hash of the WAV that the line's takes give. If the file has another, it counts as edited."""
    with suppress(BesttakeError, soundfile.SoundFileError):
        if line.kept:
            audio = store.joined(line.kept.takes, line.pauses_s).at_rate(soundfile.info(path).samplerate)
            return digest(to_bytes(audio, "WAV"))
    return UNKNOWN_DIGEST


def _is_packed(path: Path, names: set[str]) -> bool:
    """Whether it is as `pack` writes one: these files, intact, with no dates."""
    with suppress(OSError, RuntimeError, zipfile.BadZipFile, zlib.error), zipfile.ZipFile(path) as archive:
        entries = [(entry.filename, entry.date_time) for entry in archive.infolist()]
        return entries == [(name, _UNDATED) for name in sorted(names)] and not archive.testzip()
    return False
