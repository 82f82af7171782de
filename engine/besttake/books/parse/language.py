"""Settle a book's language."""

from collections.abc import Sequence
from contextlib import suppress

from besttake.errors import InputError
from besttake.text.languages import language_code
from besttake.text.languages.detection import MARGIN, SAMPLE_CHARS, is_implausible, rank_languages

# The three-letter codes that libraries' catalogues put into EPUBs.
_CATALOGUE_CODES = dict(
    pair.split(":")
    for pair in (
        "eng:en fre:fr fra:fr ger:de deu:de spa:es ita:it por:pt pol:pl chi:zh zho:zh ara:ar hin:hi "
        "ind:id jpn:ja kor:ko rus:ru dut:nl nld:nl"
    ).split()
)


def choose_language(
    asked: str | None, stated: str, texts: Sequence[str]
) -> tuple[str, str | None, str | None]:
    """The language; a remark if it had to be guessed; and a doubt if the text belies what the book states."""
    if asked:
        return language_code(asked), None, None
    code = None
    with suppress(InputError):
        code = language_code(stated)
        code = None if code in ("und", "mul") else _CATALOGUE_CODES.get(code, code)
    whole = " ".join(texts)
    if code and len(whole) < SAMPLE_CHARS:
        return code, None, None
    ranked = rank_languages(whole)
    best = next(iter(ranked))
    if not code:
        best = best if ranked[best] > ranked["en"] + MARGIN else "en"
        return (
            best,
            f"The book states no language, and looks like {best}. If it is not, give --language.",
            None,
        )
    if is_implausible(code, ranked):
        return (
            code,
            None,
            f"it states that it is in {code}, but looks like {best}. Say which with --language.",
        )
    return code, None, None
