"""Join a page's words into rows of text."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import median

import regex

from besttake.books.parse.pdf.bidi import RIGHT_TO_LEFT, in_logical_order
from besttake.books.parse.pdf.columns import in_reading_order, split_at_gutter
from besttake.books.parse.pdf.page import AFTER_INITIAL, Row, Word
from besttake.text.document import Omission
from besttake.text.layout import run_on

_PRESENTATION_FORMS = regex.compile(r"[\ufb00-\ufdff\ufe70-\ufefc\u2f00-\u2fd5\ufe10-\ufe19\ufe30-\ufe48]+")
# TeX's old fonts have their ligatures and quotation marks at these codes.
_CODES = str.maketrans(
    {"\x02": "-", "\ufffe": "-", "\x1b": "ff", "\x1c": "fi", "\x1d": "fl", "\x1e": "ffi", "\x1f": "ffl"}
    | {"\x10": "“", "\x11": "”", "\x15": "–", "\x16": "—", "∗": "*"}
)
_SILENT = regex.compile(r"[\p{Cc}\p{Co}\p{Cs}\ufffd\u200e\u200f\u202a-\u202e]")
_ACCENTS = dict(zip("´¨ˆ˜ˇ˘˚¸", "\u0301\u0308\u0302\u0303\u030c\u0306\u030a\u0327", strict=True))
_LOOSE_ACCENT = regex.compile(r"([¨ˆ˜ˇ˘˚¸]|´(?=[aeiouıyAEIOU]))(\p{L})")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}ー]+")
_INITIAL = regex.compile(r"\W?\p{Lu}['’]?")
_INITIAL_SIZE = 20
_MAX_STAMP_CHARS = 200


def make_rows(words: Iterable[Word], page: int, has_right_to_left: bool) -> list[Row]:
    """The rows in reading order. Those at an angle to most of the text come last."""
    by_angle: dict[int, list[Word]] = {}
    for word in words:
        by_angle.setdefault(word.angle, []).append(word)
    rows: list[Row] = []
    for group in sorted(by_angle.values(), key=lambda group: -sum(len(word.text) for word in group)):
        found = _rows_at_one_angle(group, page, has_right_to_left)
        if rows and sum(len(row.text) for row in found) <= _MAX_STAMP_CHARS:
            for row in found:
                row.omission = Omission.SIDEWAYS
        rows += found
    return rows


def _rows_at_one_angle(words: Sequence[Word], page: int, has_right_to_left: bool) -> list[Row]:
    whole = "".join(word.text for word in words)
    is_mirrored = has_right_to_left and len(RIGHT_TO_LEFT.findall(whole)) > sum(map(str.isalpha, whole)) / 2
    words, ruby = _without_ruby(words) if _KANA.search(whole) else (words, "")
    groups = _by_baseline(words)
    if is_mirrored:
        for word in words:
            word.left, word.right = -word.right, -word.left
    if has_right_to_left:
        groups = list(filter(None, (in_logical_order(group, is_mirrored) for group in groups)))
    rows = (_row(group, page) for group in split_at_gutter(groups))
    ordered = in_reading_order(_with_drop_capitals([row for row in rows if row.plain.strip()]))
    return ordered + [
        replace(row, text=ruby, omission=Omission.RUBY, chapters=[]) for row in ordered[:1] if ruby
    ]


def _by_baseline(words: Sequence[Word]) -> list[list[Word]]:
    groups, before = [[words[0]]], words[0]
    for word in words[1:]:
        small, large = sorted((word.size, before.size))
        # A drop capital stands on the baseline of a later row.
        reach = 0.6 * large if large < 1.8 * small else 0.3 * small
        is_mark = unicodedata.combining(word.text[-1]) or word.text == " "
        are_initials = word.left - before.right > 2 * large and all(
            map(_INITIAL.fullmatch, (before.text, word.text))
        )
        if not is_mark and (
            abs(word.baseline - before.baseline) > reach or (are_initials and small > _INITIAL_SIZE)
        ):
            groups.append([])
        if not is_mark and (not groups[-1] or word.size > 0.9 * before.size):
            before = word
        groups[-1].append(word)
    return groups


def _without_ruby(words: Sequence[Word]) -> tuple[Sequence[Word], str]:
    """Set apart the small kana that give the readings of kanji."""
    usual = median(word.size for word in words for _ in word.text)
    ruby = [word for word in words if word.size < 0.62 * usual and _KANA.fullmatch(word.text)]
    omitted = set(map(id, ruby))
    return [word for word in words if id(word) not in omitted], "".join(word.text for word in ruby)


def _row(words: Sequence[Word], page: int) -> Row:
    looks: Counter[tuple[float, float]] = Counter()
    for word in words:
        looks[word.size, word.baseline] += len(word.text)
    size, baseline = max(looks, key=looks.__getitem__)
    pieces: list[str] = []
    for before, word in pairwise([words[0], *words]):
        gap = word.left - before.right
        is_raised = baseline - word.baseline > 0.15 * size and word.size < 0.9 * size
        # PDFium takes a superscript or a large initial for a row of its own.
        is_close = word.baseline != before.baseline and -size < gap < 0.12 * size and word.size != before.size
        if pieces and ((word.is_spaced and not is_close) or gap > 0.4 * size):
            pieces.append(" ")
        text = word.text if word.text.isprintable() else _SILENT.sub("", word.text.translate(_CODES))
        pieces.append(f"\x01{text}\x02" if is_raised and text else text)
    first_end = next((before for before, word in pairwise(words) if word.is_spaced), words[-1])
    is_unspaced = run_on(words[0].text, words[0].text[0]) == words[0].text + words[0].text[0]
    return Row(
        text=_tidied("".join(pieces).replace("\x02\x01", "")),
        left=min(word.left for word in words),
        right=max(word.right for word in words),
        baseline=baseline,
        size=size,
        is_bold=all(word.is_bold for word in words),
        first_word_width=2 * size if is_unspaced else first_end.right - words[0].left,
        last_gap=words[-1].left - words[-2].right if len(words) > 1 else 0,
        page=page,
    )


def _tidied(text: str) -> str:
    if not text.isascii():
        text = _PRESENTATION_FORMS.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
        text = _LOOSE_ACCENT.sub(lambda match: match[2].replace("ı", "i") + _ACCENTS[match[1]], text)
        text = unicodedata.normalize("NFC", text.replace("∗", "*")).lstrip("•▪◦●■")
    return " ".join(text.split())


def _with_drop_capitals(rows: list[Row]) -> list[Row]:
    """Put each large initial before the highest row that stands beside it."""
    for initial in [row for row in rows if _INITIAL.fullmatch(row.text)][:20]:
        beside = [
            row
            for row in rows
            if initial.size > 1.7 * row.size
            and -row.size < row.left - initial.right < 1.5 * row.size
            and -row.size / 2 < initial.baseline - row.baseline < 0.8 * initial.size
        ]
        if beside:
            first = min(beside, key=lambda row: row.baseline)
            first.text = initial.text + AFTER_INITIAL + first.text
            for row in beside:
                row.left = initial.left
            rows.remove(initial)
    return rows
