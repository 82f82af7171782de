"""`run.json`: what was asked for, what ran, and what it cost."""

import json
import platform
from collections.abc import Mapping
from dataclasses import asdict
from importlib.metadata import version

from besttake.engines.apart.environments import pins
from besttake.plan import Plan
from besttake.results import Summary
from besttake.run.models import Models
from besttake.run.tally import Tally
from besttake.store.outputs import RECORD, Outputs
from besttake.store.record import FORMAT

_PACKAGES = (
    "besttake",
    "torch",
    "torchaudio",
    "transformers",
    "f5-tts",
    "omnivoice",
    "speechbrain",
    "onnxruntime",
    "numpy",
)


def write_record(
    plan: Plan, models: Mapping[str, Models], summary: Summary, tally: Tally, outputs: Outputs
) -> None:
    record = {
        "format": FORMAT,
        "preset": plan.preset,
        "devices": plan.placement.devices,
        "settings": plan.job.model_copy(update={"lines": []}).settings(),
        "rate": plan.rate,
        "models": {language: each.describe() for language, each in models.items()},
        **({"watermark": plan.watermark.describe()} if plan.watermark else {}),
        "licences": {source: asdict(licence) for source, licence in plan.licences.items()},
        "versions": {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES},
        "environments": {
            engine.name: pins(engine.requirements)
            for part in plan.parts
            for engine in part.cast.engines.values()
            if engine.requirements
        },
        "voices": {
            voice.name: {
                "key": voice.key,
                "seconds": round(voice.recording.seconds, 2),
                "slices": len(slices),
            }
            for voice, slices in plan.slices.items()
        },
        "flagged": [asdict(line) for line in summary.flagged],
        "missing": sorted(set(plan.files) - set(summary.paths)),
        "files": summary.paths,
    }
    work = {
        "counts": summary.counts(),
        "speech_s": round(tally.speech_s, 2),
        "seconds": {
            stage: round(seconds, 2)
            for stage, seconds in {**tally.stage_seconds, "total": summary.seconds}.items()
        },
    }
    # A repeat that did nothing leaves the same bytes, and with them the figures of the run that did the work.
    head = _encode(record).removesuffix(b"\n}\n")
    path = outputs.folder / RECORD
    if summary.takes_made or not (path.is_file() and path.read_bytes().startswith(head)):
        outputs.write(RECORD, _encode(record | work))


def _encode(record: Mapping[str, object]) -> bytes:
    return (json.dumps(record, indent=2, ensure_ascii=False) + "\n").encode(errors="backslashreplace")
