"""Read a Word file: its text as it stands with all tracked changes accepted, and its properties."""

import zipfile
from pathlib import Path

from besttake.books.parse.headings import LARGE, mark_headings
from besttake.books.parse.properties import real_authors, real_language, real_title
from besttake.books.parse.word.body import BodyReader
from besttake.books.parse.word.numbering import Numbering
from besttake.books.parse.word.package import Package, W, name_of
from besttake.books.parse.word.styles import Styles
from besttake.errors import InputError
from besttake.text.document import Document, Omission

_OTHER_STORIES = {
    "header": Omission.RUNNING_HEAD,
    "footer": Omission.RUNNING_HEAD,
    "comments": Omission.COMMENT,
}


def read_word(path: Path) -> Document:
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise InputError(
            f"{path}: not a Word file, or not the whole of one. Save it again as .docx."
        ) from None
    with archive:
        return _read_package(Package(path, archive))


def _read_package(package: Package) -> Document:
    notes = {
        (kind, note.get(W + "id", "")): note
        for kind in ("footnote", "endnote")
        for part in package.parts(f"{kind}s")
        for note in part
    }
    body = BodyReader(Styles(package.parts("styles")), Numbering(package.parts("numbering")), notes)
    blocks = body.read(package.document(), is_main=True)
    usual = max(body.sizes, key=body.sizes.__getitem__, default=1)
    prominent = {
        id(block): size / usual for block, size, is_marked in body.looks if is_marked or size >= LARGE * usual
    }
    blocks = mark_headings(blocks, prominent)
    for kind, omission in _OTHER_STORIES.items():
        blocks += (block for part in package.parts(kind) for block in body.omit(part, omission))
    stated = {name_of(each): each.text or "" for part in package.parts("core-properties") for each in part}
    language = stated.get("language") or max(body.languages, key=body.languages.__getitem__, default="")
    has_embedded = any(block.omission is Omission.EMBEDDED for block in blocks)
    notice = (
        "A file that was inserted whole is not read. To include it, open the book in Word and save it again."
    )
    return Document(
        blocks,
        # The property is often left over from the file that this one was copied from.
        title=body.titles[0] if len(body.titles) == 1 else real_title(stated.get("title", "")),
        authors=real_authors(stated.get("creator", "")),
        language=real_language(language, blocks),
        description=stated.get("description", ""),
        notices=[notice] * has_embedded,
    )
