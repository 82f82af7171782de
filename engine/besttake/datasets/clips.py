"""Read and write a training set's clips, as manifests in NeMo's format."""

import json
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import soundfile

from besttake import limits
from besttake.errors import InputError
from besttake.text.languages import language_code
from besttake.text.readers.files import parse_json, read_text

SPLITS = ("train", "dev")
LONGEST_S = 30.0
"""No engine here was trained on longer clips."""
MAX_LISTED = 20


@dataclass(frozen=True)
class TrainingClip:
    """One utterance: a row of a manifest."""

    audio: Path
    text: str
    seconds: float
    speaker: str
    language: str
    place: str
    """Where it came from, for messages: a file and row, or a run and line."""
    extra: Mapping[str, Any] = field(default_factory=dict)
    """The row's other fields, which are written back unchanged."""

    @property
    def spoken_as(self) -> str:
        """The language whose rules and models are used: a related one, if its own has none."""
        return str(self.extra.get("spoken_as") or self.language)

    @property
    def style(self) -> str:
        return str(self.extra.get("style") or "read").strip().lower()


class RowErrors:
    """Collects the errors of bad rows, so that the user can fix them all at once."""

    def __init__(self) -> None:
        self._found: list[str] = []

    def add(self, message: str) -> None:
        self._found.append(message)

    def raise_if_any(self) -> None:
        if more := self._found[MAX_LISTED:]:
            raise InputError("\n".join([*self._found[:MAX_LISTED], f"...and {len(more):,} more bad rows."]))
        if self._found:
            raise InputError("\n".join(self._found))


def read_clips(path: Path, defaults: Mapping[str, str], errors: RowErrors) -> list[TrainingClip]:
    """`defaults` are for fields that a row lacks. Lengths are read from the audio, whatever the rows say."""
    file, clips = read_text(path, hint="", max_bytes=limits.MANIFEST_BYTES), []
    for number, row in enumerate(file.rows, 1):
        try:
            clips += [_parse_row(row, f"{file.name}:{number}", path, defaults)] if row else []
        except InputError as error:
            errors.add(str(error))
    if not any(file.rows):
        raise InputError(f"{file.name}: it has no rows. Write a JSON object for each clip.")
    return clips


def read_set(
    path: Path, defaults: Mapping[str, str], errors: RowErrors
) -> tuple[list[TrainingClip], list[TrainingClip]]:
    """The training and dev clips of a set's folder. A single manifest has no dev clips."""
    if not path.is_dir():
        return read_clips(path, defaults, errors), []
    train, dev = (path / f"{split}.jsonl" for split in SPLITS)
    has_dev = dev.is_file() and dev.stat().st_size
    return read_clips(train, defaults, errors), read_clips(dev, defaults, errors) if has_dev else []


def format_manifest(
    clips: Iterable[TrainingClip], paths: Mapping[Path, str], speakers: Sequence[str]
) -> bytes:
    """A manifest's bytes. `paths` has each audio file's path, relative to the manifest's folder."""
    numbers = {name: number for number, name in enumerate(speakers)}
    rows = (
        {
            "audio_filepath": paths[clip.audio],
            "text": clip.text,
            "duration": round(clip.seconds, 4),
            "speaker": numbers[clip.speaker],
            "speaker_name": clip.speaker,
            "language": clip.language,
            **clip.extra,
        }
        for clip in clips
    )
    return "".join(f"{json.dumps(row, ensure_ascii=False)}\n" for row in rows).encode(
        errors="backslashreplace"
    )


def _parse_row(row: str, place: str, path: Path, defaults: Mapping[str, str]) -> TrainingClip:
    if not isinstance(given := parse_json(row, place), dict):
        raise InputError(f"{place}: not a JSON object. Write one with audio_filepath and text.")
    filled = {name: value for name, value in given.items() if value not in (None, "")}
    values = {**defaults, **{"language" if name == "lang" else name: value for name, value in filled.items()}}
    text, file = values.pop("text", ""), values.pop("audio_filepath", None)
    if not (isinstance(text, str) and any(map(str.isalnum, text))):
        raise InputError(f"{place}: its text is empty. Write what is said, or remove the row.")
    if values.get("offset"):
        raise InputError(f"{place}: it has an offset, and a clip has to be a whole file. Cut it out first.")
    if not isinstance(file, str):
        raise InputError(f"{place}: it has no audio_filepath. Add one, or remove the row.")
    audio = path.parent / file
    try:
        with audio.open("rb") as opened:
            seconds = soundfile.info(opened).duration
    except (OSError, ValueError, soundfile.SoundFileError) as error:
        reason = getattr(error, "strerror", None) or "not a WAV, FLAC, MP3 or Ogg file"
        raise InputError(f"{place}: its audio, {audio}, cannot be read ({reason}). Fix the row.") from None
    try:
        language = language_code(str(values.pop("language", "")))
        values |= {"spoken_as": language_code(str(values["spoken_as"]))} if "spoken_as" in values else {}
    except InputError:
        raise InputError(
            f'{place}: it has no language code. Add one such as "fr", or give one for all.'
        ) from None
    # A speaker's number is unique only within its corpus, so the folder's name is added.
    speaker = values.pop("speaker_name", None) or f"{path.resolve().parent.name}/{values.get('speaker', 0)}"
    extra = {name: value for name, value in values.items() if name not in ("speaker", "duration")}
    return TrainingClip(
        audio,
        " ".join(unicodedata.normalize("NFC", text).split()),
        seconds,
        str(speaker),
        language,
        place,
        extra,
    )
