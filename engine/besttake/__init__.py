"""Speak every line many times in a given voice, and keep the best take."""

from typing import TYPE_CHECKING

from besttake.errors import BesttakeError, InputError

if TYPE_CHECKING:
    from besttake.api import Session, render, say

__all__ = ["BesttakeError", "InputError", "Session", "render", "say"]


def __getattr__(name: str) -> object:
    """The calls are imported when wanted, so that `--help` and the engines' processes do without."""
    if name in __all__:
        from besttake import api

        return getattr(api, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
