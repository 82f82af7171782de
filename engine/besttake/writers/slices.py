"""Write a voice's slices as WAV files, replacing its earlier ones.

Each file ends in a tag: a RIFF chunk with the keys of its recording, and a checksum of the file's name and
content. So the folder needs no ledger, and a slice that a user has edited or renamed is never removed.
"""

import os
import re
import struct
import unicodedata
from collections.abc import Collection, Sequence
from contextlib import suppress
from enum import Enum, auto
from itertools import pairwise, product
from pathlib import Path

import soundfile

from besttake.atomic import scratch_file_beside, set_aside
from besttake.audio.encode import from_bytes, to_bytes
from besttake.audio.levels import frame_size
from besttake.errors import InputError, OnWarning, ignore, listed
from besttake.keys import content_key, digest
from besttake.store.layout import REPLACED
from besttake.voices.recordings import Voice
from besttake.voices.slices import Slice

_NAME = re.compile(r"(?P<voice>.+)_(?P<start>\d{5,}\.\d\d)-(?P<end>\d{5,}\.\d\d)\.wav")
_KEY_BYTES = 32
_TAG_HEADER = b"bstk" + struct.pack("<I", 3 * _KEY_BYTES)
_TAG_BYTES = len(_TAG_HEADER) + 3 * _KEY_BYTES


class _Kind(Enum):
    """What a file turns out to be, that is named like one of the voice's slices."""

    TAGGED = auto()
    """It has a valid tag for this voice."""
    SAME_SAMPLES = auto()
    """It has no tag, as earlier releases wrote none, but matches part of the recording byte for byte."""
    SAME_FORMAT = auto()
    """It has no tag and other samples: it is from an earlier recording, or it was edited."""
    FOREIGN = auto()


