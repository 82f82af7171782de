"""Read a web page's visible text, a line for each paragraph, heading, list item or table row.

This reader keeps every line's row for messages, and omits nothing that a browser shows but navigation and
struck-out text. `books.parse.html` builds a tree instead, to find footnotes and page numbers.
"""

from html.parser import HTMLParser

import regex

from besttake.errors import InputError
from besttake.text.readers.files import TextFile, strip_padding

BLOCK_TAGS = frozenset(
    (
        "address article aside blockquote body caption center dd details div dl dt fieldset figcaption "
        "figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li main nav ol p pre section "
        "summary table tr ul"
    ).split()
)
DISPLAY_NONE = regex.compile(r"(?i)display\s*:\s*none")
SUPERSCRIPTS = str.maketrans("0123456789+-−–", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻")
_HIDDEN = regex.compile(r"title|script|style|template|noscript|svg|canvas|audio|video|select|nav|del|s|r[pt]")
_VOID = regex.compile(r"br|hr|img|input|meta|link|source|track|area|base|col|embed|wbr")
_PROLOGUE = r"(?is)\s*(?:<\?xml[^>]*>\s*|<!--.*?-->\s*)*+"
_PAGE = regex.compile(rf"{_PROLOGUE}<(?:!doctype\s+html|html|head|meta|{'|'.join(sorted(BLOCK_TAGS))})[\s>]")
_XML = regex.compile(r"(?i)\s*<(\?xml|!doctype|speak[\s>]|tt[\s>]|sami>|lexicon[\s>])")


def is_page(file: TextFile, suffix: str) -> bool:
    return suffix in (".html", ".htm", ".xhtml") or bool(_PAGE.match(file.content))


def refuse_xml(file: TextFile) -> None:
    if _XML.match(file.content):
        raise InputError(f"{file.name}: this is XML or SSML, whose tags are not read. Save it as plain text.")


def read_page(file: TextFile) -> list[tuple[int, str]]:
    """The row at which each line starts, and its text."""
    parser = _Parser(file.name)
    try:
        parser.feed(file.content)
        parser.close()
    except AssertionError as error:  # How the parser reports a declaration that it does not know.
        raise InputError(f"{file.name}: not valid HTML ({error}). Save it as plain text.") from None
    lines = (
        (row, strip_padding(regex.sub(r"[ \t\n\f]+", " ", "".join(pieces)))) for row, pieces in parser.blocks
    )
    return [(row, text) for row, text in lines if text]


def cell_separator(before: str) -> str:
    """What goes between two cells of a table's row: a comma, unless the first ends in punctuation."""
    return ", " if before[-1].isalnum() else " "


class _Parser(HTMLParser):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.blocks: list[tuple[int, list[str]]] = [(1, [])]
        self._name = name
        self._hidden: list[str] = []
        """The open hidden tag, repeated for each tag of the same name that is open inside it."""
        self._is_superscript = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = dict(attrs)
        is_hidden = "hidden" in given or DISPLAY_NONE.search(given.get("style") or "")
        pieces = self.blocks[-1][1]
        if self._hidden:
            self._hidden += [tag] * (tag == self._hidden[0])
        elif (is_hidden or _HIDDEN.fullmatch(tag)) and not _VOID.fullmatch(tag):
            self._hidden.append(tag)
        elif tag == "math":
            raise InputError(f"{self._name}:{self.getpos()[0]}: a formula in MathML. Write it in words.")
        elif tag in BLOCK_TAGS:
            self.blocks.append((self.getpos()[0], []))
        elif tag == "br":
            pieces.append(" ")
        elif tag in ("td", "th") and (before := "".join(pieces).rstrip()):
            pieces[:] = [before, cell_separator(before)]
        elif tag == "sup":
            self._is_superscript = True

    def handle_endtag(self, tag: str) -> None:
        if self._hidden:
            del self._hidden[: tag == self._hidden[0]]
        elif tag in BLOCK_TAGS:
            self.blocks.append((self.getpos()[0], []))
        elif tag == "sup":
            self._is_superscript = False

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self.blocks[-1][1].append(data.translate(SUPERSCRIPTS) if self._is_superscript else data)

    def close(self) -> None:
        super().close()
        if self._hidden:
            raise InputError(f"{self._name}: a hidden <{self._hidden[0]}> is never closed. Close it.")
