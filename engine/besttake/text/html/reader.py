"""Read an HTML page into blocks: a text, a saved page, an EPUB's page or rendered Markdown."""

import posixpath
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from urllib.parse import unquote

import regex
from bs4 import BeautifulSoup, ParserRejectedMarkup
from bs4.element import CData, NavigableString, Tag

from besttake import limits
from besttake.errors import InputError
from besttake.text.document import Block, BlockKind, Omission
from besttake.text.html.detection import BLOCK_TAGS
from besttake.text.html.maths import formula, local_name, subscript, superscript
from besttake.text.html.omissions import (
    NoteFinder,
    Target,
    anchors,
    attribute_words,
    is_hidden,
    is_spare_branch,
    tag_omission,
)
from besttake.text.layout import cell_separator, unwrap
from besttake.text.readers.files import strip_padding

_INVISIBLE_TAGS = frozenset(("title", "script", "style", "template", "rp", "metadata"))
_SCRIPT = regex.compile(r"(?:^|\s|vertical-align\s*:\s*)(?:(sup)(?:er)?|(sub))(?:script)?(?![\w-])")
_VERSE = regex.compile(r"poem|poetry|stanza|verse|linegroup|lg$|song")
_ON_ITS_OWN_ROW = regex.compile(r"display\s*:\s*block")
_EMPTIED_BRACKETS = regex.compile(r" ?[\[(]\0+[\])]|\0|↩\ufe0e?")
_ROW = "data-besttake-row"


class _Soup(BeautifulSoup):
    def pushTag(self, tag: Tag) -> None:
        if len(self.tagStack) > limits.NESTING:
            raise RecursionError
        super().pushTag(tag)


def parse(markup: str | bytes, place: str) -> BeautifulSoup:
    """Parse leniently, since an XML parser would refuse many real books, if only for `&nbsp;`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return _Soup(markup, "html.parser")
    except RecursionError:
        raise InputError(f"{place}: its tags nest over {limits.NESTING:,} deep. Export it again.") from None
    except ParserRejectedMarkup:
        raise InputError(f"{place}: not valid HTML. Export it again.") from None


def parse_web_page(markup: str, place: str) -> BeautifulSoup:
    """Parse as a browser does, supplying the end tags that a page may leave out, such as a paragraph's."""
    from lxml import etree

    if markup.count("<") > limits.HTML_TAGS:
        raise InputError(f"{place}: over the limit of {limits.HTML_TAGS:,} tags. Split it.")
    parser = etree.HTMLParser(encoding="utf-8", no_network=True, huge_tree=True)
    # The parser stops at these, where a browser reads on.
    root = etree.fromstring(regex.sub(r"(?i)</(body|html)\s*>", "", markup).encode() or b" ", parser)
    if root is None or any(error.level == etree.ErrorLevels.FATAL for error in parser.error_log):
        return parse(markup, place)
    for element in root.iter("math", *BLOCK_TAGS):
        element.set(_ROW, str(element.sourceline))
    return parse(etree.tostring(root, method="html", encoding="unicode"), place)


def read_paragraphs(markup: str, name: str) -> list[tuple[int, str]]:
    """The row and text of each paragraph, heading, list item and table row of a page that is not a book."""
    page = parse_web_page(markup, name)
    for tag in ("nav", "svg", "s", "del"):  # One that is left open would hide the rest of the text.
        if len(page.find_all(tag)) > len(regex.findall(rf"(?i)</{tag}\s*>|<{tag}\b[^<>]*/>", markup)):
            raise InputError(f"{name}: a <{tag}> is never closed. Close it.")
    blocks = HtmlReader(name, {}, notes=None).read(page)
    return [(block.row, text) for block in blocks if block.is_read and (text := strip_padding(block.text))]


