"""Where a sentence can be cut, with a cost for how audible a cut at each place would be."""

from collections.abc import Iterable, Iterator
from functools import cache

import regex

from besttake.text.languages import Language
from besttake.text.sentences import CLOSERS, is_abbreviation
from besttake.text.spoken.latex import FORMULA
from besttake.text.spoken.rule import NEVER, any_of
from besttake.text.spoken.units import currency_symbols, unit_symbols

SENTENCE = 0.0
_STRONG_CLAUSE = 1.0
_CLAUSE = 1.5
_QUOTATION_EDGE = 2.5
_WORD = 5.0
_BESIDE_NUMBER = 8.0  # the words around a number decide how it is read
_IN_COMPOUND = 14.0
_IN_PHRASE = 18.0  # a title and its name, a no-break space, punctuation and its word
_GRAPHEME = 30.0
_IN_NUMBER = 36.0
_QUOTED = 4.0  # added inside a quotation that could stay whole

_CLOSE = f"[{CLOSERS}]*+"
_SPACE = r"[^\S\u00a0\u202f\u2007]"
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
# A cut falls at the end of a match. The cheapest kind that matches a place sets its cost.
_CUT_PATTERNS = (
    (regex.compile(r"\S(?=\s)"), _IN_PHRASE),
    (regex.compile(r"(?<=\p{L})[-‐/_](?=\p{L})|\u200b"), _IN_COMPOUND),
    (regex.compile(rf"(?<={_UNSPACED})(?=[\p{{Latin}}\d])|(?<=\p{{Latin}})(?={_UNSPACED})"), _BESIDE_NUMBER),
    (regex.compile(rf"\S(?={_SPACE})"), _BESIDE_NUMBER),
    (regex.compile(rf"[^\s\d](?={_SPACE}++\D)"), _WORD),
    (
        regex.compile(rf"[,،]{_CLOSE}(?={_SPACE}|\p{{L}})|[，、]{_CLOSE}(?!(?<=\d，)\d{{3}})"),
        _CLAUSE,
    ),
    (
        regex.compile(rf"[;:؛.!?…]{_CLOSE}(?={_SPACE})|[；—…]++|：(?!\d)|--++|\s[–-](?=\s\D)"),
        _STRONG_CLAUSE,
    ),
)
# Places that look like one of the above, yet would separate things that are read together.
_NO_CUT = regex.compile(
    r"(?=\s*+(?:[,;:!?…，、。；：！？،؛؟।॥%‰°\p{Pe}”]|\.(?!\w)|[»›’](?!\w)))"
    r"|(?<=[\p{Ps}§№#]|(?:^|\s)[«‹“])"
    r"|(?<=\d)(?=\s(?:\d{3}(?!\d)|\p{Sc}|[ap]\.?m\b))|(?<=\p{Sc})(?=\s\d)"
)
_NUMBER = regex.compile(r"\p{Sc}?\d++(?:[.,:٫٬]\d++)*+[%\p{Sc}]?")
_QUOTATION = regex.compile(
    r"""“[^“”„]*+”|„[^„“”]*+[“”]|«[^«»]*+»|»(?=\w)[^«»]*+«|‘[^‘’]*+’(?!\w)|(?<!\w)"(?=\S)[^"]*+"|"""
    r"\([^()]*+\)|（[^（）]*+）|「[^「」]*+」|『[^『』]*+』|《[^《》]*+》"
)
_HAN_RUN = regex.compile(r"\p{Han}{2,}")


def short_quotations(text: str, max_chars: int) -> list[tuple[int, int]]:
    """The spans in quotes or brackets that one chunk could hold."""
    return [match.span() for match in _QUOTATION.finditer(text) if len(match[0]) <= max_chars]


def cut_costs(text: str, language: Language, ends: Iterable[int], max_chars: int) -> dict[int, float]:
    """The cost of a cut after each visible grapheme, by offset and in order. `ends` are sentence ends."""
    costs = {match.end(): _GRAPHEME for match in regex.finditer(r"\X", text) if not match[0].isspace()}

    def lower(offsets: Iterable[int], cost: float) -> None:
        for offset in offsets:
            if offset in costs:
                costs[offset] = min(costs[offset], cost)

    for match in _NUMBER.finditer(text):
        costs.update({at: _IN_NUMBER for at in range(match.start() + 1, match.end()) if at in costs})
    for pattern, cost in _CUT_PATTERNS:
        lower((match.end() for match in pattern.finditer(text)), cost)
    lower(_chinese_word_ends(text), _WORD)
    quotations = short_quotations(text, max_chars)
    for start, end in quotations:
        edges = (start - 1 if text[start - 1 : start].isspace() else start, end)
        lower((at for at in edges if costs.get(at, _IN_PHRASE) < _IN_COMPOUND), _QUOTATION_EDGE)
    for offset, cost in costs.items():
        is_abbreviated = text[offset - 1] == "." and is_abbreviation(text, offset - 1, language)
        if _NO_CUT.match(text, offset) or _no_cut_before_word(language).match(text, offset):
            costs[offset] = max(cost, _IN_PHRASE) + 1
        elif is_abbreviated:
            costs[offset] = max(cost, _IN_PHRASE)
    for match in FORMULA.finditer(text):
        costs.update({at: _IN_NUMBER for at in range(match.start() + 1, match.end()) if at in costs})
    lower(ends, SENTENCE)
    for start, end in quotations:
        costs.update({at: costs[at] + _QUOTED for at in range(start + 1, end) if at in costs})
    return costs


@cache
def _no_cut_before_word(language: Language) -> regex.Pattern[str]:
    """Matches before a word that is read with the one it follows: `Ludwig XIV.`, `5 km`, `King Jr.`"""
    cues = any_of(language.monarchs | language.queens | language.numeral_cues)
    units = any_of([*unit_symbols(language), *currency_symbols(language), *language.scales])
    trailing = language.patterns.get("trailing", NEVER)
    return regex.compile(rf"(?<=\b(?i:{cues}))\s[IVXLC]+\b|(?<=\d)\s?{units}(?![\w'’])|\s(?:{trailing})")


def _chinese_word_ends(text: str) -> Iterator[int]:
    for run in _HAN_RUN.finditer(text):
        import rjieba  # loads a dictionary, which only an overlong Chinese sentence needs

        offset = run.start()
        for word in rjieba.cut(run[0])[:-1]:
            offset += len(word)
            yield offset
