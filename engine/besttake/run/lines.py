"""Keep enough of one language's lines open at once, across voices, for every worker to have full batches."""

from asyncio import Task, TaskGroup
from collections import deque
from collections.abc import Callable

from besttake.results import SpokenLine
from besttake.reviews import VoiceReview
from besttake.run.narrator import Narrator, Ranking
from besttake.run.studio import Studio
from besttake.search.line import ROUND

BATCHES_IN_HAND = 2
"""For each worker. More would only hold more in memory, and make files appear in larger bursts."""
LINES_IN_A_TURN = 256
"""Where models take turns, each one's loading has to be spread over many takes."""

OnLine = Callable[[SpokenLine], None]
OnVoice = Callable[[VoiceReview], None]


async def read_lines(studio: Studio, on_line: OnLine, on_voice: OnVoice) -> None:
    """Whichever line finishes first, `on_line` gets them in the job's order.

    `on_voice` is called as a voice's audition ends, before any of its lines is begun.
    """
    plan, part, tally = studio.plan, studio.part, studio.tally
    open_lines: deque[tuple[str, str, Task[Ranking], Task[SpokenLine]]] = deque()

    async def rank(narrator: Narrator) -> Ranking:
        ranking = await narrator.rank_slices()
        on_voice(ranking.review)
        return ranking

    async def close_oldest() -> None:
        name, count, ranking, result = open_lines.popleft()
        if not ranking.done():
            tally.begin(f"{part.language} {name}: audition")
            await ranking
        tally.begin(f"{part.language} {name}: line {count}")
        on_line(await result)

    async with TaskGroup() as tasks:
        for voice in plan.voices(part):
            narrator, lines = Narrator(voice, studio), plan.lines(part, voice)
            ranking = tasks.create_task(rank(narrator))
            asked = plan.readings(part, voice) if plan.job.exhaustive else min(ROUND, plan.job.takes)
            batches = (
                BATCHES_IN_HAND * engine.batch_size(device)
                for device in plan.crew.devices
                for engine in part.cast.engines.values()
            )
            at_once = sum(max(2, takes // asked) for takes in batches)
            for index, line in enumerate(lines, 1):
                reading = tasks.create_task(narrator.read(line, ranking))
                open_lines.append((voice.name, f"{index} of {len(lines)}", ranking, reading))
                while len(open_lines) >= max(at_once, LINES_IN_A_TURN * studio.pool.takes_turns):
                    await close_oldest()
        while open_lines:
            await close_oldest()
