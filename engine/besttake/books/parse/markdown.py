"""Read Markdown by way of the HTML that it stands for."""

from pathlib import Path

import regex
import yaml
from markdown_it import MarkdownIt
from mdit_py_plugins.front_matter import front_matter_plugin

from besttake.books.parse.commonmark import render
from besttake.books.parse.draft import Block, Draft, Kind, Omission
from besttake.books.parse.notes import Apparatus
from besttake.books.parse.pages import PageReader, parse
from besttake.errors import InputError

_COMMENT = regex.compile(r"(?s)<!--(.*?)-->")
_MENDS = [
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


def read_markdown(path: Path, content: str) -> Draft:
    """Front matter may give `title`, `author`, `lang`, `date`, `description` and `cover`."""
    comments = filter(None, map(str.strip, _COMMENT.findall(content)))
    content = _COMMENT.sub("", content).replace("\0", "")
    for pattern, replacement in _MENDS:
        content = pattern.sub(replacement, content)
    facts = _front_matter(content)
    markup, left_out = render(path, content, has_front_matter=bool(facts))
    blocks = PageReader("", {}, Apparatus()).read(parse(markup, str(path))) + left_out
    blocks += (Block(Kind.PARAGRAPH, each, omission=Omission.COMMENT) for each in comments)

    def fact(*names: str) -> list[str]:
        found = next((facts.pop(name) for name in names if facts.get(name)), [])
        return [each for each in (found if isinstance(found, list) else [found]) if isinstance(each, str)]

    covers = [path.parent / each for each in fact("cover", "cover-image")[:1]]
    if covers and not covers[0].is_file():
        raise InputError(f"{path}: its cover, {covers[0]}, is not there. Mend the path, or remove it.")
    draft = Draft(
        blocks,
        title=" ".join(fact("title")),
        authors=fact("author", "authors"),
        language="".join(fact("lang", "language")[:1]),
        date="".join(fact("date")[:1]),
        description=" ".join(fact("description")),
        cover=covers[0].read_bytes() if covers else None,
    )
    draft.blocks += (
        Block(Kind.PARAGRAPH, f"{name}: {value}", omission=Omission.FRONT_MATTER)
        for name, value in facts.items()
    )
    return draft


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
