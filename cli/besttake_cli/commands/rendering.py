"""What `run`, `book` and `retake` share: carry out a plan, or only cost it, and print the outcome."""

import sys
from collections.abc import Sequence
from dataclasses import asdict

import typer

from besttake.commands.render import render, render_sample
from besttake.commands.retake import Retake, retake
from besttake.commands.stream import Stream
from besttake.job import Job
from besttake.plan.estimates import estimate
from besttake.plan.plan import Plan
from besttake.results.lines import FlaggedLine
from besttake.results.summary import Summary
from besttake.store.layout import REPORT
from besttake_cli.display.progress import watch, watch_run
from besttake_cli.display.summary import (
    announce,
    describe,
    list_flagged,
    print_summary,
    warn_of_devices,
)
from besttake_cli.display.terminal import inform, print_json


def print_cost(plan: Plan, json: bool) -> None:
    cost = estimate(plan)
    announce(plan, cost)
    warn_of_devices(plan)
    if json:
        print_json(
            plan.counts()
            | {
                "download_bytes": cost.downloads.total_bytes,
                "memory_bytes_estimated": cost.memory_bytes,
                "disk_bytes_estimated": cost.disk_bytes,
                "seconds_estimated": cost.seconds,
                "speed_is_measured": cost.is_measured,
            }
        )
    else:
        typer.echo(f"{describe(plan)}\n{cost.describe()}")


def render_plan(plan: Plan, may_replace: bool, json: bool, stream: bool) -> None:
    with watch_run(plan, stream) as on_event:
        summary = render(plan, on_event, may_replace=may_replace)
    _conclude(summary, plan, json, stream)


def render_stream(job: Job, may_replace: bool, json: bool) -> None:
    if sys.stdin.isatty():
        inform("Type a line at a time, and Ctrl-D after the last.")
    with watch(None, "takes", lambda: None, results=sys.stdout) as on_event:
        stream = Stream(job, sys.stdin.buffer, may_replace, on_event)
        plan = stream.first_plan()
    with watch_run(plan, stream=True, is_whole=False) as on_event:
        summary = stream.render(plan, on_event)
    _conclude(summary, plan, json, stream=True)
    if stream.rows_refused:
        raise typer.Exit(1)


def render_retake(planned: Retake, json: bool, stream: bool) -> None:
    plans = [each.plan for each in planned.changes]
    with watch_run(plans[0], stream, is_whole=False, total=sum(plan.takes for plan in plans)) as on_event:
        summary = retake(planned, on_event)
    _conclude(summary, plans[0], json, stream)


def _conclude(summary: Summary, plan: Plan, json: bool, stream: bool) -> None:
    """A stream is followed by a summary only if that is asked for in JSON, so that every row parses."""
    list_flagged(summary.flagged, REPORT)
    if json:
        audit = {"audit": list(map(asdict, summary.audit))} if summary.audit else {}
        print_json({**summary.counts(), "seconds": round(summary.seconds, 2), **audit})
    elif not stream:
        print_summary(summary, plan)
    exit_if_faulty(summary.flagged, plan)


def render_book_sample(plan: Plan, json: bool, stream: bool) -> None:
    with watch_run(plan, stream) as on_event:
        path, flagged = render_sample(plan, on_event)
    list_flagged(flagged)
    if json:
        print_json({"path": path, "flagged": len(flagged)})
    elif not stream:
        typer.echo(path)
    exit_if_faulty(flagged, plan)


def exit_if_faulty(flagged: Sequence[FlaggedLine], plan: Plan) -> None:
    if any(plan.job.strict or not line.written for line in flagged):
        raise typer.Exit(1)
