"""Write a job down, compare it with a later one's settings, and load it again from its output folder."""

import os
import platform
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from besttake.books.parse.voice_tags import DIALOGUE
from besttake.engines.isolated.environments import pins
from besttake.job import Job, parse_job
from besttake.keys import file_digest
from besttake.plan.downloads import Models
from besttake.plan.models import package_versions
from besttake.plan.plan import LanguagePart, Plan
from besttake.results.jobs import SavedJob, merged_tables, model_sources
from besttake.text.languages import language_code
from besttake.text.readers.files import STDIN

INPUTS = "text", "lines", "skipped_lines", "book", "voices", "language", "languages", "encoding", "lexicon"
"""The settings that say what is spoken and by whom."""
_NOT_COMPARED = {*INPUTS, "out", "device", "ray", "strict", "cleared", "file", "chapters"} - {
    "book",
    "lexicon",
}
_PATHS = "lexicon", "book.dialogue_voice", "book.cover"
"""Only whether these are given is compared, since a file may move."""
_CHANGE_NO_TAKE = "lexicon", "book.", "pauses.paragraph_s", "pauses.heading_s", "pauses.scene_s"
"""Or only by way of the lines, which are compared themselves."""


@dataclass(frozen=True)
class Differences:
    """How a job's settings for one language differ from an earlier job's."""

    forgotten: dict[str, Any]
    """Those that the earlier job gave and this one leaves to another default, with their earlier values."""
    changed: set[str]
    """Those that decide takes, and that this job gives otherwise."""
    is_same: bool
    """Whether all that decides takes is the same, the defaults and models included."""


def save_job(plan: Plan, models: Mapping[str, Models]) -> SavedJob:
    settings, given = _settings(plan)
    if plan.job.text and not text_files(
        plan.job
    ):  # A pipe cannot be read again for the voices that it names.
        settings["voices"] = list(
            dict.fromkeys([*settings["voices"], *(str(each.path) for each in plan.slices)])
        )
    names = [path.name for path in plan.job.texts().values() if path and path != STDIN]
    return SavedJob(
        title=plan.book.title if plan.book else ", ".join(names) or "Lines",
        settings=settings,
        given=given,
        bases=_bases(Path.cwd(), plan.job.out),
        described=_describe(plan, models),
        engines={part.language: list(part.specs.engines) for part in plan.parts},
        text_digests=tuple(map(file_digest, text_files(plan.job))),
    )


def extended(job: SavedJob, plan: Plan, models: Mapping[str, Models]) -> SavedJob:
    """A stream's one job, with any language or voice that a later plan brings."""
    if all(code in job.engines and voice in job.described["voices"] for code, voice in plan.to_speak):
        return job
    later = save_job(plan, models)
    voices = list(dict.fromkeys(job.settings["voices"] + later.settings["voices"]))
    settings, described = job.settings | {"voices": voices}, job.described | merged_tables([job, later])
    return replace(job, settings=settings, described=described, engines=job.engines | later.engines)


def compare_settings(earlier: SavedJob, plan: Plan, part: LanguagePart) -> Differences:
    specs, sources = part.specs, model_sources(earlier.described["models"][part.language])
    chosen = {"engine": specs.engines, "speaker": specs.speakers, "asr": specs.recognisers}
    now_sources = {
        name: [(spec.name, spec.source) for spec in each.values()] for name, each in chosen.items()
    }
    now_sources["quality"] = [(specs.quality.name, specs.quality.source)] if specs.quality else []
    then, given_then, now, given = (
        dict(_flattened(each, part.language)) for each in (earlier.settings, earlier.given, *_settings(plan))
    )
    if book := plan.book:  # A script holds what flags gave its book.
        now |= {"book.title": book.title, "book.author": book.author, "book.cover": bool(book.cover_source)}
        now |= {"book.dialogue_voice": DIALOGUE in map(str.casefold, book.voices)}
        now |= {"book.notes": then.get("book.notes")} if book.is_script else {}
        now["book.cover"] &= book.is_script or "book.cover" in given
    # To name a model that a preset chose, or to stop naming it, is to change nothing.
    same_models = {name for name in sources if sources[name] == now_sources[name]}
    differing = {name for name in now.keys() | then.keys() if now.get(name) != then.get(name)} - same_models
    differing -= {"takes"} if plan.job.exhaustive else set()
    deciding = {name for name in differing if not name.startswith(_CHANGE_NO_TAKE)}
    return Differences(
        forgotten={name: then.get(name) for name in sorted(differing & (given_then.keys() - given.keys()))},
        changed=deciding & given.keys(),
        is_same=not deciding and len(same_models) == len(sources),
    )


