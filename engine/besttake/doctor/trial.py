"""Speak one sentence through the same path as a run, and have the recogniser check it."""

import csv
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from besttake.errors import InputError
from besttake.job import load_job
from besttake.languages import language_code
from besttake.plan import Plan, plan_job
from besttake.results import LineRow, Summary
from besttake.search.sentences import SENTENCES
from besttake.writers.tables import TABLES

VOICE = Path(__file__).with_name("synthetic-piper.ogg")
"""scripts/make_demo_voice.py makes it."""
EXTRA_TAKES = 2
"""A sound engine has the odd bad take."""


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
    text = scratch / "sentence.txt"
    text.write_text(" ".join((sentence or SENTENCES[language][0]).split()), encoding="utf-8")
    own_voice = {} if "voices" in flags else {"voices": [VOICE], "voice_language": "en"}
    fixed = {"text": text, "language": language, "takes": 1, "extra_takes": EXTRA_TAKES}
    return plan_job(load_job(None, {"out": scratch / "run", **own_voice, **flags, **fixed}))


def read_trial(plan: Plan, summary: Summary) -> Trial:
    ((line,),), (voice,) = (part.chunks for part in plan.parts), summary.voices
    with (plan.job.out / TABLES[LineRow]).open(encoding="utf-8", newline="") as file:
        heard = "".join(row["heard"] for row in csv.DictReader(file))
    flags = "".join(each.flags for each in summary.flagged)
    return Trial(
        not flags, line.text, heard, voice.cer, voice.similarity, flags, voice.takes, summary.seconds
    )
