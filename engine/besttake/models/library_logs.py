"""Keep the libraries' logs out of a process that is besttake's own: the command's, or a worker's."""

import logging
import os
import traceback
import warnings


def quieten_libraries() -> None:
    """Set BESTTAKE_DEBUG=1 to see what they have to say."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # torch's threads spin while they wait, which makes Whisper crawl as soon as another program wants a core.
    # A spin of some microseconds does little harm then, and spares a small network a sleep at every step.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
        os.environ.setdefault("GOMP_SPINCOUNT", "2000")
    # oneDNN and torch each keep the code for 1,024 shapes, which takes of all lengths make 0.5 GB.
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "256")
    # Huge pages for torch's large tensors spare a CPU four page faults in five, and 7% of its time.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # torch would give some plain products to Triton, which fails with no C compiler or on an old card.
    os.environ.setdefault("TORCH_DISABLE_NATIVE_JIT", "1")
    if not os.environ.get("BESTTAKE_DEBUG"):
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        warnings.simplefilter("ignore")
        warnings.showwarning = lambda *_, **__: None  # Some libraries turn the filters back on.
        logging.disable(logging.CRITICAL)


def log_traceback(error: BaseException) -> None:
    """Of a model's failure, which the user gets in one line. It is shown only with BESTTAKE_DEBUG=1."""
    if os.environ.get("BESTTAKE_DEBUG"):
        traceback.print_exception(error)
