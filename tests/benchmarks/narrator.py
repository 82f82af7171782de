"""How alike neighbouring sentences are: in a book, from one slice with one take, and with a free search.

The figures are taken from the finished M4B, cut at its subtitles. The last line is JSON.
"""

import json
import sys
import tempfile
from itertools import pairwise
from pathlib import Path
from typing import Annotated

sys.path.insert(0, str(Path(__file__).parents[2]))

import numpy as np
import pysubs2
import typer

import besttake
from besttake.audio.decode import Recording
from besttake.audio.levels import frame_levels, speech_level_db
from besttake.audio.sound import Audio
from besttake.judges.registry import speaker_spec
from besttake.judges.speaker.ge2e.spec import Ge2eSpec
from besttake.models.weights import load
from besttake.text.duration import spoken_seconds

WAYS = {
    "book": {},
    "one slice, one take": {"takes": 1, "extra_takes": 0},
    "free search": {"steady": False},
}


def steps(values):
    return np.abs(np.diff(values))


def measure(summary, judges):
    whole = Recording(summary.out / summary.paths[0]).read()
    cues = pysubs2.load(summary.out / summary.paths[1])
    clips = [
        Audio(
            np.array(whole.samples[cue.start * whole.rate // 1000 : cue.end * whole.rate // 1000]), whole.rate
        )
        for cue in cues
    ]
    paces = [np.log(clip.seconds / spoken_seconds(cue.text)) for clip, cue in zip(clips, cues, strict=True)]
    (voice,) = summary.voices
    figures = {
        name: np.mean([a @ b for a, b in pairwise(judge.embed(clips))]) for name, judge in judges.items()
    }
    figures |= {
        "pace_change": steps(paces).mean(),
        "level_change_db": steps([speech_level_db(frame_levels(clip)) for clip in clips]).mean(),
        "similarity": voice.similarity,
        "cer": voice.cer,
        "flagged": len(summary.flagged),
        "cues": len(cues),
        "takes_made": summary.takes_made,
        "real_time_factor": summary.seconds / whole.seconds,
    }
    return {name: round(float(value), 4) for name, value in figures.items()}


def main(
    book: Path,
    chapter: int,
    voice: Path,
    second_speaker_model: Annotated[str | None, typer.Option(help="As for --speaker.")] = None,
    out: Annotated[Path | None, typer.Option(help="A folder in which to keep the takes.")] = None,
):
    judges = {"ge2e": load(Ge2eSpec.configure("ge2e"))}
    if second_speaker_model:
        judges["second"] = load(speaker_spec(second_speaker_model))
    results = {}
    with tempfile.TemporaryDirectory() as scratch:
        job = {"book": {"file": book, "chapters": chapter}, "voices": voice, "out": out or scratch}
        for name, settings in WAYS.items():
            results[name] = measure(besttake.render(**job, **settings), judges)
            print(name, results[name], flush=True)
    print(json.dumps(results))


if __name__ == "__main__":
    typer.run(main)
