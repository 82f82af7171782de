"""VoxCPM2's promises, on a tiny random checkpoint. test_oracle.py holds it to the makers'."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file, save_file

from besttake.engines.continuous.sizing import CacheShape
from besttake.engines.inputs import cap_s
from besttake.engines.layers import transformer
from besttake.engines.registry import engine_spec
from besttake.engines.voxcpm.config import ModelConfig
from besttake.engines.voxcpm.flow import Flow
from besttake.engines.voxcpm.language_models import LanguageModels, PatchEncoder
from besttake.engines.voxcpm.slots import Networks, PatchSlots
from besttake.errors import ModelError
from besttake.metrics.signal_checks import inspect_take
from besttake.models import cuda
from besttake.models.budgets import ModelBudget
from besttake.takes import BROKEN
from tests.support.canaries import Pickled
from tests.support.fake_card import OnTheCardOnly, valueless
from tests.support.takes import alike, load_engine, mixed_requests, noise_slice, speak
from tests.support.voxcpm import SIZES, config_of, model_tensors, write_voxcpm

REQUESTS = mixed_requests(6)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_voxcpm(tmp_path_factory.mktemp("voxcpm"), slice_s=5)


@pytest.fixture
def copy(model, tmp_path):
    return shutil.copytree(model, tmp_path / "model")


@pytest.fixture(scope="module")
def alone(model):
    engine = load_engine("voxcpm", model, budget=ModelBudget(1))
    return [take for request in REQUESTS for take in speak(engine, [request])]


def test_takes_are_audible_and_end_at_mixed_lengths(alone):
    assert {take.rate for take in alone if take} == {48_000}
    assert len({take.seconds for take in alone if take}) > 3
    assert inspect_take(alone[0], REQUESTS[0].spoken) not in BROKEN


@pytest.mark.parametrize("has_fixed_shapes", [False, True])
def test_a_take_depends_on_neither_its_slot_nor_its_neighbours(model, alone, has_fixed_shapes, monkeypatch):
    monkeypatch.setattr(cuda, "wants_fixed_shapes", lambda device: has_fixed_shapes)
    engine = load_engine("voxcpm", model, budget=ModelBudget(4))
    assert alike(speak(engine, REQUESTS[::-1])[::-1], alone)
    assert engine.frames < engine.slot_frames / 2


def test_a_take_depends_on_its_seed_text_and_slice_and_on_a_transcript_only_if_asked(model, alone):
    first = REQUESTS[0]
    retold = replace(first, slice=replace(first.slice, transcript="Other words."))
    changes = [{"seed": 99}, {"spoken": "No, we will not wait for it."}, {"slice": noise_slice(3.11)}]
    *others, same = speak(
        load_engine("voxcpm", model), [*(replace(first, **each) for each in changes), retold]
    )
    others += speak(load_engine("voxcpm", model, transcript=True), [first])
    assert not any(alike([other], alone[:1], within=0.01) for other in others)
    assert alike([same], alone[:1])


def test_a_take_goes_on_rightly_wherever_its_cache_ends(model, monkeypatch):
    """Among these is the cache that is full at the very patch with which the take ends."""
    request, engine = REQUESTS[3], load_engine("voxcpm", model)
    (expected,) = speak(engine, [request])
    length = len(engine.model.begin("", request).prompt) + round(6.25 * expected.seconds)
    monkeypatch.setattr("besttake.engines.continuous.sizing.POSITION_UNIT", 1)
    for positions in (length - 4, length - 1, length, length + 1):
        engine = load_engine("voxcpm", model, budget=ModelBudget(1))
        monkeypatch.setattr(engine.model, "positions", lambda speech_s, positions=positions: positions)
        engine.reserve(ModelBudget(2), pytest.fail)
        assert alike(speak(engine, [request]), [expected])


def test_a_take_that_reaches_its_cap_is_none(model):
    short = replace(REQUESTS[3], spoken="a")
    ended, endless = speak(load_engine("voxcpm", model), [short, replace(short, spoken="a" + "!" * 90)])
    assert ended.seconds < cap_s("a") and endless is None


def test_the_fast_path_check_notices_wrong_attention(model, monkeypatch):
    def short_sighted(queries, keys, values, lengths):
        return cuda.attend_padded(queries, keys, values, lengths.clamp(max=8))

    assert load_engine("voxcpm", model).fast_path_error() < 1e-4
    monkeypatch.setattr(transformer, "attend_cached", short_sighted)
    assert load_engine("voxcpm", model).fast_path_error() > 0.05


def test_all_languages_share_one_model_whose_spec_needs_no_torch():
    assert engine_spec("voxcpm", "de", {}) == engine_spec("voxcpm", "ar", {})
    program = "import sys, besttake.engines.voxcpm.spec; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_vae_may_be_in_safetensors(copy, alone):
    save_file(torch.load(copy / "audiovae.pth")["state_dict"], copy / "audiovae.safetensors")
    (copy / "audiovae.pth").unlink()
    assert alike(speak(load_engine("voxcpm", copy), REQUESTS[:1]), alone[:1])


def without_tensor(folder):
    tensors = load_file(folder / "model.safetensors")
    del tensors["stop_head.weight"]
    save_file(tensors, folder / "model.safetensors")


def reconfigure(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (without_tensor, "lacks the tensor stop_head"),
        (lambda at: reconfigure(at, architecture="voxcpm"), "not as in VoxCPM2.*architecture"),
        (lambda at: reconfigure(at, audio_vae_config={"use_noise_block": True}), "use_noise_block"),
        (lambda at: reconfigure(at, lm_config={}), "lm_config"),
        (lambda at: (at / "audiovae.pth").unlink(), "audiovae.pth: missing"),
        (lambda at: (at / "audiovae.pth").write_bytes(b""), "audiovae.pth: damaged"),
        (lambda at: torch.save(Pickled(at / "canary"), at / "audiovae.pth"), "Weights only load failed"),
        (lambda at: (at / "tokenizer.json").unlink(), "tokenizer is missing"),
    ],
)
def test_a_checkpoint_that_is_not_as_published_is_refused_in_one_line(copy, damage, message):
    damage(copy)
    with pytest.raises(ModelError, match=message) as raised:
        load_engine("voxcpm", copy)
    assert "\n" not in str(raised.value) and not (copy / "canary").exists()


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
def test_on_a_card_a_frame_never_waits_for_the_host_and_its_memory_is_as_planned(fake_card, dtype):
    full, shallow = SIZES["full"], {"num_hidden_layers": 2}
    size = replace(
        full, language_model=full.language_model | shallow, local=full.local | shallow, residual_layers=1
    )
    config, tensors = ModelConfig(**config_of(size)), valueless(model_tensors, size, "cuda", dtype)
    flow = Flow(tensors / "feat_decoder.estimator", config, 3, 2.0)
    networks = Networks(config, LanguageModels(tensors, config), PatchEncoder(tensors, config), flow)
    slots = PatchSlots(networks, CacheShape(256, 640), cuda.Compiler())
    with OnTheCardOnly() as mode:
        slots.frame(256)
    assert (torch.ops.aten._flash_attention_forward.default in mode.operations) == (dtype == torch.bfloat16)
    held = {id(leaf): leaf for leaf in torch.utils._pytree.tree_leaves(vars(slots))}.values()
    assert sum(each.nbytes for each in held if isinstance(each, torch.Tensor)) == 256 * networks.slot_bytes(
        640
    )
