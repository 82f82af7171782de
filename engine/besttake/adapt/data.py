"""Read and check all of a job's clips, before any model is fetched."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

from besttake.adapt.job import AdaptJob, F5Job
from besttake.adapt.training.lesson import Example
from besttake.datasets.clips import LONGEST_S, RowErrors, TrainingClip, read_set
from besttake.datasets.splits import complete_splits
from besttake.datasets.writer import set_licences
from besttake.errors import InputError
from besttake.keys import content_key, file_digest
from besttake.text.duration import spoken_seconds
from besttake.text.spoken import spoken_form

SHORTEST_S = 0.3
FASTEST = 3.0
"""Times an average reader's pace. A text that needs more than this is not the clip's."""


@dataclass(frozen=True)
class Data:
    train: list[Example]
    dev: list[Example]
    source: list[Example]
    """Of the base's own language, as many seconds as `train`, where the job mixes that in."""
    held_out: dict[str, list[str]]
    """The dev clips' texts as written, by language."""
    licences: dict[str, str]
    notes: list[str]

    @property
    def languages(self) -> list[str]:
        return sorted({example.language for example in self.train})

    @property
    def hours(self) -> float:
        return round(sum(example.seconds for example in self.train) / 3_600, 4)


def read_data(job: AdaptJob) -> Data:
    if not job.data:
        raise InputError("There is nothing to train on. Give --data with a set's folder or a manifest.")
    is_mixed = isinstance(job, F5Job) and job.arm == "mix"
    if isinstance(job, F5Job) and is_mixed != bool(job.source_data):
        raise InputError('The arm "mix" and source_data go together. Give both, or neither.')
    faults = RowErrors()
    train, dev = _read(job.data, job.language, faults)
    dev = [clip for each in _read(job.dev, job.language, faults) for clip in each] if job.dev else dev
    source = _read(job.source_data, job.source_language, faults)[0] if isinstance(job, F5Job) else []
    examples = {clip.place: _example(clip, faults) for clip in [*train, *dev, *source]}
    faults.raise_if_any()
    train, dev, dropped = complete_splits(train, dev)
    if lacking := {clip.spoken_as for clip in train} ^ {clip.spoken_as for clip in dev}:
        raise InputError(f"{min(lacking)} needs a text to train on and another to be tested on. Add clips.")
    held_out: dict[str, dict[str, None]] = {}
    for clip in dev:
        held_out.setdefault(clip.spoken_as, {})[clip.text] = None
    return Data(
        train=[examples[clip.place] for clip in train],
        dev=[examples[clip.place] for clip in dev],
        source=[examples[clip.place] for clip in _as_long(source, train, job.seed)],
        held_out={language: list(texts) for language, texts in held_out.items()},
        licences=set_licences(job.data),
        notes=[f"{dropped:,} training clips have a dev clip's text, and are left out."] if dropped else [],
    )


def _read(
    paths: Sequence[Path], language: str | None, faults: RowErrors
) -> tuple[list[TrainingClip], list[TrainingClip]]:
    sets = [read_set(path, {"language": language} if language else {}, faults) for path in paths]
    return [clip for train, _ in sets for clip in train], [clip for _, dev in sets for clip in dev]


def _example(clip: TrainingClip, faults: RowErrors) -> Example:
    """Its words are those that synthesis would give the engine, unless the row has its own."""
    spoken = " ".join(
        (str(clip.extra.get("normalized_text", "")).strip() or spoken_form(clip.text, clip.spoken_as)).split()
    )
    if not SHORTEST_S <= clip.seconds <= LONGEST_S:
        fault = "too long" if clip.seconds > LONGEST_S else "too short"
        faults.add(
            f"{clip.place}: {fault}, at {clip.seconds:.1f} s. A clip lasts {SHORTEST_S:g} to {LONGEST_S:g} s."
        )
    elif spoken_seconds(spoken) > FASTEST * clip.seconds + 1:
        faults.add(f"{clip.place}: its text is too long for its {clip.seconds:.1f} s of audio. Mend the row.")
    return Example(
        key=content_key(file_digest(clip.audio), spoken),
        audio=clip.audio.resolve(),
        spoken=spoken,
        seconds=clip.seconds,
        language=clip.spoken_as,
        place=clip.place,
    )


def _as_long(source: Sequence[TrainingClip], train: Sequence[TrainingClip], seed: int) -> list[TrainingClip]:
    """A random share of the source or, if there is too little of it, all of it and some again."""
    chosen, left_s = [], sum(clip.seconds for clip in train)
    for clip in cycle(random.Random(seed).sample(source, len(source))):
        if left_s <= clip.seconds / 2:
            break
        chosen.append(clip)
        left_s -= clip.seconds
    return chosen
