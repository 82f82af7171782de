"""Read a finished run's kept takes as training clips."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from besttake.audio.edit import joined_seconds
from besttake.audio.sound import Audio
from besttake.datasets.clips import LONGEST_S, TrainingClip
from besttake.keys import content_key
from besttake.models.licences import Licence
from besttake.results.lines import FinishedLine, JudgedCandidate
from besttake.store.database import open_finished
from besttake.store.takes import TakeStore
from besttake.takes import Take


@dataclass(frozen=True)
class KeptClip:
    """A clip whose audio is still in a run's store. `clip.audio` is the path that it will have in the set."""

    clip: TrainingClip
    score: float
    flags: str
    store: TakeStore
    takes: Sequence[Take]
    pauses_s: Sequence[float]

    def audio(self) -> Audio:
        return self.store.joined(self.takes, self.pauses_s)

    @property
    def is_intact(self) -> bool:
        return all(map(self.store.flac, self.takes))


@dataclass(frozen=True)
class FinishedRun:
    kept_clips: list[KeptClip]
    rate: int
    licences: dict[str, str]
    """The engines' licences, by model."""


@contextmanager
def open_run(folder: Path, language: str | None) -> Iterator[FinishedRun]:
    """`language` relabels the clips, if the run spoke them as a related one. The store stays locked."""
    with open_finished(folder, read_only=True) as store:
        last, entries, licences = store.lines.require_finished(folder), store.lines.entries(), {}
        for serial, spoken in dict.fromkeys((entry.job, entry.language) for entry in entries):
            job = store.lines.jobs[serial].described
            for source in (
                each["source"] for engine in job["models"][spoken]["engines"] for each in engine["weights"]
            ):
                if source in job["licences"]:
                    # A folder's path on this machine means nothing to whoever gets the set.
                    name = Path(source).name if Path(source).is_absolute() else source
                    licences[name] = str(Licence(**job["licences"][source]))
        kept_clips = [
            each
            for line in store.lines.lines(entries)
            if line.winner
            for each in _line_clips(folder, line, line.winner, store.takes, language)
        ]
        yield FinishedRun(kept_clips, last.described["rate"], licences)


def _line_clips(
    folder: Path, line: FinishedLine, kept: JudgedCandidate, store: TakeStore, language: str | None
) -> Iterator[KeptClip]:
    """The whole line or, if that is too long to train on, each of its chunks, with the line's scores."""
    pieces = [(line.text, kept.takes, line.pauses_s)]
    if _seconds(kept.takes, line.pauses_s) > LONGEST_S:
        pieces = [(text, (take,), ()) for text, take in zip(line.chunks, kept.takes, strict=True)]
    for text, takes, pauses_s in pieces:
        # By content, so that a verdict on a clip cannot pass to the take that replaces it.
        key = content_key([take.audio_sha256 for take in takes], pauses_s)
        name = f"v{content_key(line.voice)[:6]}-{key[:12]}"
        extra = {
            "normalized_text": " ".join(take.order.spoken for take in takes),
            **({"spoken_as": line.language} if language not in (None, line.language) else {}),
            "engine": takes[0].order.origin.engine.partition(":")[0],
            **{figure: round(getattr(kept, figure), 6) for figure in ("score", "similarity", "cer")},
        }
        place = f"{folder}: line {line.number} in {line.voice}"
        seconds = _seconds(takes, pauses_s)
        clip = TrainingClip(
            Path(f"wavs/{name}.wav"), text, seconds, line.voice, language or line.language, place, extra
        )
        yield KeptClip(clip, kept.score or 0, line.flags, store, takes, pauses_s)


def _seconds(takes: Sequence[Take], pauses_s: Sequence[float]) -> float:
    return joined_seconds([take.seconds or 0 for take in takes], pauses_s)
