"""Choose the reader for a book's file, by its content and then by its suffix."""

import zipfile
from pathlib import Path

import regex

from besttake.books.parse.plain import read_plain
from besttake.errors import InputError
from besttake.text.document import Block, BlockKind, Document, check_length
from besttake.text.readers.files import read_text
from besttake.text.readers.subtitles import is_subtitles, read_cues

_UNSUPPORTED = regex.compile(r"\.(mobi|azw\d?|kfx|odt|rtf|pages|fb2|djvu|mht(ml)?|webarchive|cb[rz])")
_FORMATS = "EPUB, Word (.docx), PDF, HTML, Markdown or plain text"
_EPUB, _WORD = (".epub", ".kepub", ".zip"), (".docx", ".docm", ".dotx")
_HTML, _MARKDOWN = (".html", ".htm", ".xhtml"), (".md", ".markdown")
_WEB_PAGE = regex.compile(
    rb"(?is)(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*(?:<\?xml[^>]*>\s*|<!--.*?-->\s*)*+<(?:!doctype\s+html|html)[\s>]"
)
_HEAD_BYTES = 4_096


def read_document(path: Path, encoding: str | None) -> Document:
    """The readers are imported when needed, since their libraries load slowly."""
    if not (path.is_file() or path.is_dir()):
        raise InputError(f"{path}: no such file. Give a book as {_FORMATS}.")
    suffix = ".epub" if path.is_dir() else _suffix_by_content(path) or path.suffix.lower()
    if suffix == ".acsm":
        raise InputError(
            f"{path}: this is only a ticket for a book locked with DRM (Adobe). Use a DRM-free EPUB."
        )
    if suffix == ".doc":
        raise InputError(
            f"{path}: this is an old Word file (.doc), or one with a password. "
            "In Word or LibreOffice, save it as .docx with no password."
        )
    if _UNSUPPORTED.fullmatch(suffix):
        raise InputError(f"{path}: {suffix} books are not read. Convert it to {_FORMATS}.")
    if suffix in _EPUB:
        from besttake.books.parse.epub import read_epub

        return read_epub(path)
    if suffix in _WORD:
        from besttake.books.parse.word.reader import read_word

        return read_word(path)
    if suffix == ".pdf":
        from besttake.books.parse.pdf.reader import read_pdf

        return read_pdf(path)
    if suffix in _HTML:
        from besttake.books.parse.web_page import read_web_page

        return read_web_page(path, encoding)
    file = read_text(path, encoding)
    check_length(path, len(file.content))
    if is_subtitles(file, suffix):
        return Document([Block(BlockKind.PARAGRAPH, text, is_cue=True) for _, text in read_cues(file)])
    if suffix in _MARKDOWN:
        from besttake.books.parse.markdown import read_markdown

        return read_markdown(path, file.content)
    return read_plain(file.rows)


def _suffix_by_content(path: Path) -> str | None:
    """The suffix that the file should have, if its content shows that."""
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    if head.lstrip().startswith(b"%PDF-"):
        return ".pdf"
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        return ".doc"
    if head.startswith(b"{\\rtf"):
        return ".rtf"
    if head.startswith(b"PK\x03\x04"):
        return _suffix_of_zip(path)
    if not _WEB_PAGE.match(head.replace(b"\0", b"")) or path.suffix.lower() in _MARKDOWN:
        return None
    # A site's error or login page is often saved under the name of the book that was asked for.
    if path.suffix.lower() in (".pdf", *_EPUB, *_WORD):
        raise InputError(
            f"{path}: this is a web page, as a failed download is. Download it again, or rename it to .html."
        )
    return ".html"


def _suffix_of_zip(path: Path) -> str | None:
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return None
    if any(name.endswith("META-INF/container.xml") for name in names):
        return ".epub"
    if any(name.lower().startswith(("word/", "word\\")) for name in names):
        return ".docx"
    return ".odt" if "content.xml" in names else None
