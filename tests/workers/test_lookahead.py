"""The window of open tasks, and what it tells the pool, with no worker behind it."""

import asyncio
from types import SimpleNamespace

import pytest

from besttake.workers.lookahead import OPEN_WHEN_SWAPPING, Lookahead
from besttake.workers.protocol import Stage
from besttake.workers.queue import RequestQueue


class Transcripts(RequestQueue):
    stage, can_wait = Stage.TRANSCRIBE, True
    batch_size = store = failed_result = lambda self, _: None

    def __init__(self):
        super().__init__(SimpleNamespace(spec=SimpleNamespace(name="reader"), key=""))


def run_all(work, count, on_no_more=lambda: None, swaps_models=False, **limits):
    """The results and labels, in the order given. `on_no_more` is called when no more work is coming."""
    results, labels = [], []
    pool = SimpleNamespace(swaps_models=swaps_models, expect_more=lambda is_coming: is_coming or on_no_more())

    async def run():
        async with asyncio.TaskGroup() as tasks:
            lookahead = Lookahead(pool, tasks, results.append, labels.append, **limits)
            for number in range(count):
                await lookahead.wait_until(lookahead.has_room)
                lookahead.append(str(number), lookahead.start(work(number), takes=4))
            await lookahead.finish()

    asyncio.run(asyncio.wait_for(run(), 60))
    return results, labels


async def dawdle(iterations):
    for _ in range(iterations):
        await asyncio.sleep(0)


@pytest.mark.parametrize(
    ("limits", "most"),
    [
        ({"most_open": 5}, 6),
        ({"most_open": 50, "most_takes": 12}, 3),
        ({"most_open": 5, "most_takes": 12, "swaps_models": True}, OPEN_WHEN_SWAPPING),
    ],
)
def test_results_keep_their_order_and_only_so_many_tasks_run_at_once(limits, most):
    running, counts = set(), []

    async def work(number):
        running.add(number)
        counts.append(len(running))
        await dawdle(1 + -number % 7)
        running.remove(number)
        return number

    results, labels = run_all(work, 300, **limits)
    assert (results, list(map(int, labels)), max(counts)) == (list(range(300)), list(range(300)), most)


def test_a_batch_goes_only_when_every_open_task_waits_for_it_however_long_they_take_to_ask():
    queue, batches = Transcripts(), []

    async def work(number):
        await dawdle(100 * (number % 3))
        await queue.put(str(number), None)

    def send():
        if queue.waiting:
            batches.append(len(tickets := queue.pop_batch(64)))
            queue.finish([(ticket, b"") for ticket in tickets])

    run_all(work, 20, send, most_open=7, most_takes=8)
    assert batches == [8, 8, 4]


def test_a_task_with_one_answer_of_two_does_not_hold_back_the_other():
    queue = Transcripts()

    async def work(number):
        await asyncio.gather(queue.put("first", None), queue.put("second", None))
        return number

    def send_one():
        if queue.waiting:
            asyncio.get_running_loop().call_soon(queue.finish, [(queue.waiting.popleft(), b"")])

    assert run_all(work, 1, send_one, most_open=1)[0] == [0]
