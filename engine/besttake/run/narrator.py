"""One voice's work in one language: its audition, and then each line's search and file."""

from collections.abc import Awaitable
from contextlib import suppress

from besttake.plan import Plan
from besttake.results import LineResult
from besttake.run.outcome import write_line
from besttake.run.scripts import write_script
from besttake.run.studio import Studio
from besttake.run.supply import Supply, TakeChangedError
from besttake.search.audition import audition
from besttake.search.forecast import Forecast
from besttake.search.line import search_exhaustively, search_line
from besttake.search.promise import first_forecast, promises
from besttake.search.selection import Contest, Script
from besttake.store.outputs import Outputs
from besttake.takes import Origin
from besttake.text.lines import Line
from besttake.voices import Voice

Ranking = Forecast | list[str]
"""An exhaustive search has no use for a forecast, and gets the slices' keys."""


class Narrator:
    """A search that meets a changed take is simply replayed, since the store now has the new one."""

    def __init__(self, plan: Plan, voice: Voice, studio: Studio, outputs: Outputs) -> None:
        self._plan, self._voice, self._studio, self._outputs = plan, voice, studio, outputs
        self._supply = Supply(plan, voice, studio)

    async def rank_slices(self) -> Ranking:
        facts = await self._supply.slice_facts(every=self._plan.job.exhaustive)
        if self._plan.job.exhaustive:
            return list(promises(facts))
        part = self._studio.part
        rounds, prior = self._plan.audition(part, self._voice), first_forecast(facts, list(part.cast.engines))
        with self._studio.tally.step(sum(count for _, count in rounds)) as on_take:
            while True:
                with suppress(TakeChangedError):
                    forecast, takes = await self._supply.follow(
                        audition(prior, rounds, part.language, self._plan.job.weight), on_take
                    )
                    self._studio.store.settle(takes)
                    return forecast

    async def read(self, line: Line, ranked: Awaitable[Ranking]) -> LineResult:
        job, studio, ranking = self._plan.job, self._studio, await ranked
        script = write_script(studio.part, studio.models, line, job.pauses)
        planned = self._plan.readings(studio.part, self._voice) * len(studio.part.chunks[line])
        with studio.tally.step(planned) as on_take:
            while True:
                contest = Contest(script, job.weight, job.max_cer)
                search = (
                    search_line(contest, ranking.among(script.engines), job.takes, job.extra_takes)
                    if isinstance(ranking, Forecast)
                    else search_exhaustively(contest, _every_origin(script, ranking), job.extra_takes)
                )
                with suppress(TakeChangedError):
                    winner, takes = await self._supply.follow(search, on_take)
                    result = await write_line(
                        line, contest, winner, self._supply, self._outputs, self._plan.rate, studio.tally
                    )
                    studio.store.settle(takes, kept=winner or ())
                    return result


def _every_origin(script: Script, slice_keys: list[str]) -> list[Origin]:
    return [Origin(engine, key) for key in slice_keys for engine in script.engines]
