import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from besttake_cli.display.terminal import counted, tell, warn
from besttake_cli.options import (
    Asr,
    Commercial,
    Device,
    Encoding,
    Engine,
    JobFile,
    Lexicon,
    Preset,
    Replace,
    Seed,
    Speaker,
    Strict,
    VoiceLanguage,
    Watermark,
    given,
)


def say(
    voice: Annotated[Path, Option(metavar="FILE", help="A recording of the speaker.")],
    out: Annotated[
        str, Option(metavar="FILE", help="A .wav, .flac, .mp3 or .ogg file. - is a WAV on standard output.")
    ],
    text: Annotated[
        str, Argument(metavar="[TEXT]", help="What to say.", show_default="standard input")
    ] = "-",
    language: Annotated[
        str | None, Option(metavar="CODE", help="The text's language.", show_default="en")
    ] = None,
    takes: Annotated[int | None, Option(metavar="N", help="Takes of each line.", show_default="4")] = None,
    lexicon: Lexicon = None,
    job: JobFile = None,
    voice_language: VoiceLanguage = None,
    engine: Engine = None,
    speaker: Speaker = None,
    asr: Asr = None,
    preset: Preset = None,
    device: Device = None,
    seed: Seed = None,
    watermark: Watermark = False,
    encoding: Encoding = None,
    commercial: Commercial = False,
    strict: Strict = False,
    replace: Replace = False,
) -> None:
    """Speak a short text into one file, or down a pipe."""
    from besttake.errors import InputError
    from besttake.run.say import plan_say, say_planned
    from besttake.text.lines import STDIN, read_text
    from besttake.writers.audio_file import check_destination, write_audio_file
    from besttake_cli.display.progress import watch
    from besttake_cli.display.summary import list_flagged
    from besttake_cli.running import exit_if_faulty

    if out == "-" and sys.stdout.isatty():
        raise InputError("--out - would fill the terminal with a WAV. Pipe it to a player, or name a file.")
    path = check_destination(out, voice, replace)
    flags = given(
        voices=[voice],
        language=language,
        takes=takes,
        lexicon=lexicon,
        voice_language=voice_language,
        engine=engine,
        speaker=speaker,
        asr=asr,
        preset=preset,
        device=device,
        seed=seed,
        watermark=watermark,
        commercial=commercial,
        strict=strict,
    )
    if text == "-" and sys.stdin.isatty():
        tell("Type the text, and then Ctrl-D.")
    with plan_say(read_text(STDIN, encoding).content if text == "-" else text, flags, job) as plan:

        def on_start() -> None:
            ((language, engines),) = ((part.language, part.specs.engines) for part in plan.parts)
            tell(f"Preset {plan.preset} on {plan.placement}: {', '.join(engines)} speaks {language}.")
            for message in plan.warnings:
                warn(message)

        with watch(plan.takes, "takes", on_start) as on_event:
            said = say_planned(plan, on_event)
    list_flagged(said.flagged)
    tell(
        f"{said.audio.seconds:.1f} s of speech. {counted(said.takes_made, 'take')} made, "
        f"{said.takes_reused} reused."
    )
    write_audio_file(said.audio, path, replace)
    exit_if_faulty(said.flagged, plan)
