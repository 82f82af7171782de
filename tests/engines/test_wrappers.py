"""Each wrapped package, in its real environment and through its real loader, on random weights."""

import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch

from besttake.audio.encode import to_bytes
from besttake.engines.isolated.environments import build_environment
from besttake.engines.isolated.parent import EngineError
from besttake.engines.protocol import Reference, Request
from besttake.engines.registry import ENGINES, engine_spec
from besttake.models.weights import load
from tests.run.test_real_models import besttake, written_lines
from tests.support.canaries import Pickled, add_custom_code
from tests.support.qwen3 import write_qwen3
from tests.support.tiny_wrappers import write_checkpoint

pytestmark = pytest.mark.engines


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    root = tmp_path_factory.mktemp("checkpoints")
    yield lambda name: root / name if (root / name).exists() else write_checkpoint(name, root / name)
    shutil.rmtree(root)


@pytest.fixture(scope="module")
def slices(demo_voice):
    windows = (demo_voice.window(0, 300), demo_voice.window(600, 800))
    return [Reference(each.key, each.audio, "This recording was made by a synthesiser.") for each in windows]


def loaded(name, folder, language="en", **options):
    return load(engine_spec(f"{name}:{folder}", language, {name: ENGINES[name].options_type(**options)}))


def alike(one, other):
    if one is None or other is None:
        return one is other
    return len(one.samples) == len(other.samples) and np.allclose(one.samples, other.samples, atol=1e-5)


def test_a_take_depends_on_its_seed_and_slice_and_not_on_its_batch(checkpoint, slices):
    engine = loaded("cosyvoice", checkpoint("cosyvoice"), transcript=True)
    first = Request("The bus is late again, and so we walk.", 1, slices[0])
    requests = [first, replace(first, seed=2), replace(first, spoken="No, we will not wait for it.")]
    requests += [replace(first, slice=slices[1]), replace(first, slice=replace(slices[1], transcript=""))]

    together = list(engine.speak(requests))
    alone = [take for request in requests[::-1] for take in engine.speak([request])][::-1]

    assert all(map(alike, together, alone))
    assert together[0].rate == 24_000
    assert together[0].samples.std() > 1e-4
    assert not alike(together[0], together[1])
    # CosyVoice's tiny language model is too weak for another text to change the tokens that it draws.
    assert not any(alike(together[0], other) for other in together[3:])


def test_cosyvoice_is_cut_off_by_our_cap_and_refuses_weights_with_tensors_missing(
    checkpoint, slices, tmp_path
):
    folder = shutil.copytree(checkpoint("cosyvoice"), tmp_path / "cosyvoice")
    tensors = torch.load(folder / "llm.pt")
    tensors["llm_decoder.bias"][-3:] = -100
    torch.save(tensors, folder / "llm.pt")
    assert list(loaded("cosyvoice", folder, "de").speak([Request("a", 0, slices[0])])) == [None]

    del tensors["llm_decoder.bias"]
    torch.save(tensors, folder / "llm.pt")
    with pytest.raises(EngineError, match="loading state_dict"):
        loaded("cosyvoice", folder)


def test_chatterbox_reads_chinese_with_no_network_and_survives_a_short_text(checkpoint, slices):
    engine = loaded("chatterbox", checkpoint("chatterbox"), "zh")
    (take,) = engine.speak([Request("雨", 0, slices[1], variant="unguided")])
    assert take.rate == 24_000
    assert 0.5 < take.seconds < 3.6
    assert take.samples.std() > 1e-4


