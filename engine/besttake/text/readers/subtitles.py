"""Read the cues of SubRip, WebVTT, SubViewer and SubStation subtitles."""

import html
import unicodedata
from collections.abc import Iterator
from itertools import groupby, islice, pairwise

import regex

from besttake.errors import InputError
from besttake.text.readers.files import TextFile, strip_padding

_SUFFIXES = (".srt", ".vtt", ".sbv", ".ass", ".ssa")
_TIME = r"\d+(?::\d\d?){1,3}(?:[.,]\d+)?"
_TIMING = regex.compile(rf"{_TIME}\s*--?>\s*{_TIME}(?:\s+[\w-]+:\S+)*|\d+:\d\d:\d\d\.\d+,\d+:\d\d:\d\d\.\d+")
_BROKEN_TIMING = regex.compile(r"\d+:\d\d\S*\s*-->|\S*\s*-->\s*\d+:\d\d|\d+:\d\d:\d\d,\d{3}\b")
_WEBVTT = regex.compile(r"WEBVTT(\s.*)?")
_NOT_A_CUE = regex.compile(r"NOTE(\s.*)?|STYLE|REGION")
_WORD_TIME = regex.compile(rf"<{_TIME}>")
_MARKUP = regex.compile(
    rf"(?i)<rt\b.*?(</rt>|(?=</ruby>))|<{_TIME}>"
    r"|</?(i|b|u|s|c|em|strong|ruby)(\.[^<>\s]*)?\s*>|</?(v|font|span|lang)([.\s][^<>]*)?>"
    r"|\{(\\|[a-z]:)[^{}]*\}"
)
_BREAK = regex.compile(r"(?i:<br\s*/?>|\[br\])|\\[Nh]")
_SUBSTATION = "[script info]"


def is_subtitles(file: TextFile, suffix: str) -> bool:
    """Judged by the suffix or by the first rows, so that subtitles can be piped in."""
    first, second, *_ = *islice(filter(None, file.rows), 2), "", ""
    timing = second if first.isdecimal() else first
    return (
        suffix.lower() in _SUFFIXES
        or first.casefold() == _SUBSTATION
        or bool(_WEBVTT.fullmatch(first))
        # Without a fraction of a second, it could be the first line of a timetable.
        or bool(_TIMING.fullmatch(timing) and regex.search(r"[.,]\d", timing))
    )


def read_cues(file: TextFile) -> list[tuple[int, str]]:
    """The row at which each cue's text starts, and that text without markup. Empty cues are left out."""
    cues = _substation_cues(file) if file.first_row()[1].casefold() == _SUBSTATION else _cues(file)
    plain = ((row, unicodedata.normalize("NFC", strip_padding(" ".join(text.split())))) for row, text in cues)
    if found := [(row, text) for row, text in plain if text]:
        return found
    raise InputError(f"{file.name}: there is no cue with text in it. If it is plain text, name it .txt.")


def _cues(file: TextFile) -> Iterator[tuple[int, str]]:
    """Parse SRT, WebVTT or SBV.

    pysubs2 is not used for these: it takes WebVTT's notes and identifiers for text, and drops a number that
    ends a cue.
    """
    is_webvtt = bool(_WEBVTT.fullmatch(file.first_row()[1]))
    rows = list(_webvtt_rows(file)) if is_webvtt else [each for each in enumerate(file.rows, 1) if each[1]]
    starts = [index for index, (_, row) in enumerate(rows) if _TIMING.fullmatch(row)]
    for number, row in rows:
        if _BROKEN_TIMING.match(row) and not _TIMING.fullmatch(row):
            raise InputError(
                f"{file.name}:{number}: not a cue's times. Write them as 00:00:01,000 --> 00:00:03,500."
            )
    is_numbered = not is_webvtt and starts[:1] != [0]
    if starts and (stray := [number for number, row in rows[: starts[0]] if not row.isdecimal()]):
        raise InputError(f"{file.name}:{stray[0]}: text before the first cue. Give it times, or remove it.")
    # Automatic captions scroll: each cue shows the last row of the one before.
    is_scrolling, shown = bool(_WORD_TIME.search(file.content)), ""
    for start, stop in pairwise([*starts, len(rows)]):
        body = rows[start + 1 : stop]
        if is_numbered and body and stop < len(rows) and body[-1][1].isdecimal():
            body.pop()
        texts = [html.unescape(_BREAK.sub(" ", _MARKUP.sub("", row))) for _, row in body]
        is_repeat = is_scrolling and texts[:1] == [shown] and not _WORD_TIME.search(body[0][1])
        if new := texts[is_repeat:]:
            yield body[is_repeat][0], " ".join(new)
            shown = new[-1]


def _webvtt_rows(file: TextFile) -> Iterator[tuple[int, str]]:
    """The numbered rows that hold a cue's times or text."""
    for is_filled, group in groupby(enumerate(file.rows, 1), lambda each: bool(each[1])):
        block = list(group)
        timing = next((index for index, (_, row) in enumerate(block) if "-->" in row), None)
        is_header = _WEBVTT.fullmatch(block[0][1])
        if timing is not None and (timing == 1 or is_header):
            yield from block[timing:]
        elif is_filled and not (is_header or _NOT_A_CUE.fullmatch(block[0][1])):
            yield from block


def _substation_cues(file: TextFile) -> Iterator[tuple[int, str]]:
    import pysubs2

    rows = [number for number, row in enumerate(file.rows, 1) if row.startswith(("Dialogue:", "Comment:"))]
    try:
        events = list(zip(rows, pysubs2.SSAFile.from_string("\n".join(file.rows), "ass"), strict=True))
    except (ValueError, pysubs2.Pysubs2Error) as error:
        raise InputError(f"{file.name}: not valid SubStation subtitles ({error}). Save it as SRT.") from None
    return ((row, event.plaintext) for row, event in events if event.is_text)
