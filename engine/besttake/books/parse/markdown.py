"""Read Markdown by rendering it to HTML, keeping the text that CommonMark's rules would drop or change."""

import html
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import regex
import yaml
from markdown_it import MarkdownIt
from markdown_it.common.utils import normalizeReference
from markdown_it.rules_block import StateBlock, reference
from markdown_it.rules_block.table import escapedSplit
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.front_matter import front_matter_plugin

from besttake.errors import InputError
from besttake.text.document import Block, BlockKind, Document, Omission
from besttake.text.html.omissions import NoteFinder
from besttake.text.html.reader import HtmlReader, parse

_COMMENT = regex.compile(r"(?s)<!--(.*?)-->")
_COMMENT_PLACE = "\ufdd0"
"""A noncharacter, which stands for a comment while the page is read."""
_FIXES = [
    (regex.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?s)<(style|script)(?:\s+[\w-]+=[^>]*)?>.*?</\1>", ""),
        # Pandoc's attributes, fences and page breaks.
        (r"(?m)\{(?:-|[#.][^{}\n]*)\}(?= *$)(?<=^#.*)|^\\(?:newpage|pagebreak|clearpage) *$", ""),
        (r"(?m)^:{3,} *(?:\{.*\}|[a-z][\w-]*(?![^ \n]))? *| :{3,} *$(?<=^:::.*)", ""),
        # `[Tom](laughing)` has the form of a link, but no address.
        (r"(?<=(?<!!)\[[^\[\]]{1,80}\])\((?=\p{L}+[!?.]*\))", r"\\("),
        # An ornament round a title would open a block of code.
        (r"(?m)^~{3,} *([^~\n]*[^~\s]) *~+ *$", r"\1"),
        (r"(?m)^(#{1,6})(?=[\p{Lu}\p{Han}])", r"\1 "),
    )
]


_MAX_DEPTH = 100
"""The limit on nesting. A list takes two levels, and a quotation one."""
_TAG = regex.compile(
    r"</?(a|abbr|aside|audio|b|blockquote|br|canvas|caption|center|cite|code|dd|del|details|div|dl|dt|em|"
    r"figcaption|figure|font|h[1-6]|hr|i|iframe|img|ins|kbd|li|mark|math|m(frac|[ino]|root|row|sqrt|su[bp]|subsup|"
    r"table|td|text|tr)|ol|p|pre|q|rp|rt|ruby|s|section|small|source|span|strike|strong|sub|summary|sup|table|"
    r"""tbody|td|th|thead|tr|u|ul|video)(\s+([\w:-]+=("[^"]*"|'[^']*'|\S+)|controls|hidden|reversed))*\s*/?>"""
)
_DEFINITION = regex.compile(r"\[(?P<label>[^\[\]]{1,999})\]:\s*(?P<address>\S*)")
_CERTAIN_ADDRESS = regex.compile(
    r"(?i)<?(\w+://|mailto:|data:|www\.|\S+\.(png|jpe?g|gif|svg|html?|md|pdf)\b)|(#|<>)$"
)
_LIKELY_ADDRESS = regex.compile(r"[<#/]|\.\.?/|[a-z\d-]+(\.[a-z\d-]+)+(/|$)")


