"""Read an EPUB 2 or 3: its pages in the spine's order, with the chapters of its table of contents."""

import unicodedata
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import regex
from bs4 import ParserRejectedMarkup, Tag

from besttake import limits
from besttake.errors import InputError, first_line
from besttake.text.document import PICTURE_OMISSIONS, Block, BlockKind, Document, Omission
from besttake.text.html.maths import local_name
from besttake.text.html.omissions import NoteFinder, Target, anchors, attribute_words
from besttake.text.html.reader import HtmlReader, parse, resolve

_DRM_FILES = {
    "META-INF/license.lcpl": "Readium LCP",
    "META-INF/sinf.xml": "Apple FairPlay",
    "META-INF/rights.xml": "Adobe",
    "rights.xml": "Kobo",
}
_MARKUP = regex.compile(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*(?:<|$)")


@dataclass(frozen=True)
class _Item:
    file: str
    media_type: str
    properties: list[str]

    @property
    def is_bitmap(self) -> bool:
        return self.media_type.startswith("image/") and "svg" not in self.media_type


class Container:
    """The files inside an EPUB, which is a zip or, as Apple Books keeps it, a folder."""

    def __init__(self, path: Path, names: Collection[str], open_file: Callable[[str], IO[bytes]]) -> None:
        self.path, self._open = path, open_file
        # Someone who zips a book's folder by hand puts everything one level down.
        root = min((name for name in names if name.endswith("META-INF/container.xml")), key=len, default="")
        prefix = root.removesuffix("META-INF/container.xml")
        self._names: Mapping[str, str] = {name.removeprefix(prefix): name for name in names}
        self._folded_names = {_folded(name): name for name in self._names}
        self._bytes_read = self._tags_read = 0

    def stored_name(self, name: str) -> str:
        """The file's name in the container. Links often differ from it in case or Unicode form."""
        return name if name in self._names else self._folded_names.get(_folded(name), name)

    def has(self, name: str) -> bool:
        return self.stored_name(name) in self._names

    def read(self, name: str) -> bytes:
        if not self.has(name):
            raise InputError(
                f"{self.path}: not a whole EPUB, since {name} is missing. Download or export it again."
            )
        try:
            with self._open(self._names[self.stored_name(name)]) as file:
                data = file.read(limits.PAGE_BYTES + 1)
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError) as error:
            raise InputError(
                f"{self.path}: {name} cannot be unpacked ({first_line(error)}). Download it again."
            ) from None
        self._bytes_read += len(data)
        if len(data) > limits.PAGE_BYTES or self._bytes_read > limits.EPUB_BYTES:
            raise self._too_large(name, f"{limits.PAGE_BYTES >> 20} MiB", f"{limits.EPUB_BYTES >> 20} MiB")
        return data

    def page(self, name: str) -> Tag:
        data = self.read(name)
        if not _MARKUP.match(data) and any(map(self.has, _DRM_FILES)):
            raise self._drm_error()
        self._tags_read += (tags := data.count(b"<"))
        if tags > limits.PAGE_TAGS or self._tags_read > limits.EPUB_TAGS:
            raise self._too_large(name, f"{limits.PAGE_TAGS:,} tags", f"{limits.EPUB_TAGS:,}")
        try:
            if data[:2] in (b"\xff\xfe", b"\xfe\xff") or b"\0" not in data:
                return parse(data, f"{self.path}: {name}")
        except ParserRejectedMarkup:
            pass
        raise InputError(f"{self.path}: {name} is damaged or encrypted. Use a whole copy, free of DRM.")

    def check_no_drm(self, pages: Collection[str]) -> None:
        """Refuse a book whose pages are encrypted. One without DRM may still encrypt its fonts."""
        for cipher in (
            self.page("META-INF/encryption.xml").find_all() if self.has("META-INF/encryption.xml") else ()
        ):
            if (target := resolve(str(cipher.get("uri", "")), "")) and self.stored_name(target[0]) in pages:
                raise self._drm_error()

    def _too_large(self, name: str, for_one: str, in_all: str) -> InputError:
        return InputError(
            f"{self.path}: at {name} it unpacks to more than {for_one} for one file or {in_all} in all. "
            "Split it into volumes."
        )

    def _drm_error(self) -> InputError:
        maker = next((f" ({maker})" for name, maker in _DRM_FILES.items() if self.has(name)), "")
        return InputError(
            f"{self.path}: it is locked with DRM{maker}, and cannot be read. Use a DRM-free copy."
        )


def read_epub(path: Path) -> Document:
    with open_container(path) as container:
        roots = _find_tags(container.page("META-INF/container.xml"), "rootfile")
        if not (root := roots and resolve(str(roots[0].get("full-path", "")), "")):
            raise InputError(f"{path}: its container.xml names no package file. Export the book again.")
        package = container.page(root[0])
        items = {
            str(item.get("id")): _Item(
                target[0], str(item.get("media-type", "")), attribute_words(item, "properties")
            )
            for item in _find_tags(package, "item")
            if (target := resolve(str(item.get("href", "")), root[0]))
        }
        document = _metadata(path, package)
        document.blocks = list(_blocks(container, package, items))
        document.cover = _cover(container, package, items)
    return document


