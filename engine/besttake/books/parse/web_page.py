"""Read a book that is one HTML file: a saved web page, or one of Project Gutenberg's."""

import codecs
from contextlib import suppress
from pathlib import Path

import regex
from bs4 import Tag
from bs4.dammit import EncodingDetector

from besttake.books.parse.headings import demote_title_page
from besttake.books.parse.properties import real_authors, real_language, real_title
from besttake.books.parse.web_site import remove_site
from besttake.text.document import Document
from besttake.text.html.omissions import NoteFinder
from besttake.text.html.reader import HtmlReader, parse_web_page
from besttake.text.readers.files import decode_text, read_bytes

# Browsers read each of these as the larger encoding that Windows made of it.
_SUPERSETS = {"ascii": "cp1252", "iso8859-1": "cp1252", "gb2312": "gb18030", "gbk": "gb18030"}
_SUPERSETS |= {"shift_jis": "cp932", "euc_kr": "cp949", "iso8859-9": "cp1254", "big5": "cp950"}
_GUTENBERG_TITLE = regex.compile(
    r"(?i)(?:the )?project gutenberg(?:'s)? e-?(?:book|text)(?: of|,)? "
    r"(?P<title>.+?)(?:,? by (?P<author>.+?))?\.?"
    r"|(?P<title>.+?)(?:, by (?P<author>.+?))? \| project gutenberg"
)


def read_web_page(path: Path, encoding: str | None) -> Document:
    name, data = read_bytes(path)
    markup = decode_text(name, data, encoding or _declared_encoding(data)).content
    page = parse_web_page(markup, name)
    named = _meta(page, "dc.title", "og:title") or (page.title.get_text() if page.title else "")
    title, author = " ".join(named.split()), _meta(page, "author", "dc.creator", "citation_author")
    if gutenberg := _GUTENBERG_TITLE.fullmatch(title):
        title, author = gutenberg["title"], gutenberg["author"] or author
    site = remove_site(page)
    blocks = HtmlReader(path.name, {}, NoteFinder()).read(page) + site
    demote_title_page(blocks)
    for heading in (block.text for block in blocks if block.is_read and block.level == 1):
        # A site adds its own name to the title.
        title = heading if regex.match(rf"{regex.escape(heading)}\s*(\s[-–—·]\s|[|_])", title) else title
    root = page.html or page
    stated = root.get("lang") or root.get("xml:lang") or _meta(page, "dc.language", "content-language")
    return Document(
        blocks,
        title=real_title(title),
        authors=real_authors(regex.sub(r",? \d{4}\??-(\d{4})?", "", author)),
        language=real_language(str(stated), blocks),
        description=_meta(page, "description"),
    )


def _declared_encoding(data: bytes) -> str | None:
    """The page's charset, unless its bytes are UTF-8, as when an editor has saved it again."""
    with suppress(UnicodeDecodeError):
        data.decode()
        return None
    with suppress(LookupError):
        declared = codecs.lookup(EncodingDetector.find_declared_encoding(data, is_html=True) or "").name
        return _SUPERSETS.get(declared, declared)
    return None


def _meta(page: Tag, *names: str) -> str:
    contents = {
        str(tag.get("name") or tag.get("property") or tag.get("http-equiv")).lower(): str(
            tag.get("content", "")
        )
        for tag in reversed(page.find_all("meta"))
    }
    return next(filter(None, map(contents.get, names)), "")
