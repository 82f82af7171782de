"""Read a book's file as far as its sections: a script as it stands, and any other by what it seems to be."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from besttake.books.parse.boilerplate import omit_boilerplate
from besttake.books.parse.formats import read_document
from besttake.books.parse.sections import Section, make_sections
from besttake.books.script.reader import Script, read_script, script_text
from besttake.errors import InputError
from besttake.job import Job
from besttake.text.document import BlockKind, Document, Omission, check_length
from besttake.text.layout import named_level


@dataclass(frozen=True)
class Source:
    name: str
    document: Document
    sections: Sequence[Section]
    is_script: bool = False
    voices: Mapping[str, Path] = field(default_factory=dict)
    lexicon: Path | None = None


def read_source(job: Job) -> Source:
    path = Path(job.book.file or "")
    name = unicodedata.normalize("NFC", path.resolve().stem if path.is_dir() else path.stem)
    name = name.encode(errors="replace").decode().replace("?", "_")
    if content := script_text(path, job.encoding):
        return _of_script(read_script(path, content), path, name, has_other_cover=bool(job.book.cover))
    document = read_document(path, job.encoding)
    check_length(path, sum(len(block.text) for block in document.blocks))
    # A comment between two entries does not end a contents page.
    omit_boilerplate([block for block in document.blocks if block.omission is not Omission.COMMENT])
    for block in document.blocks:
        if block.omission is Omission.NOTE and job.book.notes:
            block.omission = None
    read = [block for block in document.blocks if block.is_read]
    tops = [block for block in read if block.kind is BlockKind.HEADING and block.level == 1]
    if not document.title and len(tops) == 1 and tops[0] is read[0] and not named_level(tops[0].text):
        document.title = tops[0].text
    return Source(name, document, make_sections(document.blocks))


def _of_script(script: Script, path: Path, name: str, has_other_cover: bool) -> Source:
    front = script.front
    cover = None if has_other_cover else front.cover
    if cover and not cover.is_file():
        raise InputError(f"{path}: its cover, {cover}, is not there. Fix the path, or remove it.")
    document = Document(
        [block for section in script.sections for block in section.blocks],
        title=front.title,
        authors=[front.author],
        language=front.language,
        date=front.date,
        description=front.description,
        cover=cover.read_bytes() if cover else None,
    )
    return Source(front.name or name, document, script.sections, True, front.voices, front.lexicon)
