"""Write a training set's folder: its manifests, its summary (`set.json`) and its card (`README.md`)."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from besttake.datasets.clips import SPLITS, TrainingClip, format_manifest
from besttake.errors import OnWarning
from besttake.store.database import check_folder, open_store
from besttake.store.outputs import Outputs
from besttake.store.schema import Purpose
from besttake.text.readers.files import parse_json, read_text

SUMMARY, CARD = "set.json", "README.md"
FILES = (*(f"{split}.jsonl" for split in SPLITS), SUMMARY, CARD)
_LENGTH_PERCENTILES = {"shortest": 0, "median": 50, "longest": 100}
Splits = Mapping[str, Sequence[TrainingClip]]


@contextmanager
def open_set(
    folder: Path, names: Sequence[str], inputs: Sequence[Path], warn: OnWarning
) -> Iterator[Outputs]:
    """Lock the folder and claim `names` in it. An earlier set's other files are removed at the end."""
    check_folder(folder, [*FILES, *names], Purpose.TRAINING_SET)
    with open_store(folder, warn, Purpose.TRAINING_SET) as store:
        store.outputs.claim([*FILES, *names], inputs)
        yield store.outputs
        store.outputs.warn_of_removal(store.outputs.remove_stale())


def write_set(
    outputs: Outputs, splits: Splits, paths: Mapping[Path, str], details: Mapping[str, Any]
) -> dict[str, Any]:
    """Returns the summary: the clips' statistics, and then the given details."""
    clips = [clip for each in splits.values() for clip in each]
    speakers = sorted({clip.speaker for clip in clips})
    for name, each in splits.items():
        outputs.write(f"{name}.jsonl", format_manifest(each, paths, speakers))
    engines: dict[str, float] = defaultdict(float)
    for clip in clips:
        engines[str(clip.extra.get("engine") or "recorded")] += clip.seconds
    total_s = sum(engines.values())
    summary = {
        "hours": round(total_s / 3_600, 4),
        **{f"{name}_clips": len(each) for name, each in splits.items()},
        "groups": [row for name, each in splits.items() for row in _group_statistics(name, each)],
        "engine_shares": {name: round(seconds / total_s, 4) for name, seconds in sorted(engines.items())},
        **details,
    }
    outputs.write(SUMMARY, f"{json.dumps(summary, indent=2)}\n".encode())
    outputs.write(CARD, "".join(f"{row}\n" for row in _card_lines(summary)).encode(errors="backslashreplace"))
    return summary


def set_licences(sources: Iterable[Path]) -> dict[str, str]:
    """The engines' licences, from the summaries of these sets or of the sets that hold these manifests."""
    paths = (path / SUMMARY if path.is_dir() else path.with_name(SUMMARY) for path in sources)
    found = (parse_json(read_text(path).content, str(path)) for path in paths if path.is_file())
    return {name: terms for summary in found for name, terms in summary.get("licences", {}).items()}


def _group_statistics(split: str, clips: Sequence[TrainingClip]) -> Iterator[dict[str, Any]]:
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
            **{
                f"{name}_s": round(float(np.percentile(lengths, at)), 1)
                for name, at in _LENGTH_PERCENTILES.items()
            },
        }


def _card_lines(summary: Mapping[str, Any]) -> Iterator[str]:
    yield from ("# Training set", "")
    yield (
        f"{summary['hours']:g} hours of speech, in {summary['train_clips']:,} training and "
        f"{summary['dev_clips']:,} dev clips that share no text. The manifests' paths start from this folder."
    )
    yield from _markdown_table(list(summary["groups"][0]), [group.values() for group in summary["groups"]])
    yield "A clip that has an engine is synthetic speech."
    yield from _markdown_table(
        ["engine", "share of the hours"], [(n, f"{s:.1%}") for n, s in summary["engine_shares"].items()]
    )
    if summary.get("left_out"):
        yield from _markdown_table(["left out", "clips"], summary["left_out"].items())
    if review := summary.get("review"):
        yield (
            f"A review sheet accepted {review['accepted']:,} clips and rejected {review['rejected']:,}: "
            f"a rejection rate of {review['rejection_rate']:.1%}.\n"
        )
    yield from (f"{shortfall}\n" for shortfall in summary.get("shortfalls", ()))
    yield "The rights to the voices and texts are their owners'."
    yield "A model's licence may also bind what is trained on its speech."
    if summary.get("licences"):
        yield from _markdown_table(["model", "licence"], summary["licences"].items())


def _markdown_table(header: Sequence[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    def escaped(cell: object) -> str:
        return "".join(f"\\{char}" if char in "\\`*[]<>|&" else char for char in " ".join(str(cell).split()))

    yield ""
    yield from (f"| {' | '.join(map(escaped, row))} |" for row in (header, ["---"] * len(header), *rows))
    yield ""
