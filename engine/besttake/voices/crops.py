"""Crops of a voice, for measuring speaker similarity, and the excerpt that an engine adapts to."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from besttake.audio.levels import FRAMES_PER_S
from besttake.audio.sound import Audio
from besttake.keys import content_key
from besttake.voices.recordings import Voice, Window

CROP_S = 10
CROPS = 3
EXCERPT_S = 180


@dataclass(frozen=True)
class Crops:
    """Takes are chosen by similarity to `selection`, and reported against `heldout`.

    The two never overlap.
    """

    selection: tuple[Window, ...]
    heldout: tuple[Window, ...]
    """Empty when the voice is too short to spare any."""


def draw_crops(voice: Voice, seed: int) -> Crops:
    """Three random 10 s crops to choose takes by, and three to report on. A short voice has fewer."""
    rng = random.Random(content_key(voice.key, seed))
    tiles = _usable_tiles(voice, shift=rng.random())
    crops = rng.sample(tiles, min(len(tiles), 2 * CROPS))
    return Crops(selection=tuple(crops[::2]), heldout=tuple(crops[1::2]))


def excerpt(voice: Voice) -> Audio:
    """The voice's clean speech or, past three minutes, pieces spread evenly over it."""
    tiles = _usable_tiles(voice, shift=0)
    if len(tiles) * CROP_S > EXCERPT_S:
        tiles = [tiles[index] for index in np.linspace(0, len(tiles) - 1, EXCERPT_S // CROP_S, dtype=int)]
    elif voice.recording.seconds <= EXCERPT_S and not any(tile.is_noisy for tile in _all_tiles(voice, 0)):
        return voice.recording.read()
    return Audio(np.concatenate([tile.audio.samples for tile in tiles]), voice.recording.rate)


def _usable_tiles(voice: Voice, shift: float) -> Sequence[Window]:
    """The tiles without those that have little speech and, unless all are noisy, the noisy ones."""
    tiles = _all_tiles(voice, shift)
    tiles = [tile for tile in tiles if not tile.is_noisy] or tiles
    max_speech_s = max(tile.speech_s for tile in tiles)
    return [tile for tile in tiles if tile.speech_s >= 0.4 * max_speech_s]


def _all_tiles(voice: Voice, shift: float) -> list[Window]:
    """Adjacent windows over the speech. `shift` is the fraction of the remainder that goes before them."""
    speech = np.flatnonzero(voice.is_speech)
    first, span = int(speech[0]), int(speech[-1] - speech[0]) + 1
    length = CROP_S * FRAMES_PER_S
    length = span if span < length else min(length, span // 2)
    first += int(shift * (span % length))
    tiles = [voice.window(first + i * length, first + (i + 1) * length) for i in range(span // length)]
    return [tile for tile in tiles if tile.speech_s]
