"""Find a model's files in a local folder or on the Hugging Face hub, without loading them."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, TypeVar

from platformdirs import user_cache_path

from besttake.disks import is_out_of_room, model_disk
from besttake.errors import InputError, ModelError
from besttake.keys import content_key, file_digest
from besttake.models.revisions import pinned_revision

HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
OWN_REF = "besttake"
"""In the hub's cache, it names the pinned commit that was downloaded."""
SLOW_TO_HASH_BYTES = 1 << 20
CLOCK_TICK_S = 2
"""The coarsest of any file system. A file that is younger could change again and keep its times."""


@dataclass(frozen=True)
class Weights:
    source: str
    """A hub name or a folder."""
    folder: Path
    revision: str
    """The hub's commit, or a hash of a local folder's files. It is part of every key that the model makes."""
    files: tuple[str, ...] = ()
    """All that the model reads, relative to the folder."""


@dataclass(frozen=True)
class Files:
    """A model's files, which may not be on disk yet."""

    source: str
    required: Sequence[str]
    extras: Sequence[str] = ()
    """Patterns for the files whose names vary from one checkpoint to another."""

    def fetch(self) -> Weights:
        return fetch_weights(self.source, self.required, self.extras)

    def is_cached(self) -> bool:
        if Path(self.source).is_dir():
            return all(Path(self.source, name).is_file() for name in self.required)
        return _cached_snapshot(self.source, self.required) is not None


Loaded = TypeVar("Loaded", covariant=True)


class Spec(Protocol[Loaded]):
    """A model before it is loaded: a small frozen record that can be checked and sent to a worker."""

    @property
    def name(self) -> str: ...

    @property
    def files(self) -> Sequence[Files]:
        """Where its weights are to come from."""

    def load(self, weights: Sequence[Weights], device: str) -> Loaded:
        """`weights` are its files once fetched, or another machine's copy. A worker never fetches any."""


@dataclass(frozen=True)
class Model:
    """A spec whose weights have been fetched."""

    spec: Spec[Any]
    weights: Sequence[Weights]
    settings: object = None
    """JSON values for all else that changes what it makes."""

    @cached_property
    def key(self) -> str:
        return content_key([weights.revision for weights in self.weights], self.settings)

    @cached_property
    def file_bytes(self) -> int:
        return sum((each.folder / name).stat().st_size for each in self.weights for name in each.files)

    def describe(self) -> dict[str, object]:
        weights = [{"source": each.source, "revision": each.revision} for each in self.weights]
        return {"name": self.spec.name, "weights": weights} | (
            {"settings": self.settings} if self.settings else {}
        )


def fetch(spec: Spec[Any]) -> list[Weights]:
    return [files.fetch() for files in spec.files]


def load(spec: Spec[Loaded], device: str = "cpu") -> Loaded:
    """Fetch and load in one step, for use outside a run."""
    return spec.load(fetch(spec), device)


def could_be_source(text: str) -> bool:
    """Whether it is a folder, or has the shape of a hub name. Asks nothing of the network."""
    return bool(text) and (Path(text).is_dir() or bool(HUB_NAME.fullmatch(text)))


def check_source(source: str, files: Sequence[str] = ()) -> None:
    """A folder has to hold `files`. Whether the hub has them shows only when they are fetched."""
    if not could_be_source(source):
        raise InputError(f"{source}: no such model folder. Give a folder, or a hub name such as owner/model.")
    missing = [name for name in files if not Path(source, name).is_file()]
    if missing and Path(source).is_dir():
        raise InputError(f"{source}: the model folder lacks {', '.join(missing)}. Add it, or name another.")


def fetch_weights(source: str, files: Sequence[str], extras: Sequence[str] = ()) -> Weights:
    """Make sure that `files` are on disk, along with whatever matches the patterns in `extras`.

    The network is used only when one of `files` is not cached, so a model never changes under a job.
    """
    check_source(source, files)
    if Path(source).is_dir():
        folder, names = Path(source).resolve(), _names(Path(source), files, extras)
        return Weights(source, folder, content_key(*(model_digest(folder / name) for name in names)), names)
    folder = _cached_snapshot(source, files) or _download_snapshot(source, files, extras)
    return Weights(source, folder, folder.name, _names(folder, files, extras))


def model_digest(path: Path) -> str:
    """A large file's hash is remembered until its size, inode or either of its times changes."""
    status = path.stat()
    if status.st_size < SLOW_TO_HASH_BYTES or abs(time.time() - status.st_ctime) < CLOCK_TICK_S:
        return file_digest(path)
    stamp = content_key(status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
    note = user_cache_path("besttake") / "digests" / content_key(str(path.resolve()))
    with suppress(OSError, ValueError):
        if found := re.fullmatch(rf"{stamp} ([0-9a-f]{{64}})", note.read_text(encoding="ascii")):
            return found[1]
    digest = file_digest(path)
    with suppress(OSError):  # A cache that cannot be written costs only the time.
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(f"{stamp} {digest}", encoding="ascii")
    return digest


def _names(folder: Path, files: Sequence[str], extras: Sequence[str]) -> tuple[str, ...]:
    matches = (path.relative_to(folder).as_posix() for extra in extras for path in folder.glob(extra))
    return tuple(sorted({*files, *matches}))


def _cached_snapshot(name: str, files: Sequence[str]) -> Path | None:
    """A revision that is in use comes before the pinned one, since stored takes are keyed by it."""
    from huggingface_hub import try_to_load_from_cache

    for revision in filter(None, (OWN_REF, "main", pinned_revision(name))):
        paths = [try_to_load_from_cache(name, file, revision=revision) for file in files]
        if all(isinstance(path, str) for path in paths):
            return Path(str(paths[0])).parents[files[0].count("/")]
    return None


def _download_snapshot(name: str, files: Sequence[str], extras: Sequence[str]) -> Path:
    from huggingface_hub import hf_hub_download, snapshot_download

    pin = pinned_revision(name)
    try:
        # The required files come last, so that having them all proves that a download was not cut short.
        if extras:
            snapshot_download(name, revision=pin, allow_patterns=list(extras), ignore_patterns=list(files))
        paths = [hf_hub_download(name, file, revision=pin) for file in files]
    except Exception as error:  # The client raises from three unrelated families: OS, HTTP and its own.
        if is_out_of_room(error):
            raise model_disk().full() from error
        raise ModelError(
            f"{name} is not cached and could not be downloaded from huggingface.co "
            f"({type(error).__name__}). Check the name and the network, or name a local folder."
        ) from error
    snapshot = Path(paths[0]).parents[files[0].count("/")]
    if pin:
        # Without a ref, the snapshot would give way to any "main" that another program downloads later.
        with suppress(OSError):
            (snapshot.parents[1] / "refs").mkdir(exist_ok=True)
            (snapshot.parents[1] / "refs" / OWN_REF).write_text(pin, encoding="ascii")
    return snapshot
