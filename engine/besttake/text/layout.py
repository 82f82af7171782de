"""Recover structure that has no markup: recognise headings by their words, and undo hard line wraps."""

from collections.abc import Sequence
from itertools import pairwise

import regex

from besttake.text.folding import UNSPACED

_SENTENCE_END = regex.compile(r"""(?r)[.!?…。！？؟।][\p{Pe}\p{Pf}"'“_* ]{0,6}$""")
_NO_SPACE = regex.compile(rf"{UNSPACED.pattern}|[\u3000-\u303f\uff00-\uff65]")
_FULL_ROW = 0.85


PART, CHAPTER, SECTION = 1, 2, 3
MAX_HEADING_CHARS = 80
BARE_NUMBER = regex.compile(r"\d{1,4}|[IVXLC]{1,8}\.?|\d{1,3}\.")
_NUMBER = (
    r"(?:\d+|[IVXLC]+|(?i:the )?(?i:(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|"
    r"thir|fif|twent|fort|first|second|last|premi|un|deux|troi|eins|zwei|drei|uno|dos|tres)[\p{L}-]*))\b"
)
_TITLE = r"""(?:[.:]?|\s*[.:—–-]+\s*\S.*|,?\s+[\p{Lu}\p{Pi}\p{Ps}"'].*)"""
_HAN_NUMBER = r"(?:正文\s*)?第[\d〇零一二三四五六七八九十百千两]+"
# Run on without a space, these characters also open ordinary words, such as "round" and "lesson".
_HAN_TITLE = r"(?:[\s：:·][^。]{1,40})?"
_NAMES = {
    # "Book" and "part" are everyday words too, so one that goes on as a sentence is not taken for a heading.
    PART: regex.compile(
        r"(?=\p{Lu})(?!.*\p{Ll}+ \p{Ll}+[.!?]$)"
        r"(?i:part|book|volume|act|partie|livre|teil|buch|parte|libro|часть)"
        rf"\s+{_NUMBER}{_TITLE}|{_HAN_NUMBER}[卷部]{_HAN_TITLE}|الباب\s(?:ال\w+|\d+)[^.!؟]{{0,40}}"
    ),
    CHAPTER: regex.compile(
        r"(?=\p{Lu})(?i:chapter|ch\.|stave|canto|letter|chapitre|kapitel|cap[ií]tulo|capitolo|rozdział|bab|глава)"
        rf"\s+{_NUMBER}{_TITLE}|chapter {_NUMBER}"
        r"|(?=\p{Lu})(?i:prolog(?:ue)?|[ée]pilog(?:ue)?|interlude|pr[ée]face|foreword|introduction|afterword|"
        r"appendix|acknowledge?ments|vorwort|nachwort|pr[óo]logo|ep[ií]logo)(?:[.:]?|\s*[:—–]\s*\S.*)"
        rf"|{_HAN_NUMBER}(?:[章回节節]{_HAN_TITLE}|章\p{{Han}}{{1,12}})|(?:序言|前言|序章|楔子|尾声|后记|番外){_HAN_TITLE}"
        r"|الفصل\s(?:ال\w+|\d+)[^.!؟]{0,40}|अध्याय\s[^.।]{1,40}"
    ),
}


def ends_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.match(text))


def run_on(left: str, right: str) -> str:
    """Join two pieces of text, with a space unless their script has none."""
    is_unspaced = not left or (_NO_SPACE.match(left[-1]) and _NO_SPACE.match(right))
    return left + right if is_unspaced else f"{left} {right}"


def cell_separator(before: str) -> str:
    """What goes between two cells of a table's row: a comma, unless the first ends in punctuation."""
    return ", " if before[-1].isalnum() else " "


def unwrap(rows: Sequence[str], width: int, is_typeset: bool = False) -> list[str]:
    """Paragraphs, in which a line feed is left where a row was ended on purpose, as in verse.

    A typesetter splits words with hyphens. A typist breaks a row only at a hyphen that was there.
    """
    paragraphs = [[rows[0]]] if rows else []
    for before, row in pairwise(rows):
        pieces = paragraphs[-1]
        first_word = row[:1] if _NO_SPACE.match(row) else row.split()[0]
        if regex.search(r"\p{L}[-\u00ad]$", before) and row[0].islower():
            pieces[-1] = before[:-1] if is_typeset else before
            pieces.append(row)
        elif row[0].islower() or len(before) + 1 + len(first_word) > _FULL_ROW * width:
            pieces += [run_on(before[-1], row[0])[1:-1], row]
        elif ends_sentence(before):
            paragraphs.append([row])
        else:
            pieces += ["\n", row]
    return ["".join(pieces) for pieces in paragraphs]


def named_level(text: str) -> int:
    """`PART`, `CHAPTER`, or 0 for a text that calls itself neither."""
    return next(
        (level for level, name in _NAMES.items() if len(text) <= MAX_HEADING_CHARS and name.fullmatch(text)),
        0,
    )
