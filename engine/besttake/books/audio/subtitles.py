"""SRT and WebVTT: a cue for each take, with its chunk as it was written."""

import html
from collections.abc import Iterable, Iterator

import regex

from besttake.audio.sound import SYNTHETIC

Cue = tuple[float, float, str]
"""Its start and end in seconds, and its text."""

# SRT has no escapes. An invisible joiner keeps a player from taking these for a tag, a style or a time.
_SRT_MARKUP = regex.compile(r"(?<=<)(?=\s*/?\s*\p{L})|(?<=\{)(?=\\|\p{L}:)|(?<=\\)(?=[Nnh])|(?<=--)(?=>)")


def srt(cues: Iterable[Cue]) -> Iterator[str]:
    for number, (start_s, end_s, text) in enumerate(cues, 1):
        inert = _SRT_MARKUP.sub("\u2060", " ".join(text.split()))
        yield f"{number}\n{_time(start_s, ',')} --> {_time(end_s, ',')}\n{inert}\n\n"


def vtt(cues: Iterable[Cue]) -> Iterator[str]:
    yield f"WEBVTT\n\nNOTE {SYNTHETIC}\n\n"
    for start_s, end_s, text in cues:
        inert = html.escape(" ".join(text.split()), quote=False)
        yield f"{_time(start_s, '.')} --> {_time(end_s, '.')}\n{inert}\n\n"


def _time(seconds: float, point: str) -> str:
    minutes, milliseconds = divmod(round(1000 * seconds), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds // 1000:02}{point}{milliseconds % 1000:03}"
