"""The Markdown of a script, and the escapes that keep a book's own signs from being taken for it."""

from functools import cache
from typing import TYPE_CHECKING

import regex

from besttake.text.layout import run_on

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

SCENE_BREAK = "* * *"
SILENT = "{.silent}"
_AS_TYPED = r"(?i:\{\s*\.?silent\s*\})"
HEADING = regex.compile(
    rf"\s*(?P<signs>#{{1,6}})(?:\s+|$|(?=[\p{{Lu}}\p{{Han}}]))(?P<text>.*?)(?P<silent>{_AS_TYPED})?\s*"
)
RULE = regex.compile(r"\s*([-*_=])(?:\s*\1){2,}\s*")
ALMOST_TAG = regex.compile(
    r"(?i)(?<!\\)(?:\\\\)*\K\[(?!\s*(?:voice\s*:\s*[^\[\]\s][^\[\]]*|/\s*voice\s*)\])"
    r"(?=\s*(?:[/\\]*\s*voices?\b|/?(?:voice){e<=2}[:=]|/(?:voice){e<=2}\]))"
)
"""The bracket of what looks like a voice tag, and is not one."""

_MAY_BE_MARKUP = regex.compile(r"[\\*_&\n]")
_MARKUP = regex.compile(r"[\\*_]|&(?=#?\w+;)")
_COMMENT_SIGN = regex.compile(r"<(?=!--)|(?<=--)>")
_EDGE_SPACE = regex.compile(r"(?m)^[ \t]")


def unescape(written: str) -> str:
    """The text of a paragraph or heading, with a line feed where a row of verse ends."""
    if not _MAY_BE_MARKUP.search(written):
        return written
    pieces, is_wrapped = [""], False
    for token in _inline_parser().parseInline(written)[0].children or ():
        if token.type == "softbreak":
            is_wrapped = True
        elif text := "\n" if token.type == "hardbreak" else token.content:
            last = pieces[-1][-1:]
            pieces.append(run_on(last, text)[len(last) :] if is_wrapped else text)
            is_wrapped = False
    return "".join(pieces)


def escape(text: str, is_heading: bool = False) -> str:
    """Stars and underscores are left alone unless some of them would be emphasis."""
    row_end = "&#10;" if is_heading else "\\\n"
    if "\\" in text or unescape(text.replace("\n", row_end)) != text:
        text = _MARKUP.sub(r"\\\g<0>", text)
    text = _EDGE_SPACE.sub(lambda space: f"&#{ord(space[0])};", _COMMENT_SIGN.sub(r"\\\g<0>", text))
    text = ALMOST_TAG.sub(r"\\[", text.replace("\n", row_end))
    if is_heading:
        return regex.sub(_AS_TYPED, lambda mark: mark[0].replace("}", r"\}"), text)
    return "\n".join(map(_as_text, text.split("\n")))


def _as_text(row: str) -> str:
    is_markup = HEADING.fullmatch(row) or RULE.fullmatch(row)
    return regex.sub(r"\S", r"\\\g<0>", row, count=1) if is_markup else row


@cache
def _inline_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("zero").enable(["escape", "entity", "emphasis", "newline"])
