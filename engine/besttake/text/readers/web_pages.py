"""Read a web page's visible text, a line for each paragraph, heading, list item or table row."""

from html.parser import HTMLParser

import regex

from besttake.errors import InputError
from besttake.text.readers.files import TextFile, strip_padding

_BLOCK = regex.compile(
    r"p|div|h[1-6r]|[oud]l|li|d[dt]|tr|table|pre|body|main|section|article|aside|header|footer|nav"
    r"|blockquote|(fig)?caption|figure|address|details|summary|center|form"
)
_HIDDEN = regex.compile(r"title|script|style|template|noscript|svg|canvas|audio|video|select|nav|del|s|r[pt]")
_VOID = regex.compile(r"br|hr|img|input|meta|link|source|track|area|base|col|embed|wbr")
_PROLOGUE = r"(?is)\s*(?:<\?xml[^>]*>\s*|<!--.*?-->\s*)*+"
_PAGE = regex.compile(rf"{_PROLOGUE}<(?:!doctype\s+html|html|head|meta|{_BLOCK.pattern})[\s>]")
_XML = regex.compile(r"(?i)\s*<(\?xml|!doctype|speak[\s>]|tt[\s>]|sami>|lexicon[\s>])")
_RAISED = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")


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


class _Parser(HTMLParser):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.blocks: list[tuple[int, list[str]]] = [(1, [])]
        self._name = name
        self._hidden: list[str] = []
        """The hidden tag that is open, once more for each of its name within it."""
        self._is_raised = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = dict(attrs)
        is_hidden = "hidden" in given or regex.search(r"display\s*:\s*none", given.get("style") or "")
        pieces = self.blocks[-1][1]
        if self._hidden:
            self._hidden += [tag] * (tag == self._hidden[0])
        elif (is_hidden or _HIDDEN.fullmatch(tag)) and not _VOID.fullmatch(tag):
            self._hidden.append(tag)
        elif tag == "math":
            raise InputError(f"{self._name}:{self.getpos()[0]}: a formula in MathML. Write it in words.")
        elif _BLOCK.fullmatch(tag):
            self.blocks.append((self.getpos()[0], []))
        elif tag == "br":
            pieces.append(" ")
        elif tag in ("td", "th") and (before := "".join(pieces).rstrip()):
            pieces[:] = [before, ", " if before[-1].isalnum() else " "]
        elif tag == "sup":
            self._is_raised = True

    def handle_endtag(self, tag: str) -> None:
        if self._hidden:
            del self._hidden[: tag == self._hidden[0]]
        elif _BLOCK.fullmatch(tag):
            self.blocks.append((self.getpos()[0], []))
        elif tag == "sup":
            self._is_raised = False

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self.blocks[-1][1].append(data.translate(_RAISED) if self._is_raised else data)

    def close(self) -> None:
        super().close()
        if self._hidden:
            raise InputError(f"{self._name}: a hidden <{self._hidden[0]}> is never closed. Close it.")
