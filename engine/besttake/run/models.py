"""Fetch every model that a plan names, and fix the identities that go into keys."""

from dataclasses import dataclass

from besttake.plan import Part, Plan
from besttake.weights import Model


@dataclass(frozen=True)
class Models:
    """One language's."""

    engine: Model
    speaker: Model
    recogniser: Model


def fetch_models(plan: Plan) -> dict[str, Models]:
    """All at the start, so that the last language cannot find its model missing in the small hours."""
    speaker = Model(plan.speaker, plan.speaker.fetch())

    def fetch(part: Part) -> Models:
        engine = Model(part.engine, part.engine.fetch(), dict(part.engine.settings))
        return Models(engine, speaker, Model(part.recogniser, part.recogniser.fetch()))

    return {part.language: fetch(part) for part in plan.parts}
