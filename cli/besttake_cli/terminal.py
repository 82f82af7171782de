"""Results go to standard output, messages to standard error, and nothing else goes to either."""

import io
import json
import logging
import os
import sys
import warnings
from collections.abc import Mapping

import typer


def prepare_process() -> None:
    """Set BESTTAKE_DEBUG=1 to see what the libraries have to say."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # torch's threads spin while they wait, which makes Whisper crawl as soon as another program wants a core.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    if not os.environ.get("BESTTAKE_DEBUG"):
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        warnings.simplefilter("ignore")
        warnings.showwarning = lambda *_, **__: None  # Some libraries turn the filters back on.
        logging.disable(logging.CRITICAL)


def tell(message: str) -> None:
    # Looked up at each call, since the progress bar stands in for the stream while it is shown.
    sys.stderr.write(f"{message}\n")
    sys.stderr.flush()


def warn(message: str) -> None:
    tell(f"warning: {message}")


def complain(message: str) -> None:
    tell(f"error: {message}")


def print_json(record: Mapping[str, object]) -> None:
    typer.echo(json.dumps(record, ensure_ascii=False))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
