"""ECAPA on many clips at once, against SpeechBrain on one at a time."""

import numpy as np
import pytest
import torch

from besttake.audio.sound import Audio
from besttake.judges.speaker.ecapa import encoder
from besttake.judges.speaker.ecapa.encoder import SpeakerEncoder
from besttake.judges.speaker.ecapa.spec import WEIGHTS_FILE
from tests.support.devices import IS_SIMULATED, needs_cuda
from tests.support.judges import bursts, plain_speechbrain, write_full_ecapa
from tests.support.tiny_models import seeded, write_ecapa

NETWORK = """ECAPA_TDNN.ECAPA_TDNN
  {input_size: 80, channels: [16, 16, 16, 16, 48], attention_channels: 8, se_channels: 8,"""
PACKED = {
    "published": {},
    "shortcuts": {"[16, 16, 16, 16, 48]": "[24, 16, 16, 16, 48]"},
    "no global context": {"lin_neurons": "global_context: false, lin_neurons"},
    "other kernels": {"lin_neurons": "kernel_sizes: [3, 5, 1, 3, 3], res2net_scale: 2, lin_neurons"},
    "other activation": {"lin_neurons": "activation: !name:torch.nn.GELU , lin_neurons"},
    "other frames": {"n_mels: 80": "n_mels: 80, n_fft: 512, win_length: 32, hop_length: 8"},
}
NOT_PACKED = {
    "groups": {"lin_neurons": "groups: [1, 2, 2, 2, 1], lin_neurons"},
    "std norm": {"{norm_type: sentence, std_norm: false}": "{norm_type: sentence, std_norm: true}"},
    "deltas": {"n_mels: 80": "n_mels: 20, deltas: true", "input_size: 80": "input_size: 60"},
    "x-vector": {NETWORK: "Xvector.Xvector\n  {in_channels: 80, tdnn_channels: [8, 8, 8, 8, 16],"},
    "resnet": {NETWORK: "ResNet.ResNet\n  {input_size: 80, channels: [4, 4, 8, 8],"},
}


def as_if_trained(folder):
    """A new network's batch norms do nothing, which would hide their order and their absence."""
    tensors = torch.load(folder / WEIGHTS_FILE)
    with seeded(0):
        for name, tensor in tensors.items():
            if ".norm." in name and tensor.is_floating_point():
                tensor += 0.5 * torch.rand_like(tensor) - 0.2
    torch.save(tensors, folder / WEIGHTS_FILE)
    return folder


def awkward_clips():
    # The click is nearer to the frame after the clip's last than to any of its own, and sets the floor.
    click = np.zeros(4799, np.float32)
    click[-1] = 1
    quiet = Audio(bursts(1, 3).samples * 1e-4, 16_000)
    return [bursts(2), quiet, Audio(click, 16_000), bursts(0.1, 1), bursts(0.7, 2, rate=24_000)]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return as_if_trained(write_ecapa(tmp_path_factory.mktemp("ecapa")))


@pytest.fixture(scope="module")
def packed(model):
    return SpeakerEncoder(model, "cpu", may_pack=True)


@pytest.mark.parametrize("name", PACKED | NOT_PACKED)
@pytest.mark.slow
def test_every_kind_of_model_gives_speechbrains_embeddings(name, tmp_path):
    folder = as_if_trained(write_ecapa(tmp_path, edits=(PACKED | NOT_PACKED)[name]))
    judge, clips = SpeakerEncoder(folder, "cpu", may_pack=True), awkward_clips()
    assert judge.is_packed == (name in PACKED)
    plain = plain_speechbrain(folder)
    with seeded(0):  # An x-vector's pooling adds noise.
        expected = plain(clips)
    with seeded(0):
        assert np.abs(judge.embed(clips) - expected).max() < 1e-5


def test_short_and_silent_clips_are_embedded_as_they_are_alone(model, packed):
    clips = [bursts(0), bursts(0.001), bursts(1), Audio(np.zeros(24_000, np.float32), 24_000), bursts(0.05)]
    alone = SpeakerEncoder(model, "cpu", may_pack=False).embed(clips)
    assert np.abs(np.subtract(packed.embed(clips), alone)).max() < 1e-5
    assert packed.embed([]) == []


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
def test_a_clip_that_is_not_numbers_leaves_its_neighbours_alone(packed, value):
    broken = Audio(np.full(8159, value, np.float32), 16_000)
    before, middle, after = packed.embed([bursts(1), broken, bursts(1, 1)])
    assert np.isnan(middle).all()
    assert np.abs(np.subtract([before, after], packed.embed([bursts(1), bursts(1, 1)]))).max() < 1e-6


def test_a_pass_is_of_bounded_length_unless_it_is_one_clip(model, packed, monkeypatch):
    passes, embed_packed = [], encoder.embed_packed

    def record(modules, waves, device):
        passes.append([len(wave) // 16_000 for wave in waves])
        return embed_packed(modules, waves, device)

    monkeypatch.setattr(encoder, "embed_packed", record)
    clips = [bursts(seconds, seed) for seed, seconds in enumerate((85, 50, 25, 10, 1))]
    assert np.abs(packed.embed(clips) - plain_speechbrain(model)(clips)).max() < 1e-5
    assert passes == [[85], [50, 25], [10, 1]]


@pytest.mark.gpu
@needs_cuda
def test_at_full_size_a_card_gives_the_embeddings_of_a_cpu(tmp_path, device="cuda:0"):
    folder = as_if_trained((write_ecapa if IS_SIMULATED else write_full_ecapa)(tmp_path))
    clips = [*awkward_clips(), *(bursts(3 + seed, seed) for seed in range(6))]
    judge = SpeakerEncoder(folder, device, may_pack=True)
    assert judge.is_packed
    assert np.abs(judge.embed(clips * 6) - np.tile(plain_speechbrain(folder)(clips), (6, 1))).max() < 1e-5
