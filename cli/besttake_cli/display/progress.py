"""Show a run's events: a live bar on a terminal, and a plain line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import asdict, replace
from typing import TextIO

from tqdm import tqdm

from besttake.plan.estimates import estimate
from besttake.plan.plan import Plan
from besttake.run.events import (
    ChapterReady,
    Event,
    LineFinished,
    Noted,
    OnEvent,
    Progressed,
    RowRefused,
    Started,
    Warned,
)
from besttake_cli.display.summary import announce, describe
from besttake_cli.display.terminal import inform, print_json, warn

LOG_EVERY_S = 30
Show = Callable[[Progressed], None]


@contextmanager
def watch_run(
    plan: Plan, stream: bool = False, is_whole: bool = True, total: int | None = None
) -> Iterator[OnEvent]:
    """A plan that is not a whole job has no cost to show, and a bar only if it is given a `total`."""
    cost = estimate(plan)

    def on_start() -> None:
        # A run that downloads has given its cost before that.
        announce(plan, replace(cost, memory_warning=None) if cost.downloads else cost, is_whole)
        if is_whole:
            inform(describe(plan) if cost.downloads else f"{describe(plan)}\n{cost.describe()}")

    try:
        with watch(
            plan.takes if is_whole else total, "takes", on_start, sys.stdout if stream else None
        ) as on_event:
            yield on_event
    except KeyboardInterrupt:
        inform("Interrupted. Finished takes are kept: repeat the command to go on.")
        raise


@contextmanager
def watch(
    total: int | None, unit: str, on_start: Callable[[], None], results: TextIO | None = None
) -> Iterator[OnEvent]:
    """`results` gets an object for each line. A stream has no `total`, and so shows only long activities."""
    has_bar = sys.stderr.isatty() and not (results and results.isatty())
    display = _activities() if total is None else (_bar if has_bar else _log)(total, unit)
    # Whatever a model prints must not end up among the results.
    with display as show, redirect_stdout(sys.stderr):

        def on_event(event: Event) -> None:
            match event:
                case LineFinished() | RowRefused() if results:
                    print_json(asdict(event), results)
                case Started():
                    on_start()
                case Noted(message):
                    inform(message)
                case Warned(message):
                    warn(message)
                case ChapterReady(chapter, _, path):
                    inform(f"Chapter {chapter} is ready: {path}")
                case Progressed():
                    show(event)

        yield on_event


@contextmanager
def _bar(total: int, unit: str) -> Iterator[Show]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn("{task.fields[unit]},"),
        TimeRemainingColumn(),
        "left",
    )
    console = Console(stderr=True)
    with Progress(
        *columns, console=console, transient=True, speed_estimate_period=600, refresh_per_second=2
    ) as bar:
        task = bar.add_task("", total=total, unit=unit)
        side_task = bar.add_task("", total=100, unit="percent", visible=False)

        def show(event: Progressed) -> None:
            if event.share is not None:
                if event.share == 0:
                    bar.reset(side_task)
                bar.update(side_task, description=event.activity, completed=round(100 * event.share))
                bar.update(side_task, visible=event.share < 1)
                return
            if event.is_replay:
                # Takes from the store arrive at once, and would promise an end that is far too near.
                bar.reset(task, completed=event.takes_done)
            bar.update(task, description=event.activity, completed=event.takes_done)

        yield show


@contextmanager
def _activities() -> Iterator[Show]:
    logged = time.monotonic() - LOG_EVERY_S

    def show(event: Progressed) -> None:
        nonlocal logged
        if event.share is not None and time.monotonic() - logged >= LOG_EVERY_S:
            logged = time.monotonic()
            inform(f"{event.activity} ({event.share:.0%})")

    yield show


@contextmanager
def _log(total: int, unit: str) -> Iterator[Show]:
    started = logged = time.monotonic()
    paced_from: tuple[float, int] | None = None

    def show(event: Progressed) -> None:
        nonlocal logged, paced_from
        now, done = time.monotonic(), event.takes_done
        # Downloading, loading and replaying the store say nothing of the pace to come.
        paced_from = None if event.is_replay or event.share is not None else paced_from or (now, done)
        if now - logged >= LOG_EVERY_S:
            logged = now
            since, before = paced_from or (now, done)
            left = (
                tqdm.format_interval((total - done) * (now - since) / (done - before))
                if done > before
                else "?"
            )
            so_far = tqdm.format_interval(now - started)
            activity = event.activity if event.share is None else f"{event.activity} ({event.share:.0%})"
            inform(f"{activity}: {done}/{total} {unit}, {so_far} so far, {left} left")

    yield show
