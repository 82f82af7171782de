"""Search for one language's lines in every voice, enough of them at once to keep all the workers busy."""

from asyncio import Task, TaskGroup
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress

from besttake.plan import Plan
from besttake.results import LineResult
from besttake.run.outcome import write_line
from besttake.run.scripts import write_script
from besttake.run.studio import Studio
from besttake.run.supply import Supply, TakeChangedError
from besttake.search.audition import audition, rank_for_free
from besttake.search.line import search_line
from besttake.search.selection import Contest
from besttake.store.outputs import Outputs
from besttake.text.lines import Line

BATCHES_IN_HAND = 4
"""For each worker. More would only hold more in memory, and make files appear in larger bursts."""


async def render_lines(
    plan: Plan, studio: Studio, outputs: Outputs, on_line: Callable[[LineResult], None]
) -> None:
    """Whichever line finishes first, `on_line` gets them in the job's order."""
    part, tally = studio.part, studio.tally
    open_lines: deque[tuple[str, Task[list[str]], Task[LineResult]]] = deque()

    async def close_oldest() -> None:
        place, ranking, result = open_lines.popleft()
        if not ranking.done():
            tally.begin(f"{place.rpartition(': ')[0]}: audition")
            await ranking
        tally.begin(place)
        on_line(await result)

    async with TaskGroup() as tasks:
        for voice in plan.slices:
            supply = Supply(plan, voice, studio)
            ranking = tasks.create_task(_rank_slices(plan, studio, supply))
            at_once = sum(
                max(2, BATCHES_IN_HAND * part.engine.batch_size(device) // plan.readings(voice))
                for device in plan.crew.devices
            )
            for index, line in enumerate(part.chunks, 1):
                place = f"{part.language} {voice.name}: line {index} of {len(part.chunks)}"
                result = tasks.create_task(_render_line(plan, studio, supply, ranking, line, outputs))
                open_lines.append((place, ranking, result))
                while len(open_lines) >= at_once:
                    await close_oldest()
        while open_lines:
            await close_oldest()


async def _rank_slices(plan: Plan, studio: Studio, supply: Supply) -> list[str]:
    sentences, shortlist = plan.audition(studio.part, supply.voice), plan.shortlist(supply.voice)
    with studio.tally.step(shortlist * len(sentences)) as on_take:
        keys = rank_for_free(await supply.slice_facts())[:shortlist]
        while True:
            with suppress(TakeChangedError):
                return await supply.follow(audition(keys, sentences), on_take)


async def _render_line(
    plan: Plan, studio: Studio, supply: Supply, ranking: Awaitable[list[str]], line: Line, outputs: Outputs
) -> LineResult:
    job, readings, ranked = plan.job, plan.readings(supply.voice), await ranking
    script = write_script(studio.part, studio.models.engine, line, job.pauses)
    with studio.tally.step(readings * len(studio.part.chunks[line])) as on_take:
        while True:
            # The store has the changed take now, so the search is simply replayed.
            with suppress(TakeChangedError):
                contest = Contest(script, job.weight, job.max_cer)
                winner = await supply.follow(search_line(contest, ranked, readings, job.extra_takes), on_take)
                result = await write_line(line, contest, winner, supply, outputs, studio.tally)
                studio.store.settle({take for each in contest.readings for take in each}, kept=winner or ())
                return result
