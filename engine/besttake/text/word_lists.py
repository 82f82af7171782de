"""Read wordfreq's frequency lists and misaki's English dictionaries.

wordfreq is Robyn Speer's, and its data is under CC BY-SA 4.0.
"""

import json
from functools import cache
from importlib.resources import files
from typing import Any, Literal

Size = Literal["small", "large"]
"""A small list has the words that occur once in a million, and a large one once in a hundred million."""

_LIST_LANGUAGES = {"no": "nb", "tl": "fil", "hr": "sh", "bs": "sh"}


def has_list(language: str, size: Size) -> bool:
    import wordfreq

    return _LIST_LANGUAGES.get(language, language) in wordfreq.available_languages(size)


def frequency_bands(language: str, size: Size) -> list[list[str]]:
    """Case-folded words. Those at index `n` are `10 ** (-n / 100)` of running text."""
    import wordfreq

    return wordfreq.get_frequency_list(_LIST_LANGUAGES.get(language, language), size)


@cache
def english_dictionaries() -> list[dict[str, Any]]:
    """misaki's American pronunciations by word, the better dictionary first. A name has its capital."""
    paths = (files("misaki").joinpath(f"data/us_{name}.json") for name in ("gold", "silver"))
    return [json.loads(path.read_bytes()) for path in paths]