def read_markdown(path: Path, content: str) -> Document:
    """Front matter may give `title`, `author`, `lang`, `date`, `description` and `cover`."""
    comments = _comment_rows(content)
    content = _COMMENT.sub("", content).replace("\0", "")
    for pattern, replacement in _FIXES:
        content = pattern.sub(replacement, content)
    fields = _front_matter(content)
    markup, left_out = _render(path, content, bool(fields), [row for row, _ in comments])
    blocks = HtmlReader("", {}, NoteFinder()).read(parse(markup, str(path))) + left_out
    places = [block for block in blocks if block.text == _COMMENT_PLACE]
    for (_, comment), block in zip(comments, places, strict=False):
        block.text, block.omission = comment, Omission.COMMENT
    # One inside a tag that is omitted whole has lost its place.
    blocks += (
        Block(BlockKind.PARAGRAPH, each, omission=Omission.COMMENT) for _, each in comments[len(places) :]
    )

    def field(*names: str) -> list[str]:
        found = next((fields.pop(name) for name in names if fields.get(name)), [])
        return [each for each in (found if isinstance(found, list) else [found]) if isinstance(each, str)]

    covers = [path.parent / each for each in field("cover", "cover-image")[:1]]
    if covers and not covers[0].is_file():
        raise InputError(f"{path}: its cover, {covers[0]}, is not there. Fix the path, or remove it.")
    document = Document(
        blocks,
        title=" ".join(field("title")),
        authors=field("author", "authors"),
        language="".join(field("lang", "language")[:1]),
        date="".join(field("date")[:1]),
        description=" ".join(field("description")),
        cover=covers[0].read_bytes() if covers else None,
    )
    document.blocks += (
        Block(BlockKind.PARAGRAPH, f"{name}: {value}", omission=Omission.FRONT_MATTER)
        for name, value in fields.items()
    )
    return document


def _comment_rows(content: str) -> list[tuple[int, str]]:
    """Each comment, with its row in the text that is left without them."""
    found, row = [], 0
    pieces = _COMMENT.split(content)
    for before, comment in zip(pieces[::2], pieces[1::2], strict=False):
        row += before.count("\n")
        found += [(row, comment.strip())] if comment.strip() else []
    return found


def _front_matter(content: str) -> dict[str, object]:
    """The front matter's fields. Empty if the opening `---` is only a horizontal rule."""
    first = MarkdownIt().use(front_matter_plugin).parse(content[:20_000])[:1]
    if not (first and first[0].type == "front_matter"):
        return {}
    try:
        # This loader makes strings of everything, and so leaves the language "no" and the title "1984" alone.
        fields = yaml.load(first[0].content, yaml.BaseLoader)
    except yaml.YAMLError:
        # Such as a title with a colon in it.
        pairs = (row.partition(": ") for row in first[0].content.splitlines())
        fields = {key: value.strip("\"' ") for key, colon, value in pairs if colon and key.isidentifier()}
    is_front_matter = isinstance(fields, dict) and not any(" " in key for key in fields)
    return {key.lower(): value for key, value in fields.items()} if is_front_matter else {}


def _render(
    path: Path, content: str, has_front_matter: bool, comment_rows: Sequence[int]
) -> tuple[str, list[Block]]:
    """The HTML, and omitted blocks for the text that is not in it."""
    markdown = MarkdownIt(options_update={"maxNesting": _MAX_DEPTH, "inline_definitions": True})
    markdown.enable(["table", "strikethrough"]).disable("html_block").use(footnote_plugin)
    markdown.use(dollarmath_plugin, allow_space=False, allow_digits=False).disable("math_block")
    if has_front_matter:
        markdown.use(front_matter_plugin)
    _define_only_links(markdown, content)
    markdown.core.ruler.before("inline", "spare_cells", _keep_spare_cells)
    markdown.core.ruler.before("footnote_tail", "unused_notes", _keep_unused_notes)
    markdown.add_render_rule("html_inline", _tag_or_text)
    markdown.add_render_rule("math_inline", _as_written)
    markdown.add_render_rule("definition", lambda *_: "")
    environment: dict[str, object] = {}
    tokens = markdown.parse(content, environment)
    rows, left_out = content.split("\n"), []
    for token in tokens:
        first, end = token.map or (0, 0)
        # The parser would pass over the rest of the book.
        if token.nesting > 0 and token.level >= _MAX_DEPTH - 1:
            raise InputError(f"{path}:{first + 1}: its lists or quotations nest too deep. Indent them less.")
        if token.type == "definition":
            left_out.append(
                Block(BlockKind.PARAGRAPH, "\n".join(rows[first:end]), omission=Omission.DEFINITION)
            )
        elif token.type == "fence" and len(token.info.split()) > 1:
            left_out.append(Block(BlockKind.PARAGRAPH, token.info.strip(), omission=Omission.COMMENT))
    _keep_numbers(tokens)
    tokens = list(_with_comment_places(tokens, comment_rows))
    return markdown.renderer.render(tokens, markdown.options, environment), left_out


