"""`report.html`: one page that needs no network, and plays the takes from the folder that it is in."""

import base64
import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from statistics import fmean
from string import Template

from besttake.metrics.alignment import differences
from besttake.results.reviews import CandidateReview, LineReview, VoiceReview
from besttake.store.database import open_database
from besttake.store.layout import REPORT, STORE, existing_store, take_path
from besttake.store.outputs import Outputs
from besttake.store.review_file import read_line_reviews, read_run_review


def write_report(outputs: Outputs) -> Path:
    """Write it to the scratch folder from the store's review, a line at a time."""
    style, script, page = (
        files(__package__).joinpath(name).read_text(encoding="utf-8")
        for name in ("page.css", "page.js", "page.html")
    )
    parts = {"style": style, "script": script, "style_hash": _hash(style), "script_hash": _hash(script)}
    head, middle, tail = (Template(part).substitute(parts) for part in page.split("$data"))
    store, scratch_file = outputs.folder / STORE, outputs.scratch / REPORT
    run = read_run_review(store)
    slices = SliceTotals(run.voices)
    with scratch_file.open("w", encoding="utf-8", newline="\n") as file:
        file.write(f"{head}[")
        for index, line in enumerate(read_line_reviews(store)):
            slices.add(line)
            file.write(",\n" * bool(index) + _inert(line_content(line)))
        file.write(
            f"]{middle}{_inert({'title': run.title, 'totals': run.totals, 'voices': slices.content()})}{tail}"
        )
    return scratch_file


def rewrite_report(folder: Path, warn: Callable[[str], None] | None = None) -> Path:
    with open_database(existing_store(folder), warn=warn) as database:
        outputs = Outputs(folder, database)
        outputs.claim([REPORT], [])
        # Not `place`, which would take the run for unfinished.
        outputs.place_extra(REPORT, write_report(outputs))
    return folder / REPORT


def _inert(value: object) -> str:
    """JSON in which no text can end its element, or open a comment."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def _hash(source: str) -> str:
    """By which the page's policy lets its own script and style run, and no other."""
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"


RUNNERS_UP = 3
"""Shown besides the first take. A line that is flagged or was retaken shows all its takes."""


def line_content(line: LineReview) -> dict[str, object]:
    rivals = [each for each in line.readings if not (line.kept and each.number == line.kept.number)]
    shown = [
        each
        for rank, each in enumerate(rivals)
        if rank < RUNNERS_UP or each.number == 1 or line.flags or line.is_retaken
    ]
    takes = (
        [_take(line, line.kept, line.file), *(_take(line, each, None) for each in shown)] if line.kept else []
    )
    return {
        "language": line.language,
        "voice": line.voice,
        "line": line.line,
        "text": line.text,
        "flags": line.flags.split(),
        "pinned": line.is_pinned,
        "takes": takes,
    }


def _take(line: LineReview, reading: CandidateReview, file: str | None) -> dict[str, object]:
    content: dict[str, object] = {
        "number": reading.number,
        "audio": [file] if file else [f"{STORE}/{take_path(take.key)}" for take in reading.takes],
        "engine": reading.takes[0].order.origin.engine,
        "slice": _rounded(reading.slice_start_s),
        "similarity": _rounded(reading.similarity),
        "cer": _rounded(reading.cer),
        "score": _rounded(reading.score),
        "flags": reading.flags,
    }
    if reading.heard is not None and reading.cer:
        content["text"], content["heard"] = differences(line.text, reading.heard, line.language, line.lexicon)
    return {name: value for name, value in content.items() if value not in (None, "")}


@dataclass
class _Slices:
    gains: dict[float, float] = field(default_factory=lambda: defaultdict(float))
    takes: Counter[float] = field(default_factory=Counter)
    wins: Counter[float] = field(default_factory=Counter)
    similarity: float = 0.0

    def add(self, rivals: Sequence[tuple[float, float]]) -> None:
        """Sentences differ more than slices do, so a take counts by how it stands among its rivals."""
        usual = fmean(similarity for _, similarity in rivals)
        for start_s, similarity in rivals:
            self.gains[start_s] += similarity - usual
            self.takes[start_s] += 1
            self.similarity += similarity


class SliceTotals:
    """How like the voice each slice's takes have been, in the audition and in the lines."""

    def __init__(self, voices: Iterable[VoiceReview]) -> None:
        self._voices = {(voice.language, voice.voice): (voice, _Slices()) for voice in voices}
        for voice, slices in self._voices.values():
            for rivals in voice.audition:
                slices.add(rivals)

    def add(self, line: LineReview) -> None:
        if (line.language, line.voice) not in self._voices:
            return  # Its run has not finished.
        _, slices = self._voices[line.language, line.voice]
        rivals = [
            (each.slice_start_s, each.similarity) for each in line.readings if each.slice_start_s is not None
        ]
        # A narrator's takes, all from one slice, would only water down what the audition showed of it.
        if len({start_s for start_s, _ in rivals}) > 1 or (rivals and not slices.takes):
            slices.add(rivals)
        if line.kept and line.kept.slice_start_s is not None:
            slices.wins[line.kept.slice_start_s] += 1

    def content(self) -> list[dict[str, object]]:
        return [
            {
                "language": voice.language,
                "voice": voice.voice,
                "seconds": _rounded(voice.seconds),
                "promises": [[_rounded(each) for each in pair] for pair in voice.promises],
                "slices": [
                    {
                        "start": _rounded(start_s),
                        "similarity": _rounded(
                            slices.similarity / slices.takes.total() + slices.gains[start_s] / takes
                        ),
                        "takes": takes,
                        "wins": slices.wins[start_s],
                    }
                    for start_s, takes in sorted(slices.takes.items())
                ],
            }
            for voice, slices in self._voices.values()
        ]


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 6)
