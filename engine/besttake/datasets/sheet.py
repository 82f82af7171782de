"""The sheet on which a speaker of the language accepts or rejects each clip."""

import csv
import io
from collections.abc import Sequence
from html import escape
from pathlib import Path

from besttake.datasets.clips import RowErrors, TrainingClip
from besttake.sinks.tables import as_cell
from besttake.text.readers.files import strip_padding
from besttake.text.readers.manifests import read_table

SHEET, PLAYER_PAGE = "review.csv", "review.html"
_VERDICTS = {
    **dict.fromkeys("accept accepted a yes y ok keep good true 1 ✓ ✔".split(), True),
    **dict.fromkeys("reject rejected r no n bad false 0 ✗ ✘".split(), False),
}


def format_sheet(clips: Sequence[TrainingClip]) -> bytes:
    """A CSV, with the byte order mark that Excel needs. It shows no score, which would bias the reviewer."""
    file = io.StringIO()
    rows = (
        [number, "", as_cell(clip.text), "", clip.audio.as_posix()] for number, clip in enumerate(clips, 1)
    )
    csv.writer(file).writerows([["number", "verdict", "text", "comment", "audio"], *rows])
    return file.getvalue().encode("utf-8-sig")


def format_player_page(clips: Sequence[TrainingClip]) -> bytes:
    """An HTML page that plays the clips, numbered as in the sheet."""
    items = "".join(
        f'<li><p dir="auto" lang="{clip.language}">{escape(clip.text)}</p>'
        f'<audio controls preload="none" src="{clip.audio.as_posix()}"></audio></li>\n'
        for clip in clips
    )
    return (
        '<!doctype html><meta charset="utf-8"><title>Review</title>'
        "<style>body { max-width: 50rem; margin: auto; font: 1.1rem system-ui }</style>\n"
        f"<p>These clips are synthetic. Write accept or reject beside each one's number in {SHEET}.</p>\n"
        f"<ol>\n{items}</ol>\n"
    ).encode()


def read_verdicts(paths: Sequence[Path], encoding: str | None) -> dict[str, bool]:
    """Whether each clip was accepted, by its file name. One rejection outweighs any acceptance."""
    verdicts: dict[str, bool] = {}
    errors = RowErrors()
    for place, row in (record for path in paths for record in read_table(path, encoding)):
        name, written = (
            Path(str(row.get("audio", "")).strip()).name,
            strip_padding(str(row.get("verdict", ""))),
        )
        verdict = _VERDICTS.get(written.casefold().rstrip(".!\ufe0f"))
        if written and verdict is None:
            errors.add(f"{place}: {written!r} is not a verdict. Write accept or reject.")
        elif written and not name:
            errors.add(f"{place}: its audio cell is gone, so the verdict is of no clip. Restore it.")
        elif verdict is not None:
            verdicts[name] = verdict and verdicts.get(name, True)
    errors.raise_if_any()
    return verdicts
