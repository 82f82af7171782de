"""Keep enough of one language's lines open at once, across voices, for every worker to have full batches."""

from asyncio import Task, TaskGroup
from collections import deque
from collections.abc import Callable

from besttake.plan import Plan
from besttake.results import LineResult
from besttake.run.narrator import Narrator, Ranking
from besttake.run.studio import Studio
from besttake.search.line import ROUND
from besttake.store.outputs import Outputs

BATCHES_IN_HAND = 2
"""For each worker. More would only hold more in memory, and make files appear in larger bursts."""
LINES_IN_A_TURN = 256
"""Where models take turns, each one's loading has to be spread over many takes."""


async def render_lines(
    plan: Plan, studio: Studio, outputs: Outputs, on_line: Callable[[LineResult], None]
) -> None:
    """Whichever line finishes first, `on_line` gets them in the job's order."""
    part, tally = studio.part, studio.tally
    open_lines: deque[tuple[str, int, Task[Ranking], Task[LineResult]]] = deque()

    async def close_oldest() -> None:
        name, index, ranking, result = open_lines.popleft()
        if not ranking.done():
            tally.begin(f"{part.language} {name}: audition")
            await ranking
        tally.begin(f"{part.language} {name}: line {index} of {len(part.chunks)}")
        on_line(await result)

    async with TaskGroup() as tasks:
        for voice in plan.slices:
            narrator = Narrator(plan, voice, studio, outputs)
            ranking = tasks.create_task(narrator.rank_slices())
            asked = plan.readings(part, voice) if plan.job.exhaustive else min(ROUND, plan.job.takes)
            batches = (
                BATCHES_IN_HAND * engine.batch_size(device)
                for device in plan.crew.devices
                for engine in part.cast.engines.values()
            )
            at_once = sum(max(2, takes // asked) for takes in batches)
            for index, line in enumerate(part.chunks, 1):
                open_lines.append(
                    (voice.name, index, ranking, tasks.create_task(narrator.read(line, ranking)))
                )
                while len(open_lines) >= max(at_once, LINES_IN_A_TURN * studio.pool.takes_turns):
                    await close_oldest()
        while open_lines:
            await close_oldest()
