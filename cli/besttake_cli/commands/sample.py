from typing import Annotated

from typer import Argument, Option

from besttake_cli.display.terminal import warn
from besttake_cli.options import Json, Names, SetFolder


def sample(
    sources: Annotated[
        list[str],
        Argument(
            metavar="DATA...", help="Sets' folders or NeMo manifests. fr/read=FILE labels rows that lack it."
        ),
    ],
    hours: Annotated[float, Option(metavar="H", min=0, max=1e6, help="The training split's budget.")],
    out: SetFolder,
    language: Annotated[Names, Option(metavar="CODE=SHARE", help="Repeatable.", show_default="equal")] = None,
    style: Annotated[Names, Option(metavar="NAME=SHARE", help="Within each language. Repeatable.")] = None,
    json: Json = False,
) -> None:
    """Fill a budget of hours from training sets, shortest clips first."""
    from besttake.datasets import sampling
    from besttake_cli.display.sets import print_set

    shares = (
        sampling.parse_shares(language or (), "--language"),
        sampling.parse_shares(style or (), "--style"),
    )
    print_set(sampling.sample(sources, hours, *shares, out, warn), out, json)
