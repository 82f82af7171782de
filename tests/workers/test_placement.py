import socket
import sys

import psutil
import pytest

from besttake.models.devices import memory_bytes
from besttake.plan.presets import PRESETS
from besttake.workers import placement
from besttake.workers.ray import Node, cpu_allocations, gpu_allocations

GB = 1 << 30
JOB = ("run", "--text", "lines.txt", "--language", "en", "--voices", "voices", "--dry-run")


@pytest.fixture
def machine(project, monkeypatch):
    def describe(*flags, gpus=0, cores=4, memory_gb=64):
        monkeypatch.setattr(placement, "cuda_devices", lambda: [f"cuda:{index}" for index in range(gpus)])
        monkeypatch.setattr(placement, "cores", lambda: cores)
        monkeypatch.setattr(placement, "memory_bytes", lambda: memory_gb * GB)
        return project.cli(*JOB, *flags).err.partition(", with")[0]

    return describe


def test_every_gpu_is_used_unless_some_are_named(machine):
    assert machine(gpus=3) == "Preset gpu on cuda:0, cuda:1, cuda:2"
    assert machine("--device", "cuda:2", "--device", "cuda:0", gpus=3) == "Preset gpu on cuda:2, cuda:0"
    assert machine("--device", "cpu", gpus=3) == "Preset cpu on cpu"


def test_light_models_get_a_worker_for_each_core_that_memory_allows(machine):
    assert machine() == "Preset cpu on cpu (4 workers)"
    assert machine(memory_gb=9) == "Preset cpu on cpu (2 workers)"
    assert machine(memory_gb=3) == "Preset cpu on cpu"
    assert machine("--engine", "f5") == machine("--asr", "whisper-large-v3") == "Preset cpu on cpu"


def test_a_true_clone_has_one_worker_on_the_cpu_even_beside_a_card(machine):
    assert machine("--preset", "cpu-clone", gpus=1, cores=16) == "Preset cpu-clone on cpu"


@pytest.mark.parametrize("preset", PRESETS)
def test_a_mac_uses_mps_only_when_asked(machine, monkeypatch, preset):
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: True)
    assert "mps" not in machine("--preset", preset)
    assert machine("--preset", preset, "--device", "mps") == f"Preset {preset} on mps"


@pytest.mark.parametrize(
    ("membership", "limit"),
    [("0::/slurm/job/step", "slurm/job/memory.max"), ("4:memory:/docker/a", "memory/memory.limit_in_bytes")],
)
def test_a_limit_set_by_a_scheduler_or_container_counts_as_the_memory(tmp_path, membership, limit):
    assert memory_bytes(tmp_path) == psutil.virtual_memory().total
    files = {
        "proc/self/cgroup": membership,
        f"sys/fs/cgroup/{limit}": "1000",
        "sys/fs/cgroup/memory.max": "max",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert memory_bytes(tmp_path) == 1000


def test_workers_never_claim_more_than_their_node_has():
    nodes = [Node("head", 0, 0, GB), Node("big", 64, 2, GB), Node("lean", 3, 4, GB)]
    assert [(each.node, each.cores) for each in gpu_allocations(nodes)] == [("big", 4)] * 2 + [
        ("lean", 0)
    ] * 4
    two_each = cpu_allocations(nodes, lambda cores, memory: 2)
    assert [(each.node, each.cores) for each in two_each] == [("big", 32)] * 2 + [("lean", 1)] * 2


def test_ray_without_its_extra_names_the_way_out(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    project.run("--ray", "auto").assert_refused("--extra ray")


@pytest.mark.parametrize("address", ["head", "head:port", "http://head:8265", "[::1"])
def test_a_malformed_address_is_refused(project, address):
    project.run("--ray", address).assert_refused("not a Ray address")


def test_an_address_where_nothing_answers_fails_before_anything_is_written(project):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        outcome = project.run("--ray", f"127.0.0.1:{unheard.getsockname()[1]}")
    assert outcome.status == 1
    assert "No Ray cluster answers" in outcome.err
    assert not project.out.exists()


def test_a_cluster_hands_out_its_own_cards(project):
    project.run("--ray", "auto", "--device", "cuda:1").assert_refused("--device cpu, cuda or none")
