"""The workers and their models, kept from one job to the next, and the event loop that drives them."""

import asyncio
import atexit
import signal
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any, Self

from besttake.errors import BesttakeError
from besttake.workers.dispatcher import Dispatcher, Observer
from besttake.workers.placement import Placement
from besttake.workers.pool import Pool
from besttake.workers.queue import Queue


class Session:
    """It runs one job at a time. One that fails or is stopped ends the workers, and the next starts anew."""

    def __init__(self) -> None:
        self._resources = ExitStack()
        self._placement: Placement | None = None
        self._dispatchers: Sequence[Dispatcher] = ()
        self._runner: asyncio.Runner
        self._observer: Observer
        self._busy = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the workers, and so free their devices. It can be used again."""
        self._placement = None
        with _callers_loop_aside():
            self._resources.close()

    def serve(
        self,
        placement: Placement,
        queues: Sequence[Queue],
        work: Callable[[Pool], Awaitable[None]],
        observer: Observer,
        loads_all: bool,
    ) -> None:
        """Run `work`, while the workers do what it puts in the queues."""
        if not self._busy.acquire(blocking=False):
            raise BesttakeError("This session is running another job. Wait for it, or open a second session.")
        try:
            self._observer = observer
            if placement != self._placement:
                self._open(placement)
            _run_until_interrupted(
                self._runner, Pool(self._dispatchers, queues, observer, loads_all).serve(work)
            )
        except BaseException:
            self.close()
            raise
        finally:
            self._busy.release()

    def _open(self, placement: Placement) -> None:
        self.close()
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._resources.callback(self._runner.close)
        atexit.register(self.close)
        self._resources.callback(atexit.unregister, self.close)
        workers = self._resources.enter_context(
            placement.workers(lambda message: self._observer.warn(message))
        )
        self._placement, self._dispatchers = placement, [Dispatcher(worker) for worker in workers]


@contextmanager
def borrow(session: Session | None) -> Iterator[Session]:
    """The caller's, or else one whose workers end with the block."""
    with nullcontext(session) if session else Session() as borrowed:
        yield borrowed


def run_to_end(work: Coroutine[Any, Any, None]) -> None:
    """Work that needs no worker."""
    with _callers_loop_aside(), asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        _run_until_interrupted(runner, work)


def _run_until_interrupted(runner: asyncio.Runner, work: Coroutine[Any, Any, None]) -> None:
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
        with _callers_loop_aside():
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
