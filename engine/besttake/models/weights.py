"""A model before it is loaded: its spec, and its files in a local folder or on the Hugging Face hub."""

import inspect
import re
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar, cast, get_args

from platformdirs import user_cache_path

from besttake.errors import InputError, ModelError
from besttake.keys import content_key, file_digest
from besttake.models.hub_errors import download_failure
from besttake.models.licences import UNKNOWN, Licence, Use

HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
SLOW_TO_HASH_BYTES = 1 << 20
CLOCK_TICK_S = 2
"""The coarsest timestamp of any file system. A file that is younger could change again and keep its times."""


@dataclass(frozen=True)
class Weights:
    source: str
    """A hub name or a folder."""
    folder: Path
    revision: str
    """The hub's commit, or a hash of a local folder's files. It is part of every key that the model makes."""
    files: tuple[str, ...] = ()
    """Every file that the model reads, relative to the folder."""

    @property
    def file_bytes(self) -> int:
        return sum((self.folder / name).stat().st_size for name in self.files)


@dataclass(frozen=True)
class Files:
    """A model's files, which may not be on disk yet."""

    source: str
    required: Sequence[str]
    extras: Sequence[str] = ()
    """Patterns for the files whose names vary from one checkpoint to another."""
    revision: str | None = None
    """The hub commit to download. With none, it is the latest."""
    expected: Sequence[str] = field(default=(), kw_only=True)
    """Patterns for the extras that a whole checkpoint has, such as its tokenizer."""

    def fetch(self) -> Weights:
        """The network is used only if a file is missing, so a model never changes under a job."""
        check_source(self.source, self.required)
        if Path(self.source).is_dir():
            folder = Path(self.source).resolve()
            names = _names(folder, self)
            digest = content_key(*(model_digest(folder / name) for name in names))
            return Weights(self.source, folder, digest, names)
        cached = _cached_snapshot(self)
        folder = cached if cached and not _lacking(cached, self) else _download_snapshot(self, cached)
        return Weights(self.source, folder, folder.name, _names(folder, self))

    def is_cached(self) -> bool:
        if Path(self.source).is_dir():
            return all(Path(self.source, name).is_file() for name in self.required)
        return (cached := _cached_snapshot(self)) is not None and not _lacking(cached, self)

    def includes(self, name: str) -> bool:
        return name in self.required or any(fnmatchcase(name, pattern) for pattern in self.extras)


@dataclass(frozen=True)
class InPackage(Files):
    """Weights in their makers' package, which is found without importing it."""

    folder: str = ""

    def fetch(self) -> Weights:
        package, (name,) = find_spec(self.source), self.required
        folder = Path(package.origin).with_name(self.folder) if package and package.origin else None
        if not (folder and (folder / name).is_file()):
            raise ModelError(
                f"The package {self.source} is missing or damaged. Reinstall it, or name another judge."
            )
        return Weights(self.source, folder, model_digest(folder / name)[:32], (name,))

    def is_cached(self) -> bool:
        return True


@dataclass(frozen=True)
class Pretrained:
    """Published weights that an engine or a judge knows of."""

    source: str
    licence: Licence = UNKNOWN
    revision: str | None = None
    """The hub commit to download. With none, it is the latest."""
    sizes: Mapping[str, int] = field(default_factory=dict, hash=False)
    """The bytes in each of its large files, by name."""
    parameters: float = 0
    """How many numbers it holds in memory. With 0, they are too few to matter, or not known."""


Loaded = TypeVar("Loaded", covariant=True)


