"""Pack a finished run as one zip for each language."""

import json
import os
import re
import shutil
import zipfile
from collections import defaultdict
from pathlib import Path

from besttake.errors import BesttakeError, InputError
from besttake.store.database import DATABASE, SCRATCH, open_database
from besttake.store.outputs import RECORD, STORE, Outputs

_MARK = b"besttake"
"""The zip's comment, by which `pack` knows an archive that it may replace."""


def pack(folder: Path, team: str, allow_missing: bool = False) -> list[Path]:
    """Only the run's own WAVs go in, with no folders. The same files always give the same bytes."""
    if not re.fullmatch(r"\w[\w.+ -]{0,99}", team):
        raise InputError(
            f"{team!r} cannot be part of a file name. Give a --team of letters, digits and hyphens."
        )
    if not (folder / STORE / DATABASE).is_file():
        raise InputError(f"{folder}: not the output folder of a run. Give the folder that --out named.")
    with open_database(folder / STORE) as database:
        by_archive = defaultdict(list)
        for name in _finished_files(folder, allow_missing):
            if not Outputs(folder, database).is_intact(name):
                raise BesttakeError(
                    f"{folder / name}: missing or changed since the run. Repeat the run to restore it."
                )
            by_archive[folder / f"{team}_{Path(name).parent}.zip"].append(folder / name)
        for archive in by_archive:
            if os.path.lexists(archive) and not _is_ours(archive):
                raise InputError(
                    f"{archive}: in the way, and besttake did not write it. Move it, or change --team."
                )
        for archive, files in by_archive.items():
            _write_zip(files, folder / STORE / SCRATCH / archive.name).replace(archive)
    return list(by_archive)


def _finished_files(folder: Path, allow_missing: bool) -> list[str]:
    try:
        record = json.loads((folder / RECORD).read_bytes())
        files, missing = record["files"], record["missing"]
    except (FileNotFoundError, ValueError, KeyError):
        raise InputError(f"{folder}: its run has not finished. Repeat the run, and then pack.") from None
    if missing and not (allow_missing and files):
        raise BesttakeError(
            f"{folder}: {len(missing)} of its files could not be made, the first being {missing[0]}. "
            "Mend those lines and repeat the run, or pack the others with --allow-missing."
        )
    return files


def _is_ours(archive: Path) -> bool:
    try:
        with zipfile.ZipFile(archive) as opened:
            return opened.comment == _MARK
    except (zipfile.BadZipFile, OSError):
        return False


def _write_zip(files: list[Path], path: Path) -> Path:
    with zipfile.ZipFile(path, "w") as archive:
        archive.comment = _MARK
        for file in sorted(files):
            entry = zipfile.ZipInfo(file.name)  # Dated 1980, so that the clock does not change the bytes.
            entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, 0o100644 << 16
            with file.open("rb") as source, archive.open(entry, "w") as target:
                shutil.copyfileobj(source, target)
    return path
