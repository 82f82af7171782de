"""Turn runs' kept takes into a training set that needs nothing else."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from besttake.audio.encode import to_bytes
from besttake.datasets import layouts, sheet
from besttake.datasets.clips import LONGEST_S, TrainingClip
from besttake.datasets.runs import Pick, harvest
from besttake.datasets.splits import DEV_SHARE, split
from besttake.datasets.writer import open_set, write_set
from besttake.errors import InputError
from besttake.text.languages import language_code

MIN_SCORE = 0.7
_UNJUDGED = "with no verdict"


@dataclass(frozen=True)
class DistillOptions:
    runs: Sequence[Path]
    out: Path
    min_score: float | None = None
    """Unset, it is `MIN_SCORE`; but where a person is to judge, the models' opinions do not count."""
    dev_share: float = DEV_SHARE
    language: str | None = None
    layouts: Sequence[str] = ()
    sheet: bool = False
    verdicts: Sequence[Path] = ()
    encoding: str | None = None

    @property
    def is_reviewed(self) -> bool:
        return self.sheet or bool(self.verdicts)

    @property
    def floor(self) -> float | None:
        return MIN_SCORE if self.min_score is None and not self.is_reviewed else self.min_score


def distill(asked: DistillOptions, warn: Callable[[str], None]) -> dict[str, Any]:
    """Returns what the set's card says."""
    if unknown := set(asked.layouts) - set(layouts.LAYOUTS):
        raise InputError(f"No layout named {min(unknown)!r}. Choose from: {', '.join(layouts.LAYOUTS)}.")
    if not math.isfinite((asked.min_score or 0) + asked.dev_share):
        raise InputError("--min-score and --dev-share have to be numbers.")
    if asked.sheet and asked.verdicts:
        raise InputError("--sheet asks for verdicts, and --verdicts reads them. Give one of the two.")
    folders = {folder.resolve(): folder for folder in asked.runs}
    if asked.out.resolve() in folders:
        raise InputError(f"{asked.out}: it is the folder of a run. Choose another --out.")
    verdicts = sheet.read_verdicts(asked.verdicts, asked.encoding) if asked.verdicts else None
    language = asked.language and language_code(asked.language)
    with ExitStack() as stack:
        runs = [stack.enter_context(harvest(folder, language)) for folder in folders.values()]
        offered = list({pick.clip.audio: pick for run in runs for pick in run.picks}.values())
        reasons = [_objection(pick, asked, verdicts) for pick in offered]
        picks = [pick for pick, reason in zip(offered, reasons, strict=True) if not reason]
        left_out = dict(Counter(filter(None, reasons)))
        if not picks:
            counts = (
                ", ".join(f"{count:,} {reason}" for reason, count in left_out.items()) or "no line has a take"
            )
            raise InputError(f"No clip is left for the set ({counts}). Change what leaves them out.")
        if lost := next((pick for pick in picks if not pick.is_whole), None):
            raise InputError(
                f"{lost.clip.place}: its take is lost or damaged. Repeat the run to make it again."
            )
        facts = {
            "min_score": asked.floor,
            "left_out": left_out,
            **({"review": _progress(verdicts, offered, warn)} if verdicts else {}),
            "licences": {source: terms for run in runs for source, terms in run.licences.items()},
        }
        pending = [pick.clip for pick, reason in zip(offered, reasons, strict=True) if reason == _UNJUDGED]
        return _write(asked, picks, pending, max(run.rate for run in runs), facts, warn)


def _objection(pick: Pick, asked: DistillOptions, verdicts: Mapping[str, bool] | None) -> str | None:
    if verdicts is not None and not verdicts.get(pick.clip.audio.name):
        return "rejected" if pick.clip.audio.name in verdicts else _UNJUDGED
    if asked.floor is not None and pick.score < asked.floor:
        return f"scoring under {asked.floor:g}"
    if pick.flags and not asked.is_reviewed:
        return "flagged"
    return f"over {LONGEST_S:g} s" if pick.clip.seconds > LONGEST_S else None


def _progress(
    verdicts: Mapping[str, bool], offered: Sequence[Pick], warn: Callable[[str], None]
) -> dict[str, float]:
    counts = Counter(verdicts[name] for pick in offered if (name := pick.clip.audio.name) in verdicts)
    if lapsed := len(verdicts) - counts.total():
        warn(f"{lapsed:,} of the verdicts are on takes that these runs do not keep, and do not count.")
    return {
        "accepted": counts[True],
        "rejected": counts[False],
        "rejection_rate": counts[False] / counts.total(),
    }


def _write(
    asked: DistillOptions,
    picks: Sequence[Pick],
    pending: Sequence[TrainingClip],
    rate: int,
    facts: Mapping[str, Any],
    warn: Callable[[str], None],
) -> dict[str, Any]:
    clips = [pick.clip for pick in picks]
    splits = dict(zip(("train", "dev"), split(clips, asked.dev_share), strict=True))
    if asked.dev_share and not splits["dev"]:
        warn("There is only one text, so the dev split is empty.")
    has_ljspeech = "ljspeech" in asked.layouts
    tables = [
        *(layouts.ljspeech_files(splits) if has_ljspeech else ()),
        *(layouts.kaldi_files(splits) if "kaldi" in asked.layouts else ()),
    ]
    files = {name: text.encode() for name, text in tables}
    files |= {sheet.SHEET: sheet.sheet(clips), sheet.PLAYERS: sheet.players(clips)} if asked.sheet else {}
    paths = {clip.audio: clip.audio.as_posix() for clip in clips}
    copies = list(map(layouts.ljspeech_audio, clips)) if has_ljspeech else []
    with open_set(asked.out, [*files, *paths.values(), *copies], [], warn) as outputs:
        if asked.sheet and (asked.out / sheet.SHEET).exists() and not outputs.is_intact(sheet.SHEET):
            raise InputError(
                f"{asked.out / sheet.SHEET}: it has been filled in. Read it with --verdicts, or move it."
            )
        for pick in picks:
            audio = pick.audio()
            outputs.write(paths[pick.clip.audio], to_bytes(audio.at_rate(rate), "WAV"))
            if has_ljspeech:
                outputs.write(
                    layouts.ljspeech_audio(pick.clip), to_bytes(audio.at_rate(layouts.LJSPEECH_RATE), "WAV")
                )
        # A reviewer who has not finished can go on.
        for name in (
            (sheet.SHEET, sheet.PLAYERS, *(clip.audio.as_posix() for clip in pending)) if pending else ()
        ):
            outputs.keep(name)
        for name, data in files.items():
            outputs.write(name, data)
        return write_set(outputs, splits, paths, facts)
