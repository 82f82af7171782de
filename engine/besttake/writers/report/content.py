"""What the report's page is given to show."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from besttake.metrics.differences import differences
from besttake.results.reviews import CandidateReview, LineReview, VoiceReview
from besttake.store.outputs import STORE
from besttake.store.takes import take_path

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
