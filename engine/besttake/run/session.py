"""The workers and their models, kept from one job to the next, and the event loop that drives them."""

import asyncio
import atexit
import signal
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from types import FrameType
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


def _run_until_interrupted(runner: asyncio.Runner, work: Coroutine[Any, Any, None]) -> None:
    """A signal whose handler would raise KeyboardInterrupt cancels the work instead, the first time."""

    async def guarded() -> None:
        task, loop = asyncio.ensure_future(work), asyncio.get_running_loop()

        def on_signal(number: int, frame: FrameType | None) -> None:
            try:
                handlers[number](number, frame)
            except KeyboardInterrupt:
                signal.signal(number, handlers[number])
                loop.call_soon_threadsafe(task.cancel)

        for number in handlers:
            signal.signal(number, on_signal)
        await task

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = {int(number): handler for number in numbers if callable(handler := signal.getsignal(number))}
    try:
        with _callers_loop_aside():
            runner.run(guarded())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


@contextmanager
def _callers_loop_aside() -> Iterator[None]:
    """A notebook calls from inside a loop of its own, which has to wait for a blocking call in any case."""
    loop = asyncio._get_running_loop()
    asyncio._set_running_loop(None)
    try:
        yield
    finally:
        asyncio._set_running_loop(loop)
