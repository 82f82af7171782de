from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from besttake_cli.display.terminal import inform, warn
from besttake_cli.options import Encoding, Json, Names, SetFolder


def distill(
    runs: Annotated[
        list[Path], Argument(metavar="RUN_DIR...", help="Output folders of finished runs or books.")
    ],
    out: SetFolder,
    min_score: Annotated[
        float | None, Option(metavar="X", help="The lowest score to keep.", show_default="0.7")
    ] = None,
    dev_share: Annotated[float, Option(metavar="X", min=0, max=0.5, help="Of the texts.")] = 0.05,
    layout: Annotated[Names, Option(metavar="NAME", help="Also write ljspeech or kaldi. Repeatable.")] = None,
    language: Annotated[
        str | None, Option(metavar="CODE", help="The text's true language, if it was run as a related one.")
    ] = None,
    sheet: Annotated[
        bool, Option("--sheet", help="Write review.csv, for a native speaker to fill in.")
    ] = False,
    verdicts: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="A filled-in sheet, which decides the set. Repeatable."),
    ] = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Turn runs' kept takes into a training set."""
    from besttake.datasets import distill as sets
    from besttake.datasets.sheet import PLAYER_PAGE, SHEET
    from besttake_cli.display.sets import print_set

    asked = sets.DistillOptions(
        runs, out, min_score, dev_share, language, layout or (), sheet, verdicts or (), encoding
    )
    print_set(sets.distill(asked, warn), out, json)
    if sheet:
        inform(
            f"{out / PLAYER_PAGE} plays the clips. With the sheet filled in, give --verdicts {out / SHEET}."
        )
