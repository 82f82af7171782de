"""Find a model's files in a local folder or on the Hugging Face hub, without loading them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from besttake.errors import InputError, ModelError
from besttake.keys import content_key, file_digest

HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


@dataclass(frozen=True)
class Weights:
    source: str
    """A hub name or a folder."""
    folder: Path
    revision: str
    """The hub's commit, or a hash of a local folder's files. It is part of every key that the model makes."""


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
        return _local_weights(Path(source), files, extras)
    folder = _cached_snapshot(source, files) or _download_snapshot(source, files, extras)
    return Weights(source, folder, revision=folder.name)


def _local_weights(folder: Path, files: Sequence[str], extras: Sequence[str]) -> Weights:
    paths = {folder / name for name in files} | {path for extra in extras for path in folder.glob(extra)}
    return Weights(str(folder), folder.resolve(), content_key(*map(file_digest, sorted(paths))))


def _cached_snapshot(name: str, files: Sequence[str]) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    paths = [try_to_load_from_cache(name, file) for file in files]
    if not all(isinstance(path, str) for path in paths):
        return None
    return Path(str(paths[0])).parents[files[0].count("/")]


def _download_snapshot(name: str, files: Sequence[str], extras: Sequence[str]) -> Path:
    from huggingface_hub import hf_hub_download, snapshot_download

    try:
        # The required files come last, so that having them all proves that a download was not cut short.
        if extras:
            snapshot_download(name, allow_patterns=list(extras), ignore_patterns=list(files))
        paths = [hf_hub_download(name, file) for file in files]
    except Exception as error:  # The client raises from three unrelated families: OS, HTTP and its own.
        raise ModelError(
            f"{name} is not cached and could not be downloaded from huggingface.co "
            f"({type(error).__name__}). Check the name and the network, or name a local folder."
        ) from error
    return Path(paths[0]).parents[files[0].count("/")]
