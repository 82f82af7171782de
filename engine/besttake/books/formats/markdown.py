"""Read Markdown by way of the HTML that it stands for."""

import html
from collections.abc import Sequence
from pathlib import Path

import regex
import yaml
from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.front_matter import front_matter_plugin

from besttake.books.draft import Draft
from besttake.books.formats.apparatus import Apparatus
from besttake.books.formats.pages import PageReader, parse
from besttake.errors import InputError

_TAG = regex.compile(
    r"</?(a|abbr|aside|b|blockquote|br|center|cite|code|dd|del|details|div|dl|dt|em|figcaption|figure|font|h[1-6]|"
    r"hr|i|img|ins|kbd|li|mark|ol|p|pre|q|rp|rt|ruby|s|section|small|span|strong|sub|summary|sup|table|tbody|td|"
    r"""th|thead|tr|u|ul)(\s+[\w:-]+=("[^"]*"|'[^']*'|\S+))*\s*/?>"""
)
_MENDS = [
    (regex.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?s)<!--.*?-->|<(style|script)(?:\s+[\w-]+=[^>]*)?>.*?</\1>", ""),
        # Pandoc's attributes, fences and page breaks.
        (r"(?m)\{(?:-|[#.][^{}\n]*)\}(?= *$)(?<=^#.*)|^:{3,}.*$|^\\(?:newpage|pagebreak|clearpage) *$", ""),
        (r"(?m)^(#{1,6})(?=[\p{Lu}\p{Han}])", r"\1 "),
        # `[Tom]: Run!` has the form of a link's definition, but no address.
        (r"(?m)^( {0,3})\[(?=[^\]^]+\]:(?!\s*(?:<|\S*[/#]|\S+\.\w)))", r"\1\\["),
    )
]


def read_markdown(path: Path, content: str) -> Draft:
    """Front matter may give `title`, `author`, `lang`, `date`, `description` and `cover`."""
    markdown = MarkdownIt().enable(["table", "strikethrough"]).disable("html_block").use(footnote_plugin)
    markdown.add_render_rule("html_inline", _tag_or_text)
    for pattern, replacement in _MENDS:
        content = pattern.sub(replacement, content)
    facts = _front_matter(content)
    if facts:
        markdown.use(front_matter_plugin)
    blocks = PageReader("", {}, Apparatus()).read(parse(markdown.render(content), str(path)))

    def fact(*names: str) -> list[str]:
        found = next((facts[name] for name in names if facts.get(name)), [])
        return [each for each in (found if isinstance(found, list) else [found]) if isinstance(each, str)]

    covers = [path.parent / each for each in fact("cover", "cover-image")[:1]]
    if covers and not covers[0].is_file():
        raise InputError(f"{path}: its cover, {covers[0]}, is not there. Mend the path, or remove it.")
    return Draft(
        blocks,
        title=" ".join(fact("title")),
        authors=fact("author", "authors"),
        language="".join(fact("lang", "language")[:1]),
        date="".join(fact("date")[:1]),
        description=" ".join(fact("description")),
        cover=covers[0].read_bytes() if covers else None,
    )


def _tag_or_text(renderer: object, tokens: Sequence[Token], index: int, *_: object) -> str:
    """A novel may put thoughts in angle brackets, which a browser would take for tags and hide."""
    written = tokens[index].content
    return written if _TAG.fullmatch(written) else html.escape(written)


def _front_matter(content: str) -> dict[str, object]:
    """Empty where the opening `---` is only a rule."""
    first = MarkdownIt().use(front_matter_plugin).parse(content[:20_000])[:1]
    if not (first and first[0].type == "front_matter"):
        return {}
    try:
        # This loader makes strings of everything, and so leaves the language "no" and the title "1984" alone.
        facts = yaml.load(first[0].content, yaml.BaseLoader)
    except yaml.YAMLError:
        # Such as a title with a colon in it.
        pairs = (row.partition(": ") for row in first[0].content.splitlines())
        facts = {key: value.strip("\"' ") for key, colon, value in pairs if colon and key.isidentifier()}
    is_facts = isinstance(facts, dict) and not any(" " in key for key in facts)
    return {key.lower(): value for key, value in facts.items()} if is_facts else {}
