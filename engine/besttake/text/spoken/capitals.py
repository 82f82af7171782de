"""Lower-case words in all capitals, which engines would spell out, but leave acronyms as they are."""

import regex

from besttake.text.languages import Language, load_language
from besttake.text.spoken.rule import NEVER, compiled

_WORD = r"(?<![\p{L}\p{M}&]|\b\p{L}\.)\p{Lu}++(?:'\p{Lu}++)?(?![\p{L}\p{M}&]|\.\p{L}\b)"
_RUN = rf"{_WORD}(?:\P{{L}}{{1,8}}+{_WORD})*+"
_OPENING = r"""(?r)(?:^|[.!?]["”]? )[\p{Pi}\p{Ps}"']{0,3}|[“„]"""
_NUMERAL = r"(?=[IVXL])X{0,3}(?:L?X{0,3})(?:IX|IV|V?I{0,3})"
_VOWEL = "[AEIOUYÀ-ÆÈ-ÏÒ-ÖÙ-ÜŒ]"
_PRONOUNCEABLE = (
    rf"(?:S?[BCFGP][LR]|S?[DT]R|[CSTWP]HR?|SCH[LMNRW]?|S[CKLMNPQTW]|[KG]N|[TZ]W|WR|PF|\p{{Lu}})?{_VOWEL}+"
    rf"(?:\p{{Lu}}{{1,3}}?{_VOWEL}+)*"
    r"(?:[LRN]?(?:[CSTP]H|[CGDKTZ])T?|[LRM][BFLMNP]|CK|GHT?|[FPS]T|S[KP]|[GH]N|H[LMRT]|TZ|TCH|(\p{Lu})\1?)?S?"
)


def lower_shouting(text: str, language: Language) -> str:
    if not language.short_words:
        return text

    def lower_run(run: regex.Match[str]) -> str:
        words = compiled(_WORD).findall(run[0])
        certain = sum(_is_word(word, language, shouting=False) for word in words)
        shouting = len(words) > 1 and certain >= len(words) / 3

        def lower(match: regex.Match[str]) -> str:
            word = match[0]
            if not _is_word(word, language, shouting):
                return word
            start = run.start() + match.start()
            if compiled(language.patterns.get("acronym", NEVER)).match(text, start):
                return word
            opening = compiled(_OPENING).match(text, 0, start)
            titled = word.capitalize() in language.titles or word.startswith("I'")
            return word.capitalize() if opening or titled else word.lower()

        return compiled(_WORD).sub(lower, run[0])

    return compiled(_RUN).sub(lower_run, text)


def _is_word(word: str, language: Language, shouting: bool) -> bool:
    """Whether it is a word and not an acronym. An unclear case is a word only among other shouted words."""
    stem = word.removesuffix("'S")
    if stem in load_language("en").acronyms | language.acronyms or compiled(_NUMERAL).fullmatch(stem):
        return False
    if stem.lower() in language.short_words or "'" in stem:
        return True
    if shouting and (stem == "A" or (len(stem) > 1 and stem.capitalize() in language.titles)):
        return True
    if len(stem) < (2 if shouting else 4) or not compiled(_VOWEL).search(stem):
        return False
    return len(stem) > 5 or bool(compiled(_PRONOUNCEABLE).fullmatch(stem))
