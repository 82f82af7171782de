"""Undo the breaks that a page's width put into the text."""

from collections.abc import Sequence
from itertools import pairwise

import regex

from besttake.text.folding import UNSPACED

_SENTENCE_END = regex.compile(r"""(?r)[.!?…。！？؟।][\p{Pe}\p{Pf}"'“_* ]{0,6}$""")
_NO_SPACE = regex.compile(rf"{UNSPACED.pattern}|[\u3000-\u303f\uff00-\uff65]")
_FULL_ROW = 0.85


def ends_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.match(text))


def run_on(left: str, right: str) -> str:
    is_unspaced = not left or (_NO_SPACE.match(left[-1]) and _NO_SPACE.match(right))
    return left + right if is_unspaced else f"{left} {right}"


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