def resolve(link: str, file: str) -> Target | None:
    """Where a link in `file` leads, unless that is outside the book."""
    if not link or regex.match(r"[a-zA-Z][\w+.-]*:|//", link):
        return None
    path, _, fragment = link.strip().partition("#")
    path = posixpath.normpath(posixpath.join(posixpath.dirname(file), unquote(path))) if path else file
    return path.lstrip("/"), unquote(fragment)


@dataclass(frozen=True)
class _Context:
    """What a piece of text inherits from the tags around it."""

    omission: Omission | None = None
    level: int = 0
    is_link: bool = False
    is_verse: bool = False
    is_preformatted: bool = False


class HtmlReader:
    def __init__(self, file: str, chapters: Mapping[str, str], notes: NoteFinder | None) -> None:
        """`chapters` has the title of each one that starts in this page, by the id at which it does.

        With no `notes` the page is a text, which has no list of what was left out. Its notes and captions
        are then read, each row of verse is a paragraph, and a list's items are not numbered.
        """
        self._file, self._chapters, self._notes = file, dict(chapters), notes
        self._blocks: list[Block] = []
        self._pieces: list[str] = []
        self._linked_chars = 0
        self._context = _Context()
        """That of the paragraph so far."""
        self._label = ""
        """A list item's number, which goes before its first paragraph."""
        self._counts: dict[int, int] = {}
        self._row = 1

    def read(self, page: Tag, omission: Omission | None = None) -> list[Block]:
        # A stack of generators, since unclosed tags can nest deeper than Python recurses.
        stack = [self._visit(page, _Context(omission))]
        while stack:
            if inner := next(stack[-1], None):
                stack.append(self._visit(*inner))
            else:
                stack.pop()
        self._end_paragraph()
        return self._blocks

    def _visit(self, tag: Tag, outer: _Context) -> Iterator[tuple[Tag, _Context]]:
        if tag.name in _INVISIBLE_TAGS:
            return
        if tag.name == "span" and (
            script := _SCRIPT.search(" ".join([*attribute_words(tag, "class"), str(tag.get("style"))]))
        ):
            tag.name = script[1] or script[2]
        is_block = tag.name in BLOCK_TAGS
        is_verse = outer.is_verse and self._notes is not None
        is_row = is_verse and tag.name in ("div", "p") and not tag.find([*BLOCK_TAGS, "br"])
        if not is_block and _ON_ITS_OWN_ROW.search(str(tag.get("style", ""))):
            is_row = True
            self._pieces.append("\n" * bool("".join(self._pieces[-3:]).strip(" ")[-1:].strip()))
        if is_block and not is_row:
            self._end_paragraph()
            self._row = _row_of(tag)
        if omission := tag_omission(tag) if self._notes else _omission_in_a_text(tag):
            self._omit_tag(tag, omission)
            return
        context = self._context_of(tag, outer)
        if context.omission and not outer.omission and not is_block and not tag.find(BLOCK_TAGS):
            self._omit_tag(tag, context.omission)
            return
        if context.omission != outer.omission:
            self._end_paragraph()
        self._start_chapters(tag, context)
        self._open(tag, context)
        if local_name(tag) == "math":
            self._add_formula(tag, context)
        elif local_name(tag) == "svg":
            yield from self._visit_svg(tag, context)
        else:
            yield from self._visit_children(tag, context)
        if is_row and context.omission == outer.omission:
            self._pieces.append("\n")
        elif is_block or context.omission != outer.omission:
            self._end_paragraph()

    def _visit_children(self, tag: Tag, context: _Context) -> Iterator[tuple[Tag, _Context]]:
        pieces, start = self._pieces, len(self._pieces)
        for child in tag.children:
            if isinstance(child, Tag):
                yield child, context
            elif type(child) in (NavigableString, CData):
                self._add(str(child), context)
        if tag.name in ("sup", "sub") and pieces is self._pieces:
            whole, pieces[start:] = "".join(pieces[start:]), []
            pieces.append(_scripted(tag, self._before(), whole))
        elif tag.name == "li" and self._label and not "".join(self._pieces).strip("\0 \n"):
            label, self._label = self._label, ""
            self._add(label, context)  # The item is only its number, as a year alone on its row is.

    def _visit_svg(self, svg: Tag, context: _Context) -> Iterator[tuple[Tag, _Context]]:
        self._end_paragraph()
        for tag in svg.find_all():
            if is_spare_branch(tag) or local_name(tag) in ("title", "desc"):
                self._omit_tag(tag, Omission.FALLBACK if is_spare_branch(tag) else Omission.DESCRIPTION)
                tag.clear()
        self._blocks += _svg_text(svg, context.omission)
        for embedded in svg.find_all("foreignobject"):
            yield embedded.extract(), context

    def _add_formula(self, math: Tag, context: _Context) -> None:
        if not self._notes:
            raise InputError(f"{self._file}:{_row_of(math)}: a formula in MathML. Write it in words.")
        if (notation := formula(math)) is None:
            self._omit_tag(math, Omission.FORMULA, str(math.get("alttext") or math.get_text(" ")))
        else:
            needs_spaces = math.get("display") == "block" or self._before()[-1:].isdigit()
            self._add(f" {notation} " if needs_spaces else notation, context)

    def _before(self) -> str:
        """The end of the paragraph so far."""
        return "".join(self._pieces[-4:])[-20:]

    def _context_of(self, tag: Tag, outer: _Context) -> _Context:
        omission = outer.omission
        if self._notes and not omission:
            omission = self._notes.omission(tag, self._before(), self._file, self._resolve)
        return replace(
            outer,
            omission=omission,
            level=int(tag.name[1]) if regex.fullmatch("h[1-6]", tag.name) else outer.level,
            is_link=outer.is_link or (tag.name == "a" and bool(self._resolve(str(tag.get("href", ""))))),
            is_verse=outer.is_verse
            or any(map(_VERSE.match, attribute_words(tag, "class") + attribute_words(tag, "epub:type"))),
            is_preformatted=outer.is_preformatted or tag.name == "pre",
        )

    def _resolve(self, link: str) -> Target | None:
        return resolve(link, self._file)

    def _omit_tag(self, tag: Tag, omission: Omission, listed_as: str = "") -> None:
        """Omit the tag's text without ending the paragraph around it."""
        for each in (tag, *tag.find_all()):
            self._start_chapters(each, self._context)
        text = tag.get_text(" " if tag.find([*BLOCK_TAGS, "br"]) else "")
        self._omit_text(listed_as or text, omission)
        self._pieces.append("\0" + " " * (text != text.strip()))

    def _omit_text(self, text: str, omission: Omission) -> None:
        if text := " ".join(text.split()):
            self._blocks.append(Block(BlockKind.PARAGRAPH, text, omission=omission))

    def _start_chapters(self, tag: Tag, context: _Context) -> None:
        for title in filter(None, (self._chapters.pop(each, None) for each in anchors(tag))):
            if not context.level:
                self._end_paragraph()
            self._blocks.append(Block(BlockKind.CHAPTER, title))

    def _open(self, tag: Tag, context: _Context) -> None:
        """Add what a tag shows besides its text, such as a line break or a list item's number."""
        if tag.name == "br":
            self._pieces.append("\n")
        elif tag.name == "hr":
            self._blocks.append(Block(BlockKind.SCENE_BREAK))
        elif tag.name in ("td", "th") and "".join(self._pieces).strip():
            self._pieces = ["".join(self._pieces).rstrip()]
            self._pieces.append(cell_separator(self._pieces[0]))
        elif tag.name == "li" and tag.parent and tag.parent.name == "ol" and self._notes:
            self._label += _label(tag, tag.parent, self._counts)
        elif tag.name == "img" and regex.fullmatch(r"\W?\p{Lu}", initial := str(tag.get("alt", ""))):
            self._add(initial, context)  # An ornamental first letter.
        elif tag.name == "img":
            self._omit_text(str(tag.get("alt", "")), Omission.DESCRIPTION)

    def _add(self, text: str, context: _Context) -> None:
        text = regex.sub(r"[^\S\n\u00a0\u202f]+" if context.is_preformatted else r"[ \t\r\n\f]+", " ", text)
        self._pieces.append(text)
        if text.strip():
            self._context = context
            self._linked_chars += len(text.strip()) * context.is_link

    def _end_paragraph(self) -> None:
        whole, context = _EMPTIED_BRACKETS.sub("", "".join(self._pieces)), self._context
        is_link = self._linked_chars > len(whole.strip()) / 2
        rows = "\n".join(regex.sub(" +", " ", row).strip() for row in whole.split("\n")).strip()
        self._pieces, self._linked_chars, self._context = [], 0, _Context()
        for text in [" ".join(rows.split())] if context.level else regex.split(r"\n{2,}", rows):
            if text:
                kind = BlockKind.HEADING if context.level else BlockKind.PARAGRAPH
                self._blocks.append(
                    Block(
                        kind,
                        self._label + text,
                        context.level,
                        context.omission,
                        is_link,
                        self._file,
                        row=self._row,
                    )
                )
                self._label = ""


