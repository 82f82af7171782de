"""`prune`: delete the losing takes' audio. Their verdicts stay, so every figure and winner holds."""

from dataclasses import dataclass
from pathlib import Path

from besttake.store.database import open_finished


@dataclass(frozen=True)
class Pruned:
    takes: int
    bytes: int


def prune(folder: Path, dry_run: bool = False) -> Pruned:
    takes, size = 0, 0
    with open_finished(folder, read_only=True) as store:
        # One flipped bit in `kept` would make a winner a loser, so the lines and the pins are checked too.
        lines = map(store.lines.line, store.lines.entries())
        kept = {take.key for line in lines for take in (*line.kept, *line.unmarked)}
        kept |= {take.key for override in store.overrides.values() for take in override.pin}
        for path in store.takes.losing_take_paths():
            if path.is_file() and path.stem not in kept:
                takes, size = takes + 1, size + path.stat().st_size
                if not dry_run:
                    path.unlink()
    return Pruned(takes, size)
