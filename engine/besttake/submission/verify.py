"""Check anyone's submission against the text and voices that it should cover. Needs no engine or judge."""

from pathlib import Path

from besttake.keys import samples_key
from besttake.metrics.error_rates import count_errors
from besttake.plan.assignments import Assignments
from besttake.submission.files import Finding, match_entries, open_submission, read_audio
from besttake.submission.watermark import mark_check
from besttake.text.lines import Line


def verify_submission(
    path: Path, assignments: Assignments, language: str, watermark: bool = False
) -> tuple[int, list[Finding]]:
    """How many files are expected, and the faults."""
    expected = assignments.expected(language)
    absent = dict(expected)
    findings: list[Finding] = []
    first_with: dict[str, str] = {}
    check_mark = mark_check() if watermark else None
    with open_submission(path, language) as entries:
        for entry, meant, fault in match_entries(entries, expected):
            absent.pop(meant or "", None)
            if isinstance(audio := fault or read_audio(entry), Finding):
                findings.append(audio)
                continue
            other = first_with.setdefault(samples_key(audio.samples, audio.rate), entry.name)
            if other != entry.name and not _may_share_audio(expected[entry.name], expected[other], language):
                findings.append(Finding("duplicate", entry.name, f"the same audio as {other}"))
            findings += check_mark(entry.name, audio) if check_mark else []
    return len(expected), findings + [
        Finding("missing", name, f"line {line.number} in {voice}") for name, (line, voice) in absent.items()
    ]


def _may_share_audio(one: tuple[Line, str], other: tuple[Line, str], language: str) -> bool:
    """A text may repeat a line, however spelt, and then one voice may well repeat its audio."""
    (line, voice), (other_line, other_voice) = one, other
    return voice == other_voice and not count_errors(line.text, other_line.text, language).char_errors