def _with_comment_places(tokens: Sequence[Token], rows: Sequence[int]) -> Iterator[Token]:
    """A comment's place is before the first outermost block that starts below it."""
    done = 0
    for token in (*tokens, None):
        if token is None or (token.map and not token.level):
            above = bisect_left(rows, token.map[0]) if token and token.map else len(rows)
            yield Token("html_block", "", 0, content=f"<p>{_COMMENT_PLACE}</p>" * (above - done))
            done = max(done, above)
        yield from [token] if token else []


def _define_only_links(markdown: MarkdownIt, content: str) -> None:
    """Keep dialogue such as `[Tom]: Yes/no`, which looks like a link's definition but is never linked."""

    def labels(pattern: str) -> set[str]:
        return set(map(normalizeReference, regex.findall(pattern, content)))

    linked = labels(r"(?|\]\[([^\[\]]+)\](?!:)|\[([^\[\]]+)\]\[\])")
    mentioned = labels(r"\[([^\[\]]+)\](?![:(])")

    def definition(state: StateBlock, first: int, end: int, silent: bool) -> bool:
        if not (match := _DEFINITION.match(state.src, state.bMarks[first] + state.tShift[first])):
            return False
        label, address = normalizeReference(match["label"]), match["address"]
        is_used = label in linked or (label in mentioned and _LIKELY_ADDRESS.match(address))
        return bool(is_used or _CERTAIN_ADDRESS.match(address)) and reference(state, first, end, silent)

    markdown.block.ruler.at("reference", definition)


def _keep_numbers(tokens: Sequence[Token]) -> None:
    """Keep a list's numbers as written. CommonMark would renumber them, which is right only for all 1s."""
    last_written: dict[int, str] = {}
    for token in tokens:
        if token.type == "ordered_list_open":
            last_written.pop(token.level + 1, None)
        elif token.type == "list_item_open" and token.info:
            if token.info != last_written.get(token.level) or int(token.info) > 1:
                token.attrSet("value", token.info)
            last_written[token.level] = token.info


def _keep_spare_cells(state: StateCore) -> None:
    """Keep the cells of a table's row that are beyond the length of its header."""
    rows = state.src.split("\n")
    cells: list[Token] = []
    first = 0
    for token, after in pairwise(state.tokens):
        if token.type == "tr_open" and token.map:
            cells, first = [], token.map[0]
        elif token.type == "td_open":
            cells.append(after)
        elif token.type == "tr_close" and cells:
            written = escapedSplit(rows[first].lstrip("> \t").removeprefix("|"))
            spare = filter(None, map(str.strip, written[len(cells) :]))
            cells[-1].content = ", ".join([cells[-1].content, *spare])


def _keep_unused_notes(state: StateCore) -> None:
    """Keep a footnote that no marker refers to, or whose label a later one repeats."""
    used = {note.get("label") for note in state.env.get("footnotes", {}).get("list", {}).values()}
    closings = []
    for token in reversed(state.tokens):
        if token.type == "footnote_reference_close":
            closings.append(token)
        elif token.type == "footnote_reference_open":
            closing = closings.pop()
            if token.meta["label"] not in used:
                token.attrSet("class", "footnote")
                token.type, closing.type = "note_open", "note_close"
                token.tag = closing.tag = "div"
            used.discard(token.meta["label"])


def _tag_or_text(renderer: object, tokens: Sequence[Token], index: int, *_: object) -> str:
    """Escape what is not a known tag: a novel may put thoughts in angle brackets."""
    written = tokens[index].content
    return written if _TAG.fullmatch(written) else html.escape(written)


def _as_written(renderer: object, tokens: Sequence[Token], index: int, *_: object) -> str:
    """In a formula, a star or an underscore is not emphasis."""
    return html.escape(f"${tokens[index].content}$")