def _blocks(container: Container, package: Tag, items: dict[str, _Item]) -> Iterator[Block]:
    spine: dict[str, bool] = {}
    for reference in _find_tags(package, "itemref"):
        if not (item := items.get(str(reference.get("idref")))):
            raise InputError(
                f"{container.path}: its spine lists {reference.get('idref')!r}, which it lacks. "
                "Export the book again."
            )
        spine.setdefault(container.stored_name(item.file), reference.get("linear") != "no")
    pictures = {container.stored_name(item.file) for item in items.values() if item.is_bitmap}
    container.check_no_drm(spine.keys() - pictures)
    entries: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for (file, fragment), title in _contents(container, items):
        entries[container.stored_name(file)].append((fragment, title))
    notes = NoteFinder()
    for file, is_linear in spine.items():
        page = parse("", file) if file in pictures else container.page(file)
        present = {each for tag in page.find_all() for each in anchors(tag)}
        titles: dict[str, str] = {}
        for fragment, title in entries[file]:
            # An entry that leads nowhere opens its file, unless another does.
            if fragment in present or not (fragment and titles):
                titles[fragment if fragment in present else ""] = title
        if "" in titles:
            yield Block(BlockKind.CHAPTER, titles.pop(""))
        omission = None if is_linear or entries[file] else Omission.NOT_LINEAR
        blocks = HtmlReader(file, titles, notes).read(page, omission)
        texts = (block for block in blocks if block.kind is not BlockKind.CHAPTER and block.text)
        if all(block.omission in (*PICTURE_OMISSIONS, Omission.PAGE_NUMBER) for block in texts):
            yield Block(BlockKind.PARAGRAPH, file, omission=Omission.PICTURE_PAGE)
        yield from blocks
    yield from _outside_spine(container, items, spine)


def _outside_spine(container: Container, items: dict[str, _Item], spine: Collection[str]) -> Iterator[Block]:
    for item in items.values():
        if (
            "html" in item.media_type
            and "nav" not in item.properties
            and container.stored_name(item.file) not in spine
        ):
            with suppress(InputError):  # The book is whole without a page that nothing shows.
                yield from HtmlReader(item.file, {}, NoteFinder()).read(
                    container.page(item.file), Omission.NOT_LINEAR
                )


def _contents(container: Container, items: dict[str, _Item]) -> list[tuple[Target, str]]:
    """The table of contents in its own order, so that a part precedes a chapter that starts at the same
    place.
    """
    links: list[tuple[str, str, str]] = []
    for item in (item for item in items.values() if "nav" in item.properties and container.has(item.file)):
        lists = container.page(item.file).find_all("nav")
        for chosen in [nav for nav in lists if "toc" in attribute_words(nav, "epub:type")][:1] or lists[:1]:
            links += [(item.file, str(link.get("href", "")), _text(link)) for link in chosen.find_all("a")]
    for item in (item for item in items.values() if "ncx" in item.media_type and container.has(item.file)):
        for point in [] if links else _find_tags(container.page(item.file), "navpoint"):
            labels, contents = _find_tags(point, "text", 1), _find_tags(point, "content", 1)
            links += [(item.file, str(each.get("src", "")), "".join(map(_text, labels))) for each in contents]
    return [(target, title or "Untitled") for file, link, title in links if (target := resolve(link, file))]


def _metadata(path: Path, package: Tag) -> Document:
    def first(name: str) -> str:
        return next(filter(None, map(_text, _find_tags(package, name))), "")

    creators = [tag for tag in _find_tags(package, "creator") if tag.get("opf:role", "aut") == "aut"]
    return Document(
        blocks=[],
        title=first("title"),
        authors=list(filter(None, map(_text, creators))),
        language=first("language"),
        date=first("date")[:10],
        description=_text(parse(first("description").replace("<", " <"), str(path))),
    )


def _cover(container: Container, package: Tag, items: dict[str, _Item]) -> bytes | None:
    named = {meta.get("content") for meta in _find_tags(package, "meta") if meta.get("name") == "cover"}

    def confidence(name: str) -> int:
        is_stated = "cover-image" in items[name].properties or name in named
        return 2 if is_stated else "cover" in f"{name} {items[name].file}".lower()

    pictures = [
        name
        for name, item in items.items()
        if item.media_type.startswith("image/") and container.has(item.file)
    ]
    best = max(pictures, key=confidence, default=None)
    with suppress(InputError):  # A cover that is damaged or huge costs only the cover.
        return container.read(items[best].file) if best and confidence(best) else None
    return None


def _find_tags(tag: Tag, name: str, limit: int | None = None) -> list[Tag]:
    """The tags of this name, whatever their namespace prefix."""
    return list(tag.find_all(lambda each: local_name(each) == name, limit=limit))


def _text(tag: Tag) -> str:
    for row_end in tag.find_all("br"):
        row_end.replace_with(" ")
    return " ".join(tag.get_text().split())


@contextmanager
def open_container(path: Path) -> Iterator[Container]:
    if path.is_dir():
        files = (file for file in path.rglob("*") if file.is_file() and not file.is_symlink())
        names = [file.relative_to(path).as_posix() for file in files]
        yield Container(path, names, lambda name: (path / name).open("rb"))
        return
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise InputError(f"{path}: not an EPUB, or not the whole of one. Download it again.") from None
    with archive:
        yield Container(path, archive.namelist(), archive.open)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.replace("\\", "/")).casefold()
