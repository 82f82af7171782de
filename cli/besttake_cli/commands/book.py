from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from besttake_cli.display.terminal import tell, warn
from besttake_cli.options import (
    Asr,
    Commercial,
    Device,
    Encoding,
    Engine,
    JobFile,
    Json,
    Lexicon,
    Names,
    Preset,
    Ray,
    Replace,
    Seed,
    Speaker,
    Stream,
    Strict,
    VoiceLanguage,
    Watermark,
    given,
)

Seconds = float | None


def book(
    file: Annotated[Path, Argument(metavar="BOOK", help="An EPUB, Markdown or plain-text file.")],
    voice: Annotated[
        Names,
        Option(metavar="FILE", help="The narrator. Repeat it for the voices that [voice:NAME] tags name."),
    ] = None,
    out: Annotated[
        str | None, Option(metavar="DIR", help="Where to write.", show_default="outputs/NAME")
    ] = None,
    chapters: Annotated[
        str | None, Option(metavar="RANGE", help="Such as 3 or 1-4,7, as --dry-run numbers them.")
    ] = None,
    sample: Annotated[bool, Option("--sample", help="Render only a minute, as NAME-sample.mp3.")] = False,
    takes: Annotated[
        int | None, Option(metavar="N", help="Takes of each sentence.", show_default="3")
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
    job: JobFile = None,
    voice_language: VoiceLanguage = None,
    engine: Engine = None,
    speaker: Speaker = None,
    asr: Asr = None,
    preset: Preset = None,
    device: Device = None,
    ray: Ray = None,
    seed: Seed = None,
    watermark: Watermark = False,
    encoding: Encoding = None,
    commercial: Commercial = False,
    strict: Strict = False,
    replace: Replace = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="List the chapters, what is left out, and the cost.")
    ] = False,
    left_out: Annotated[
        bool, Option("--left-out", help="With --dry-run, print all the text that is left out.")
    ] = False,
    json: Json = False,
    stream: Stream = False,
) -> None:
    """Render an audiobook: an M4B, MP3 chapters and subtitles."""
    from besttake.books.parse.reader import read_book
    from besttake.errors import InputError, LanguageError
    from besttake.job import load_job
    from besttake.plan.estimates import estimate
    from besttake.plan.plan import plan_job
    from besttake.run.rerun import check_methods, plan_run
    from besttake_cli.display.contents import describe_book, print_chapters, print_omissions
    from besttake_cli.display.summary import announce, describe, describe_cost
    from besttake_cli.running import carry_out, make_sample

    flags = given(
        book=given(file=file, chapters=chapters, notes=notes, title=title, author=author, cover=cover),
        voices=voice,
        out=out,
        takes=takes,
        lexicon=lexicon,
        pauses=given(sentence_s=sentence_pause, paragraph_s=paragraph_pause, heading_s=heading_pause),
        language=language,
        voice_language=voice_language,
        engine=engine,
        speaker=speaker,
        asr=asr,
        preset=preset,
        device=device,
        ray=ray,
        seed=seed,
        watermark=watermark,
        encoding=encoding,
        commercial=commercial,
        strict=strict,
    )
    if left_out and not dry_run:
        raise InputError("--left-out is part of a dry run. Add --dry-run.")
    asked = load_job(job, flags)
    if not (asked.voices or dry_run):
        raise InputError("There is no narrator. Give --voice with a recording.")
    read = read_book(asked)
    read = read.sample(asked.pauses) if sample else read
    planned = partial(plan_job, asked, read) if sample else partial(plan_run, asked, read, replace)
    if not dry_run:
        plan = planned()
        describe_book(read, asked.pauses, tell)
        (make_sample if sample else carry_out)(plan, json, stream)
        return

    # A book's text is worth checking even where it could not yet be rendered.
    try:
        costed = planned() if asked.voices else None
    except LanguageError as error:
        warn(f"A run would be refused: {error}")
        costed = None
    if costed and not sample:
        check_methods(costed)
    show = tell if json else typer.echo
    print_chapters(read, asked.pauses, json)
    describe_book(read, asked.pauses, show)
    if costed:
        announce(costed, cost := estimate(costed))
        show(f"{describe(costed)}\n{describe_cost(cost)}")
    if left_out:
        print_omissions(read, json)
    elif read.omissions:
        show("--left-out lists all that is left out.")