@dataclass(frozen=True)
class Spec(Generic[Loaded]):
    """A model before it is loaded: a small record that can be checked, and pickled for a worker.

    The class holds what is known of the model, and an instance what a job has chosen. Its module imports no
    torch, so that planning a job stays fast.
    """

    name: str

    pretrained: ClassVar[Sequence[Pretrained]] = ()
    """The first is the default."""
    required_files: ClassVar[Sequence[str]] = ()
    """Of its weights, relative to their folder. With none, it has no weights to fetch."""
    extra_files: ClassVar[Sequence[str]] = ()
    """Patterns for the files whose names vary from one checkpoint to another."""
    expected_files: ClassVar[Sequence[str] | None] = None
    """Patterns that a cached copy has to match, or the rest of it is downloaded. By default, the extras."""
    licence: ClassVar[Licence] = UNKNOWN
    """Of a model that has no weights to fetch."""
    languages: ClassVar[Collection[str]] = ()
    """Their codes. With none, it accepts any."""
    is_light: ClassVar[bool] = False
    """Whether it is small enough for each CPU core to have its own copy."""
    cpu_only: ClassVar[bool] = False
    """Whether it runs on the CPU whatever the job's device."""
    packages: ClassVar[Sequence[str]] = ()
    """The installed distributions that it runs on, whose versions `run.json` records."""

    @property
    def files(self) -> Sequence[Files]:
        """Where its weights are to come from."""
        return ()

    @property
    def label(self) -> str:
        """What the tables call it, unless another model has the same."""
        return self.name

    @property
    def source(self) -> str:
        """Of its main weights. A model that has none goes by its name."""
        return self.files[0].source if self.files else self.name

    def settings(self, weights: Sequence[Weights]) -> Mapping[str, object]:
        """JSON values for all that changes its output, weights aside. They go into keys, and hold no paths.

        A default that comes from the checkpoint is filled in, if `weights` are given.
        """
        return {}

    def load(self, weights: Sequence[Weights], device: str) -> Loaded:
        """`weights` are its files once fetched, or another machine's copy. A worker never fetches any.

        By default the spec is itself the model, which suits one that has nothing to load.
        """
        return cast(Loaded, self)

    @classmethod
    def check_class(cls) -> None:
        """Raise a `TypeError` for a slip in a subclass that would otherwise surface far from its cause."""
        for name in "pretrained required_files extra_files expected_files languages packages scripts".split():
            if isinstance(getattr(cls, name, ()), str | Pretrained):
                raise TypeError(f"{name} should be a list or a tuple, even of one item")
        if not all(isinstance(each, Pretrained) for each in cls.pretrained):
            raise TypeError("pretrained should list Pretrained records")
        for licence in (cls.licence, *(each.licence for each in cls.pretrained)):
            if not isinstance(licence, Licence) or licence.use not in get_args(Use):
                raise TypeError(f"a licence should be Licence(name, use), with a use of {get_args(Use)}")
        if "name" not in inspect.signature(cls).parameters:
            raise TypeError("a spec has no __init__ of its own; set the model up in load")

    @classmethod
    def find_pretrained(cls, source: str) -> Pretrained | None:
        """The hub ignores case."""
        return next((each for each in cls.pretrained if each.source.lower() == source.lower()), None)

    @classmethod
    def files_at(cls, source: str) -> Files:
        known = cls.find_pretrained(source)
        revision = known.revision if known else None
        expected = cls.extra_files if cls.expected_files is None else cls.expected_files
        return Files(source, cls.required_files, cls.extra_files, revision, expected=expected)

    @classmethod
    def choose_source(cls, name: str, named: str | None) -> str:
        """The source that the job names, or else the default. It is empty for a model with no weights."""
        source = named or (cls.pretrained[0].source if cls.pretrained else "")
        if source and not cls.required_files:
            raise InputError(f"{name} lists no files to read from {source}. Name it with no source.")
        if cls.required_files and not source:
            raise InputError(f"{name} has no default weights. Name a folder or a hub model as {name}:SOURCE.")
        return source


@dataclass(frozen=True)
class Model:
    """A spec whose weights have been fetched."""

    spec: Spec[Any]
    weights: Sequence[Weights]
    settings: object = None
    """As `Spec.settings` gave them."""

    @cached_property
    def key(self) -> str:
        return content_key([weights.revision for weights in self.weights], self.settings)

    @cached_property
    def file_bytes(self) -> int:
        return sum(part.file_bytes for part in self.weights)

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


def first_on_disk(*choices: Files) -> Files:
    """Or else the first. Older weights that a user has stay in use, since stored takes are keyed by them."""
    return next((files for files in choices if replace(files, expected=()).is_cached()), choices[0])


def in_hub_cache(source: str, name: str) -> bool:
    """Whether any revision has the file. Revisions share the files that they have in common."""
    return any(_repository(source).glob(f"snapshots/*/{name}"))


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


