"""Split clips into a training and a dev set that share no text."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from besttake.datasets.clips import TrainingClip
from besttake.keys import content_key
from besttake.text.folding import fold_words
from besttake.text.spoken import spoken_form

DEV_SHARE = 0.05
MAX_DEV_TEXTS = 500
"""For each language. More would only slow every evaluation."""


def text_key(clip: TrainingClip) -> str:
    """The same for texts that differ only in case, spacing, punctuation or how a number is written."""
    return _key(clip.text, clip.spoken_as)


@cache
def _key(text: str, language: str) -> str:
    return content_key("".join(fold_words(spoken_form(text, language, transliterate=False), language)))


def split(
    clips: Sequence[TrainingClip], dev_share: float = DEV_SHARE
) -> tuple[list[TrainingClip], list[TrainingClip]]:
    """The training and dev clips. Texts' hashes decide, so the clips' order and voices make no difference."""
    keys = list(map(text_key, clips))
    by_language = defaultdict(set)
    for clip, key in zip(clips, keys, strict=True):
        by_language[clip.language].add(key)
    held_out: set[str] = set()
    for texts in by_language.values():
        held_out.update(
            sorted(texts)[: min(math.ceil(dev_share * len(texts)), MAX_DEV_TEXTS, len(texts) - 1)]
        )
    train = [clip for clip, key in zip(clips, keys, strict=True) if key not in held_out]
    dev = [clip for clip, key in zip(clips, keys, strict=True) if key in held_out]
    return train, dev


def complete_splits(
    train: Sequence[TrainingClip], dev: Sequence[TrainingClip]
) -> tuple[list[TrainingClip], list[TrainingClip], int]:
    """Hold out dev clips for each language that has none, and drop the training clips that have a dev text.

    Returns the training clips, the dev clips and the number dropped.
    """
    covered = {clip.language for clip in dev}
    rest, more = split([clip for clip in train if clip.language not in covered])
    held_out = set(map(text_key, [*dev, *more]))
    available = [clip for clip in train if clip.language in covered] + rest
    kept = [clip for clip in available if text_key(clip) not in held_out]
    return kept, [*dev, *more], len(available) - len(kept)
