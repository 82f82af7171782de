"""The process's entry. It imports nothing slow until Ctrl-C can be taken quietly."""

import atexit
import gc
import signal
import sys


def main() -> None:
    # A scheduler's SIGTERM is taken as Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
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


if __name__ == "__main__":
    main()
