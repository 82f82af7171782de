"""Time an engine with every slot in use, and check the models' fast paths against their plain twins."""

import tempfile
from dataclasses import dataclass, replace
from itertools import count, cycle, islice
from pathlib import Path

from besttake.models.budgets import ModelBudget
from besttake.plan.plan import Plan
from besttake.run.context import Policy, Run, open_run
from besttake.run.events import Event, OnEvent, Warned
from besttake.run.queues import Queues
from besttake.run.session import Session
from besttake.run.takes import VoiceTakes
from besttake.search.queries import Search, Synthesise
from besttake.takes import Order, Origin
from besttake.text.duration import spoken_seconds
from besttake.workers.pool import Pool
from besttake.workers.protocol import Stage

SLICES = 4
TAKES_FOR_EACH_SLOT = 3
"""For a rolling engine, whose slots empty one by one at the end."""


@dataclass
class Speed:
    speech_s_per_s: float | None = None
    """On one device, for the engine alone."""
    slots: int | None = None
    fast_path_errors: dict[str, float] | None = None
    """By model, the worst on any device."""


def measure_speed(plan: Plan, session: Session, on_event: OnEvent) -> Speed:
    """`plan` is of one line, one voice and one engine."""

    def warnings_only(event: Event) -> None:
        if isinstance(event, Warned):
            on_event(event)

    with tempfile.TemporaryDirectory() as scratch:
        plan = replace(plan, job=plan.job.model_copy(update={"out": Path(scratch)}))
        with open_run(plan, Policy(), warnings_only) as run:
            return _measure(run, session)


def _measure(run: Run, session: Session) -> Speed:
    plan, progress, speed = run.plan, run.progress, Speed()
    (part,), (voice,) = plan.parts, plan.slices
    ((label, engine),), spoken = part.specs.engines.items(), next(plan.chunks(part, voice)).spoken
    most = sum(map(engine.batch_size, plan.placement.devices))
    progress.expect(ModelBudget(most, longest_s=plan.job.slices.length_s + spoken_seconds(spoken)))
    queues = Queues(run, [part])
    cache, queue = VoiceTakes(run, part, voice, queues), queues.engines[label]
    origins = [Origin(label, key) for key in islice(cache.slices, SLICES)]
    orders = (Order(spoken, origin, attempt) for origin, attempt in zip(cycle(origins), count()))

    async def time_takes(takes: int) -> float:
        def request() -> Search[None]:
            yield Synthesise(list(islice(orders, takes)))

        speech_s, seconds = progress.speech_s, progress.stage_seconds[Stage.SYNTHESISE]
        await cache.run_search(request())
        return (progress.speech_s - speech_s) / max(progress.stage_seconds[Stage.SYNTHESISE] - seconds, 1e-9)

    async def work(pool: Pool) -> None:
        speed.speech_s_per_s = await time_takes(1)
        # Only now is it known how many slots the device's memory allows.
        capacity = next(filter(None, (each.capacities.get(queue.model_id) for each in pool.dispatchers)))
        speed.slots = capacity.slots
        if capacity.slots > 1:
            rounds = TAKES_FOR_EACH_SLOT if capacity.is_rolling else 1
            speed.speech_s_per_s = await time_takes(rounds * capacity.slots * len(pool.dispatchers))
        found = [await each.worker.call("fast_path_errors") for each in pool.dispatchers if each.capacities]
        speed.fast_path_errors = dict(
            sorted((pair for each in found for pair in each.items()), key=lambda pair: pair[1])
        )

    session.serve(plan.placement, queues.all, work, progress, loads_all=True)
    return speed
