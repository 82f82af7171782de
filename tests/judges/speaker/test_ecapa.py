"""The ecapa judge on a tiny random checkpoint, against SpeechBrain's own classifier."""

import socket
import subprocess
import sys

import numpy as np
import pytest
import torch

from besttake.audio.sound import Audio
from besttake.errors import InputError, ModelError
from besttake.judges.speaker.ecapa.spec import EcapaSpec
from besttake.models.weights import fetch, load
from tests.support.canaries import Pickled
from tests.support.judges import bursts, plain_speechbrain
from tests.support.tiny_models import install_in_hub_cache, write_ecapa


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_ecapa(tmp_path_factory.mktemp("ecapa"))


@pytest.fixture(scope="module")
def judge(model):
    return load(EcapaSpec.configure("ecapa", str(model)))


def test_each_clip_of_a_batch_gets_speechbrains_embedding_at_unit_length(model, judge):
    clips = [bursts(2), bursts(0.5, seed=1)]
    embeddings = judge.embed(clips)
    assert [embedding.dtype for embedding in embeddings] == [np.float32] * 2
    assert np.abs(embeddings - plain_speechbrain(model)(clips)).max() < 1e-6
    assert np.linalg.norm(embeddings[0] - embeddings[1]) > 0.01


def test_a_clip_is_embedded_at_its_own_rate(judge):
    clip = bursts(2)
    high = clip.at_rate(48_000)
    plain, resampled, mislabelled = judge.embed([clip, high, Audio(high.samples, 16_000)])
    assert np.linalg.norm(plain - resampled) < 0.1 * np.linalg.norm(plain - mislabelled)


@pytest.mark.parametrize("samples", [0, 1, 600, 24_000])
def test_short_and_silent_clips_have_an_embedding(judge, samples):
    (embedding,) = judge.embed([Audio(np.zeros(samples, np.float32), 24_000)])
    assert np.linalg.norm(embedding) == pytest.approx(1)


def test_it_loads_by_name_offline_and_writes_nothing(model, judge, tmp_path, monkeypatch, capfd):
    snapshot = install_in_hub_cache(tmp_path, "speechbrain/spkrec-ecapa-voxceleb", model)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("used the network"))
    monkeypatch.chdir(tmp_path)
    before = set(tmp_path.rglob("*"))
    assert fetch(EcapaSpec.configure("ecapa"))[0].revision == snapshot.name
    assert np.array_equal(load(EcapaSpec.configure("ecapa")).embed([bursts(1)]), judge.embed([bursts(1)]))
    assert set(tmp_path.rglob("*")) == before
    assert capfd.readouterr() == ("", "")


@pytest.mark.slow
def test_loading_leaves_the_rest_of_the_process_alone(model):
    script = f"""
import sys, torch
from besttake.judges.speaker.ecapa.spec import EcapaSpec
from besttake.models.weights import load
load(EcapaSpec.configure("ecapa", {str(model)!r}))
assert not torch.backends.cuda.matmul.allow_tf32
for module in list(sys.modules.values()):
    getattr(module, "__file__", None)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


@pytest.mark.parametrize("name", ["hyperparams.yaml", "embedding_model.ckpt"])
def test_a_damaged_or_missing_file_is_refused(tmp_path, name):
    (write_ecapa(tmp_path) / name).write_text("cut short")
    with pytest.raises(ModelError, match="not a SpeechBrain speaker model"):
        load(EcapaSpec.configure("ecapa", str(tmp_path)))
    (tmp_path / name).unlink()
    with pytest.raises(InputError, match=f"lacks {name}"):
        fetch(EcapaSpec.configure("ecapa", str(tmp_path)))


def test_no_line_of_the_yaml_runs_code(judge, tmp_path):
    config, call = write_ecapa(tmp_path) / "hyperparams.yaml", f"!apply:os.mkdir [{tmp_path}/canary]"
    config.write_text(f"first: {call}\n{config.read_text()}")
    assert np.array_equal(
        load(EcapaSpec.configure("ecapa", str(tmp_path))).embed([bursts(1)]), judge.embed([bursts(1)])
    )
    config.write_text(config.read_text().replace("n_mels: 80", f"n_mels: {call}"))
    with pytest.raises(ModelError, match=r"asks for !apply:os\.mkdir, which is not allowed"):
        load(EcapaSpec.configure("ecapa", str(tmp_path)))
    assert not (tmp_path / "canary").exists()


def test_the_checkpoint_runs_no_code(tmp_path):
    torch.save(Pickled(tmp_path / "canary"), write_ecapa(tmp_path) / "embedding_model.ckpt")
    with pytest.raises(ModelError, match="of plain tensors"):
        load(EcapaSpec.configure("ecapa", str(tmp_path)))
    assert not (tmp_path / "canary").exists()
