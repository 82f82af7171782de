"""What `run` prints before and after its work."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import repeat

import typer
from tqdm import tqdm

from besttake.engines.registry import ENGINES
from besttake.errors import InputError, size
from besttake.grouping import grouped
from besttake.models.licences import Licence
from besttake.plan.estimates import Estimate, missing_bytes
from besttake.plan.plan import Plan
from besttake.results.audit import NOT_AUDITED, describe_gain
from besttake.results.lines import FlaggedLine
from besttake.results.summary import Summary
from besttake.store.layout import REPORT
from besttake_cli.display.terminal import counted, inform, print_table, printable, warn

MAX_LISTED = 20
_listed = ", ".join


def introduce(plan: Plan, is_whole: bool = True) -> None:
    specs = plan.parts[0].specs
    quality = f" and {specs.quality.name} the quality" if specs.quality else ""
    speakers = " and ".join(specs.speakers)
    inform(f"Preset {plan.preset} on {plan.placement}, with {speakers} judging the speaker{quality}.")
    if specs.auditors:
        inform(f"The first and the kept takes are audited by {_listed(specs.auditors)}.")
    for part in plan.parts:
        lines = f"{counted(len(plan.assignments.lines[part.language]), 'line')}, " if is_whole else ""
        engines, recognisers = _listed(part.specs.engines), _listed(part.specs.recognisers)
        inform(f"{part.language}: {lines}spoken by {engines} and transcribed by {recognisers}.")
    _offer_a_true_clone(plan)
    inform(describe_licences(plan.licences))
    for message in plan.book.notices if plan.book else ():
        inform(message)
    for message in plan.warnings[:MAX_LISTED]:
        warn(message)
    if len(plan.warnings) > MAX_LISTED:
        warn(f"...and {len(plan.warnings) - MAX_LISTED:,} more.")


def _offer_a_true_clone(plan: Plan) -> None:
    languages = [part.language for part in plan.parts if list(part.specs.engines) == ["kokoro"]]
    if plan.preset != "cpu" or not languages:
        return
    if not set(languages) <= set(ENGINES["qwen3-tts"].languages):
        engine = " --engine voxcpm"
    else:
        engine = " --engine qwen3-tts" if plan.job.choices(languages[0])[0] else ""
    inform(
        f"kokoro only resembles a voice. For a true clone, which is slower, add --preset cpu-clone{engine}."
    )


def warn_of_devices(plan: Plan) -> None:
    """For a dry run, which may be meant for another machine."""
    try:
        plan.placement.check()
    except InputError as error:
        warn(f"A run on this machine would be refused: {error}")


def announce(plan: Plan, cost: Estimate, is_whole: bool = True) -> None:
    introduce(plan, is_whole)
    if cost.memory_warning:
        warn(cost.memory_warning)
    if short := missing_bytes(plan, cost.disk_bytes):
        warn(f"The disk of {plan.job.out} may fall {size(short)} short. Make room, or choose another --out.")


def describe_licences(licences: Mapping[str, Licence]) -> str:
    sources = defaultdict(list)
    for source, licence in licences.items():
        sources[licence].append(source)
    return f"Licences: {'; '.join(f'{_listed(each)} ({licence})' for licence, each in sources.items())}."


def describe(plan: Plan) -> str:
    counts = plan.counts()
    files = counted(counts["files"], "file")
    return (
        f"{counted(counts['voices'], 'voice')} in {counted(counts['slices'], 'slice')}: "
        f"{counted(counts['takes_planned'], 'take')} for {files} in {plan.job.out}."
    )


def list_flagged(
    flagged: Sequence[FlaggedLine],
    full_list: str | None = None,
    system: str = "",
    details: Sequence[str] = (),
) -> None:
    """`details` are what to add for each line."""
    worst_first = sorted(zip(flagged, details or repeat(""), strict=False), key=lambda each: each[0].written)
    for line, detail in worst_first[:MAX_LISTED]:
        label = "flagged" if line.written else "no file"
        whose = f"{system}, " if system else ""
        inform(f"{label}: {whose}{line.language} line {line.line} in {line.voice}: {line.flags}{detail}")
    if len(worst_first) > MAX_LISTED:
        where = f", all listed in {full_list}" if full_list else ""
        inform(f"...and {len(worst_first) - MAX_LISTED:,} more{where}.")


def print_summary(summary: Summary, plan: Plan) -> None:
    is_rated = any(row.quality is not None for row in summary.voices)
    rows = (
        [
            f"{row.language} {row.voice}",
            str(row.files),
            _change(row.first_similarity, row.similarity),
            _change(row.first_similarity_heldout, row.similarity_heldout),
            _change(row.first_cer, row.cer, scale=100, digits=1),
            *[_change(row.first_quality, row.quality, digits=2)] * is_rated,
            _change(row.first_score, row.score),
        ]
        for row in summary.voices
    )
    header = ["voice", "lines" if plan.book else "files", "similarity", "held out", "CER %"]
    header += [*["quality"] * is_rated, "score"]
    for row in summary.audit:
        typer.echo(printable(describe_gain(row)))
    print_table(header, rows, "first take → kept take" + ", by the choosing judges" * bool(summary.audit))
    if not summary.audit:
        typer.echo(NOT_AUDITED)
    if summary.chapters:
        length = tqdm.format_interval(sum(row.seconds for row in summary.chapters))
        within = sum(row.acx_levels for row in summary.chapters)
        typer.echo(
            f"{summary.out / summary.paths[0]}: {length} in {counted(len(summary.chapters), 'chapter')}, "
            f"with ACX levels in {within:,} of their MP3s."
        )
    for language, engines in grouped(summary.engines, lambda row: row.language).items():
        if len(engines) > 1:
            shares = _listed(f"{row.engine} {row.share or 0:.0%}" for row in engines)
            typer.echo(f"Share of the {language} files: {shares}.")
    typer.echo(
        f"{counted(summary.files, 'file')} in {plan.job.out}, {len(summary.flagged):,} flagged. "
        f"{counted(summary.takes_made, 'take')} made, {summary.takes_reused:,} reused and "
        f"{summary.transcripts_made:,} transcribed in {tqdm.format_interval(summary.seconds)}."
    )
    typer.echo(f"Review it in {summary.out / REPORT}.")


def _change(first: float | None, kept: float | None, scale: int = 1, digits: int = 3) -> str:
    return "→".join("-" if value is None else f"{value * scale:.{digits}f}" for value in (first, kept))
