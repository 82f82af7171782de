"""`report.html`: one page that needs no network, and plays the takes from the folder that it is in."""

import base64
import hashlib
import json
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from string import Template

from besttake.store.database import open_database
from besttake.store.outputs import STORE, Outputs, existing_store
from besttake.store.review import read_line_reviews, read_run_review
from besttake.writers.report.content import SliceTotals, line_content

REPORT = "report.html"


def stage_report(outputs: Outputs) -> Path:
    """Write it to the scratch folder from the store's review, a line at a time."""
    style, script, page = (
        files(__name__).joinpath(name).read_text(encoding="utf-8")
        for name in ("page.css", "page.js", "page.html")
    )
    parts = {"style": style, "script": script, "style_hash": _hash(style), "script_hash": _hash(script)}
    head, middle, tail = (Template(part).substitute(parts) for part in page.split("$data"))
    store, staged = outputs.folder / STORE, outputs.scratch / REPORT
    run = read_run_review(store)
    slices = SliceTotals(run.voices)
    with staged.open("w", encoding="utf-8", newline="\n") as file:
        file.write(f"{head}[")
        for index, line in enumerate(read_line_reviews(store)):
            slices.add(line)
            file.write(",\n" * bool(index) + _inert(line_content(line)))
        file.write(
            f"]{middle}{_inert({'title': run.title, 'totals': run.totals, 'voices': slices.content()})}{tail}"
        )
    return staged


def rewrite_report(folder: Path, warn: Callable[[str], None] | None = None) -> Path:
    with open_database(existing_store(folder), warn=warn) as database:
        outputs = Outputs(folder, database)
        outputs.claim([REPORT], [])
        # Not `place`, which would take the run for unfinished.
        outputs.adopt(REPORT, stage_report(outputs))
    return folder / REPORT


def _inert(value: object) -> str:
    """JSON in which no text can end its element, or open a comment."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def _hash(source: str) -> str:
    """By which the page's policy lets its own script and style run, and no other."""
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"
