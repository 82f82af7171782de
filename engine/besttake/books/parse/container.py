"""The files inside an EPUB, which is a zip or, as Apple Books keeps it, a folder."""

import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import regex
from bs4 import ParserRejectedMarkup, Tag

from besttake import limits
from besttake.books.parse.pages import parse, resolve
from besttake.errors import InputError, first_line

_LOCKS = {
    "META-INF/license.lcpl": "Readium LCP",
    "META-INF/sinf.xml": "Apple FairPlay",
    "META-INF/rights.xml": "Adobe",
    "rights.xml": "Kobo",
}
_MARKUP = regex.compile(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*(?:<|$)")


class Container:
    def __init__(self, path: Path, names: Collection[str], open_file: Callable[[str], IO[bytes]]) -> None:
        self.path, self._open = path, open_file
        # Someone who zips a book's folder by hand puts everything one level down.
        root = min((name for name in names if name.endswith("META-INF/container.xml")), key=len, default="")
        prefix = root.removesuffix("META-INF/container.xml")
        self._names: Mapping[str, str] = {name.removeprefix(prefix): name for name in names}
        self._loose_names = {_loosely(name): name for name in self._names}
        self._bytes_read = self._tags_read = 0

    def true_name(self, name: str) -> str:
        """Books made on Windows or a Mac are careless of case and of how an accent is encoded."""
        return name if name in self._names else self._loose_names.get(_loosely(name), name)

    def has(self, name: str) -> bool:
        return self.true_name(name) in self._names

    def read(self, name: str) -> bytes:
        if not self.has(name):
            raise InputError(
                f"{self.path}: not a whole EPUB, since {name} is missing. Download or export it again."
            )
        try:
            with self._open(self._names[self.true_name(name)]) as file:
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
        if not _MARKUP.match(data) and any(map(self.has, _LOCKS)):
            raise self._locked()
        self._tags_read += (tags := data.count(b"<"))
        if tags > limits.PAGE_TAGS or self._tags_read > limits.EPUB_TAGS:
            raise self._too_large(name, f"{limits.PAGE_TAGS:,} tags", f"{limits.EPUB_TAGS:,}")
        try:
            if data[:2] in (b"\xff\xfe", b"\xfe\xff") or b"\0" not in data:
                return parse(data, f"{self.path}: {name}")
        except ParserRejectedMarkup:
            pass
        raise InputError(f"{self.path}: {name} is damaged or encrypted. Use a whole copy, free of DRM.")

    def check_unlocked(self, pages: Collection[str]) -> None:
        """An unlocked book may well encrypt its fonts."""
        for cipher in (
            self.page("META-INF/encryption.xml").find_all() if self.has("META-INF/encryption.xml") else ()
        ):
            if (target := resolve(str(cipher.get("uri", "")), "")) and self.true_name(target[0]) in pages:
                raise self._locked()

    def _too_large(self, name: str, for_one: str, in_all: str) -> InputError:
        return InputError(
            f"{self.path}: at {name} it unpacks to more than {for_one} for one file or {in_all} in all. "
            "Split it into volumes."
        )

    def _locked(self) -> InputError:
        maker = next((f" ({maker})" for name, maker in _LOCKS.items() if self.has(name)), "")
        return InputError(
            f"{self.path}: it is locked with DRM{maker}, and cannot be read. Use a DRM-free copy."
        )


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


def _loosely(name: str) -> str:
    return unicodedata.normalize("NFC", name.replace("\\", "/")).casefold()
