"""The process's entry. It imports nothing slow until Ctrl-C can be taken quietly."""

import atexit
import gc
import os
import select
import signal
import sys
from contextlib import suppress


def main() -> None:
    # A scheduler's SIGTERM is taken as Ctrl-C, which a shell has its background jobs ignore.
    signal.signal(signal.SIGTERM, _interrupt)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
    # The collector's passes over the imported modules, as they load and at exit, take a fifth of a dry run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        from besttake_cli.app import invoke
        from besttake_cli.display.terminal import prepare_process

        prepare_process()
        sys.exit(invoke(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)


def _interrupt(*_: object) -> None:
    """Give up on any reader that has stalled, since a write to it would otherwise be tried for ever."""
    for descriptor in (1, 2):
        with suppress(OSError):  # On Windows, only a socket can be asked.
            if not select.select([], [descriptor], [], 0.2)[1]:
                os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    raise KeyboardInterrupt


if __name__ == "__main__":
    main()
