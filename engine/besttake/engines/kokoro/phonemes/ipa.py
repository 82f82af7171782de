"""Ordinary IPA in Kokoro's symbols, which have one character for a diphthong, an affricate or a tone."""

import unicodedata

import regex

VOWELS = "AIOQWYaeiouyæøœɐɑɒɔəɚɛɜɤɨɪɯʊʌᵻ"

_NEAREST = str.maketrans("ʏʑɭɫɵʉ", "yʒlləu")
_TYPED = str.maketrans("g':", "ɡˈː", ".\u0361\u035c\u032f‿")
_TONES = {"˧˩˧": "↓", "˨˩˦": "↓", "˧˥": "↗", "˥˩": "↘", "˥˥": "→", "˥": "→", "ɻ̩": "ɨ", "ɹ̩": "ɨ"}
_PAIRS = {"aɪ": "I", "aʊ": "W", "eɪ": "A", "oʊ": "O", "ɔɪ": "Y", "dʒ": "ʤ", "tʃ": "ʧ", "ɝ": "ɜɹ"}
_SYMBOLS = {
    "en": _PAIRS
    | {"əʊ": "O", "ɜːr": "ɜɹ", "ɜːɹ": "ɜɹ", "ɜː": "ɜɹ", "ɚ": "əɹ", "r": "ɹ", "ɒ": "ɑ", "e": "ɛ", "eː": "A"}
    | {"o": "O", "ɾ": "T", "ʔ": "t", "l̩": "ᵊl", "n̩": "ᵊn", "m̩": "ᵊm", "ː": ""},
    "zh": _TONES | {"ʈʂ": "ꭧ", "tɕ": "ʨ", "ts": "ʦ"},
}
_OTHER_SYMBOLS = _PAIRS | {"ts": "ʦ", "dz": "ʣ"}
# IPA puts stress before the syllable, and Kokoro before its vowel.
_STRESS_AND_ONSET = regex.compile(rf"([ˈˌ])([^{VOWELS}ˈˌ ]+)(?=[{VOWELS}])")


def with_nearest_sounds(phonemes: str) -> str:
    """For the sounds that Kokoro has no token for, and would leave out."""
    return phonemes.translate(_NEAREST)


def from_ipa(ipa: str, language: str) -> str:
    """Kokoro's own symbols stay as they are."""
    symbols = _SYMBOLS.get(language, _OTHER_SYMBOLS)
    # Its nasal vowels are two characters, and its ç is one.
    ipa = unicodedata.normalize("NFD", ipa).replace("c\u0327", "ç").translate(_TYPED)
    ipa = regex.sub(r"\L<symbols>", lambda match: symbols[match[0]], ipa, symbols=symbols)
    return _STRESS_AND_ONSET.sub(r"\2\1", with_nearest_sounds(ipa))
