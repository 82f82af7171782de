"""Compare a submission's files with real recordings of the same lines."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from besttake.audio.decode import decode_recording
from besttake.audio.sound import Audio
from besttake.errors import InputError
from besttake.judges.inspection import has_speech


@dataclass(frozen=True)
class AcousticsRow:
    language: str
    voice: str
    line: int
    mcd: float | None
    f0_rmse_hz: float | None
    f0_correlation: float | None
    voicing_error: float | None


def against_recording(made: Audio, path: Path, warn: Callable[[str], None]) -> dict[str, float | None] | None:
    """A recording that cannot be used costs its own line's figures, and no others."""
    from besttake.scoring.acoustics import LONGEST_S, compare_acoustics

    try:
        real = decode_recording(path)
    except InputError as error:
        warn(str(error))
        return None
    if max(made.seconds, real.seconds) > LONGEST_S:
        warn(f"{path}: it or its line's file is longer than {LONGEST_S} s, so the two are not compared.")
    elif not has_speech(real):
        warn(f"{path}: the recording is silent, so it is not compared.")
    else:
        return vars(compare_acoustics(made, real))
    return None
