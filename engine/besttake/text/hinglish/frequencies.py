"""Word frequencies from Robyn Speer's wordfreq, whose data is under CC BY-SA 4.0."""

import gzip
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

_WORD = {"hi": re.compile("[\u0901-\u094d]+"), "en": re.compile("[a-z]+")}


def word_frequencies(language: Literal["hi", "en"]) -> dict[str, float]:
    """Each word in the language's own script and its share of running text, the commonest first."""
    import msgpack

    # Importing wordfreq takes longer than the rest of the first word, so its file is read directly.
    package = find_spec("wordfreq")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("No module named 'wordfreq'", name="wordfreq")
    path = Path(package.origin).with_name("data") / f"small_{language}.msgpack.gz"
    # After the header, each list of words is a centibel rarer than the one before.
    _, *bands = msgpack.unpackb(gzip.decompress(path.read_bytes()))
    frequencies: dict[str, float] = {}
    for centibels, words in enumerate(bands):
        frequencies |= dict.fromkeys(filter(_WORD[language].fullmatch, words), 10 ** (-centibels / 100))
    return frequencies
