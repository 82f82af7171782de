"""Find engines and judges by name: besttake's own, and those that other packages offer as entry points.

An entry is imported only when it is asked for, so a slow or broken one costs other jobs nothing.
"""

import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from importlib.metadata import EntryPoint, EntryPoints, entry_points
from typing import Any, Generic, TypeVar

from besttake.errors import InputError, describe
from besttake.models.weights import Spec

S = TypeVar("S", bound=Spec[Any])


class Registry(Generic[S]):
    """The spec classes of one entry-point group."""

    def __init__(
        self, noun: str, group: str, bases: tuple[type[S], ...], built_in: Mapping[str, str]
    ) -> None:
        """`built_in` maps names to `module:class`.

        They are not in besttake's own metadata, which an editable install keeps when its code is updated.
        """
        self._noun, self._group, self._bases = noun, group, bases
        self._built_in = {name: EntryPoint(name, value, group) for name, value in built_in.items()}

    def __iter__(self) -> Iterator[str]:
        yield from self._built_in
        yield from sorted(self._plugins().names - self._built_in.keys())

    def __contains__(self, name: str) -> bool:
        return name in self._built_in or name in self._plugins().names

    def __getitem__(self, name: str) -> type[S]:
        entry = self._entry(name)
        try:
            loaded = entry.load()
        except (Exception, SystemExit) as error:  # Another package's import can do anything.
            raise self._unusable(entry, describe(error)) from error
        if not (isinstance(loaded, type) and issubclass(loaded, self._bases)):
            bases = " or ".join(base.__name__ for base in self._bases)
            raise self._unusable(entry, f"{entry.value} is not a subclass of {bases}")
        try:
            loaded.check_class()
        except TypeError as error:
            raise self._unusable(entry, str(error)) from error
        return loaded

    def built_in(self) -> list[type[S]]:
        return [self[name] for name in self._built_in]

    def usable(self) -> dict[str, type[S]]:
        """Imports every entry, and leaves out those that fail."""
        loaded = {}
        for name in self:
            with suppress(InputError):
                loaded[name] = self[name]
        return loaded

    def distribution(self, name: str) -> str:
        """The installed package that offers the entry."""
        return _distribution(self._entry(name))

    def warnings(self, name: str) -> list[str]:
        """A built-in keeps its name, so that installing a package cannot change what a job runs."""
        return [
            f"The {self._noun} {name} of the package {_distribution(entry)} is ignored, "
            "since besttake's own has that name."
            for entry in (self._plugins().select(name=name) if name in self._built_in else ())
        ]

    def _plugins(self) -> EntryPoints:
        return _installed(tuple(sys.path)).select(group=self._group)

    def _entry(self, name: str) -> EntryPoint:
        if name in self._built_in:
            return self._built_in[name]
        entries = list({entry.value: entry for entry in self._plugins().select(name=name)}.values())
        if not entries:
            raise InputError(f"No {self._noun} named {name!r}. Choose from: {', '.join(self)}.")
        if len(entries) > 1:
            packages = " and ".join(sorted(map(_distribution, entries)))
            raise InputError(f"The packages {packages} each offer the {self._noun} {name}. Keep only one.")
        return entries[0]

    def _unusable(self, entry: EntryPoint, reason: str) -> InputError:
        return InputError(
            f"The {self._noun} {entry.name} of the package {_distribution(entry)} cannot be loaded "
            f"({reason}). Fix or reinstall that package, or choose another {self._noun}."
        )


@lru_cache(maxsize=1)
def _installed(search_path: tuple[str, ...]) -> EntryPoints:
    """Reading every package's metadata is slow, so it is repeated only when `sys.path` has changed."""
    everything = entry_points()
    groups = (group for group in everything.groups if group.startswith("besttake."))
    return EntryPoints(entry for group in groups for entry in everything.select(group=group))


def _distribution(entry: EntryPoint) -> str:
    return entry.dist.name if entry.dist else "besttake"
