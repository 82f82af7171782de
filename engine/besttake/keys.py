"""Keys name things by their content, never by a position or a path."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


def content_key(*parts: object) -> str:
    """A 128-bit hash of JSON values, the same on every machine."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def samples_key(samples: NDArray[np.float32], rate: int) -> str:
    return blocks_key([samples], rate)


def blocks_key(blocks: Iterable[NDArray[np.float32]], rate: int) -> str:
    """That of the blocks' samples if they were joined."""
    whole = hashlib.sha256()
    for block in blocks:
        whole.update(np.ascontiguousarray(block).data)
    return content_key(whole.hexdigest(), rate)


def clip_key(audio_sha256s: Sequence[str | None], pauses_s: Sequence[float] = ()) -> str:
    """By the samples and not by the takes' keys: on a GPU, a take made twice is not the same to the bit."""
    return content_key(audio_sha256s, pauses_s)


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def seed_from(key: str) -> int:
    """31 bits, which every random generator accepts and a spreadsheet shows unrounded."""
    return int(key[:8], 16) >> 1


def with_same_seed(key: str) -> str:
    """Another key, from which `seed_from` gives the same seed."""
    return key[:8] + content_key(key)[8:]
