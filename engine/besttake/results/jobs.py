"""What is known of the jobs and runs that made a folder. The store keeps these records by field name."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

_TABLES = "models", "licences", "environments", "voices"


@dataclass(frozen=True)
class SavedJob:
    """A job as it is written down, so that it can be told from another, and its lines retaken."""

    title: str
    settings: dict[str, Any]
    given: dict[str, Any]
    """The settings that were not left to their defaults."""
    bases: tuple[str, ...]
    """Where the settings' paths start from: as seen from the output folder, and from the root."""
    described: dict[str, Any]
    """Its part of `run.json`."""
    engines: dict[str, list[str]]
    """By language, as the tables name them."""
    text_digests: tuple[str, ...] = ()
    missing_rows: tuple[int, ...] = ()
    """The rows of a stream that were bad, or were not reached."""
    is_finished: bool = False

    def method(self, language: str) -> tuple[Any, ...]:
        """All that its lines in that language depend on, besides its settings."""
        return self.described["models"].get(language), self.described.get("versions"), self.described["rate"]


@dataclass(frozen=True)
class Cost:
    """What one run did, whether or not it came to its end."""

    takes_made: int = 0
    takes_reused: int = 0
    transcripts_made: int = 0
    speech_s: float = 0.0
    seconds: dict[str, float] = field(default_factory=dict)


def merged_tables(jobs: Iterable[SavedJob]) -> dict[str, Any]:
    """The models, licences, environments and voices of several jobs. A later job's outrank an earlier's."""
    described = [job.described for job in jobs]
    return {name: {k: v for each in described for k, v in each[name].items()} for name in _TABLES}


def model_sources(models: dict[str, Any]) -> dict[str, list[tuple[str, str]]]:
    """The name and source of each of one language's described models, by the setting that chooses them."""
    by_setting = {
        "engine": models["engines"],
        "speaker": [models["speaker"], *models.get("other_speakers", ())],
        "asr": models["recognisers"],
        "quality": [models["quality"]] if "quality" in models else [],
    }
    return {
        name: [(one["name"], one["weights"][0]["source"] if one["weights"] else one["name"]) for one in each]
        for name, each in by_setting.items()
    }
