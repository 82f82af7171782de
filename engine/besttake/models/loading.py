"""Load several models concurrently.

Only one at a time runs Python code, since transformers' imports are not safe in threads, and it changes
torch's default dtype while it builds a model. The slow parts overlap: reading tensors onto the device,
and waiting for an engine's own process.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    import torch

T = TypeVar("T")
_thread = threading.local()


def load_concurrently(loads: Sequence[Callable[[], T]]) -> list[T]:
    building = threading.Lock()

    def run(load: Callable[[], T]) -> T:
        _thread.building = building
        with building:
            return load()

    with ThreadPoolExecutor(max(1, len(loads))) as threads:
        return list(threads.map(run, loads))


@contextmanager
def others_may_load() -> Iterator[None]:
    """Around a part of a load that imports nothing, and depends on none of torch's global settings."""
    if building := getattr(_thread, "building", None):
        building.release()
    try:
        yield
    finally:
        if building:
            building.acquire()


def read_tensors(path: Path, device: str, dtype: "torch.dtype", *tables: str) -> dict[str, "torch.Tensor"]:
    """A safetensors file on the device, with its floating-point tensors in `dtype`, but for `tables`."""
    import torch  # noqa: F401  # safetensors would import it below.
    from safetensors import safe_open

    # Every page that was read of a mapped file stays resident while any tensor refers to that mapping.
    with others_may_load(), safe_open(path, "pt") as file, safe_open(path, "pt") as unread:
        tensors = {name: unread.get_tensor(name).to(device) for name in set(tables) & set(file.keys())}
        for name in (name for name in file.keys() if name not in tables):  # noqa: SIM118
            stored = file.get_tensor(name)
            tensors[name] = stored.to(device, dtype if stored.is_floating_point() else None, copy=True)
        return tensors
