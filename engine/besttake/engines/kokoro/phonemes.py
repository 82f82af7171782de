"""Words to the phonemes that Kokoro was trained on. It uses espeak-ng, which is GPL."""

import logging
from collections.abc import Callable
from functools import cache
from types import SimpleNamespace

import regex

from besttake.text.phonemes import espeak_voice

_STOPS = str.maketrans("।॥", "..")  # espeak-ng would drop them, and with them the sentence's closing fall.
_NEAREST = str.maketrans("ʏʑɭɫɵʉ", "yʒlləu")
"""For the sounds that Kokoro has no token for, and would leave out."""
_LATIN_RUN = regex.compile(r"(\p{Latin}+(?:[ '-]\p{Latin}+)*)")


def to_phonemes(spoken: str, language: str) -> str:
    return " ".join(_converter(language)(spoken).split())


@cache
def _converter(language: str) -> Callable[[str], str]:
    from misaki import espeak

    if language == "zh":
        return _chinese_converter()
    if language == "en":
        english = espeak.EspeakFallback(british=False)
        return lambda spoken: english(SimpleNamespace(text=spoken))[0] or ""
    other = espeak.EspeakG2P(espeak_voice(language))
    return lambda spoken: other(spoken.translate(_STOPS))[0].translate(_NEAREST)


def _chinese_converter() -> Callable[[str], str]:
    from misaki.zh import ZHG2P

    logging.getLogger("jieba").setLevel(logging.ERROR)
    chinese = ZHG2P()

    def convert(spoken: str) -> str:
        # misaki passes Latin letters through, and Kokoro would take them for phonemes.
        parts = enumerate(_LATIN_RUN.split(spoken))
        return " ".join(to_phonemes(part, "en") if index % 2 else chinese(part)[0] for index, part in parts)

    return convert