def _omission_in_a_text(tag: Tag) -> Omission | None:
    if is_hidden(tag) or tag.name in ("nav", "select", "svg"):
        return Omission.HIDDEN
    return None if (omission := tag_omission(tag)) is Omission.CAPTION else omission


def _row_of(tag: Tag) -> int:
    return _number(tag, _ROW, tag.sourceline or 1)


def _scripted(tag: Tag, before: str, whole: str) -> str:
    """What a `sup` or `sub` that holds `whole` is written as."""
    if "\0" in whole and not any(map(str.isalnum, whole)):
        return "\0"  # Only the commas between markers are left.
    after = tag.next_sibling.get_text()[:1] if tag.next_sibling else ""
    if not (text := whole.strip()):
        return whole
    return whole.replace(text, (superscript if tag.name == "sup" else subscript)(before, text, after))


def _label(item: Tag, list_: Tag, counts: dict[int, int]) -> str:
    """The number that a browser would put before an item. `counts` has each list's last."""
    if regex.search(r"list-style(-type)?\s*:\s*none", f"{list_.get('style')} {item.get('style')}"):
        return ""
    step = -1 if list_.has_attr("reversed") else 1
    if id(list_) not in counts:
        first = len(list_.find_all("li", recursive=False)) if step < 0 else 1
        counts[id(list_)] = _number(list_, "start", first) - step
    number = counts[id(list_)] = _number(item, "value", counts[id(list_)] + step)
    is_lettered = list_.get("type") in ("a", "A") and 1 <= number <= 26
    return f"{chr(ord('A') + number - 1) if is_lettered else number}. "


def _number(tag: Tag, attribute: str, default: int) -> int:
    written = str(tag.get(attribute, ""))
    return int(written) if regex.fullmatch(r"-?[0-9]{1,9}", written) else default


def _svg_text(svg: Tag, omission: Omission | None) -> list[Block]:
    """The text of a fixed-layout page, which sets each row or piece of a row at a height of its own."""
    by_height: dict[tuple[int, str], str] = {}
    for number, text in enumerate(svg.find_all(["text", "svg:text"])):
        height = ""
        for piece in text.strings:
            height = str(piece.parent.get("y", height) if piece.parent else height)
            by_height[number, height] = by_height.get((number, height), "") + piece
    rows = [" ".join(row.split()) for row in by_height.values() if row.strip()]
    numbers = [rows.pop(index) for index in (-1, 0) if len(rows) > 3 and rows[index].isdigit()]
    paragraphs = unwrap(rows, max([40, *map(len, rows)]), is_typeset=True)
    return [Block(BlockKind.PARAGRAPH, each, omission=Omission.PAGE_NUMBER) for each in numbers] + [
        Block(BlockKind.PARAGRAPH, each, omission=omission) for each in paragraphs
    ]
