"""Free the audio of the takes that lost. Their verdicts stay, so every figure and winner can be replayed."""

from dataclasses import dataclass
from pathlib import Path

from besttake.store.database import open_database
from besttake.store.outputs import existing_store
from besttake.store.takes import TakeStore


@dataclass(frozen=True)
class Pruned:
    takes: int
    bytes: int


def prune(folder: Path, dry_run: bool = False) -> Pruned:
    store, takes, size = existing_store(folder), 0, 0
    with open_database(store, to_write=False) as database:
        for path in filter(Path.is_file, TakeStore(store, database).losers()):
            takes, size = takes + 1, size + path.stat().st_size
            if not dry_run:
                path.unlink()
    return Pruned(takes, size)
