"""Read a PDF's text and properties, or say why it has none that can be read."""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from itertools import groupby
from pathlib import Path

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from besttake import limits
from besttake.books.parse.pdf.contents import omit_contents
from besttake.books.parse.pdf.footnotes import omit_footnotes
from besttake.books.parse.pdf.outline import apply_outline, read_outline
from besttake.books.parse.pdf.page import Page, measure_body
from besttake.books.parse.pdf.paragraphs import make_blocks
from besttake.books.parse.pdf.rows import make_rows
from besttake.books.parse.pdf.running_heads import omit_running_heads
from besttake.books.parse.pdf.streams import check_size
from besttake.books.parse.pdf.words import PageText
from besttake.books.parse.properties import real_authors, real_language, real_title
from besttake.errors import InputError
from besttake.text.document import Block, BlockKind, Document, Omission, check_length

_LOCKS = {
    raw.FPDF_ERR_PASSWORD: "it needs a password. Open it in a PDF viewer, and save a copy with none",
    raw.FPDF_ERR_SECURITY: "it is locked with DRM, and cannot be read. Use a DRM-free copy",
}
_DAMAGED = "not a PDF, or a damaged one. Download or export it again"
_MAX_COMMENT_CHARS = 50_000
_MAX_SCANNED, _MAX_GARBLED = 0.8, 0.5
"""The shares of the pages above which a book is refused."""


def read_pdf(path: Path) -> Document:
    check_size(path)
    try:
        with closing(pdfium.PdfDocument(path)) as pdf:
            pages, outline = list(_read_pages(path, pdf)), list(read_outline(pdf))
            title, author, language = _property(pdf, "Title"), _property(pdf, "Author"), _language(pdf)
    except pdfium.PdfiumError as error:
        raise InputError(f"{path}: {_LOCKS.get(error.err_code, _DAMAGED)}.") from None
    body = measure_body(pages)
    omit_running_heads(pages, body)
    unread, notices = _unread_pages(path, pages)
    omit_contents(pages)
    notes = omit_footnotes(pages, body)
    apply_outline(outline, pages)
    blocks = make_blocks(pages, body, notes) + unread
    comments = (text for page in pages for text in page.comments)
    blocks += (Block(BlockKind.PARAGRAPH, text, omission=Omission.COMMENT) for text in comments)
    return Document(
        blocks, real_title(title), real_authors(author), real_language(language, blocks), notices=notices
    )


def _read_pages(path: Path, pdf: pdfium.PdfDocument) -> Iterator[Page]:
    if len(pdf) > limits.PDF_PAGES:
        raise InputError(f"{path}: over the limit of {limits.PDF_PAGES:,} pages. Split it into volumes.")
    chars = 0
    for index in range(len(pdf)):
        with closing(pdf[index]) as page, closing(page.get_textpage()) as text_page:
            if text_page.count_chars() > limits.PDF_PAGE_CHARS:
                raise InputError(
                    f"{path}: page {index + 1} is over the limit of {limits.PDF_PAGE_CHARS:,} characters. "
                    "Export it with smaller pages."
                )
            check_length(path, chars := chars + text_page.count_chars())
            text = PageText(text_page)
            is_garbled = text.is_garbled()
            rows = [] if is_garbled else make_rows(text.words(), index, text.has_right_to_left)
            yield Page(index, rows, _has_graphics(page), is_garbled, list(_comments(page)))


def _comments(page: pdfium.PdfPage) -> Iterator[str]:
    """The text of readers' annotations, and what was typed into forms."""
    buffer = (raw.FPDF_WCHAR * _MAX_COMMENT_CHARS)()
    for at in range(raw.FPDFPage_GetAnnotCount(page.raw)):
        annotation = raw.FPDFPage_GetAnnot(page.raw, at)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        key = b"V" if kind == raw.FPDF_ANNOT_WIDGET else b"Contents"
        size = raw.FPDFAnnot_GetStringValue(annotation, key, buffer, ctypes.sizeof(buffer))
        raw.FPDFPage_CloseAnnot(annotation)
        if kind != raw.FPDF_ANNOT_LINK and 2 < size <= ctypes.sizeof(buffer):
            yield " ".join(ctypes.string_at(buffer, size - 2).decode("utf-16-le", "replace").split())


def _has_graphics(page: pdfium.PdfPage) -> bool:
    """Whether it has a picture, or more paths than rules and a background need, as letters in outline do."""
    paths = 0
    for at in range(raw.FPDFPage_CountObjects(page.raw)):
        kind = raw.FPDFPageObj_GetType(raw.FPDFPage_GetObject(page.raw, at))
        paths += kind == raw.FPDF_PAGEOBJ_PATH
        if kind in (raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_FORM) or paths > 10:
            return True
    return False


def _unread_pages(path: Path, pages: Sequence[Page]) -> tuple[list[Block], list[str]]:
    """Omissions and notices for the pages that give no text. A book that is mostly such pages is refused."""
    garbled = [page.index + 1 for page in pages if page.is_garbled]
    empty = [page for page in pages if not (page.kept or page.is_garbled)]
    scanned = [page.index + 1 for page in empty if page.has_graphics]
    filled = len(pages) - len(empty) + len(scanned)
    if len(garbled) > _MAX_GARBLED * filled:
        raise InputError(
            f"{path}: its text is garbled on {_listed(garbled)}, since its fonts have no Unicode map. "
            "Export it again, or replace its text by OCR, as `ocrmypdf --force-ocr` does."
        )
    if len(scanned) > _MAX_SCANNED * filled:
        raise InputError(
            f"{path}: it is a scan, with pictures and no text on {_listed(scanned)}. "
            "Add the text by OCR first, as `ocrmypdf --force-ocr` does."
        )
    blocks = [Block(BlockKind.PARAGRAPH, f"page {each}", omission=Omission.GARBLED) for each in garbled]
    blocks += (
        Block(BlockKind.PARAGRAPH, f"page {each.index + 1}", omission=Omission.PICTURE_PAGE) for each in empty
    )
    reasons = (("there is only a picture", scanned), ("the letters cannot be decoded", garbled))
    return blocks, [
        f"Nothing is read from {_listed(numbers)}, where {reason}. Any text there needs OCR first."
        for reason, numbers in reasons
        if numbers
    ]


def _listed(numbers: Sequence[int]) -> str:
    runs = [
        [number for _, number in run]
        for _, run in groupby(enumerate(numbers), lambda each: each[1] - each[0])
    ]
    spans = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    more = f" and {sum(map(len, runs[10:]))} more" if runs[10:] else ""
    return f"page{'s' * (len(numbers) > 1)} {', '.join(spans[:10])}{more}"


def _property(pdf: pdfium.PdfDocument, name: str) -> str:
    with suppress(UnicodeDecodeError):
        return str(pdf.get_metadata_value(name)).replace("\0", "")
    return ""


def _language(pdf: pdfium.PdfDocument) -> str:
    buffer = (raw.FPDF_WCHAR * 64)()
    raw.FPDFCatalog_GetLanguage(pdf.raw, buffer, ctypes.sizeof(buffer))
    return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0")
