"""Options that several commands share, and how a command's flags become a job's settings."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Argument, Context, Option

from besttake.errors import InputError

T = TypeVar("T")

Language = Annotated[str, Option(metavar="CODE", help="The text's language: en, fr, de, zh, ar, hi...")]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="The code page of a text that is not in Unicode.")
]
Json = Annotated[bool, Option("--json", help="Print JSON Lines.")]
Submission = Annotated[Path, Argument(metavar="ZIP_OR_DIR", help="Yours or anyone's.")]
Listen = Annotated[
    int | None, Option(metavar="N", min=0, help="Files of each language in the report.", show_default="50")
]
Blind = Annotated[bool, Option("--blind", help="Hide and shuffle the systems in the report.")]
Voices = Annotated[
    list[str] | None,  # As a Path, an empty one would be the working folder.
    Option("--voices", "--voice", metavar="PATH", help="A recording, or a folder of them. Repeatable."),
]
Weight = Annotated[
    float | None,
    Option(metavar="W", help="Intelligibility's share against similarity, 0 to 1.", show_default="0.5"),
]
QualityWeight = Annotated[
    float | None, Option(metavar="W", help="Quality's share of the score, 0 to 1.", show_default="0.2")
]
Names = list[str] | None
Speaker = Annotated[
    Names, Option(metavar="NAME", help="ecapa, campplus, ge2e..., a hub name or a folder. Several combine.")
]
Audit = Annotated[
    Names, Option(metavar="NAME", help="A judge that never chooses, and checks the gain. Repeatable.")
]
Asr = Annotated[
    Names, Option(metavar="NAME", help="whisper-small, qwen3-asr..., a hub name or a folder. Several vote.")
]
Quality = Annotated[
    str | None, Option(metavar="NAME", help="The quality judge, or none.", show_default="distill-mos")
]
Preset = Annotated[
    str | None,
    Option(metavar="NAME", help="The default models: cpu, cpu-clone or gpu.", show_default="by the hardware"),
]
Device = Annotated[
    Names,
    Option(metavar="DEV", help="cpu, cuda:N or mps. Repeat it for more workers.", show_default="all GPUs"),
]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="Run the workers on a Ray cluster.")]
Commercial = Annotated[
    bool, Option("--commercial", help="Use only models whose licences allow commercial use.")
]
Engine = Annotated[
    Names, Option(metavar="NAME", help="See doctor. NAME:SOURCE for other weights. Several compete.")
]
Speed = Annotated[
    float | None, Option(metavar="X", help="1.1 is a tenth faster. Not every engine can.", show_default="1")
]
Seed = Annotated[int | None, Option(metavar="N", help="Another seed gives other takes.", show_default="0")]
VoiceLanguage = Annotated[
    str | None, Option(metavar="CODE", help="The recordings' language.", show_default="detected")
]
Lexicon = Annotated[
    Path | None, Option(metavar="FILE", help="Words to say otherwise, as in: XP = experience")
]
Watermark = Annotated[
    bool, Option("--watermark", help="Embed Perth's inaudible watermark. Needs besttake[watermark].")
]
Replace = Annotated[bool, Option("--replace", help="Allow it to remove or remake what is there already.")]
Strict = Annotated[bool, Option("--strict", help="Exit with 1 if any line is flagged.")]
Stream = Annotated[bool, Option("--stream", help="Print a JSON object for each line as it is finished.")]
JobFile = Annotated[
    Path | None, Option("--job", metavar="JOB.toml", help="More settings. Flags override them.")
]
RunFolder = Annotated[Path, Argument(metavar="DIR", help="A run's output folder.")]
SetFolder = Annotated[Path, Option(metavar="DIR", help="Where to write the set.")]
SliceLength = Annotated[float | None, Option(metavar="SECONDS", help="A slice's length.", show_default="10")]
SliceHop = Annotated[
    float | None, Option(metavar="SECONDS", help="From one slice's start to the next's.", show_default="5")
]
FixedEdges = Annotated[
    bool, Option("--fixed-edges", help="Cut slices on the clock, without drawing their edges in to pauses.")
]


_IN_TABLES = {
    "book_file": ("book", "file"),
    **{name: ("book", name) for name in ("chapters", "notes", "title", "author", "cover", "dialogue_voice")},
    **{f"{name}_pause": ("pauses", f"{name}_s") for name in ("sentence", "paragraph", "heading")},
    "slice_length": ("slices", "length_s"),
    "slice_hop": ("slices", "hop_s"),
}
"""The parameters that set a key in one of a job file's tables."""


def only_voice(voices: Sequence[T] | None) -> T | None:
    """Where others take several, the last must not silently win."""
    if voices and len(voices) > 1:
        raise InputError(f"--voice is given {len(voices)} times, and this command takes one.")
    return voices[0] if voices else None


def given(**values: object) -> dict[str, Any]:
    """The options that the user set, so that the others leave the job file's values alone."""
    return {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in values.items()
        if value not in (None, (), []) and value is not False
    }


def job_flags(context: Context) -> dict[str, Any]:
    """The command's flags that the user gave, as a job's settings.

    A parameter is passed on if it has the name of a setting, so a command lists each flag only once.
    """
    from besttake.job import Job

    flags: dict[str, Any] = {}
    for name, value in given(**context.params).items():
        if name in Job.model_fields:
            flags[name] = value
        elif name in _IN_TABLES:
            table, key = _IN_TABLES[name]
            flags.setdefault(table, {})[key] = value
        elif name == "fixed_edges":
            flags.setdefault("slices", {})["at_pauses"] = False
    return flags