def load_saved(settings: Mapping[str, Any], base: Path, folder: Path) -> Job:
    return parse_job(settings, f"{folder}: its job", base).model_copy(update={"out": folder})


def find_base(job: SavedJob, folder: Path) -> Path | None:
    """Where its paths now start from: beside the folder if its voices have moved along, or else as before."""
    bases = [(folder / base).resolve() for base in job.bases]
    return next(
        (base for base in bases if all((base / each).exists() for each in job.settings["voices"])), None
    )


def rebased(job: SavedJob, folder: Path) -> SavedJob:
    """With its paths starting from where its files now are, so that the folder can move once more."""
    return replace(job, bases=_bases(base, folder)) if (base := find_base(job, folder)) else job


def _bases(base: Path, folder: Path) -> tuple[str, ...]:
    base, folder = base.resolve(), folder.resolve()
    return *([os.path.relpath(base, folder)] if base.anchor == folder.anchor else []), str(base)


def text_files(job: Job) -> list[Path]:
    """Those that can be read again. A name such as /dev/stdin stands for another file in each process."""
    paths = (job.book.file or path for path in job.texts().values())
    streams = "/dev/stdin", "/dev/fd", "/proc"
    return [p for p in paths if p and p != STDIN and p.is_file() and not any(map(p.is_relative_to, streams))]


def _settings(plan: Plan) -> tuple[dict[str, Any], dict[str, Any]]:
    """All, and the given ones. The preset is written out, since other hardware would choose another."""
    lexicon = {"lexicon": str(plan.book.lexicon)} if plan.book and plan.book.lexicon else {}
    job = plan.job.model_copy(update={"lines": []})
    given = job.settings(given_only=True)
    return plan.job.settings() | lexicon | {"preset": plan.preset}, given | lexicon


def _flattened(settings: Mapping[str, Any], language: str, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """By names such as `slices.hop_s`, with the language's own engines and recognisers."""
    own: Mapping[str, Any] = next(
        (t for code, t in settings.get("languages", {}).items() if language_code(code) == language), {}
    )
    for name, value in {
        **settings,
        **{name: own[name] for name in ("engine", "asr") if own.get(name)},
    }.items():
        if name in _NOT_COMPARED and not prefix.startswith("engines."):
            continue
        if isinstance(value, dict):
            yield from _flattened(value, language, f"{prefix}{name}.")
        else:
            yield prefix + name, True if prefix + name in _PATHS else value


def _describe(plan: Plan, models: Mapping[str, Models]) -> dict[str, Any]:
    engines = [engine for part in plan.parts for engine in part.specs.engines.values()]
    return {
        "preset": plan.preset,
        "devices": list(plan.placement.devices),
        "settings": plan.job.model_copy(update={"lines": []}).settings(),
        "rate": plan.rate,
        "models": {part.language: models[part.language].describe() for part in plan.parts},
        **({"watermark": plan.watermark.describe()} if plan.watermark else {}),
        "licences": {source: asdict(licence) for source, licence in plan.licences.items()},
        "versions": {"python": platform.python_version()}
        | package_versions(part.specs for part in plan.parts),
        "environments": {each.name: pins(each.requirements) for each in engines if each.requirements},
        "voices": {
            voice.name: {
                "key": voice.key,
                "seconds": round(voice.recording.seconds, 2),
                "slices": len(slices),
            }
            for voice, slices in plan.slices.items()
        },
    }
