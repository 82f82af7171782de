from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from besttake_cli.display.terminal import print_json, warn
from besttake_cli.options import (
    Asr,
    Blind,
    Device,
    JobFile,
    Json,
    Preset,
    Quality,
    Seed,
    Speaker,
    VoiceLanguage,
    Voices,
    job_flags,
)


def compare(
    context: Context,
    model: Annotated[Path, Argument(metavar="DIR", help="A model that adapt has written.")],
    voices: Voices = None,
    line_count: Annotated[
        int, Option("--lines", metavar="N", min=1, help="How many held-out lines of each language.")
    ] = 30,
    takes: Annotated[int | None, Option(metavar="N", help="Takes of each line.", show_default="1")] = None,
    out: Annotated[
        str | None, Option(metavar="DIR", help="For both runs.", show_default="outputs/compare-NAME")
    ] = None,
    job_file: JobFile = None,
    voice_language: VoiceLanguage = None,
    speaker: Speaker = None,
    asr: Asr = None,
    quality: Quality = None,
    preset: Preset = None,
    device: Device = None,
    seed: Seed = None,
    blind: Blind = False,
    json: Json = False,
) -> None:
    """Render held-out lines with an adapted model and its base, side by side."""
    from besttake.adapt.compare import NOT_SPOKEN, comparison_jobs, plan_comparison
    from besttake.commands.render import plan_run, render
    from besttake.errors import LanguageError
    from besttake.run.session import Session
    from besttake_cli.display.progress import watch_run
    from besttake_cli.display.scores import print_scores, watch_scoring

    with Session() as session:
        for language, jobs in comparison_jobs(model, job_file, job_flags(context), line_count).items():
            spoken = set()
            # The adapted model goes first, so that a fault in the job is not laid to the base.
            for side in ("adapted", "base"):
                try:
                    plan = plan_run(jobs[side], may_replace=True)
                    with watch_run(plan) as on_event:
                        if render(plan, on_event, session, may_replace=True).files:
                            spoken.add(side)
                except LanguageError as error:
                    if side == "adapted":
                        raise
                    warn(f"The base cannot speak these lines: {error}")
            scoring = plan_comparison({side: job for side, job in jobs.items() if side in spoken}, blind)
            results = watch_scoring(scoring, session)
            if json:
                sides = dict.fromkeys(jobs, NOT_SPOKEN) | {
                    each.entry.system: each.figures() for each in results
                }
                print_json({"language": language, **sides})
            else:
                print_scores(results, scoring)
