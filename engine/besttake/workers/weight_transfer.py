"""Copy a model's files to a machine that lacks them.

Nodes never download: many cannot, and the hub may have moved on from the revision that is in the keys.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from besttake.errors import ModelError
from besttake.keys import content_key
from besttake.models.weights import Weights, model_digest

PIECE_BYTES = 32 << 20

Digests = Mapping[str, str]
"""Of each of a model's files, by its name."""


class WeightSender:
    """The coordinator's half, shared by all its workers."""

    def __init__(self) -> None:
        self._digests: dict[Weights, Digests] = {}
        self._hashing = asyncio.Lock()
        self._copying = asyncio.Lock()

    async def send(self, weights: Weights, call: Callable[..., Awaitable[Any]]) -> Path:
        """Returns the folder that holds the weights on the worker's machine."""
        async with self._hashing:
            if weights not in self._digests:
                self._digests[weights] = await asyncio.to_thread(_digests_of, weights)
        digests = self._digests[weights]
        if folder := await call("find_copy", weights.folder, digests):
            return folder
        # One copy at a time, after which the other workers on that machine find it there.
        async with self._copying:
            if folder := await call("find_copy", weights.folder, digests):
                return folder
            for name in digests:
                with (weights.folder / name).open("rb") as file:
                    for offset in range(0, (weights.folder / name).stat().st_size or 1, PIECE_BYTES):
                        await call("receive_piece", digests, name, offset, file.read(PIECE_BYTES))
        if folder := await call("find_copy", weights.folder, digests):
            return folder
        raise ModelError(f"{weights.source} changed while it was copied to a node. Repeat the command.")


def find(folder: Path, digests: Digests) -> Path | None:
    """The coordinator's own folder if this machine sees the same files there, or else an earlier copy."""
    for candidate in (folder, _copy_folder(digests)):
        paths = {candidate / name: digest for name, digest in digests.items()}
        try:
            if all(map(Path.is_file, paths)) and all(model_digest(path) == paths[path] for path in paths):
                return candidate
        except OSError:  # Another user's home, most likely.
            continue
    return None


def receive(digests: Digests, name: str, offset: int, data: bytes) -> None:
    """In place and without truncating: two runs that send one model at once write the same bytes."""
    path = _copy_folder(digests) / name
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        with path.open("r+b") as file:
            file.seek(offset)
            file.write(data)
    except OSError as error:
        raise ModelError(
            f"{path}: a node cannot keep its copy of a model ({error.strerror}). Set XDG_CACHE_HOME there."
        ) from None


def _digests_of(weights: Weights) -> Digests:
    return {name: model_digest(weights.folder / name) for name in weights.files}


def _copy_folder(digests: Digests) -> Path:
    return user_cache_path("besttake") / "models" / content_key(digests)
