"""`adapted.json`, which `besttake adapt` leaves in a model's folder: what the tensors do not reveal."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from besttake.errors import InputError

CARD = "adapted.json"
FORMAT = 1


class Adapted(BaseModel):
    format: int = FORMAT
    engine: str
    languages: list[str]
    characters: str
    """Those of its training text."""
    options: dict[str, Any]
    """The engine's, where its weights need them set."""
    bases: dict[str, dict[str, Any]]
    """By language, the engine's options that give the model it started from."""
    licences: dict[str, str]
    data_licences: dict[str, str]
    """Of the engines that spoke its training set, where the set's card gives them."""
    held_out: dict[str, list[str]]
    """By language, texts that it was not trained on."""
    training: dict[str, Any]


def read_card(source: str | Path) -> Adapted | None:
    """`source` may be any model's."""
    path = Path(source, CARD)
    if not path.is_file():
        return None
    try:
        card = Adapted.model_validate_json(path.read_bytes())
    except ValidationError:
        card = None
    if not card or card.format > FORMAT:
        raise InputError(f"{path}: damaged, or from a newer besttake. Upgrade, or repeat besttake adapt.")
    return card
