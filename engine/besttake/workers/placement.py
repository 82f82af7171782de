"""Decide how many workers a job gets, and on which devices of this machine or of a cluster."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property

from besttake.errors import InputError
from besttake.models.devices import check_device, cores, cuda_devices, find_gpus, memory_bytes, unused_gpus
from besttake.workers.local import local_workers
from besttake.workers.protocol import WorkerHandle
from besttake.workers.ray import Allocation, Node, cpu_allocations, gpu_allocations, list_nodes, ray_workers

LIGHT_WORKER_BYTES = 4 << 30
"""Room for the cpu preset's models at their peak."""
MOST_LIGHT_WORKERS = 8
LATENCY_THREADS = 8
"""The most that a worker gets when someone is waiting for each line."""


@dataclass(frozen=True)
class Placement:
    """A job's workers: one for each entry of `devices`."""

    devices: Sequence[str]
    cluster: str | None = None
    allocations: Sequence[Allocation] = ()

    def __str__(self) -> str:
        counts = Counter(self.devices).items()
        listed = ", ".join(
            device if count == 1 else f"{device} ({count} workers)" for device, count in counts
        )
        return f"{listed} of the Ray cluster at {self.cluster}" if self.cluster else listed

    def for_latency(self) -> "Placement":
        """Fewer workers on this machine's cores, so that each has more threads for the take in hand."""
        if self.cluster or set(self.devices) != {"cpu"}:
            return self
        return Placement(self.devices[: -(-cores() // LATENCY_THREADS)])

    def check(self) -> None:
        """A cluster's workers check their own devices as they start."""
        for device in () if self.cluster else dict.fromkeys(self.devices):
            check_device(device)

    @contextmanager
    def workers(self, warn: Callable[[str], None]) -> Iterator[Sequence[WorkerHandle]]:
        """No worker is started yet, and none outlives the block."""
        with ExitStack() as stack:
            workers: Sequence[WorkerHandle] = (
                stack.enter_context(ray_workers(self.cluster, self.allocations, warn))
                if self.cluster
                else local_workers(self.devices)
            )
            for worker in workers:
                stack.callback(worker.stop)
            yield workers


@dataclass(frozen=True)
class Hardware:
    """What the job asks for. With no `devices` it gets every GPU, or else the cores."""

    devices: Sequence[str]
    cluster: str | None

    def __post_init__(self) -> None:
        for device in self.devices:
            if not re.fullmatch(r"cpu|mps|cuda(:\d+)?", device):
                raise InputError(f"No device named {device!r}. Choose from: cpu, cuda, cuda:N, mps.")
        if self.cluster and set(self.devices) not in (set(), {"cpu"}, {"cuda"}):
            raise InputError(
                "With --ray, the cluster hands out its devices. Give --device cpu, cuda or none."
            )

    @property
    def has_gpus(self) -> bool:
        if self.devices:
            return any(device.startswith("cuda") for device in self.devices)
        if self.cluster:
            return any(node.gpus for node in self._nodes)
        # A driver that shows no card may have lost it. Such a job is planned, and `Placement.check` stops it.
        return bool(cuda_devices() or find_gpus().absence)

    @property
    def warnings(self) -> list[str]:
        """About the cards of this machine that a job for every GPU does not get."""
        return [] if self.devices or self.cluster or not find_gpus().usable else unused_gpus()

    def placement(self, on_gpus: bool, models_are_light: bool) -> Placement:
        """`on_gpus` is the preset's choice, which named devices outrank."""

        def cpu_workers(cores: int, memory: int) -> int:
            fit = min(cores, memory // LIGHT_WORKER_BYTES, MOST_LIGHT_WORKERS)
            return max(1, fit) if models_are_light else 1

        on_gpus = self.has_gpus if self.devices else on_gpus
        if self.cluster:
            allocations = (
                gpu_allocations(self._nodes) if on_gpus else cpu_allocations(self._nodes, cpu_workers)
            )
            if not allocations:
                raise InputError(
                    f"The Ray cluster at {self.cluster} has no {'GPU' if on_gpus else 'CPU'}. "
                    "Wait for its nodes to join, or choose another --preset."
                )
            return Placement([allocation.device for allocation in allocations], self.cluster, allocations)
        if self.devices:
            return Placement(self.devices)
        if not on_gpus:
            return Placement(["cpu"] * cpu_workers(cores(), memory_bytes()))
        # A job can be planned where it cannot run, as on a login node. `Placement.check` then refuses it.
        with suppress(InputError):
            return Placement(cuda_devices() or ["cuda"])
        return Placement(["cuda"])

    @cached_property
    def _nodes(self) -> Sequence[Node]:
        return list_nodes(self.cluster) if self.cluster else ()
