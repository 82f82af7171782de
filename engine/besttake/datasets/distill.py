"""Turn runs' kept takes into a self-contained training set."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from besttake.audio.encode import to_bytes
from besttake.datasets import layouts, sheet
from besttake.datasets.clips import LONGEST_S, TrainingClip
from besttake.datasets.runs import KeptClip, open_run
from besttake.datasets.splits import DEV_SHARE, split
from besttake.datasets.writer import open_set, write_set
from besttake.errors import InputError, OnWarning
from besttake.text.languages import language_code

MIN_SCORE = 0.7
_NO_VERDICT = "with no verdict"


@dataclass(frozen=True)
class DistillOptions:
    runs: Sequence[Path]
    out: Path
    min_score: float | None = None
    """Defaults to `MIN_SCORE`, or to no floor if a person reviews the clips."""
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


def distill(options: DistillOptions, warn: OnWarning) -> dict[str, Any]:
    """Returns the set's summary, as in `set.json`."""
    _check(options)
    folders = {folder.resolve(): folder for folder in options.runs}
    verdicts = sheet.read_verdicts(options.verdicts, options.encoding) if options.verdicts else None
    language = options.language and language_code(options.language)
    with ExitStack() as stack:
        runs = [stack.enter_context(open_run(folder, language)) for folder in folders.values()]
        available = list({kept.clip.audio: kept for run in runs for kept in run.kept_clips}.values())
        reasons = [_reason_to_leave_out(kept, options, verdicts) for kept in available]
        kept_clips = [kept for kept, reason in zip(available, reasons, strict=True) if not reason]
        left_out = dict(Counter(filter(None, reasons)))
        if not kept_clips:
            counts = (
                ", ".join(f"{count:,} {reason}" for reason, count in left_out.items()) or "no line has a take"
            )
            raise InputError(f"No clip is left for the set ({counts}). Change what leaves them out.")
        if lost := next((kept for kept in kept_clips if not kept.is_intact), None):
            raise InputError(
                f"{lost.clip.place}: its take is lost or damaged. Repeat the run with --replace."
            )
        details = {
            "min_score": options.floor,
            "left_out": left_out,
            **({"review": _review_counts(verdicts, available, warn)} if verdicts else {}),
            "licences": {source: terms for run in runs for source, terms in run.licences.items()},
        }
        pending = [
            kept.clip for kept, reason in zip(available, reasons, strict=True) if reason == _NO_VERDICT
        ]
        return _write(options, kept_clips, pending, max(run.rate for run in runs), details, warn)


def _check(options: DistillOptions) -> None:
    if unknown := set(options.layouts) - set(layouts.LAYOUTS):
        raise InputError(f"No layout named {min(unknown)!r}. Choose from: {', '.join(layouts.LAYOUTS)}.")
    if not math.isfinite((options.min_score or 0) + options.dev_share):
        raise InputError("--min-score and --dev-share have to be numbers.")
    if options.sheet and options.verdicts:
        raise InputError("--sheet asks for verdicts, and --verdicts reads them. Give one of the two.")
    if options.out.resolve() in {folder.resolve() for folder in options.runs}:
        raise InputError(f"{options.out}: it is the folder of a run. Choose another --out.")


def _reason_to_leave_out(
    kept: KeptClip, options: DistillOptions, verdicts: Mapping[str, bool] | None
) -> str | None:
    if verdicts is not None and not verdicts.get(kept.clip.audio.name):
        return "rejected" if kept.clip.audio.name in verdicts else _NO_VERDICT
    if options.floor is not None and kept.score < options.floor:
        return f"scoring under {options.floor:g}"
    if kept.flags and not options.is_reviewed:
        return "flagged"
    return f"over {LONGEST_S:g} s" if kept.clip.seconds > LONGEST_S else None


def _review_counts(
    verdicts: Mapping[str, bool], available: Sequence[KeptClip], warn: OnWarning
) -> dict[str, float]:
    counts = Counter(verdicts[name] for kept in available if (name := kept.clip.audio.name) in verdicts)
    if unmatched := len(verdicts) - counts.total():
        warn(f"{unmatched:,} of the verdicts are on takes that these runs do not keep, and do not count.")
    return {
        "accepted": counts[True],
        "rejected": counts[False],
        "rejection_rate": counts[False] / counts.total(),
    }


def _write(
    options: DistillOptions,
    kept_clips: Sequence[KeptClip],
    pending: Sequence[TrainingClip],
    rate: int,
    details: Mapping[str, Any],
    warn: OnWarning,
) -> dict[str, Any]:
    clips = [kept.clip for kept in kept_clips]
    splits = dict(zip(("train", "dev"), split(clips, options.dev_share), strict=True))
    if options.dev_share and not splits["dev"]:
        warn("There is only one text, so the dev split is empty.")
    has_ljspeech = "ljspeech" in options.layouts
    tables = [
        *(layouts.ljspeech_files(splits) if has_ljspeech else ()),
        *(layouts.kaldi_files(splits) if "kaldi" in options.layouts else ()),
    ]
    files = {name: text.encode() for name, text in tables}
    if options.sheet:
        files |= {sheet.SHEET: sheet.format_sheet(clips), sheet.PLAYER_PAGE: sheet.format_player_page(clips)}
    paths = {clip.audio: clip.audio.as_posix() for clip in clips}
    copies = list(map(layouts.ljspeech_audio, clips)) if has_ljspeech else []
    with open_set(options.out, [*files, *paths.values(), *copies], [], warn) as outputs:
        if options.sheet and (options.out / sheet.SHEET).exists() and not outputs.is_intact(sheet.SHEET):
            raise InputError(
                f"{options.out / sheet.SHEET}: it has been filled in. Read it with --verdicts, or move it."
            )
        for kept in kept_clips:
            audio = kept.audio()
            outputs.write(paths[kept.clip.audio], to_bytes(audio.at_rate(rate), "WAV"))
            if has_ljspeech:
                outputs.write(
                    layouts.ljspeech_audio(kept.clip), to_bytes(audio.at_rate(layouts.LJSPEECH_RATE), "WAV")
                )
        if pending:  # The sheet and its remaining clips stay, so that the reviewer can finish.
            for name in (sheet.SHEET, sheet.PLAYER_PAGE, *(clip.audio.as_posix() for clip in pending)):
                outputs.keep(name)
        for name, data in files.items():
            outputs.write(name, data)
        return write_set(outputs, splits, paths, details)