def test_chatterbox_gets_russian_with_its_stress_and_its_variants_guidance():
    """No weights take part, so the 3 GB that the test above loads are left out."""
    script = """
from besttake.engines.chatterbox import ChatterboxSpec, Options
from besttake.engines.wrapper import PreparedRequest
from unittest.mock import patch
import json, pathlib, torch

spec, calls = ChatterboxSpec("chatterbox", "ru", Options(version="v3")), []
with patch("chatterbox.mtl_tts.ChatterboxMultilingualTTS.from_local") as from_local:
    type(from_local().t3.hp).is_multilingual = True
    engine = spec.engine_type(spec, pathlib.Path(), "cpu")

def generate(text, language, cfg_weight, **_):
    calls.append([text, cfg_weight])
    return torch.zeros(1, 2000)

engine._model.generate = generate
for variant in ("", "unguided"):
    engine.generate([PreparedRequest("Она пришла в город.", 0, 1, None, variant)])
print(json.dumps(calls))
"""
    python = build_environment(ENGINES["chatterbox"].requirements)
    printed = subprocess.check_output([python, "-c", script], cwd=Path(__file__).parents[2] / "engine")
    stressed = "Она\u0301 пришла\u0301 в го\u0301род."
    assert json.loads(printed.splitlines()[-1]) == [[stressed, 0.5], [stressed, 0]]


def test_the_engines_compete_in_one_job_with_no_network(checkpoint, demo_voice, tmp_path):
    (tmp_path / "voice.wav").write_bytes(to_bytes(demo_voice.window(0, 500).audio, "WAV"))
    (tmp_path / "fr.txt").write_text("Le café.\nIl pleut.\n", encoding="utf-8")
    engines = [f"qwen3-tts:{write_qwen3(tmp_path / 'qwen3-tts')}"]
    engines += [f"{name}:{checkpoint(name)}" for name in ("omnivoice", "voxcpm", "cosyvoice")]
    (tmp_path / "job.toml").write_text(
        f"preset = 'cpu'\ntext = 'fr.txt'\nlanguage = 'fr'\nvoices = 'voice.wav'\nout = 'out'\ntakes = 4\n"
        f"audition = 0\nextra_takes = 0\nengine = {engines}\nasr = 'qwen3-asr:{checkpoint('qwen3-asr')}'\n"
    )
    assert besttake("doctor", "--download", tmp_path / "job.toml").status == 0

    outcome = besttake("run", tmp_path / "job.toml", "--json", offline=True)

    assert outcome.status == 0, outcome.err
    assert "failed on a take" not in outcome.err
    assert (outcome.json["files"], outcome.json["takes_made"]) == (2, 8)
    out = tmp_path / "out"
    assert {soundfile.info(out / line["file"]).samplerate for line in written_lines(out)} == {48_000}
    environments = json.loads((out / "run.json").read_bytes())["environments"]
    assert list(environments) == ["cosyvoice"]
    assert "cosyvoice2-eu==0.2.8" in environments["cosyvoice"]


def test_a_pickle_among_the_weights_runs_no_code(checkpoint, tmp_path):
    folder = shutil.copytree(checkpoint("cosyvoice"), tmp_path / "cosyvoice")
    torch.save(Pickled(tmp_path / "canary"), folder / "llm.pt")
    with pytest.raises(EngineError, match="Weights only load failed"):
        loaded("cosyvoice", folder)
    assert not (tmp_path / "canary").exists()


def test_cosyvoice_runs_no_code_from_its_yaml_or_its_backbone(checkpoint, tmp_path):
    folder, canary = shutil.copytree(checkpoint("cosyvoice"), tmp_path / "cosyvoice"), tmp_path / "canary"
    config, call = folder / "cosyvoice2.yaml", f"!apply:os.mkdir [{canary}]"
    # The fine-tune's class for the backbone trusts custom code unless it is told not to.
    text = config.read_text().replace("Qwen2Encoder {", "HFBackbone {trust_remote_code: true, ")
    config.write_text(f"first: {call}\n{text}")
    custom = {"AutoModelForCausalLM": "custom.Custom"}
    add_custom_code(folder / "CosyVoice-BlankEN/config.json", canary, auto_map=custom)
    loaded("cosyvoice", folder)

    config.write_text(text.replace("base_channels: 16", f"base_channels: {call}"))
    with pytest.raises(EngineError, match="not allowed"):
        loaded("cosyvoice", folder)
    assert not canary.exists()
