"""Speak one sentence through the same path as a run, and have the recogniser check it."""

import csv
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from besttake.commands.render import plan_run, render
from besttake.doctor.speed import Speed, measure_speed
from besttake.errors import InputError
from besttake.job import load_job
from besttake.plan.plan import Plan
from besttake.results.rows import LineRow
from besttake.results.summary import Summary
from besttake.run.events import OnEvent
from besttake.run.session import Session
from besttake.search.line import CANDIDATES_AT_ONCE
from besttake.search.sentences import SENTENCES
from besttake.sinks.tables import TABLES
from besttake.takes import Flag
from besttake.text.languages import language_code

VOICE = Path(__file__).with_name("synthetic-piper.ogg")
"""scripts/make_demo_voice.py makes it."""
EXTRA_TAKES = 2
"""Even a working engine makes the odd bad take."""
FAST_PATH_TOLERANCE = 0.05
"""Two right ways of computing a step differ by about a hundredth in bf16."""


@dataclass(frozen=True)
class Trial:
    passed: bool
    text: str
    heard: str
    """The transcript."""
    cer: float | None
    similarity: float | None
    flags: str
    takes: int
    seconds: float
    speech_s_per_s: float | None
    slots: int | None
    fast_path_errors: dict[str, float] | None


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
    plan = plan_run(load_job(None, {"out": scratch / "run", **own_voice, **flags, **fixed}), may_replace=True)
    (engine,) = plan.parts[0].specs.engines.values()
    # Where a run would batch, so does the trial, from slices of unequal lengths.
    takes = min(CANDIDATES_AT_ONCE, engine.batch_size(plan.placement.devices[0]))
    return replace(plan, job=plan.job.model_copy(update={"takes": takes}))


def run_trial(plan: Plan, on_event: OnEvent) -> Trial:
    with Session() as session:
        summary = render(plan, on_event, session, may_replace=True)
        has_raised = any(Flag.ERROR in each.flags.split() for each in summary.flagged)
        return _read_trial(plan, summary, Speed() if has_raised else measure_speed(plan, session, on_event))


def _read_trial(plan: Plan, summary: Summary, speed: Speed) -> Trial:
    (part,) = plan.parts
    (line,), (voice,) = (
        plan.assignments.lines[part.language],
        (each for each in summary.voices if each.language == part.language),
    )
    with (plan.job.out / TABLES[LineRow]).open(encoding="utf-8", newline="") as file:
        transcript = "".join(row["heard"] for row in csv.DictReader(file) if row["language"] == part.language)
    flags = "".join(each.flags for each in summary.flagged if each.language == part.language)
    stranger = fmean(spec.stranger_similarity for spec in part.specs.speakers.values())
    if voice.similarity is not None and voice.similarity < stranger:
        flags = f"{flags} unlike_the_voice".strip()
    if not all(error <= FAST_PATH_TOLERANCE for error in (speed.fast_path_errors or {}).values()):
        flags = f"{flags} fast_path_differs".strip()
    return Trial(
        not flags,
        line.text,
        transcript,
        voice.cer,
        voice.similarity,
        flags,
        voice.takes,
        summary.seconds,
        **asdict(speed),
    )
