from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer
from typer import Context, Option

from besttake.errors import InputError, ModelError, size
from besttake_cli.display.terminal import counted, inform, print_error, print_json, print_table
from besttake_cli.options import (
    Asr,
    Commercial,
    Device,
    Json,
    Names,
    Preset,
    Quality,
    Speaker,
    given,
    job_flags,
    only_voice,
)

MOST_LANGUAGES = 12


def doctor(
    context: Context,
    engine: Annotated[
        Names,
        Option(
            metavar="NAME", help="Speak a sentence with it, check its transcript, and time it. Repeatable."
        ),
    ] = None,
    download: Annotated[
        Path | None, Option(metavar="JOB.toml", help="Fetch everything that the job needs to run offline.")
    ] = None,
    language: Annotated[
        str | None, Option(metavar="CODE", help="Of the sentence.", show_default="en")
    ] = None,
    sentence: Annotated[str | None, Option(metavar="TEXT", help="Instead of besttake's own.")] = None,
    voice_files: Annotated[
        list[Path] | None, Option("--voice", "--voices", metavar="FILE", help="Instead of a synthetic one.")
    ] = None,
    out: Annotated[
        str | None, Option(metavar="DIR", help="Keep each engine's sentence in a folder here.")
    ] = None,
    speaker: Speaker = None,
    asr: Asr = None,
    quality: Quality = None,
    preset: Preset = None,
    device: Device = None,
    commercial: Commercial = False,
    json: Json = False,
) -> None:
    """List devices and models, try an engine, or download a job's models."""
    flags = {name: value for name, value in job_flags(context).items() if name not in ("engine", "out")}
    voice = only_voice(voice_files)
    if download:
        _download(download, flags | given(engine=engine), json)
    elif engine:
        if voice and voice.is_dir():
            raise InputError(f"{voice}: a folder. Give --voice one recording.")
        flags |= given(voices=voice and [voice])
        if not all([_try(flags | _own_flags(name, out), sentence, json) for name in engine]):  # noqa: C419
            raise typer.Exit(1)
    elif flags or sentence or voice or out:
        raise InputError("Those options are for --engine NAME or --download JOB.toml. Add one of the two.")
    else:
        _survey(json)


def _own_flags(engine: str, out: str | None) -> dict[str, object]:
    """A folder of its own, since a run into one that holds another job would clear that job's files away."""
    return given(engine=engine, out=out and Path(out, f"doctor-{engine.partition(':')[0]}"))


def _survey(json: bool) -> None:
    from besttake.doctor.survey import survey_machine
    from besttake.plan.downloads import describe_size

    survey = survey_machine()
    if json:
        print_json(asdict(survey))
        return
    devices = (
        [each.name, each.description + ", cannot be used" * (not each.is_usable), size(each.memory_bytes)]
        for each in survey.devices
    )
    print_table(["device", "", "memory"], devices)
    typer.echo(f"This is {survey.torch}{f', on driver {survey.driver}' if survey.driver else ''}.")
    for problem in survey.problems:
        typer.echo(f"warning: {problem}")
    typer.echo()
    rows = (
        [
            f"--{model.role} {model.name}",
            " ".join(model.languages)
            if len(model.languages) <= MOST_LANGUAGES
            else str(len(model.languages)),
            model.licence,
            ", ".join(model.cached),
            ", ".join(model.missing),
            describe_size(model.download_bytes) if model.download_bytes != 0 else "",
        ]
        for model in survey.models
    )
    print_table(["model", "languages", "licence", "cached", "missing for English", "download"], rows)
    for warning in survey.warnings:
        typer.echo(f"warning: {warning}")
    typer.echo(
        f"\nWhat is missing is fetched on first use. {survey.cache} has {size(survey.free_bytes)} free."
    )
    if not survey.has_ray:
        typer.echo("--ray needs the ray extra, which is not installed.")


def _download(job_file: Path, flags: dict[str, Any], json: bool) -> None:
    from besttake.doctor.download import download
    from besttake.job import load_job
    from besttake_cli.display.summary import describe_licences

    licences = download(load_job(job_file, flags), inform)
    inform(describe_licences(licences))
    if json:
        print_json({"models": list(licences)})
    else:
        typer.echo(
            f"{job_file}: {counted(len(licences), 'model')} on disk. With this preset it needs no network."
        )


def _try(flags: dict[str, Any], sentence: str | None, json: bool) -> bool:
    from besttake.doctor.trial import plan_trial, run_trial
    from besttake_cli.display.progress import watch
    from besttake_cli.display.summary import introduce

    # With --out, the takes are on the output's disk.
    with nullcontext(flags["out"]) if "out" in flags else TemporaryDirectory(prefix="besttake-") as scratch:
        plan = plan_trial(flags, sentence, Path(scratch))
        with watch(plan.takes, "takes", lambda: introduce(plan)) as on_event:
            try:
                trial = run_trial(plan, on_event)
            except ModelError as error:
                print_error(str(error))
                return False
    if json:
        print_json({"engine": flags["engine"], **asdict(trial)})
        return trial.passed
    typer.echo(f"text:  {trial.text}\nheard: {trial.heard}")
    figures = "" if trial.cer is None else f"CER {trial.cer:.1%}, similarity {trial.similarity:.3f}, "
    outcome = "works" if trial.passed else f"FAILED ({trial.flags})"
    typer.echo(
        f"{flags['engine']} {outcome}: {figures}{counted(trial.takes, 'take')} in {trial.seconds:.0f} s."
    )
    if trial.slots:
        typer.echo(
            f"speed: {trial.speech_s_per_s:,.1f} s of speech a second, {counted(trial.slots, 'take')} at once"
        )
    for name, distance in (trial.fast_path_errors or {}).items():
        typer.echo(f"check: {name}'s fast path is within {distance:.2%} of its plain one")
    return trial.passed
