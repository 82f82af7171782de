"""Keep enough auditions and lines open, across voices and languages, for every worker to be full."""

import asyncio
from collections import deque
from collections.abc import Callable, Coroutine, Iterator, Sequence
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
from besttake.workers.pool import Pool

TAKES_FOR_EACH_SLOT = 3
"""Asked for at once. A line waits for the slowest take of its round, so fewer would leave slots empty."""
LINES_FOR_EACH_SLOT = 4
"""Open at once. Most of them are waiting for a recogniser's batch to fill, or for an earlier line to end."""
SLOTS_FOR_EACH_AUDITION = 8
"""One audition is started ahead of its voice's lines for every so many of the engines' slots."""
LINES_WHEN_SWAPPING = 256
"""Where models are swapped, each one's loading has to be spread over many takes."""

OnLine = Callable[[FinishedLine], None]
Background = Callable[[], Coroutine[Any, Any, None]]
_Audition = asyncio.Task[AuditionResult]


def _label(runner: VoiceRunner) -> str:
    return f"{runner.part.language} {runner.voice.name}"


class Scheduler:
    """`on_line` gets the lines in the job's order, whichever finishes first.

    `on_audition` is called as a voice's audition ends, before any of its lines is begun.
    """

    def __init__(
        self,
        run: Run,
        parts: Sequence[LanguagePart],
        queues: Queues,
        on_line: OnLine,
        on_audition: Callable[[], None],
    ) -> None:
        self._run, self._parts, self._queues = run, parts, queues
        self._on_line, self._on_audition = on_line, on_audition
        self._is_awaited = run.policy.awaits(run.plan)
        devices = run.plan.placement.devices
        self._slots = sum(queue.batch_size(device) for queue in queues.engines.values() for device in devices)
        self._asr_slots = sum(map(queues.judges.slice_transcripts.batch_size, devices))
        self._fewest_lines = 2 * len(devices) * len(queues.engines)
        self._open: asyncio.Queue[tuple[str, _Audition | asyncio.Task[FinishedLine]]] = asyncio.Queue()
        self._takes_at_once: dict[Step, int] = {}
        """Of each line that has yet to have all its planned takes."""
        self._change = asyncio.Event()

    async def run(self, pool: Pool, background: Sequence[Background]) -> None:
        first_alone = self._run.policy.first_alone
        async with asyncio.TaskGroup() as tasks:
            endless = [tasks.create_task(each()) for each in (self._close_in_order, *background)]
            in_order = self._line_by_line if self._run.policy.in_text_order else self._voice_by_voice
            for runner, audition, line, position in in_order(tasks):
                result = await audition
                while not self._has_room(pool):
                    self._change.clear()
                    await self._change.wait()
                speaking = self._start_line(tasks, runner, line, result)
                self._open.put_nowait((f"{_label(runner)}: line {position}", speaking))
                if first_alone:
                    first_alone = False
                    await asyncio.wait([speaking])
            await self._open.join()
            for task in endless:
                task.cancel()

    def _voice_by_voice(self, tasks: asyncio.TaskGroup) -> Iterator[tuple[VoiceRunner, _Audition, Line, str]]:
        for runner, audition in self._auditions(tasks, self._runners()):
            for index, line in enumerate(runner.lines, 1):
                yield runner, audition, line, f"{index} of {len(runner.lines)}"

    def _line_by_line(self, tasks: asyncio.TaskGroup) -> Iterator[tuple[VoiceRunner, _Audition, Line, str]]:
        """So that chapters, or a stream's rows, finish one after another, however many voices they have."""
        runners = sorted(self._runners(), key=lambda runner: runner.lines[0].number)
        lines = sorted(((line, each) for each in runners for line in each.lines), key=lambda x: x[0].number)
        upcoming, auditions = self._auditions(tasks, iter(runners)), dict[VoiceRunner, _Audition]()
        for index, (line, runner) in enumerate(lines, 1):
            if runner not in auditions:
                _, auditions[runner] = next(upcoming)
            yield runner, auditions[runner], line, f"{index} of {len(lines)}"

    def _runners(self) -> Iterator[VoiceRunner]:
        for part in self._parts:
            for voice in self._run.plan.voices(part):
                yield VoiceRunner(self._run, part, voice, self._queues)

    def _auditions(
        self, tasks: asyncio.TaskGroup, runners: Iterator[VoiceRunner]
    ) -> Iterator[tuple[VoiceRunner, _Audition]]:
        """An audition's rounds come one after another, so several are begun ahead of their voices' lines."""
        begun = ((runner, tasks.create_task(self._audition(runner))) for runner in runners)
        ahead = deque(islice(begun, self._slots // SLOTS_FOR_EACH_AUDITION))
        while True:
            ahead.extend(islice(begun, 1))
            if not ahead:
                return
            runner, audition = ahead.popleft()
            self._open.put_nowait((f"{_label(runner)}: audition", audition))
            yield runner, audition

    async def _audition(self, runner: VoiceRunner) -> AuditionResult:
        audition = await runner.audition()
        self._on_audition()
        return audition

    def _has_room(self, pool: Pool) -> bool:
        if self._is_awaited and self._open.qsize() >= self._slots and not pool.swaps_models:
            return False  # The later lines' takes would go ahead of the first one's judges.
        speaking = self._takes_at_once
        fewest = max(self._fewest_lines, LINES_WHEN_SWAPPING * pool.swaps_models)
        if self._open.qsize() >= max(fewest, LINES_FOR_EACH_SLOT * (self._slots + self._asr_slots)):
            return False
        return len(speaking) < fewest or sum(speaking.values()) < TAKES_FOR_EACH_SLOT * self._slots

    def _start_line(
        self, tasks: asyncio.TaskGroup, runner: VoiceRunner, line: Line, audition: AuditionResult
    ) -> asyncio.Task[FinishedLine]:
        plan = self._run.plan
        candidates, chunks = (
            plan.candidates_per_line(runner.part, runner.voice),
            len(runner.part.chunks(line)),
        )
        step = Step(self._run.progress, candidates * chunks, on_done=self._make_room)
        self._takes_at_once[step] = chunks * (
            candidates if plan.job.exhaustive else min(CANDIDATES_AT_ONCE, candidates)
        )
        return tasks.create_task(self._run_line(runner, line, audition, step))

    async def _run_line(
        self, runner: VoiceRunner, line: Line, audition: AuditionResult, step: Step
    ) -> FinishedLine:
        finished = await runner.run_line(line, audition, step)
        step.finish()
        return finished

    def _make_room(self, step: Step) -> None:
        self._takes_at_once.pop(step, None)
        self._change.set()

    async def _close_in_order(self) -> None:
        while True:
            activity, task = await self._open.get()
            self._change.set()
            self._run.progress.begin(activity)
            if isinstance(result := await task, FinishedLine):
                self._on_line(result)
            self._open.task_done()
            # Hundreds of lines may have been waiting for this one, and the workers must not wait for them.
            await asyncio.sleep(0)
