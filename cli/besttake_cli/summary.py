"""What `run` prints before and after its work."""

import sys

import typer
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text
from tqdm import tqdm

from besttake.estimates import Estimate, missing_bytes
from besttake.plan import Plan
from besttake.results import Summary
from besttake_cli.terminal import counted, size, tell, warn

MAX_LISTED = 20


def announce(plan: Plan, cost: Estimate) -> None:
    tell(f"Preset {plan.preset} on {plan.crew}, with {plan.speaker.name} judging the speaker.")
    for part in plan.parts:
        lines = counted(len(part.chunks), "line")
        tell(f"{part.language}: {lines}, spoken by {part.engine.name} and heard by {part.recogniser.name}.")
    for message in plan.warnings:
        warn(message)
    if short := missing_bytes(plan, cost.disk_bytes):
        warn(f"The disk of {plan.job.out} may fall {size(short)} short. Make room, or choose another --out.")


def describe(plan: Plan) -> str:
    counts = plan.counts()
    files = counted(counts["files"], "file")
    return (
        f"{counted(counts['voices'], 'voice')} in {counted(counts['slices'], 'slice')}: "
        f"{counted(counts['takes_planned'], 'take')} for {files} in {plan.job.out}."
    )


def describe_cost(cost: Estimate) -> str:
    disk = f"Estimated from scratch: {size(cost.disk_bytes)} of disk"
    if cost.seconds is None:
        return f"{disk}. A time is given once this machine has run a job with these models."
    return f"{disk}, and {tqdm.format_interval(cost.seconds)} at this machine's last pace."


def list_flagged(summary: Summary) -> None:
    worst_first = sorted(summary.flagged, key=lambda line: line.written)
    for line in worst_first[:MAX_LISTED]:
        label = "flagged" if line.written else "no file"
        tell(f"{label}: {line.language} line {line.line} in {line.voice}: {line.flags}")
    if len(worst_first) > MAX_LISTED:
        tell(f"...and {len(worst_first) - MAX_LISTED:,} more, all listed in run.json.")


def print_summary(summary: Summary, plan: Plan) -> None:
    figures = (
        Column(name, justify="right") for name in ("files", "similarity", "held out", "CER %", "score")
    )
    table = Table(
        Column("voice", overflow="fold"), *figures, title="first take → kept take", box=box.SIMPLE_HEAD
    )
    table.collapse_padding, table.pad_edge, table.show_edge = True, False, False
    for row in summary.voices:
        table.add_row(
            Text(f"{row.language} {row.voice}"),
            str(row.files),
            _change(row.first_similarity, row.similarity),
            _change(row.first_similarity_heldout, row.similarity_heldout),
            _change(row.first_cer, row.cer, scale=100, digits=1),
            _change(row.first_score, row.score),
        )
    Console(width=None if sys.stdout.isatty() else 200).print(table)
    typer.echo(
        f"{counted(summary.files, 'file')} in {plan.job.out}, {len(summary.flagged):,} flagged. "
        f"{counted(summary.takes_made, 'take')} made, {summary.takes_reused:,} reused and "
        f"{summary.transcripts_made:,} transcribed in {tqdm.format_interval(summary.seconds)}."
    )


def _change(first: float | None, kept: float | None, scale: int = 1, digits: int = 3) -> str:
    return "→".join("-" if value is None else f"{value * scale:.{digits}f}" for value in (first, kept))
