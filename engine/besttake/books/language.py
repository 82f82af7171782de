"""Settle a book's language."""

from collections.abc import Sequence
from contextlib import suppress

from besttake.errors import InputError
from besttake.languages import language_code

_SAMPLE_CHARS = 5_000
_ENGLISH_MARGIN = 20  # In log-likelihood. A few words fit many languages about equally.
_PLAUSIBLE = 5  # Close relatives, such as Indonesian and Malay, pass for each other.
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
    if code and len(whole) < _SAMPLE_CHARS:
        return code, None, None
    likelihoods = _likelihoods(whole)
    best = next(iter(likelihoods))
    if not code:
        best = best if likelihoods[best] > likelihoods["en"] + _ENGLISH_MARGIN else "en"
        return (
            best,
            f"The book states no language, and looks like {best}. If it is not, give --language.",
            None,
        )
    if code in list(likelihoods)[_PLAUSIBLE:]:
        return (
            code,
            None,
            f"it states that it is in {code}, but looks like {best}. Say which with --language.",
        )
    return code, None, None


def _likelihoods(text: str) -> dict[str, float]:
    """The likeliest first. Dialects and creoles, which have no two-letter code, are not considered."""
    import py3langid

    # Pieces from all over, so that a preface or a quotation does not decide.
    stride = max(500, len(text) * 500 // _SAMPLE_CHARS)
    sample = " ".join(text[start : start + 500] for start in range(0, len(text), stride))
    return {code: value for code, value in py3langid.rank(sample) if len(code) == 2}
