"""Run an ONNX model on the CPU."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import onnxruntime
import torch

Item = TypeVar("Item")
Result = TypeVar("Result")


def cpu_session(model: Path | bytes, threads: int = 1) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # It holds on to a second set of buffers, and saves no time.
    # Idle threads would otherwise spin on the cores that the other models need.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def map_on_cores(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """An item to each of the worker's cores, which scales better than sharing out one small network."""
    with ThreadPoolExecutor(torch.get_num_threads()) as threads:
        return list(threads.map(function, items))
