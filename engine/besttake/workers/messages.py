"""What passes between the coordinator and a worker. None of it names a file, but for a model's weights."""

from collections.abc import Sequence
from dataclasses import dataclass

from besttake.audio.edit import join
from besttake.audio.encode import from_bytes, to_bytes
from besttake.audio.sound import Audio
from besttake.takes import Flag


@dataclass(frozen=True)
class Cue:
    """A request with keys in place of its references, which are large, and so are sent only when wanted."""

    spoken: str
    seed: int
    slice_key: str
    transcript: str
    voice_key: str | None


@dataclass(frozen=True)
class Wanted:
    """A worker's answer to cues whose references it does not hold."""

    keys: frozenset[str]


@dataclass(frozen=True)
class MadeTake:
    flag: Flag | None
    flac: bytes | None = None
    """Tidied, and absent if the take is broken."""
    seconds: float | None = None
    error: str = ""

    @classmethod
    def of(cls, audio: Audio, flag: Flag | None = None) -> "MadeTake":
        return cls(flag, to_bytes(audio, "FLAC"), audio.seconds)


@dataclass(frozen=True)
class StoredClip:
    """Takes as the store holds them. Whoever wants the sound does the decoding."""

    flacs: Sequence[bytes]
    pauses_s: Sequence[float]

    def decode(self) -> Audio:
        """Just what the judges hear, and what is written."""
        return join([from_bytes(flac) for flac in self.flacs], self.pauses_s)
