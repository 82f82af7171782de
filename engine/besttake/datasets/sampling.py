"""Fill a budget of hours from any manifests, in set shares and shortest first."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import regex

from besttake.datasets.clips import LONGEST_S, RowErrors, TrainingClip, read_set
from besttake.datasets.splits import complete_splits
from besttake.datasets.writer import open_set, set_licences, write_set
from besttake.errors import InputError, OnWarning
from besttake.text.languages import language_code

SHORTEST_S = 1.0
Shares = Mapping[str, float]
_SHARE = regex.compile(r"\s*([\w-]+)\s*(?:=\s*(\d*\.?\d+)%?)?\s*")
_LABELLED = regex.compile(r"(?P<language>[a-zA-Z]{2,3})(?:/(?P<style>\w+))?=(?P<path>.+)")


def parse_shares(arguments: Sequence[str], flag: str) -> dict[str, float]:
    """Shares from arguments such as `fr=80` and `de=20`, scaled to add up to 1."""
    weights = {}
    for each in (piece for argument in arguments for piece in regex.split(r",(?=\s*\p{L})", argument)):
        if not (match := _SHARE.fullmatch(each)) or not float(match[2] or 1):
            raise InputError(f"{flag} {each!r} is not a name and its share. Write it as in: {flag} NAME=0.8")
        weights[match[1].lower()] = float(match[2] or 1)
    return {name: weight / sum(weights.values()) for name, weight in weights.items()}


def sample(
    sources: Sequence[str],
    hours: float,
    languages: Shares,
    styles: Shares,
    out: Path,
    warn: OnWarning,
) -> dict[str, Any]:
    """A source is a manifest or a set's folder, after `LANGUAGE[/STYLE]=` if its rows lack those."""
    train, dev, manifests = _read_sources(sources)
    languages = {language_code(code): share for code, share in languages.items()}
    found = sorted({clip.language for clip in train})
    languages = languages or dict.fromkeys(found, 1 / len(found))
    left_out: Counter[str] = Counter()

    def is_usable(clip: TrainingClip) -> bool:
        if not (fits := SHORTEST_S <= clip.seconds <= LONGEST_S):
            left_out[f"under {SHORTEST_S:g} s or over {LONGEST_S:g} s"] += 1
        return fits and clip.language in languages

    # The dev split is chosen first, so that it is the same at every budget.
    train, dev, left_out["with a dev text"] = complete_splits(
        [*filter(is_usable, train)], [*filter(is_usable, dev)]
    )
    chosen, shortfalls = _fill_budget(train, hours, languages, styles)
    if not chosen:
        raise InputError(f"No clip fits. {' '.join(shortfalls) or 'Give more --hours.'}")
    paths = {
        clip.audio: Path(os.path.relpath(clip.audio.resolve(), out.resolve())).as_posix()
        for clip in chosen + dev
    }
    details = {"hours_asked": hours, "shortfalls": shortfalls, "left_out": dict(+left_out)}
    details["licences"] = set_licences(manifests)
    with open_set(out, [], [*manifests, *paths], warn) as outputs:
        for shortfall in shortfalls:
            warn(shortfall)
        return write_set(outputs, {"train": chosen, "dev": dev}, paths, details)


def _fill_budget(
    clips: Sequence[TrainingClip], hours: float, languages: Shares, styles: Shares
) -> tuple[list[TrainingClip], list[str]]:
    """The chosen clips, and a message for each share that the data cannot fill.

    Such a share is left short, since making up for it would change the others.
    """
    chosen: list[TrainingClip] = []
    shortfalls = []
    for language, language_share in languages.items():
        for style, style_share in (styles or {"": 1}).items():
            budget_s = 3_600 * hours * language_share * style_share
            available = (clip for clip in clips if clip.language == language and style in ("", clip.style))
            ordered = sorted(available, key=lambda clip: (clip.seconds, clip.text, clip.audio.name))
            totals = [0.0, *accumulate(clip.seconds for clip in ordered)]
            chosen += [
                clip for clip, total_s in zip(ordered, totals[1:], strict=True) if total_s <= budget_s + 1e-6
            ]
            if totals[-1] < 0.99 * budget_s:
                group = f"{language} {style}".strip()
                shortfalls.append(
                    f"{group} has {totals[-1] / 3_600:.3g} of the {budget_s / 3_600:.3g} hours of its share."
                )
    return chosen, shortfalls


def _read_sources(sources: Sequence[str]) -> tuple[list[TrainingClip], list[TrainingClip], list[Path]]:
    """The training clips, dev clips and manifests. A recording that several manifests list counts once."""
    errors, manifests = RowErrors(), []
    train: dict[Path, TrainingClip] = {}
    dev: dict[Path, TrainingClip] = {}
    for source in sources:
        labelled = None if os.path.lexists(source) else _LABELLED.fullmatch(source)
        labels = {name: value for name, value in (labelled.groupdict() if labelled else {}).items() if value}
        path = Path(labels.pop("path", source))
        manifests += [path / "train.jsonl" if path.is_dir() else path]
        for clips, found in zip((train, dev), read_set(path, labels, errors), strict=True):
            clips |= {clip.audio.resolve(): clip for clip in found}
    errors.raise_if_any()
    return list(train.values()), list(dev.values()), manifests
