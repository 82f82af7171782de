"""Write a voice's slices as WAV files, in place of its earlier ones."""

import re
from collections.abc import Sequence
from pathlib import Path

from besttake.audio.encode import to_bytes
from besttake.errors import OnWarning
from besttake.store.database import open_store
from besttake.store.schema import Purpose
from besttake.voices.slices import Slice


def write_slices(slices: Sequence[Slice], folder: Path, may_replace: bool, warn: OnWarning) -> list[Path]:
    """Each is named by its voice, start and end. With `may_replace`, a file in the way is moved aside."""
    voice = slices[0].voice
    names = [
        f"{voice.name}_{each.start_s:08.2f}-{each.start_s + each.audio.seconds:08.2f}.wav" for each in slices
    ]
    with open_store(folder, warn, Purpose.SLICES) as store:
        store.outputs.claim(names, [voice.path], may_replace)
        for name, each in zip(names, slices, strict=True):
            store.outputs.write(name, to_bytes(each.audio, "WAV", comment=None))
        is_its_slice = re.compile(rf"{re.escape(voice.name)}_[\d.]+-[\d.]+\.wav").fullmatch
        store.outputs.warn_of_removal(store.outputs.remove_stale(is_its_slice))
    return [folder / name for name in names]
