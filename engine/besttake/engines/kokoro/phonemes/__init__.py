"""Words to the phonemes that Kokoro was trained on. It uses espeak-ng, which is GPL."""

from collections.abc import Callable
from functools import cache
from itertools import zip_longest

import regex

from besttake.engines.kokoro.phonemes.ipa import from_ipa, with_nearest_sounds
from besttake.text.phoneme_marks import MARK
from besttake.text.phonemes import espeak_voice

VERSION = 3
"""Part of every take's key. Raise it with any change that gives some text other phonemes."""

_STOPS = str.maketrans("।॥", "..")  # espeak-ng would drop them, and with them the sentence's closing fall.
# A dash that opens a line only marks dialogue, and a lone one inside a word is a hyphen.
_DASH = regex.compile(r"""(?<=\S)(?:\s*(?:--+|[—―⸺]+|[-–](?=["”']?$))\s*|\s+[-–]\s+)""")
_LATIN_RUN = regex.compile(r"(\p{Latin}+(?:[ '-]\p{Latin}+)*)")
_PUNCTUATION = regex.compile(r"[,.;:!?…—”)]")
_ELISION = regex.compile(r"\p{Latin}['’]$")


def to_phonemes(spoken: str, language: str) -> str:
    """A word may come with its phonemes, as `text.phoneme_marks` writes them."""
    spoken = _DASH.sub("— ", spoken)
    if language == "en":
        from besttake.engines.kokoro.phonemes.english import english_phonemes

        return " ".join(english_phonemes(spoken).split())
    convert = _converter(language)
    parts = MARK.split(spoken)
    phonemes = ""
    for before, given in zip_longest(parts[::3], parts[2::3], fillvalue=""):
        if given and _ELISION.search(before):
            # Alone, the "l'" of French would be read as a letter's name.
            phonemes += f" {convert(before + 'a').rstrip('aˈˌ')}{from_ipa(given, language)}"
        else:
            said = convert(before).lstrip()
            phonemes += f"{' ' * (not _PUNCTUATION.match(said))}{said} {from_ipa(given, language)}"
    return " ".join(phonemes.split())


@cache
def _converter(language: str) -> Callable[[str], str]:
    if language == "zh":
        return _chinese_with_latin
    from misaki.espeak import EspeakG2P

    espeak = EspeakG2P(espeak_voice(language))
    return lambda spoken: with_nearest_sounds(espeak(spoken.translate(_STOPS))[0]) if spoken.strip() else ""


def _chinese_with_latin(spoken: str) -> str:
    from besttake.engines.kokoro.phonemes.chinese import chinese_phonemes

    parts = enumerate(_LATIN_RUN.split(spoken))
    return " ".join(to_phonemes(part, "en") if index % 2 else chinese_phonemes(part) for index, part in parts)
