"""Options that several commands share."""

from typing import Annotated

from typer import Option

Language = Annotated[str, Option(metavar="CODE", help="The text's language: en, fr, de, zh, ar, hi...")]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="The code page of a text that is not in Unicode.")
]
Json = Annotated[bool, Option("--json", help="Print JSON Lines.")]
SliceLength = Annotated[float | None, Option(metavar="SECONDS", help="A slice's length.", show_default="10")]
SliceHop = Annotated[
    float | None, Option(metavar="SECONDS", help="From one slice's start to the next's.", show_default="5")
]
FixedEdges = Annotated[
    bool, Option("--fixed-edges", help="Cut slices on the clock, without drawing their edges in to pauses.")
]


def given(**values: object) -> dict[str, object]:
    """The options that the user set, so that the others leave the job file's values alone."""
    return {
        name: value for name, value in values.items() if value not in (None, [], {}) and value is not False
    }


def slicing_flags(length_s: float | None, hop_s: float | None, fixed_edges: bool) -> dict[str, object]:
    return given(length_s=length_s, hop_s=hop_s) | ({"at_pauses": False} if fixed_edges else {})