def write_slices(
    slices: Sequence[Slice],
    folder: Path,
    replace: bool = False,
    warn: OnWarning = ignore,
) -> list[Path]:
    """Each is named by its voice, start and end. `replace` allows writing over a file that is not a slice."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: this is a file. Give a folder for --out.")
    voice, wanted = slices[0].voice, {folder / _file_name(slice_): slice_ for slice_ in slices}
    kinds = _earlier_files(voice, folder)
    for path, slice_ in wanted.items():
        is_in_the_way = os.path.lexists(path) and kinds.get(path, _Kind.FOREIGN) is _Kind.FOREIGN
        # A truncated copy of the slice is what an earlier release left when it was killed.
        if is_in_the_way and not (
            path.is_file() and (replace or _untagged_wav(slice_).startswith(path.read_bytes()))
        ):
            raise InputError(
                f"{path}: in the way, and not as slice wrote it of this recording. "
                "Move it, choose another --out, or add --replace."
            )
    if doubtful := [path for path, kind in kinds.items() if kind is _Kind.SAME_FORMAT]:
        for path in doubtful:
            set_aside(path, folder / REPLACED)
        warn(
            f"Moved {listed(doubtful, 1)}, which seem to be of an earlier recording, to {folder / REPLACED}."
        )
    for path, slice_ in wanted.items():
        with scratch_file_beside(_tagged_wav(slice_, path), path) as scratch_file:
            scratch_file.replace(path)
    others = {path: kind for path, kind in kinds.items() if not _is_among(path, wanted)}
    if stale := [path for path, kind in others.items() if kind in (_Kind.TAGGED, _Kind.SAME_SAMPLES)]:
        for path in stale:
            path.unlink()
        warn(f"Removed {listed(stale, 1)}, of the voice's earlier slices.")
    if left := [path for path, kind in others.items() if kind is _Kind.FOREIGN]:
        warn(f"Left {listed(left, 1)} among the new slices: edited, or not cut from this recording.")
    return list(wanted)


def _earlier_files(voice: Voice, folder: Path) -> dict[Path, _Kind]:
    kinds = {}
    for path in sorted(folder.glob("*.wav")):
        name = _NAME.fullmatch(unicodedata.normalize("NFC", path.name))
        if name and name["voice"] == voice.name:
            is_plain_file = path.is_file() and not path.is_symlink()
            span_s = float(name["start"]), float(name["end"])
            kinds[path] = _classify(path, voice, span_s) if is_plain_file else _Kind.FOREIGN
    if {_Kind.SAME_SAMPLES, _Kind.TAGGED} & set(kinds.values()):
        # This recording has been sliced here, so a file with other samples was edited, unless its
        # neighbour overlaps it exactly: then both are from an earlier recording.
        doubtful = [path for path, kind in kinds.items() if kind is _Kind.SAME_FORMAT]
        overlapping = {path for pair in pairwise(doubtful) if _overlap(*pair) for path in pair}
        kinds |= {path: _Kind.FOREIGN for path in doubtful if path not in overlapping}
    return kinds


def _overlap(earlier: Path, later: Path) -> bool:
    """Whether the later file's first half second is also in the earlier one."""
    first, second = (from_bytes(path.read_bytes()) for path in (earlier, later))
    return second.samples[: second.rate // 2].tobytes() in first.samples.tobytes()


def _classify(path: Path, voice: Voice, span_s: tuple[float, float]) -> _Kind:
    data = path.read_bytes()
    if data[-_TAG_BYTES:].startswith(_TAG_HEADER):
        folder_key, voice_key, checksum = struct.unpack(f"{_KEY_BYTES}s" * 3, data[-3 * _KEY_BYTES :])
        is_of_voice = folder_key == _folder_key(voice, path) or voice_key == voice.key.encode()
        return (
            _Kind.TAGGED if is_of_voice and checksum == _checksum(data[:-_KEY_BYTES], path) else _Kind.FOREIGN
        )
    frame_s = frame_size(voice.recording.rate) / voice.recording.rate
    # The name's times are rounded, so each edge may be a frame out.
    edges = ([max(0, round(time_s / frame_s) + shift) for shift in (0, -1, 1)] for time_s in span_s)
    if any(
        start < stop and _untagged_wav(voice.window(start, stop)) == data for start, stop in product(*edges)
    ):
        return _Kind.SAME_SAMPLES
    with suppress(soundfile.SoundFileError):
        audio = from_bytes(data)
        fits_name = audio.samples.ndim == 1 and abs(audio.seconds - (span_s[1] - span_s[0])) < 0.015
        if fits_name and to_bytes(audio, "WAV", comment=None) == data:
            return _Kind.SAME_FORMAT
    return _Kind.FOREIGN


def _untagged_wav(slice_: Slice) -> bytes:
    return to_bytes(slice_.audio, "WAV", comment=None)


def _tagged_wav(slice_: Slice, path: Path) -> bytes:
    body = (
        _untagged_wav(slice_)[8:] + _TAG_HEADER + _folder_key(slice_.voice, path) + slice_.voice.key.encode()
    )
    data = b"RIFF" + struct.pack("<I", len(body) + _KEY_BYTES) + body
    return data + _checksum(data, path)


def _checksum(data: bytes, path: Path) -> bytes:
    return content_key(digest(data), unicodedata.normalize("NFC", path.name)).encode()


def _folder_key(voice: Voice, path: Path) -> bytes:
    """A key of the recording's folder, relative to the slice. Another may hold a voice of the same name."""
    here, there = path.parent.resolve(), voice.path.parent.resolve()
    return content_key(os.path.relpath(there, here) if here.anchor == there.anchor else str(there)).encode()


def _is_among(path: Path, wanted: Collection[Path]) -> bool:
    """Some file systems list a name in another normal form than the one it was written in."""
    return path.with_name(unicodedata.normalize("NFC", path.name)) in wanted


def _file_name(slice_: Slice) -> str:
    return f"{slice_.voice.name}_{slice_.start_s:08.2f}-{slice_.start_s + slice_.audio.seconds:08.2f}.wav"
