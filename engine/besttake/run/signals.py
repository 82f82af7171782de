"""Stop the run's event loop in good order on a signal."""

import asyncio
import signal
import threading
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any


def run_until_interrupted(work: Coroutine[Any, Any, None]) -> None:
    """A runner cancels its work on Ctrl-C. This does so on SIGTERM too, if that stands for Ctrl-C."""
    on_main_thread = threading.current_thread() is threading.main_thread()

    async def guarded() -> None:
        task, loop = asyncio.ensure_future(work), asyncio.get_running_loop()
        signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(task.cancel))
        try:
            await task
        finally:
            signal.signal(signal.SIGTERM, signal.default_int_handler)

    takes_sigterm = on_main_thread and signal.getsignal(signal.SIGTERM) is signal.default_int_handler
    try:
        with _callers_loop_aside(), asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
            runner.run(guarded() if takes_sigterm else work)
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None


@contextmanager
def _callers_loop_aside() -> Iterator[None]:
    """A notebook calls from inside a loop of its own, which has to wait for a blocking call in any case."""
    loop = asyncio._get_running_loop()
    asyncio._set_running_loop(None)
    try:
        yield
    finally:
        asyncio._set_running_loop(loop)
