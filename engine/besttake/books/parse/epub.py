"""Read an EPUB 2 or 3: its pages in the spine's order, parted where its contents page says."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bs4 import Tag

from besttake.books.parse.container import Container, open_container
from besttake.books.parse.draft import OF_PICTURES, Block, Draft, Kind, Omission
from besttake.books.parse.maths import local_name
from besttake.books.parse.notes import Apparatus, Target, anchors, words
from besttake.books.parse.pages import PageReader, parse, resolve
from besttake.errors import InputError


@dataclass(frozen=True)
class _Item:
    file: str
    media_type: str
    properties: list[str]

    @property
    def is_bitmap(self) -> bool:
        return self.media_type.startswith("image/") and "svg" not in self.media_type


def read_epub(path: Path) -> Draft:
    with open_container(path) as container:
        roots = _named(container.page("META-INF/container.xml"), "rootfile")
        if not (root := roots and resolve(str(roots[0].get("full-path", "")), "")):
            raise InputError(f"{path}: its container.xml names no package file. Export the book again.")
        package = container.page(root[0])
        items = {
            str(item.get("id")): _Item(target[0], str(item.get("media-type", "")), words(item, "properties"))
            for item in _named(package, "item")
            if (target := resolve(str(item.get("href", "")), root[0]))
        }
        draft = _described(path, package)
        draft.blocks = list(_blocks(container, package, items))
        draft.cover = _cover(container, package, items)
    return draft


def _blocks(container: Container, package: Tag, items: dict[str, _Item]) -> Iterator[Block]:
    spine: dict[str, bool] = {}
    for reference in _named(package, "itemref"):
        if not (item := items.get(str(reference.get("idref")))):
            raise InputError(
                f"{container.path}: its spine lists {reference.get('idref')!r}, which it lacks. "
                "Export the book again."
            )
        spine.setdefault(container.true_name(item.file), reference.get("linear") != "no")
    pictures = {container.true_name(item.file) for item in items.values() if item.is_bitmap}
    container.check_unlocked(spine.keys() - pictures)
    entries: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for (file, fragment), title in _contents(container, items):
        entries[container.true_name(file)].append((fragment, title))
    apparatus = Apparatus()
    for file, is_linear in spine.items():
        page = parse("", file) if file in pictures else container.page(file)
        present = {each for tag in page.find_all() for each in anchors(tag)}
        titles: dict[str, str] = {}
        for fragment, title in entries[file]:
            # An entry that leads nowhere opens its file, unless another does.
            if fragment in present or not (fragment and titles):
                titles[fragment if fragment in present else ""] = title
        if "" in titles:
            yield Block(Kind.CHAPTER, titles.pop(""))
        omission = None if is_linear or entries[file] else Omission.NOT_LINEAR
        blocks = PageReader(file, titles, apparatus).read(page, omission)
        texts = (block for block in blocks if block.kind is not Kind.CHAPTER and block.text)
        if all(block.omission in (*OF_PICTURES, Omission.PAGE_NUMBER) for block in texts):
            yield Block(Kind.PARAGRAPH, file, omission=Omission.PICTURE_PAGE)
        yield from blocks
    yield from _outside_spine(container, items, spine)


def _outside_spine(container: Container, items: dict[str, _Item], spine: Collection[str]) -> Iterator[Block]:
    for item in items.values():
        if (
            "html" in item.media_type
            and "nav" not in item.properties
            and container.true_name(item.file) not in spine
        ):
            with suppress(InputError):  # The book is whole without a page that nothing shows.
                yield from PageReader(item.file, {}, Apparatus()).read(
                    container.page(item.file), Omission.NOT_LINEAR
                )


def _contents(container: Container, items: dict[str, _Item]) -> list[tuple[Target, str]]:
    """In the page's own order, so that a part comes before a first chapter at the same place."""
    links: list[tuple[str, str, str]] = []
    for item in (item for item in items.values() if "nav" in item.properties and container.has(item.file)):
        lists = container.page(item.file).find_all("nav")
        for chosen in [nav for nav in lists if "toc" in words(nav, "epub:type")][:1] or lists[:1]:
            links += [(item.file, str(link.get("href", "")), _text(link)) for link in chosen.find_all("a")]
    for item in (item for item in items.values() if "ncx" in item.media_type and container.has(item.file)):
        for point in [] if links else _named(container.page(item.file), "navpoint"):
            labels, contents = _named(point, "text", 1), _named(point, "content", 1)
            links += [(item.file, str(each.get("src", "")), "".join(map(_text, labels))) for each in contents]
    return [(target, title or "Untitled") for file, link, title in links if (target := resolve(link, file))]


def _described(path: Path, package: Tag) -> Draft:
    def first(name: str) -> str:
        return next(filter(None, map(_text, _named(package, name))), "")

    creators = [tag for tag in _named(package, "creator") if tag.get("opf:role", "aut") == "aut"]
    return Draft(
        blocks=[],
        title=first("title"),
        authors=list(filter(None, map(_text, creators))),
        language=first("language"),
        date=first("date")[:10],
        description=_text(parse(first("description").replace("<", " <"), str(path))),
    )


def _cover(container: Container, package: Tag, items: dict[str, _Item]) -> bytes | None:
    named = {meta.get("content") for meta in _named(package, "meta") if meta.get("name") == "cover"}

    def sureness(name: str) -> int:
        is_stated = "cover-image" in items[name].properties or name in named
        return 2 if is_stated else "cover" in f"{name} {items[name].file}".lower()

    pictures = [
        name
        for name, item in items.items()
        if item.media_type.startswith("image/") and container.has(item.file)
    ]
    best = max(pictures, key=sureness, default=None)
    with suppress(InputError):  # A cover that is damaged or huge costs only the cover.
        return container.read(items[best].file) if best and sureness(best) else None
    return None


def _named(tag: Tag, name: str, most: int | None = None) -> list[Tag]:
    """Whatever their namespace's prefix."""
    return list(tag.find_all(lambda each: local_name(each) == name, limit=most))


def _text(tag: Tag) -> str:
    for row_end in tag.find_all("br"):
        row_end.replace_with(" ")
    return " ".join(tag.get_text().split())
