from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Context, Option

from besttake_cli.display.terminal import inform, warn
from besttake_cli.options import (
    Asr,
    Audit,
    Commercial,
    Device,
    Encoding,
    Engine,
    JobFile,
    Json,
    Lexicon,
    Names,
    Preset,
    Quality,
    QualityWeight,
    Ray,
    Replace,
    Seed,
    Speaker,
    Speed,
    Stream,
    Strict,
    VoiceLanguage,
    Watermark,
    job_flags,
)

Seconds = float | None


def book(
    context: Context,
    book_file: Annotated[
        Path, Argument(metavar="BOOK", help="An EPUB, Word, PDF, HTML, Markdown or text file.")
    ],
    voices: Annotated[
        Names,
        Option(
            "--voice",
            "--voices",
            metavar="FILE",
            help="The narrator. Repeat it for the voices that [voice:NAME] tags name.",
        ),
    ] = None,
    dialogue_voice: Annotated[
        Path | None, Option(metavar="FILE", help="A second voice, for the quoted speech.")
    ] = None,
    export: Annotated[
        Path | None,
        Option(metavar="SCRIPT.md", help="Only write what will be read, to edit and render. - prints it."),
    ] = None,
    out: Annotated[
        str | None, Option(metavar="DIR", help="Where to write.", show_default="outputs/NAME")
    ] = None,
    chapters: Annotated[
        str | None, Option(metavar="RANGE", help="Such as 3 or 1-4,7, as --dry-run numbers them.")
    ] = None,
    sample: Annotated[bool, Option("--sample", help="Render only a minute, as NAME-sample.mp3.")] = False,
    takes: Annotated[
        int | None, Option(metavar="N", help="The most takes of a weak sentence.", show_default="2")
    ] = None,
    lexicon: Lexicon = None,
    notes: Annotated[bool, Option("--notes", help="Read the notes too, where they stand.")] = False,
    sentence_pause: Annotated[
        Seconds, Option(metavar="SECONDS", help="After a sentence.", show_default="0.4")
    ] = None,
    paragraph_pause: Annotated[
        Seconds, Option(metavar="SECONDS", help="After a paragraph.", show_default="0.9")
    ] = None,
    heading_pause: Annotated[
        Seconds, Option(metavar="SECONDS", help="After a heading.", show_default="1.4")
    ] = None,
    language: Annotated[
        str | None, Option(metavar="CODE", help="en, fr, zh...", show_default="the book's")
    ] = None,
    title: Annotated[str | None, Option(metavar="TEXT", help="In place of the book's own.")] = None,
    author: Annotated[str | None, Option(metavar="NAME", help="In place of the book's own.")] = None,
    cover: Annotated[Path | None, Option(metavar="FILE", help="In place of the book's own.")] = None,
    job_file: JobFile = None,
    voice_language: VoiceLanguage = None,
    engine: Engine = None,
    speaker: Speaker = None,
    asr: Asr = None,
    quality: Quality = None,
    quality_weight: QualityWeight = None,
    audit: Audit = None,
    preset: Preset = None,
    device: Device = None,
    ray: Ray = None,
    speed: Speed = None,
    seed: Seed = None,
    watermark: Watermark = False,
    encoding: Encoding = None,
    commercial: Commercial = False,
    strict: Strict = False,
    replace: Replace = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="List the chapters, what is left out, the cost, and hard words.")
    ] = False,
    left_out: Annotated[
        bool, Option("--left-out", help="With --dry-run, print all the text that is left out.")
    ] = False,
    words: Annotated[
        bool,
        Option(
            "--words", help="With --dry-run, print only the words that may be said wrongly, as a lexicon."
        ),
    ] = False,
    json: Json = False,
    stream: Stream = False,
) -> None:
    """Render an audiobook: an M4B, MP3 chapters and subtitles."""
    from besttake.books.parse.reader import read_book
    from besttake.commands.render import plan_run
    from besttake.errors import InputError, LanguageError
    from besttake.job import load_job
    from besttake.plan.estimates import estimate
    from besttake.plan.plan import Plan, plan_job
    from besttake_cli.commands.export import write_export
    from besttake_cli.commands.rendering import render_book_sample, render_plan
    from besttake_cli.display.contents import (
        describe_book,
        print_all_words,
        print_chapters,
        print_omissions,
        print_top_words,
    )
    from besttake_cli.display.summary import announce, describe, warn_of_devices

    if left_out and not dry_run:
        raise InputError("--left-out is part of a dry run. Add --dry-run.")
    rendering = {"--dry-run": dry_run, "--sample": sample, "--stream": stream, "--out": out}
    if export and (flag := next((name for name, value in rendering.items() if value), None)):
        raise InputError(f"--export writes a script, and renders nothing. Leave out {flag}, or --export.")
    if words and (left_out or not dry_run):
        raise InputError("--words is a dry run of its own. Give it with --dry-run, and without --left-out.")
    job = load_job(job_file, job_flags(context))
    if export:
        write_export(job, export, replace, json)
        return
    if not (job.voices or dry_run):
        raise InputError("There is no narrator. Give --voice with a recording.")
    contents = read_book(job)
    contents = contents.sample(job.pauses) if sample else contents
    if words:
        print_all_words(contents, job, json)
        return
    make_plan = partial(plan_job, job, contents) if sample else partial(plan_run, job, contents, replace)
    plan: Plan | None
    if not dry_run:
        plan = make_plan()
        describe_book(contents, job, inform)
        if sample:
            render_book_sample(plan, json, stream)
        else:
            render_plan(plan, replace, json, stream)
        return

    # A book's text is worth checking even where it could not yet be rendered.
    try:
        plan = make_plan() if job.voices else None
    except LanguageError as error:
        warn(f"A run would be refused: {error}")
        plan = None
    show = inform if json else typer.echo
    print_chapters(contents, job, json)
    describe_book(contents, job, show)
    if plan:
        announce(plan, cost := estimate(plan))
        warn_of_devices(plan)
        show(f"{describe(plan)}\n{cost.describe()}")
    else:
        for notice in contents.notices:
            inform(notice)
    if left_out:
        print_omissions(contents, json)
    elif contents.omissions:
        show("--left-out lists all that is left out.")
    if not (json or left_out):
        print_top_words(contents, job)
