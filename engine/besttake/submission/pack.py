"""Pack a finished run as one zip for each language."""

import os
import re
import shutil
import zipfile
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from besttake.errors import BesttakeError, InputError, OnWarning
from besttake.folder.texts import refuse_changed_texts
from besttake.store.database import open_database
from besttake.store.layout import existing_store
from besttake.store.outputs import Outputs
from besttake.store.run_json import require_run_json


def pack(folder: Path, team: str, allow_missing: bool = False, warn: OnWarning | None = None) -> list[Path]:
    """Only the run's own WAVs go in, with no folders. The same files always give the same bytes."""
    if not re.fullmatch(r"\w[\w.+ -]{0,99}", team):
        raise InputError(f"{team!r} cannot be part of a file name. Give a --team such as our-lab.")
    with open_database(existing_store(folder), warn=warn) as database:
        run = require_run_json(folder)
        refuse_changed_texts(folder, database)
        outputs, by_archive = Outputs(folder, database), defaultdict(list)
        for name in _finished_files(folder, run, allow_missing):
            if not outputs.is_intact(name):
                raise BesttakeError(
                    f"{folder / name}: missing or changed since the run. Repeat the run to restore it."
                )
            by_archive[f"{team}_{Path(name).parent}.zip"].append(folder / name)
        for archive in by_archive:
            if os.path.lexists(folder / archive) and not outputs.is_intact(archive):
                raise InputError(
                    f"{folder / archive}: in the way, and not as pack wrote it. Move it, or change --team."
                )
        for archive, files in by_archive.items():
            outputs.place_extra(archive, _write_zip(files, outputs.scratch / archive))
    return [folder / archive for archive in by_archive]


def _finished_files(folder: Path, run: Mapping[str, Any], allow_missing: bool) -> list[str]:
    files, missing = run["files"], run["missing"]
    if not all(name.endswith(".wav") for name in files):
        raise InputError(f"{folder}: it holds a book, which is ready as it is. Only a run's WAVs are packed.")
    if (unfinished := run.get("unfinished")) and not allow_missing:
        raise InputError(
            f"{folder}: its run in {', '.join(unfinished)} has not finished. Repeat that run first."
        )
    if missing and not (allow_missing and files):
        raise BesttakeError(
            f"{folder}: {len(missing)} of its files could not be made, the first being {missing[0]}. "
            "Fix those lines and repeat the run, or pack the others with --allow-missing."
        )
    return files


def _write_zip(files: list[Path], path: Path) -> Path:
    with zipfile.ZipFile(path, "w") as archive:
        for file in sorted(files):
            entry = zipfile.ZipInfo(file.name)  # Dated 1980, so that the clock does not change the bytes.
            entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, 0o100644 << 16
            with file.open("rb") as source, archive.open(entry, "w") as target:
                shutil.copyfileobj(source, target)
    return path
