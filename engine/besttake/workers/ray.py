"""Workers on other machines, as Ray actors. They need besttake installed, and none of the job's files."""

import asyncio
import logging
import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from besttake.errors import BesttakeError, InputError, ModelError, WorkerDiedError, describe, first_line
from besttake.models.devices import check_device
from besttake.models.weights import Weights
from besttake.workers import weight_transfer as weight_transfer
from besttake.workers.hangs import Watchdog, WorkerHungError, loading_limit_s
from besttake.workers.protocol import result_of
from besttake.workers.worker import CALLS_AT_ONCE, Worker, tune_process

CONNECT_S = 10
SLOW_START_S, LONGEST_START_S = 60, 900
CORES_PER_GPU = 4


@dataclass(frozen=True)
class Node:
    id: str
    cores: int
    gpus: int
    memory_bytes: int


@dataclass(frozen=True)
class Allocation:
    """Where on a cluster one worker is to run, and what it claims there."""

    node: str
    device: str
    cores: int


def list_nodes(address: str) -> list[Node]:
    with _connected(address) as ray:
        living = [(node["NodeID"], node["Resources"]) for node in ray.nodes() if node["Alive"]]
    return [Node(id_, *(int(has.get(kind, 0)) for kind in ("CPU", "GPU", "memory"))) for id_, has in living]


def gpu_allocations(nodes: Sequence[Node]) -> list[Allocation]:
    return [
        Allocation(node.id, "cuda", min(CORES_PER_GPU, node.cores // node.gpus))
        for node in nodes
        for _ in range(node.gpus)
    ]


def cpu_allocations(nodes: Sequence[Node], workers: Callable[[int, int], int]) -> list[Allocation]:
    """`workers` says how many fit on a node, given its cores and memory."""
    counts = {node: workers(node.cores, node.memory_bytes) for node in nodes if node.cores}
    return [
        Allocation(node.id, "cpu", node.cores // count)
        for node, count in counts.items()
        for _ in range(count)
    ]


@contextmanager
def ray_workers(
    address: str, allocations: Sequence[Allocation], warn: Callable[[str], None]
) -> Iterator[list["RayWorker"]]:
    with _connected(address) as ray:
        sender = weight_transfer.WeightSender()
        yield [
            RayWorker(ray, allocation, allocations.count(allocation), sender, warn)
            for allocation in allocations
        ]


class RayWorker:
    def __init__(
        self,
        ray: Any,
        allocation: Allocation,
        on_same_node: int,
        sender: weight_transfer.WeightSender,
        warn: Callable[[str], None],
    ) -> None:
        self.device, self.name = allocation.device, f"the cluster's {allocation.device}"
        self.sharers = on_same_node if allocation.device == "cpu" else 1
        self._ray, self._allocation, self._sender, self._warn = ray, allocation, sender, warn
        self._actor: Any = None

    async def start(self) -> None:
        if self._actor is None:
            self._actor = self._new_actor()
        notice = asyncio.get_running_loop().call_later(
            SLOW_START_S, self._warn, "Some workers are waiting for room on the cluster."
        )
        try:
            self.name, theirs = await self._call_within(LONGEST_START_S, "identify")
        except WorkerHungError:
            raise ModelError(
                f"The cluster has had no room for a worker for {LONGEST_START_S // 60} minutes. "
                "Finished takes are kept: check `ray status`, and repeat the command."
            ) from None
        finally:
            notice.cancel()
        if theirs != (ours := version("besttake")):
            raise ModelError(
                f"{self.name} has besttake {theirs}, and this machine {ours}. Install one on both."
            )
        if problem := await self._call_within(LONGEST_START_S, "device_problem"):
            raise ModelError(f"{self.name}: {problem}")

    async def deliver(self, weights: Sequence[Weights]) -> Sequence[Weights]:
        call = partial(self._call_within, loading_limit_s(sum(part.file_bytes for part in weights)))
        return [replace(part, folder=await self._sender.send(part, call)) for part in weights]

    async def call(self, method: str, *arguments: Any) -> Any:
        try:
            return await result_of(self._actor.call.remote(method, *arguments).future())
        except self._ray.exceptions.RayError as error:
            cause = getattr(error, "cause", None)
            if isinstance(cause, BesttakeError | WorkerDiedError):
                raise cause from None
            if "No module named" in str(error):
                raise ModelError(
                    "A node of the cluster lacks besttake. Install it where that node's Ray is installed."
                ) from error
            raise WorkerDiedError(
                describe(cause) if cause else "its process or its machine is gone"
            ) from error

    def stop(self) -> None:
        if self._actor is not None:
            self._ray.kill(self._actor)
            self._actor = None

    async def _call_within(self, limit_s: float, method: str, *arguments: Any) -> Any:
        return await Watchdog().wait(self.call(method, *arguments), lambda: limit_s)

    def _new_actor(self) -> Any:
        # Soft, so that a worker whose machine has gone can start on any other that has room.
        near = self._ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy(
            self._allocation.node, soft=True
        )
        claim = {"num_cpus": self._allocation.cores, "num_gpus": int(self.device == "cuda")}
        options = {**claim, "scheduling_strategy": near, "max_concurrency": CALLS_AT_ONCE}
        return self._ray.remote(_Actor).options(**options).remote(self.device)


class _Actor(Worker):
    def __init__(self, device: str) -> None:
        tune_process()
        super().__init__(device)

    def identify(self) -> tuple[str, str]:
        card = f":{os.environ.get('CUDA_VISIBLE_DEVICES')}" if self.device == "cuda" else ""
        return f"{socket.gethostname()} {self.device}{card}", version("besttake")

    def device_problem(self) -> str | None:
        try:
            check_device(self.device, "Fix that node, or take it out of the cluster.")
        except InputError as error:
            return str(error)
        return None

    def find_copy(self, folder: Path, digests: weight_transfer.Digests) -> Path | None:
        return weight_transfer.find(folder, digests)

    def receive_piece(self, digests: weight_transfer.Digests, name: str, offset: int, data: bytes) -> None:
        weight_transfer.receive(digests, name, offset, data)


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    _check_address(address)
    # Under `uv run`, Ray would upload the working folder, recordings and outputs included, to every node.
    os.environ["RAY_ENABLE_UV_RUN_RUNTIME_ENV"] = "0"
    try:
        import ray
    except ImportError:
        raise InputError(
            "--ray needs the ray extra. In besttake's folder, run: uv sync --extra ray"
        ) from None
    if ray.is_initialized():
        yield ray
        return
    on_sigterm = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.CRITICAL)
    except Exception as error:  # Ray raises ConnectionError, RuntimeError, ValueError and its own.
        ray.shutdown()
        raise BesttakeError(
            f"Could not join the Ray cluster at {address} ({first_line(error).partition('. ')[0][:160]}). "
            "Check RAY_AUTH_TOKEN, and run besttake on one of its nodes or give ray://HOST:10001."
        ) from error
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, on_sigterm)  # Ray has just replaced it.
    try:
        yield ray
    finally:
        ray.shutdown()


def _check_address(address: str) -> None:
    """Ray itself would try a wrong address for many minutes."""
    if address == "auto":
        return
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if parts.scheme not in ("", "ray") or not (parts.hostname and parts.port):
            raise ValueError
        socket.create_connection((parts.hostname, parts.port), CONNECT_S).close()
    except ValueError:
        raise InputError(
            f"{address!r} is not a Ray address. Give HOST:PORT, ray://HOST:PORT or auto."
        ) from None
    except OSError as error:
        raise BesttakeError(
            f"No Ray cluster answers at {address} ({error.strerror or error}). Check the address."
        ) from None
