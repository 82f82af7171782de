"""`report.html`: one page that needs no network, and plays the takes from the folder that it is in."""

import base64
import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from html import escape
from importlib.resources import files
from pathlib import Path
from statistics import fmean
from string import Template

from besttake.errors import InputError, OnWarning
from besttake.metrics.alignment import differences
from besttake.results.audit import NOT_AUDITED, AuditTotals, describe_gain
from besttake.results.lines import FinishedLine, JudgedCandidate, VoiceReview
from besttake.results.summary import VoiceTotals
from besttake.sinks.report.missed_words import MissedWordList
from besttake.store.database import Store, open_finished
from besttake.store.layout import REPORT, STORE, take_path

RUNNERS_UP = 3
"""Shown besides the first take. A line that is flagged or was retaken shows all its takes."""


def write_report(store: Store) -> Path:
    """Write the page to the scratch folder from the store's finished lines, a line at a time."""
    style, script, page = (
        files(__package__).joinpath(name).read_text(encoding="utf-8")
        for name in ("page.css", "page.js", "page.html")
    )
    parts = {
        "style": style,
        "script": script,
        "style_hash": _csp_hash(style),
        "script_hash": _csp_hash(script),
    }
    head, middle, tail = (Template(part).substitute(parts) for part in page.split("$data"))
    entries, scratch_file = store.lines.entries(), store.outputs.scratch / REPORT
    totals = {(entry.language, entry.voice): VoiceTotals() for entry in entries}
    slices = _SliceTotals(
        {names: review for names in sorted(totals) if (review := store.lines.audition(*names))}
    )
    missed, audit, last_jobs = MissedWordList(), AuditTotals(), store.lines.last_jobs()
    with scratch_file.open("w", encoding="utf-8", newline="\n") as file:
        file.write(f"{head}[")
        for index, line in enumerate(store.lines.lines(entries)):
            totals[line.language, line.voice].add(line)
            audit.add(line.judges)
            slices.add(line)
            missed.add(index, line)
            file.write(",\n" * bool(index) + _script_json(_line_content(line)))
        overview = {
            "title": ", ".join(dict.fromkeys(last_jobs[language].title for language, _ in totals)),
            "totals": [asdict(each.row(*names)) for names, each in totals.items()],
            "voices": slices.content(),
            "missed": missed.content(),
            "gains": [describe_gain(row) for row in audit.rows()] or [NOT_AUDITED],
        }
        file.write(f"]{middle}{_script_json(overview)}{tail}")
    return scratch_file


def static_page(title: str, body: str) -> str:
    """A page in the report's style that runs no script. `body` is markup."""
    style, page = (
        files(__package__).joinpath(n).read_text(encoding="utf-8") for n in ("page.css", "static.html")
    )
    return Template(page).substitute(title=escape(title), style=style, style_hash=_csp_hash(style), body=body)


def rewrite_report(folder: Path, warn: OnWarning) -> Path:
    """Write a run's page again, from its store alone."""
    with open_finished(folder, warn) as store:
        if not store.lines.entries():
            raise InputError(f"{folder}: no run has finished here. Repeat the run first.")
        store.outputs.claim([REPORT])
        store.outputs.place(REPORT, write_report(store), is_extra=True)
    return folder / REPORT


def _script_json(value: object) -> str:
    """JSON in which no text can close the `<script>` element or open a comment."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def _csp_hash(source: str) -> str:
    """For the Content Security Policy, which allows the page's own script and style and no other."""
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"


def _line_content(line: FinishedLine) -> dict[str, object]:
    """One line as `page.js` reads it. Each candidate is a "take" there, and the kept one comes first."""
    others = [each for each in line.candidates if not (line.winner and each.number == line.winner.number)]
    shown = [
        each
        for rank, each in enumerate(others)
        if rank < RUNNERS_UP or each.number == 1 or line.flags or line.is_retaken
    ]
    takes = []
    if line.winner:
        takes.append(_candidate_content(line, line.winner, line.file))
        takes += [_candidate_content(line, each, None) for each in shown]
    return {
        "language": line.language,
        "voice": line.voice,
        "line": line.number,
        "text": line.text,
        "flags": line.flags.split(),
        "pinned": line.is_pinned,
        "takes": takes,
    }


def _candidate_content(line: FinishedLine, candidate: JudgedCandidate, file: str | None) -> dict[str, object]:
    content: dict[str, object] = {
        "number": candidate.number,
        "audio": [file] if file else [f"{STORE}/{take_path(take.key)}" for take in candidate.takes],
        "engine": candidate.takes[0].order.origin.engine,
        "slice": _rounded(candidate.slice_start_s),
        "similarity": _rounded(candidate.similarity),
        "cer": _rounded(candidate.cer),
        "quality": _rounded(candidate.quality),
        "score": _rounded(candidate.score),
        "flags": candidate.flags,
    }
    if candidate.heard is not None and candidate.cer:
        content["text"], content["transcript"] = differences(
            line.text, candidate.heard, line.language, line.lexicon
        )
    return {name: value for name, value in content.items() if value not in (None, "")}


@dataclass
class _VoiceSlices:
    gains: dict[float, float] = field(default_factory=lambda: defaultdict(float))
    takes: Counter[float] = field(default_factory=Counter)
    wins: Counter[float] = field(default_factory=Counter)
    similarity_sum: float = 0.0

    def add(self, takes: Sequence[tuple[float, float]]) -> None:
        """One sentence's takes, as (slice start, similarity).

        Sentences differ more than slices do, so each take counts by its gain over the sentence's mean.
        """
        mean = fmean(similarity for _, similarity in takes)
        for start_s, similarity in takes:
            self.gains[start_s] += similarity - mean
            self.takes[start_s] += 1
            self.similarity_sum += similarity


class _SliceTotals:
    """The mean speaker similarity of each slice's takes, in the audition and in the lines."""

    def __init__(self, voices: Mapping[tuple[str, str], VoiceReview]) -> None:
        self._voices = {names: (voice, _VoiceSlices()) for names, voice in voices.items()}
        for voice, slices in self._voices.values():
            for takes in voice.audition:
                slices.add(takes)

    def add(self, line: FinishedLine) -> None:
        if (line.language, line.voice) not in self._voices:
            return  # Its audition went with a damaged store.
        _, slices = self._voices[line.language, line.voice]
        takes = [
            (each.slice_start_s, each.similarity)
            for each in line.candidates
            if each.slice_start_s is not None
        ]
        # A narrator's takes, all from one slice, would only dilute the audition's result.
        if len({start_s for start_s, _ in takes}) > 1 or (takes and not slices.takes):
            slices.add(takes)
        if line.winner and line.winner.slice_start_s is not None:
            slices.wins[line.winner.slice_start_s] += 1

    def content(self) -> list[dict[str, object]]:
        return [
            {
                "language": language,
                "voice": name,
                "seconds": _rounded(voice.seconds),
                "priors": [[_rounded(each) for each in pair] for pair in voice.promises],
                "slices": [
                    {
                        "start": _rounded(start_s),
                        "similarity": _rounded(
                            slices.similarity_sum / slices.takes.total() + slices.gains[start_s] / takes
                        ),
                        "takes": takes,
                        "wins": slices.wins[start_s],
                    }
                    for start_s, takes in sorted(slices.takes.items())
                ],
            }
            for (language, name), (voice, slices) in self._voices.items()
        ]


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 6)
