"""Delete the losing takes' audio. Their verdicts stay, so every figure and winner can be replayed."""

from dataclasses import dataclass
from pathlib import Path

from besttake.store.database import open_database
from besttake.store.layout import existing_store
from besttake.store.overrides import Overrides
from besttake.store.review_file import intact_line_reviews, kept_takes
from besttake.store.takes import TakeStore


@dataclass(frozen=True)
class Pruned:
    takes: int
    bytes: int


def prune(folder: Path, dry_run: bool = False) -> Pruned:
    store, takes, size = existing_store(folder), 0, 0
    with open_database(store, to_write=False) as database:
        # One flipped bit in `kept` would make a winner a loser, so the review and the pins are checked too.
        kept = {take.key for line in intact_line_reviews(store) for take in kept_takes(line)}
        kept |= {take.key for take in Overrides(database).pinned()}
        for path in TakeStore(store, database).losing_take_paths():
            if path.is_file() and path.stem not in kept:
                takes, size = takes + 1, size + path.stat().st_size
                if not dry_run:
                    path.unlink()
    return Pruned(takes, size)
