"""Which models a card holds together, from files of the published sizes."""

from types import SimpleNamespace

import pytest
import torch

from besttake.models.weights import Model, Weights
from besttake.workers import weight_sizes
from besttake.workers.protocol import Stage
from besttake.workers.residency import CPU_WORKING_BYTES, Residency
from tests.support.hollow import write_tensors

MODELS = {
    "qwen3-tts": (Stage.SYNTHESISE, 4.2, torch.bfloat16),
    "voxcpm": (Stage.SYNTHESISE, 4.8, torch.bfloat16),
    "ecapa": (Stage.EMBED, 0.08, torch.float32),
    "wespeaker": (Stage.EMBED, 0.03, torch.float32),
    "campplus": (Stage.EMBED, 0.03, torch.float32),
    "turbo": (Stage.TRANSCRIBE, 1.6, torch.float16),
    "large-v3": (Stage.TRANSCRIBE, 3.1, torch.float16),
    "large-v2": (Stage.TRANSCRIBE, 6.2, torch.float32),
}
SMALL = ["campplus", "ecapa", "wespeaker"]


@pytest.fixture
def queues(tmp_path):
    made = {}
    for name, (stage, gb, dtype) in MODELS.items():
        weight = torch.empty(int(gb * 1e9 / dtype.itemsize), dtype=dtype, device="meta")
        write_tensors(tmp_path / f"{name}.safetensors", {"weight": weight})
        weights = Weights(name, tmp_path, "", (f"{name}.safetensors",))
        model = Model(SimpleNamespace(cpu_only=name == "campplus"), [weights])
        made[name] = SimpleNamespace(stage=stage, model_id=name, model=model)
    return made


@pytest.fixture
def holding(queues):
    """A device once the first of the models has been given work."""

    def hold(free_gb, *names, device="cuda:0"):
        residency = Residency(device)
        residency.expect([queues[name] for name in (*names, *SMALL)])
        if residency.needs_measuring:
            residency.measure(free_gb * 1e9)
        residency.admit(queues[names[0]], with_others=True)
        return residency

    return hold


@pytest.mark.parametrize(("free_gb", "recogniser"), [(8, "turbo"), (10, "large-v2")])
def test_models_that_fit_in_half_precision_are_held_together(holding, free_gb, recogniser):
    assert holding(free_gb, "qwen3-tts", recogniser).resident.keys() == {"qwen3-tts", recogniser, *SMALL}


def test_large_models_that_cannot_fit_take_turns_from_the_start_and_the_small_stay(holding, queues):
    residency = holding(8, "qwen3-tts", "large-v3")
    assert residency.resident.keys() == {"qwen3-tts", *SMALL}
    assert residency.admit(queues["large-v3"], with_others=True)
    assert residency.resident.keys() == {"large-v3", *SMALL}


def test_running_out_of_memory_parts_the_two_largest_and_leaves_the_small(holding, queues):
    residency = holding(8, "qwen3-tts", "turbo")
    assert residency.lower_model_limit()
    for name in ("qwen3-tts", "turbo"):
        residency.resident.clear()
        residency.admit(queues[name], with_others=True)
        assert residency.resident.keys() == {name, *SMALL}


def test_a_card_without_bf16_holds_such_weights_at_twice_the_size(holding, monkeypatch):
    assert "voxcpm" in holding(15.5, "qwen3-tts", "voxcpm", "turbo").resident
    monkeypatch.setattr(weight_sizes, "lacking_bf16", lambda devices: ["Tesla T4"])
    assert holding(15.5, "qwen3-tts", "voxcpm", "turbo").resident.keys() == {"qwen3-tts", "turbo", *SMALL}


@pytest.mark.parametrize(("free_gb", "headroom_bytes"), [(8, 1e9), (24, 3e9), (80, 4 << 30)])
def test_a_cards_headroom_follows_its_memory(holding, free_gb, headroom_bytes):
    assert holding(free_gb, "qwen3-tts", "turbo").headroom_bytes == headroom_bytes


def test_on_a_cpu_no_estimate_parts_the_stages_or_the_small_models(holding):
    residency = holding(6, "qwen3-tts", "voxcpm", "turbo", device="cpu")
    assert residency.resident.keys() == {"qwen3-tts", "turbo", *SMALL}
    assert residency.headroom_bytes == CPU_WORKING_BYTES


def test_a_damaged_file_is_left_for_its_loader_to_report(holding, tmp_path):
    (tmp_path / "large-v3.safetensors").write_text("Not tensors.")
    assert "large-v3" in holding(8, "qwen3-tts", "large-v3").resident
