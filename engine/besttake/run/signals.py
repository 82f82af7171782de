"""Stop the run's event loop in good order on a signal."""

import asyncio
import signal
import threading
from collections.abc import Coroutine
from typing import Any


def run_until_interrupted(work: Coroutine[Any, Any, None]) -> None:
    """`asyncio.run` cancels its work on Ctrl-C. This does so on SIGTERM too, if that stands for Ctrl-C."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    if not (on_main_thread and signal.getsignal(signal.SIGTERM) is signal.default_int_handler):
        return asyncio.run(work)

    async def guarded() -> None:
        task, loop = asyncio.ensure_future(work), asyncio.get_running_loop()
        signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(task.cancel))
        try:
            await task
        finally:
            signal.signal(signal.SIGTERM, signal.default_int_handler)

    try:
        return asyncio.run(guarded())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
