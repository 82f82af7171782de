"""Keep enough auditions and lines open, across voices and languages, for every worker to be full."""

import asyncio
from collections import deque
from collections.abc import Callable, Coroutine, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from besttake.plan.plan import LanguagePart
from besttake.results.lines import FinishedLine
from besttake.run.context import Run
from besttake.run.lines import AuditionResult, VoiceRunner
from besttake.run.progress import Step
from besttake.run.queues import Queues
from besttake.search.line import CANDIDATES_AT_ONCE
from besttake.text.lines import Line
from besttake.workers.lookahead import Lookahead
from besttake.workers.pool import Pool

TAKES_FOR_EACH_SLOT = 3
"""Asked for at once. A line waits for the slowest take of its round, so fewer would leave slots empty."""
LINES_FOR_EACH_SLOT = 4
"""Open at once. Most of them are waiting for a recogniser's batch to fill, or for an earlier line to end."""
SLOTS_FOR_EACH_AUDITION = 8
"""One audition is started ahead of its voice's lines for every so many of the engines' slots."""

Background = Callable[[], Coroutine[Any, Any, None]]
_Lookahead = Lookahead[AuditionResult | FinishedLine]
_Audition = asyncio.Task[AuditionResult]


@dataclass
class Scheduler:
    """Opens the auditions and lines of languages that have the same models."""

    run: Run
    parts: Sequence[LanguagePart]
    queues: Queues
    on_line: Callable[[FinishedLine], None]
    """Gets the lines in the job's order, whichever finishes first."""
    on_audition: Callable[[], None]
    """Called as a voice's audition ends, before any of its lines is begun."""

    def __post_init__(self) -> None:
        devices, engines = self.run.plan.placement.devices, self.queues.engines.values()
        self._slots = sum(queue.batch_size(device) for queue in engines for device in devices)
        asr_slots = sum(map(self.queues.judges.slice_transcripts.batch_size, devices))
        # Where someone waits for a line, more lines' takes would go ahead of that one's judges.
        is_awaited = self.run.policy.awaits(self.run.plan)
        self._most_open = self._slots if is_awaited else LINES_FOR_EACH_SLOT * (self._slots + asr_slots)
        self._most_takes = TAKES_FOR_EACH_SLOT * self._slots
        self._fewest_lines = 2 * len(devices) * len(engines)

    async def speak(self, pool: Pool, background: Sequence[Background]) -> None:
        policy, begin = self.run.policy, self.run.progress.begin
        async with asyncio.TaskGroup() as tasks:
            endless = [tasks.create_task(work()) for work in background]
            lookahead = Lookahead(pool, tasks, self._hand_on, begin, self._most_open, self._most_takes)
            in_order = self._line_by_line if policy.in_text_order else self._voice_by_voice
            for index, (runner, audition, line, position) in enumerate(in_order(lookahead)):
                await lookahead.wait_until(audition.done)
                await lookahead.wait_until(lookahead.has_room)
                speaking = self._start_line(lookahead, runner, line, audition.result())
                lookahead.append(f"{runner.part.language} {runner.voice.name}: line {position}", speaking)
                if policy.first_alone and index == 0:
                    await lookahead.finish()
            await lookahead.finish()
            for task in endless:
                task.cancel()

    def _voice_by_voice(self, lookahead: _Lookahead) -> Iterator[tuple[VoiceRunner, _Audition, Line, str]]:
        for runner, audition in self._auditions(lookahead, self._runners()):
            for index, line in enumerate(runner.lines, 1):
                yield runner, audition, line, f"{index} of {len(runner.lines)}"

    def _line_by_line(self, lookahead: _Lookahead) -> Iterator[tuple[VoiceRunner, _Audition, Line, str]]:
        """So that chapters, or a stream's rows, finish one after another, however many voices they have."""
        runners = sorted(self._runners(), key=lambda runner: runner.lines[0].number)
        lines = sorted(((line, each) for each in runners for line in each.lines), key=lambda x: x[0].number)
        upcoming, auditions = self._auditions(lookahead, iter(runners)), dict[VoiceRunner, _Audition]()
        for index, (line, runner) in enumerate(lines, 1):
            if runner not in auditions:
                _, auditions[runner] = next(upcoming)
            yield runner, auditions[runner], line, f"{index} of {len(lines)}"

    def _runners(self) -> Iterator[VoiceRunner]:
        for part in self.parts:
            for voice in self.run.plan.voices(part):
                yield VoiceRunner(self.run, part, voice, self.queues)

    def _auditions(
        self, lookahead: _Lookahead, runners: Iterator[VoiceRunner]
    ) -> Iterator[tuple[VoiceRunner, _Audition]]:
        """An audition's rounds come one after another, so several are begun ahead of their voices' lines."""
        begun = ((runner, lookahead.start(self._audition(runner))) for runner in runners)
        ahead = deque(islice(begun, 1 + self._slots // SLOTS_FOR_EACH_AUDITION))
        while ahead:
            runner, audition = ahead.popleft()
            lookahead.append(f"{runner.part.language} {runner.voice.name}: audition", audition)
            yield runner, audition
            ahead.extend(islice(begun, 1))

    async def _audition(self, runner: VoiceRunner) -> AuditionResult:
        audition = await runner.audition()
        self.on_audition()
        return audition

    def _start_line(
        self, lookahead: _Lookahead, runner: VoiceRunner, line: Line, audition: AuditionResult
    ) -> asyncio.Task[FinishedLine]:
        plan, chunks = self.run.plan, len(runner.part.chunks(line))
        candidates = plan.candidates_per_line(runner.part, runner.voice)

        async def speak_line() -> FinishedLine:
            step = Step(self.run.progress, candidates * chunks)
            finished = await runner.run_line(line, audition, step)
            step.finish()
            return finished

        takes = chunks * (candidates if plan.job.exhaustive else min(CANDIDATES_AT_ONCE, candidates))
        # However long the lines are, each engine on each device has two of them.
        return lookahead.start(speak_line(), min(takes, self._most_takes / self._fewest_lines))

    def _hand_on(self, result: AuditionResult | FinishedLine) -> None:
        if isinstance(result, FinishedLine):
            self.on_line(result)
