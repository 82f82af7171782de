"""Grapheme-to-phoneme conversion, for telling homophones from errors in a transcript.

Chinese uses pypinyin. Other languages use espeak-ng, which is GPL.
"""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from threading import Lock

import regex

Phonemes = tuple[str, ...]

_ESPEAK_VOICES = {"en": "en-us", "fr": "fr-fr", "pt": "pt-br", "no": "nb"}
# Distinctions that espeak-ng makes and many speakers do not.
_MERGERS = {
    "en": str.maketrans("ɐᵻ", "əɪ"),
    "es": str.maketrans("ʎ", "ʝ"),
    "fr": str.maketrans("ɛɔ", "eo", "ː"),
}
_CONTRASTIVE_STRESS = frozenset({"ca", "el", "es", "it", "pt"})
_VOWEL = regex.compile(r"[aeiouɐɑæɛəɪɨɔʊ]")
_MARKUP = regex.compile(r"\([a-z-]+\)|[ˌ-]")
# espeak-ng says "Chinese letter" for every Han character, and the other four come here letter by letter.
# What is longer than any word is a recogniser's loop.
_READABLE = regex.compile(r"(?V1)[\p{L}\p{M}' --[\p{Han}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]{1,48}")
_HAN = regex.compile(r"\p{Han}")
_PHRASE_CHARS = 3
"""The context on each side of a Chinese character, which selects among its pronunciations."""
_PARTICLES = frozenset("的得地")
"""As particles all three are pronounced "de", which pypinyin seldom gives."""
_ESPEAK_LOCK = Lock()


def espeak_voice(language: str) -> str:
    return _ESPEAK_VOICES.get(language, language)


def word_phonemes(words: Sequence[str], index: int, language: str) -> Phonemes:
    """The phonemes of `words[index]` in its context, or its letters if it cannot be phonemised."""
    word = words[index]
    if language == "zh":
        return _pinyin(words, index) if _HAN.fullmatch(word) else _espeak(word, "", "en")
    # Only the liaison tells "ils aiment" from "il aime".
    following = "".join(words[index + 1 : index + 2]) if language == "fr" else ""
    return _espeak(word, following if _READABLE.fullmatch(following) else "", language)


def _pinyin(words: Sequence[str], index: int) -> Phonemes:
    from pypinyin import Style, lazy_pinyin

    if words[index] in _PARTICLES:
        return ("de",)
    start = max(0, index - _PHRASE_CHARS)
    phrase = "".join(word[0] for word in words[start : index + _PHRASE_CHARS + 1])
    # With `list`, what it cannot read also comes back character by character.
    return (lazy_pinyin(phrase, Style.TONE3, errors=list)[index - start],)  # type: ignore[arg-type]


@lru_cache(maxsize=8192)
def _espeak(word: str, following: str, language: str) -> Phonemes:
    with _ESPEAK_LOCK:  # The library keeps its state in globals.
        phonemise = _phonemiser(language) if _READABLE.fullmatch(word) else None
        ipa = phonemise(f"{word} {following}".strip()) if phonemise else ""
    ipa = _MARKUP.sub("", ipa.partition(" ")[0] if following else ipa)
    if language not in _CONTRASTIVE_STRESS or len(_VOWEL.findall(ipa)) < 2:
        ipa = ipa.replace("ˈ", "")
    return tuple(regex.findall(r"[^_ ]+", ipa.translate(_MERGERS.get(language, {})))) or tuple(word)


@cache
def _phonemiser(language: str) -> Callable[[str], str] | None:
    import espeakng_loader
    from phonemizer.backend import EspeakBackend
    from phonemizer.backend.espeak.wrapper import EspeakWrapper
    from phonemizer.separator import Separator

    EspeakWrapper.set_library(espeakng_loader.get_library_path())
    EspeakWrapper.set_data_path(espeakng_loader.get_data_path())
    # It lists Faroese, but comes without that dictionary.
    if language == "fo" or not EspeakBackend.is_supported_language(espeak_voice(language)):
        return None
    backend = EspeakBackend(espeak_voice(language), with_stress=True)
    return lambda text: "".join(backend.phonemize([text], Separator(phone="_", word=" "), strip=True))
