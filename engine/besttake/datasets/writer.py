"""Write a set's folder: its manifests and its card."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from besttake.datasets.clips import SPLITS, TrainingClip, manifest
from besttake.store.database import open_database
from besttake.store.layout import STORE
from besttake.store.outputs import Outputs, check_folder
from besttake.store.schema import Purpose
from besttake.text.readers.files import parse_json, read_text

FACTS, CARD = "set.json", "README.md"
FILES = (*(f"{split}.jsonl" for split in SPLITS), FACTS, CARD)
_LENGTHS = {"shortest": 0, "median": 50, "longest": 100}
Splits = Mapping[str, Sequence[TrainingClip]]


@contextmanager
def open_set(
    folder: Path, names: Sequence[str], inputs: Sequence[Path], warn: Callable[[str], None]
) -> Iterator[Outputs]:
    """What an earlier set had and this one has not is removed at the end."""
    check_folder(folder, [*FILES, *names])
    with open_database(folder / STORE, purpose=Purpose.TRAINING_SET) as database:
        outputs = Outputs(folder, database, warn)
        outputs.claim([*FILES, *names], inputs)
        yield outputs
        outputs.remove_stale()


def write_set(
    outputs: Outputs, splits: Splits, paths: Mapping[Path, str], facts: Mapping[str, Any]
) -> dict[str, Any]:
    """Returns all that the card says: the clips' figures, and then the given facts."""
    clips = [clip for each in splits.values() for clip in each]
    speakers = sorted({clip.speaker for clip in clips})
    for name, each in splits.items():
        outputs.write(f"{name}.jsonl", manifest(each, paths, speakers))
    engines: dict[str, float] = defaultdict(float)
    for clip in clips:
        engines[str(clip.cells.get("engine") or "recorded")] += clip.seconds
    total_s = sum(engines.values())
    figures = {
        "hours": round(total_s / 3_600, 4),
        **{f"{name}_clips": len(each) for name, each in splits.items()},
        "groups": [row for name, each in splits.items() for row in _groups(name, each)],
        "engine_shares": {name: round(seconds / total_s, 4) for name, seconds in sorted(engines.items())},
        **facts,
    }
    outputs.write(FACTS, f"{json.dumps(figures, indent=2)}\n".encode())
    outputs.write(CARD, "".join(f"{row}\n" for row in _card(figures)).encode(errors="backslashreplace"))
    return figures


def set_licences(sources: Iterable[Path]) -> dict[str, str]:
    """What the cards of these sets, or of the sets that hold these manifests, say of their engines."""
    cards = (path / FACTS if path.is_dir() else path.with_name(FACTS) for path in sources)
    found = (parse_json(read_text(card).content, str(card)) for card in cards if card.is_file())
    return {name: terms for facts in found for name, terms in facts.get("licences", {}).items()}


def _groups(split: str, clips: Sequence[TrainingClip]) -> Iterator[dict[str, Any]]:
    groups = defaultdict(list)
    for clip in clips:
        groups[clip.language, clip.style].append(clip)
    for (language, style), members in sorted(groups.items()):
        lengths = np.array([clip.seconds for clip in members])
        yield {
            "split": split,
            "language": language,
            "style": style,
            "clips": len(members),
            "hours": round(float(lengths.sum()) / 3_600, 4),
            "speakers": len({clip.speaker for clip in members}),
            **{f"{name}_s": round(float(np.percentile(lengths, at)), 1) for name, at in _LENGTHS.items()},
        }


def _card(figures: Mapping[str, Any]) -> Iterator[str]:
    yield from ("# Training set", "")
    yield (
        f"{figures['hours']:g} hours of speech, in {figures['train_clips']:,} training and "
        f"{figures['dev_clips']:,} "
        "dev clips that share no text. The manifests' paths start from this folder."
    )
    yield from _table(list(figures["groups"][0]), [group.values() for group in figures["groups"]])
    yield "A clip that has an engine is synthetic speech."
    yield from _table(
        ["engine", "share of the hours"], [(n, f"{s:.1%}") for n, s in figures["engine_shares"].items()]
    )
    if figures.get("left_out"):
        yield from _table(["left out", "clips"], figures["left_out"].items())
    if review := figures.get("review"):
        yield (
            f"A review sheet accepted {review['accepted']:,} clips and rejected {review['rejected']:,}: "
            f"a rejection rate of {review['rejection_rate']:.1%}.\n"
        )
    yield from (f"{shortfall}\n" for shortfall in figures.get("shortfalls", ()))
    yield "The rights to the voices and texts are their owners'."
    yield "A model's licence may also bind what is trained on its speech."
    if figures.get("licences"):
        yield from _table(["model", "licence"], figures["licences"].items())


def _table(header: Sequence[str], rows: Any) -> Iterator[str]:
    def inert(cell: object) -> str:
        return "".join(f"\\{char}" if char in "\\`*[]<>|&" else char for char in " ".join(str(cell).split()))

    yield ""
    yield from (f"| {' | '.join(map(inert, row))} |" for row in (header, ["---"] * len(header), *rows))
    yield ""
