"""How the engines that are language models get their text, and the cap on a take's length."""

from collections.abc import Sequence

import numpy as np
import regex

from besttake.audio.sound import Audio
from besttake.engines.protocol import Reference, Request
from besttake.metrics.signal_checks import longest_s

CLOSING_SILENCE_S = 0.3
"""After a slice. Without it, the slice's last sound is apt to open the take."""
SILENCES_S = 1.5
"""Allowed for in a take's cap, since only its speech counts towards being too long."""
# These models take what stands in brackets for a control tag: a style, a laugh, a language.
_BRACKETS = regex.compile(r"[\s,，]*[()\[\]{}<>|（）【】〔〕]+[\s,，]*")
_WITHIN_WORD = regex.compile(r"(?<=\p{Ll})\((\p{Ll}{1,4})\)")
_PUNCTUATION = r"[.!?;:,。！？；：、،؛؟।॥¿¡]"
_STRAY_COMMA = regex.compile(rf"^(?:, )+|(?:, )+(?={_PUNCTUATION}|$)|(?<=[¿¡]), |(?<={_PUNCTUATION}),")


def cap_s(spoken: str) -> float:
    """A take that reaches this length is stopped, and flagged as too long."""
    return longest_s(spoken) + SILENCES_S


def prepare_slice(slice_: Reference, scripts: Sequence[str] = ()) -> tuple[Audio, str]:
    """A slice's audio and transcript as a model gets them. A transcript that it cannot read is left out."""
    samples, rate = slice_.audio.samples, slice_.audio.rate
    audio = Audio(np.pad(samples, (0, round(CLOSING_SILENCE_S * rate))), rate)
    return audio, "" if outside_scripts(slice_.transcript, scripts) else without_brackets(slice_.transcript)


def outside_scripts(text: str, scripts: Sequence[str]) -> str:
    """The characters that belong to none of these scripts, each once. With no scripts, any is allowed."""
    known = "".join(rf"\p{{{script}}}" for script in (*scripts, "Common", "Inherited"))
    pattern = rf"\ufffd|[^{known}]" if scripts else r"\ufffd"
    return "".join(dict.fromkeys(regex.findall(pattern, text)))


def probe_requests() -> list[Request]:
    """Short ones, from a second of noise, on which to check a fast path."""
    noise = Audio(np.random.default_rng(0).normal(0, 0.1, 24_000).astype(np.float32), 24_000)
    texts = "The bus is late.", "So we shall walk home in the rain."
    return [Request(text, 0, Reference("fast path", noise, "Hush.")) for text in texts]


def without_brackets(text: str) -> str:
    """With commas for brackets, which is how they sound, but for an ending such as that of `friend(s)`."""
    return _STRAY_COMMA.sub("", _BRACKETS.sub(", ", _WITHIN_WORD.sub(r"\1", text))).strip()
