"""Write a book's formats: MP3 and M4B through PyAV, a block at a time, and SRT and WebVTT subtitles."""

import html
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import accumulate
from pathlib import Path
from typing import Any

import av
import regex
from av.stream import Disposition

from besttake.audio.sound import SYNTHETIC, Samples
from besttake.errors import BesttakeError

MP3_RATE, MP3_BITS = 44_100, 192_000
AAC_BITS = 64_000
AAC_FRAME = 1_024
BOOK_BYTES_A_SECOND = (MP3_BITS + 2 * AAC_BITS) / 8
"""The disk that a book takes. AAC counts twice: in the M4B, and track by track in the store."""
_AAC_RATES = (22_050, 24_000, 32_000, 44_100, 48_000)
_NERO_LIMIT = 255
"""The most chapters in an MP4's Nero chapter list, and the most bytes in a title there."""
_REPEATABLE = {"fflags": "+bitexact"}


Cue = tuple[float, float, str]
"""A subtitle's start and end in seconds, and its text."""
# SRT has no escapes. An invisible joiner keeps a player from taking these for a tag, a style or a time.
_SRT_MARKUP = regex.compile(r"(?<=<)(?=\s*/?\s*\p{L})|(?<=\{)(?=\\|\p{L}:)|(?<=\\)(?=[Nnh])|(?<=--)(?=>)")


def check_encoders() -> None:
    if lacking := {"aac", "libmp3lame"} - av.codecs_available:
        raise BesttakeError(
            f"This PyAV has no {' or '.join(sorted(lacking))} encoder. Install its official wheel."
        )


def aac_rate(rate: int) -> int:
    return next((each for each in _AAC_RATES if each >= rate), _AAC_RATES[-1])


def write_mp3(path: Path, blocks: Iterable[Samples], tags: Mapping[str, str], cover: bytes) -> None:
    # Windows shows no later version of ID3.
    with _open(path, "mp3", {"id3v2_version": "3"}) as file:
        file.metadata.update(tags)
        stream = file.add_stream("libmp3lame", MP3_RATE, layout="mono", bit_rate=MP3_BITS)
        _attach(file, cover)
        for packet in _encode(stream, blocks):
            file.mux(packet)


def write_aac(path: Path, blocks: Iterable[Samples], rate: int) -> None:
    """`blocks` make up whole frames, and open on silence.

    The encoder's own leading frame can therefore go. That leaves a packet for each 1,024 samples, so that
    tracks can be joined without encoding them again, and with no delay for a player to allow for.
    """
    with _open(path, "mp4") as file:
        stream = file.add_stream("aac", rate, {"aac_coder": "fast"}, layout="mono", bit_rate=AAC_BITS)
        for packet in _encode(stream, blocks):
            if packet.pts >= 0:
                file.mux(packet)


def write_m4b(
    path: Path, tracks: Sequence[tuple[str, Path, int]], rate: int, tags: Mapping[str, str], cover: bytes
) -> None:
    """`tracks` has each one's title, AAC and length in samples."""
    edges = [0, *accumulate(length for _, _, length in tracks)]
    # A player that reads the older list would show it cut short.
    flags = "+faststart" + ("+disable_chpl" if len(tracks) > _NERO_LIMIT else "")
    with _open(path, "mp4", {"movflags": flags, "brand": "M4B "}) as file:
        file.metadata.update(tags)
        file.set_chapters(
            [
                {
                    "id": index,
                    "start": edges[index],
                    "end": edges[index + 1],
                    "time_base": Fraction(1, rate),
                    "metadata": {"title": title.encode()[:_NERO_LIMIT].decode(errors="ignore")},
                }
                for index, (title, _, _) in enumerate(tracks)
            ]
        )
        with av.open(str(tracks[0][1].resolve())) as first:
            stream = file.add_stream_from_template(first.streams.audio[0])
        _attach(file, cover)
        for (_, aac, _), start in zip(tracks, edges, strict=False):
            with av.open(str(aac.resolve())) as track:
                for index, packet in enumerate(each for each in track.demux() if each.size):
                    packet.pts = packet.dts = start + index * AAC_FRAME
                    packet.stream = stream
                    file.mux(packet)


def _open(path: Path, container: str, options: Mapping[str, str] = {}) -> Any:
    # A whole path cannot be taken for a URL, as "notes:1/x" could.
    return av.open(str(path.resolve()), "w", container, container_options={**_REPEATABLE, **options})


def _encode(stream: Any, blocks: Iterable[Samples]) -> Iterator[Any]:
    done = 0
    for block in blocks:
        frame = av.AudioFrame.from_ndarray(block[None], "fltp", "mono")
        frame.sample_rate, frame.time_base, frame.pts = stream.rate, Fraction(1, stream.rate), done
        done += len(block)
        yield from stream.encode(frame)
    yield from stream.encode(None)


def _attach(file: Any, cover: bytes) -> None:
    from PIL import Image

    width, height = Image.open(io.BytesIO(cover)).size
    stream = file.add_mux_stream("mjpeg", width=width, height=height)
    stream.disposition = Disposition.attached_pic
    stream.metadata["comment"] = "Cover (front)"
    packet = av.Packet(cover)
    packet.stream, packet.time_base, packet.pts, packet.dts = stream, Fraction(1), 0, 0
    file.mux(packet)


def srt(cues: Iterable[Cue]) -> Iterator[str]:
    for number, (start_s, end_s, text) in enumerate(cues, 1):
        inert = _SRT_MARKUP.sub("\u2060", " ".join(text.split()))
        yield f"{number}\n{_timestamp(start_s, ',')} --> {_timestamp(end_s, ',')}\n{inert}\n\n"


def vtt(cues: Iterable[Cue]) -> Iterator[str]:
    yield f"WEBVTT\n\nNOTE {SYNTHETIC}\n\n"
    for start_s, end_s, text in cues:
        inert = html.escape(" ".join(text.split()), quote=False)
        yield f"{_timestamp(start_s, '.')} --> {_timestamp(end_s, '.')}\n{inert}\n\n"


def _timestamp(seconds: float, point: str) -> str:
    minutes, milliseconds = divmod(round(1000 * seconds), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds // 1000:02}{point}{milliseconds % 1000:03}"
