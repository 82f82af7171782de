"""Read and check all of a job's clips, before any model is fetched."""

import random
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

from besttake.datasets.clips import LONGEST_S, RowErrors, TrainingClip, read_set
from besttake.datasets.splits import complete_splits
from besttake.datasets.writer import set_licences
from besttake.engines.training import Example, TrainingData, TrainingJob
from besttake.errors import InputError
from besttake.keys import content_key, file_digest
from besttake.text.duration import spoken_seconds
from besttake.text.spoken import spoken_form

SHORTEST_S = 0.3
FASTEST = 3.0
"""Times an average reader's pace. A text that needs more than this is not the clip's."""


def read_data(job: TrainingJob) -> TrainingData:
    if not job.data:
        raise InputError("There is nothing to train on. Give --data with a set's folder or a manifest.")
    source_sets, source_language = job.mixed_in()
    faults = RowErrors()
    train, dev = _read(job.data, job.language, faults)
    dev = [clip for each in _read(job.dev, job.language, faults) for clip in each] if job.dev else dev
    source = _read(source_sets, source_language, faults)[0]
    examples = {clip.place: _example(clip, faults) for clip in [*train, *dev, *source]}
    faults.raise_if_any()
    train, dev, dropped = complete_splits(train, dev)
    if lacking := {clip.spoken_as for clip in train} ^ {clip.spoken_as for clip in dev}:
        raise InputError(f"{min(lacking)} needs a text to train on and another to be tested on. Add clips.")
    held_out: dict[str, dict[str, None]] = {}
    for clip in dev:
        held_out.setdefault(clip.spoken_as, {})[clip.text] = None
    return TrainingData(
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
    """Its text is what synthesis would give the engine, unless the row has its own."""
    spoken = " ".join(
        (str(clip.extra.get("normalized_text", "")).strip() or spoken_form(clip.text, clip.spoken_as)).split()
    )
    if not SHORTEST_S <= clip.seconds <= LONGEST_S:
        fault = "too long" if clip.seconds > LONGEST_S else "too short"
        faults.add(
            f"{clip.place}: {fault}, at {clip.seconds:.1f} s. A clip lasts {SHORTEST_S:g} to {LONGEST_S:g} s."
        )
    elif spoken_seconds(spoken) > FASTEST * clip.seconds + 1:
        faults.add(f"{clip.place}: its text is too long for its {clip.seconds:.1f} s of audio. Fix the row.")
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
