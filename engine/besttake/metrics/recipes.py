"""Other people's ways to count errors, for figures that are to stand beside theirs.

Each gives one file's counts. A corpus's rate is then the mean of its files' rates.
"""

import re
import string
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from rapidfuzz.distance import Levenshtein

from besttake.errors import InputError
from besttake.metrics.error_rates import ErrorCounts
from besttake.text.folding import simplified

OWN_RECIPE = "besttake"
CHINESE_PUNCTUATION = (
    "\uff02\uff03\uff04\uff05\uff06\uff07\uff08\uff09\uff0a\uff0b\uff0c\uff0d\uff0f\uff1a\uff1b\uff1c\uff1d"
    "\uff1e\uff20\uff3b\uff3c\uff3d\uff3e\uff3f\uff40\uff5b\uff5c\uff5d\uff5e\uff5f\uff60\uff62\uff63\uff64"
    "\u3000\u3001\u3003\u3008\u3009\u300a\u300b\u300c\u300d\u300e\u300f\u3010\u3011\u3014\u3015\u3016\u3017"
    "\u3018\u3019\u301a\u301b\u301c\u301d\u301e\u301f\u3030\u303e\u303f\u2013\u2014\u2018\u2019\u201b\u201c"
    "\u201d\u201e\u201f\u2026\u2027\ufe4f\ufe51\ufe54\u00b7\uff0e\uff01\uff1f\uff61\u3002"
)
"""As the zhon package has it, which seed-tts-eval uses."""
_SEED_PUNCTUATION = str.maketrans("", "", CHINESE_PUNCTUATION + string.punctuation.replace("'", ""))


@dataclass(frozen=True)
class Recipe:
    name: str
    count: Callable[[str, str, str], ErrorCounts]
    """From a text, its transcript and their language."""
    languages: Sequence[str] = ()
    """With none, any."""


def _jiwer(text: str, transcript: str, language: str) -> ErrorCounts:
    """Its defaults keep case and punctuation, and count a space as a character."""
    words, heard = (
        [word for word in re.sub(r"\s\s+", " ", each).strip().split(" ") if word]
        for each in (text, transcript)
    )
    char_errors = Levenshtein.distance(text.strip(), transcript.strip())
    return ErrorCounts(Levenshtein.distance(words, heard), len(words), char_errors, len(text.strip()))


def _seed_tts_eval(text: str, transcript: str, language: str) -> ErrorCounts:
    """It reports only a WER, in which a Chinese character is a word. The CER is of the same strings."""
    pair = (text, simplified(transcript)) if language == "zh" else (text.lower(), transcript.lower())
    text, transcript = (each.translate(_SEED_PUNCTUATION).replace("  ", " ") for each in pair)
    if language != "zh":
        return _jiwer(text, transcript, language)
    counts = _jiwer(" ".join(text), " ".join(transcript), language)
    return ErrorCounts(counts.word_errors, counts.words, counts.word_errors, counts.words)


RECIPES: Mapping[str, Recipe] = {
    each.name: each
    for each in (Recipe("seed-tts-eval", _seed_tts_eval, ("en", "zh")), Recipe("jiwer", _jiwer))
}


def find_recipe(name: str, language: str) -> Recipe | None:
    """`None` stands for besttake's own."""
    if name == OWN_RECIPE:
        return None
    if name not in RECIPES:
        raise InputError(f"No recipe named {name!r}. Choose from: {', '.join([OWN_RECIPE, *RECIPES])}.")
    if (known := RECIPES[name].languages) and language not in known:
        raise InputError(f"{name} is defined only for {' and '.join(known)}, not {language}. Choose another.")
    return RECIPES[name]
