"""Speak one sentence through the same path as a run, and have the recogniser check it."""

import csv
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from besttake.errors import InputError
from besttake.job import load_job
from besttake.languages import language_code
from besttake.plan import Plan, plan_job
from besttake.results import LineRow, Summary
from besttake.search.line import ROUND
from besttake.search.sentences import SENTENCES
from besttake.writers.tables import TABLES

VOICE = Path(__file__).with_name("synthetic-piper.ogg")
"""scripts/make_demo_voice.py makes it."""
EXTRA_TAKES = 2
"""A sound engine has the odd bad take."""
UNLIKE = {"ecapa": 0.2, "ge2e": 0.6}
"""For each speaker judge, a similarity that strangers reach and a working engine passes with ease."""


@dataclass(frozen=True)
class Trial:
    passed: bool
    text: str
    heard: str
    cer: float | None
    similarity: float | None
    flags: str
    takes: int
    seconds: float


def plan_trial(flags: Mapping[str, Any], sentence: str | None, scratch: Path) -> Plan:
    """`flags` are a job's. Only `engine` is needed."""
    language = language_code(flags.get("language", "en"))
    if not sentence and language not in SENTENCES:
        raise InputError(f"besttake has no sentence in {language!r}. Give one with --sentence.")
    own_voice = (
        {}
        if "voices" in flags
        else {"voices": [VOICE], "voice_language": "en", "slices": {"length_s": 7, "hop_s": 1}}
    )
    fixed = {
        "lines": [sentence or SENTENCES[language][0]],
        "language": language,
        "takes": 1,
        "extra_takes": EXTRA_TAKES,
    }
    plan = plan_job(load_job(None, {"out": scratch / "run", **own_voice, **flags, **fixed}))
    (engine,) = plan.parts[0].cast.engines.values()
    # Where a run would batch, so does the trial, from slices of unequal lengths.
    takes = min(ROUND, engine.batch_size(plan.crew.devices[0]))
    return replace(plan, job=plan.job.model_copy(update={"takes": takes}))


def read_trial(plan: Plan, summary: Summary) -> Trial:
    ((line,),), (voice,) = (part.chunks for part in plan.parts), summary.voices
    with (plan.job.out / TABLES[LineRow]).open(encoding="utf-8", newline="") as file:
        heard = "".join(row["heard"] for row in csv.DictReader(file))
    flags = "".join(each.flags for each in summary.flagged)
    if voice.similarity is not None and voice.similarity < UNLIKE.get(plan.parts[0].cast.speaker.name, -1):
        flags = f"{flags} unlike_the_voice".strip()
    return Trial(
        not flags, line.text, heard, voice.cer, voice.similarity, flags, voice.takes, summary.seconds
    )
