"""What each submission is called in the tables, and where its scores go."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

from besttake.errors import InputError
from besttake.keys import content_key

SCORE_JSON = "score.json"
MAX_FOLDER_CHARS = 50


def system_names(submissions: Sequence[Path], languages: Sequence[str], given: Sequence[str]) -> list[str]:
    """`ours_fr.zip`, `ours_zh.zip` and `ours/fr` are all of the system `ours`."""
    if given and len(given) != len(submissions):
        raise InputError(f"Give --name once for each of the {len(submissions)} submissions, or not at all.")
    places = [each.resolve() for each in submissions]
    places = [each.parent if each.name in languages else each for each in places]
    suffix = re.compile(rf"(_({'|'.join(languages)}))?\.zip$", re.IGNORECASE)
    homes = {each.name: {other.parent for other in places if other.name == each.name} for each in places}
    names = given or [
        f"{each.parent.name}/" * (len(homes[each.name]) > 1) + (suffix.sub("", each.name) or each.name)
        for each in places
    ]
    return [" ".join(name.split()) for name in names]


def numbered(names: Sequence[str]) -> list[str]:
    """A repeat of a name gets a number. Case is ignored, as it is in a folder's name on macOS."""
    unique: dict[str, str] = {}
    for name in names:
        options = chain([name], (f"{name}-{number}" for number in count(2)))
        free = next(each for each in options if each.casefold() not in unique)
        unique[free.casefold()] = free
    return list(unique.values())


def folder_name(name: str) -> str:
    return re.sub(r"[^\w.+-]+", "-", name).strip(".-")[:MAX_FOLDER_CHARS] or "system"


def default_out(submissions: Sequence[Path], name: str) -> Path:
    """Beside a submission if the usual place is inside it, and numbered if another's scores are there."""
    home = Path("outputs")
    for place in sorted((each.resolve() for each in submissions), reverse=True):
        home = place.parent if home.resolve().is_relative_to(place) else home
    folders = chain([home / name], (home / f"{name}-{number}" for number in count(2)))
    key = identity_of(submissions)["submission_key"]
    return next(folder for folder in folders if _scored_in(folder) in (None, key))


def identity_of(submissions: Sequence[Path]) -> dict[str, object]:
    """The fields of `score.json` that say what was scored. Only the key tells two of the same name apart."""
    paths = [str(path.resolve()) for path in submissions]
    submission = paths if len(paths) > 1 else paths[0]
    return {"submission": submission, "submission_key": content_key(submission)}


def _scored_in(folder: Path) -> object:
    """The key of what was scored in the folder. A record with no key has the whole paths."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        record = json.loads((folder / SCORE_JSON).read_bytes())
        return record["submission_key"] if "submission_key" in record else content_key(record["submission"])
    return None
