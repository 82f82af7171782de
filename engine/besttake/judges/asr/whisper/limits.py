"""The limits on a batch and on a transcript's tokens, and telling a transcript cut off from a loop ended.

Whisper's tokenizer spells many scripts byte by byte. English takes under 10 tokens a second and Hindi 20, but
Georgian, Gujarati or Burmese take 40 to 50, which fills the decoder in 10 s.
"""

import numpy as np

from besttake.audio.levels import frame_levels, frame_size
from besttake.audio.sound import Audio
from besttake.text.duration import spoken_seconds

TOKENS_PER_S = 28
MAX_TOKENS = 440
_DENSEST_TOKENS_PER_S = 120
"""No script takes so many. A transcript that does is made of signs, and not of words."""
_FASTEST_READER = 1.5
_PAUSE_FRAMES = 10


def batch_size(device: str) -> int:
    # On a CPU the encoder takes most of the time, and a batch would only need more memory.
    return 1 if device == "cpu" else 64


def token_cap(clip: Audio) -> int:
    """For a first pass. It soon ends a decoder that has begun to loop."""
    return min(MAX_TOKENS, 16 + int(TOKENS_PER_S * clip.seconds))


def may_go_on(text: str, tokens: int, clip: Audio) -> bool:
    """Whether the clip has time for more than these words. A loop soon has too many, or has none."""
    return tokens / _DENSEST_TOKENS_PER_S < spoken_seconds(text) < _FASTEST_READER * clip.seconds


def halves(clip: Audio) -> list[Audio]:
    """Split at the quietest moment of its middle third."""
    levels = np.convolve(frame_levels(clip), np.ones(_PAUSE_FRAMES), "same")
    third = len(levels) // 3
    cut = (third + int(levels[third : 2 * third].argmin())) * frame_size(clip.rate)
    return [Audio(clip.samples[:cut], clip.rate), Audio(clip.samples[cut:], clip.rate)]
