import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from besttake_cli.display.terminal import counted, inform, warn
from besttake_cli.options import (
    Asr,
    Commercial,
    Device,
    Encoding,
    Engine,
    JobFile,
    Json,
    Lexicon,
    Preset,
    Quality,
    QualityWeight,
    Replace,
    Seed,
    Speaker,
    Speed,
    Strict,
    VoiceLanguage,
    Watermark,
    job_flags,
    only_voice,
)


def say(
    context: Context,
    voice_files: Annotated[
        list[Path], Option("--voice", "--voices", metavar="FILE", help="A recording of the speaker.")
    ],
    out_file: Annotated[
        str,
        Option(
            "--out", metavar="FILE", help="A .wav, .flac, .mp3 or .ogg file. - is a WAV on standard output."
        ),
    ],
    words: Annotated[
        str, Argument(metavar="[TEXT]", help="What to say.", show_default="standard input")
    ] = "-",
    language: Annotated[
        str | None, Option(metavar="CODE", help="The text's language.", show_default="en")
    ] = None,
    takes: Annotated[
        int | None,
        Option(metavar="N", help="Takes of a sentence.", show_default="4, or 2 of a weak one among several"),
    ] = None,
    lexicon: Lexicon = None,
    job_file: JobFile = None,
    voice_language: VoiceLanguage = None,
    engine: Engine = None,
    speaker: Speaker = None,
    asr: Asr = None,
    quality: Quality = None,
    quality_weight: QualityWeight = None,
    preset: Preset = None,
    device: Device = None,
    speed: Speed = None,
    seed: Seed = None,
    watermark: Watermark = False,
    encoding: Encoding = None,
    commercial: Commercial = False,
    strict: Strict = False,
    replace: Replace = False,
    json: Json = False,
) -> None:
    """Speak a short text into one file, or down a pipe."""
    from besttake.workers.spawning import spare_worker

    context.with_resource(spare_worker())

    from besttake.commands.say import plan_say, say_planned
    from besttake.errors import InputError
    from besttake.sinks.audio_file import check_destination, is_wav_pipe, write_audio_file
    from besttake.sinks.wav_stream import WavStream
    from besttake.text.readers.files import STDIN, read_text
    from besttake_cli.commands.rendering import exit_if_faulty
    from besttake_cli.display.progress import watch
    from besttake_cli.display.utterance import list_flagged_sentences, print_utterance

    if out_file == "-" and sys.stdout.isatty():
        raise InputError("--out - would fill the terminal with a WAV. Pipe it to a player, or name a file.")
    if json and out_file in ("-", "/dev/stdout"):
        raise InputError("--json and --out - would share standard output. Give --out a file.")
    voice = only_voice(voice_files)
    assert voice, "the option is required"
    path = check_destination(out_file, voice, replace)
    flags = job_flags(context) | {"voices": [voice]}
    if words == "-" and sys.stdin.isatty():
        inform("Type the text, and then Ctrl-D.")
    with plan_say(read_text(STDIN, encoding).content if words == "-" else words, flags, job_file) as plan:

        def on_start() -> None:
            ((language, engines),) = ((part.language, part.specs.engines) for part in plan.parts)
            inform(f"Preset {plan.preset} on {plan.placement}: {', '.join(engines)} speaks {language}.")
            for message in plan.warnings:
                warn(message)

        # A single sentence comes all at once, so its header can give its length.
        stream = WavStream(path) if is_wav_pipe(path) and plan.counts()["lines"] > 1 else None
        with watch(plan.takes, "takes", on_start) as on_event:
            said = say_planned(plan, on_event, on_audio=stream.write if stream else None)
    list_flagged_sentences(said)
    inform(
        f"{said.audio.seconds:.1f} s of speech. {counted(said.takes_made, 'take')} made, "
        f"{said.takes_reused} reused."
    )
    if stream:
        stream.finish()
    else:
        write_audio_file(said.audio, path, replace)
    if json:
        print_utterance(said, path)
    exit_if_faulty(said.flagged, plan)
