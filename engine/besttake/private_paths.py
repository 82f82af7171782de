"""Keep the names of a user's folders out of the files that get published."""

import re
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

_ABSOLUTE = re.compile(r"(?P<model>[\w.-]{2,}:)?(?P<path>(/|[A-Za-z]:[\\/]|\\\\).*)", re.DOTALL)
_FREE_TEXT = "title", "author", "ray"


def without_private_paths(value: Any) -> Any:
    """Copy a JSON value, cutting each absolute path in its keys and values down to the last part."""
    if isinstance(value, dict):
        return {
            without_private_paths(key): item if key in _FREE_TEXT else without_private_paths(item)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return list(map(without_private_paths, value))
    if isinstance(value, str) and (found := _ABSOLUTE.fullmatch(value)):
        kind = PurePosixPath if found["path"].startswith("/") else PureWindowsPath
        return f"{found['model'] or ''}{kind(found['path']).name}"
    return value
