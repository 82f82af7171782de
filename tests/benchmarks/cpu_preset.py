"""One real job with the cpu preset, several ways, against the time of its bare model calls.

The baseline is the time spent inside Kokoro, GE2E's network and Whisper's decoder when one
process runs the job with every core. Starting workers and loading models are left out of every time.
"""

import json
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

sys.path.insert(0, str(Path(__file__).parents[2]))

import typer

from besttake.commands.render import render
from besttake.job import load_job
from besttake.models.library_logs import quieten_libraries
from besttake.plan.plan import plan_job
from besttake.text.readers.files import read_text
from besttake.workers import local
from tests.support.stand_ins import WorkerThread


def run(job, out, **flags):
    plan = plan_job(load_job(None, job | flags | {"out": out}))
    summary = render(plan)
    seconds = json.loads((out / "run.json").read_bytes())["seconds"]
    (voice,) = summary.voices
    return {
        "workers": len(plan.placement.devices),
        "seconds": round(
            seconds["total"] - seconds["fetch"] - seconds["load"] / len(plan.placement.devices), 1
        ),
        "takes": summary.takes_made,
        "transcripts": summary.transcripts_made,
        "similarity_heldout": round(voice.similarity_heldout, 4),
        "cer": round(voice.cer, 4),
    }


def bare_seconds(job, out):
    import onnxruntime
    import torch

    from besttake.engines.kokoro.decoder import Decoder
    from besttake.judges.asr.whisper.decoder import GreedyDecoder

    spent = Counter()

    def timed(name, call):
        def wrapper(*arguments, **options):
            started = time.perf_counter()
            result = call(*arguments, **options)
            spent[name] += time.perf_counter() - started
            return result

        return wrapper

    calls = {
        "kokoro": (onnxruntime.InferenceSession, "run"),
        "kokoro's decoder": (Decoder, "__call__"),
        "ge2e": (torch.nn.LSTM, "forward"),
        "whisper": (GreedyDecoder, "decode"),
    }
    with ExitStack() as patches:
        patches.enter_context(mock.patch.object(local, "WorkerProcess", WorkerThread))
        for name, (owner, method) in calls.items():
            patches.enter_context(mock.patch.object(owner, method, timed(name, getattr(owner, method))))
        run(job, out, device="cpu")
    return spent


def main(text: Path, voice: Path, language: str = "en", lines: int = 3, audition: int = 12):
    quieten_libraries()
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        (work / "lines.txt").write_text(
            "\n".join(line.text for line in read_text(text).lines[:lines]), "utf-8"
        )
        job = {"text": work / "lines.txt", "voices": [voice], "language": language}
        job |= {"preset": "cpu", "audition": audition, "engines": {"kokoro": {"learning_steps": 0}}}
        ways = {
            "default": {},
            "one worker": {"device": "cpu"},
        }
        results = {name: run(job, work / name, **flags) for name, flags in ways.items()}
        bare = bare_seconds(job, work / "bare")
    print("bare calls", {name: round(seconds, 1) for name, seconds in bare.items()})
    for name, result in results.items():
        result["over_bare_calls"] = round(result["seconds"] / bare.total(), 2)
        print(name, result)
    print(json.dumps({"bare_seconds": round(bare.total(), 1), **results}))


if __name__ == "__main__":
    typer.run(main)