def model_digest(path: Path) -> str:
    """A large file's hash is remembered until its size, inode or either of its times changes."""
    status = path.stat()
    if status.st_size < SLOW_TO_HASH_BYTES or abs(time.time() - status.st_ctime) < CLOCK_TICK_S:
        return file_digest(path)
    stamp = content_key(status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
    record = user_cache_path("besttake") / "digests" / content_key(str(path.resolve()))
    with suppress(OSError, ValueError):
        if found := re.fullmatch(rf"{stamp} ([0-9a-f]{{64}})", record.read_text(encoding="ascii")):
            return found[1]
    digest = file_digest(path)
    with suppress(OSError):  # A cache that cannot be written costs only the time.
        record.parent.mkdir(parents=True, exist_ok=True)
        record.write_text(f"{stamp} {digest}", encoding="ascii")
    return digest


def _names(folder: Path, files: Files) -> tuple[str, ...]:
    matches = (path.relative_to(folder).as_posix() for extra in files.extras for path in folder.glob(extra))
    return tuple(sorted({*files.required, *matches}))


def _lacking(snapshot: Path, files: Files) -> list[Path]:
    """The expected files that another program may have left out. Each is the mark that would excuse it."""
    marks = snapshot.parents[1] / ".no_exist" / snapshot.name  # Where the hub's client keeps its own.
    unmatched = (marks / content_key(name) for name in files.expected if not any(snapshot.glob(name)))
    return [mark for mark in unmatched if not mark.exists()]


def _own_ref(files: Files) -> str:
    """In the hub's cache, it names the commit that these files were downloaded at.

    Models that share a repository have one each, so that fetching one does not move another.
    """
    return f"besttake-{content_key(sorted(files.required))[:12]}"


def _repository(source: str) -> Path:
    """Its folder in the hub's cache. The client would find it too, but is slow to import."""
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE, f"models--{source.replace('/', '--')}")


def _cached_snapshot(files: Files) -> Path | None:
    """A revision that is in use comes before the pinned one, since stored takes are keyed by it."""
    repository = _repository(files.source)
    refs = (repository / "refs" / name for name in (_own_ref(files), "main"))
    commits = [ref.read_text(encoding="ascii") for ref in refs if ref.is_file()]
    for commit in filter(None, [*commits, files.revision]):
        snapshot = repository / "snapshots" / commit
        if all((snapshot / name).is_file() for name in files.required):
            return snapshot
    return None


def _download_snapshot(files: Files, partial: Path | None) -> Path:
    """A `partial` snapshot is completed at its own commit."""
    from huggingface_hub import constants, hf_hub_download, model_info

    name, revision, file = files.source, partial.name if partial else files.revision, ""
    try:
        extras = []
        if files.extras:
            # `snapshot_download` would pass off a partial snapshot as whole when the hub does not answer.
            listing = model_info(name, revision=revision, timeout=constants.HF_HUB_ETAG_TIMEOUT)
            revision, listed = listing.sha, (sibling.rfilename for sibling in listing.siblings or ())
            extras = [file for file in listed if files.includes(file) and file not in files.required]
        # The required files come last, so that having them all proves that a download was not cut short.
        for file in (*extras, *files.required):
            snapshot = Path(hf_hub_download(name, file, revision=revision)).parents[file.count("/")]
            revision = snapshot.name  # The latest could change between two files.
    except Exception as error:  # The client raises from three unrelated families: OS, HTTP and its own.
        if partial and not file:
            # With no listing, it may be all that this checkpoint has. If not, its loader says what it lacks.
            return partial
        raise ModelError(download_failure(name, file, error)) from error
    # Without a ref, the snapshot would give way to any "main" that another program downloads later.
    with suppress(OSError):
        (snapshot.parents[1] / "refs").mkdir(exist_ok=True)
        (snapshot.parents[1] / "refs" / _own_ref(files)).write_text(snapshot.name, encoding="ascii")
        for mark in _lacking(snapshot, files):  # This checkpoint has no such file.
            mark.parent.mkdir(parents=True, exist_ok=True)
            mark.touch()
    return snapshot
