"""Fetch every model that a plan names, and fix the identities that go into keys."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from besttake.keys import content_key
from besttake.plan import Part, Plan
from besttake.weights import Weights


@dataclass(frozen=True)
class Model:
    name: str
    weights: Sequence[Weights]
    settings: object = None

    @cached_property
    def key(self) -> str:
        return content_key([weights.revision for weights in self.weights], self.settings)

    def describe(self) -> dict[str, object]:
        weights = [{"source": each.source, "revision": each.revision} for each in self.weights]
        return {"name": self.name, "weights": weights} | (
            {"settings": self.settings} if self.settings else {}
        )


@dataclass(frozen=True)
class Models:
    """One language's."""

    engine: Model
    speaker: Model
    recogniser: Model


def fetch_models(plan: Plan) -> dict[str, Models]:
    """All at the start, so that the last language cannot find its model missing in the small hours."""
    speaker = Model(plan.speaker.name, [plan.speaker.fetch()])

    def fetch(part: Part) -> Models:
        engine = Model(part.engine.name, part.engine.fetch(), dict(part.engine.settings))
        return Models(engine, speaker, Model(part.recogniser.name, [part.recogniser.fetch()]))

    return {part.language: fetch(part) for part in plan.parts}
