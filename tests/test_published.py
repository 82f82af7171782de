"""The loaders against the makers' own configurations, listings of tensors and file sizes.

A loader reads a hollow checkpoint whole, and that checkpoint has the published tensors or the published size.
"""

import re
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import save_file

from besttake.engines.registry import engine_spec
from besttake.judges.asr.whisper.network import Network
from besttake.judges.speaker.ecapa.encoder import SpeakerEncoder
from besttake.models.checkpoint import Checkpoint
from besttake.models.weights import Weights
from tests.support import hollow, qwen3
from tests.support.judges import bursts, write_full_ecapa

PUBLISHED = Path(__file__).parents[2] / "shared" / "published"
QWEN3 = PUBLISHED / "qwen3-tts-1.7B-Base"
pytestmark = pytest.mark.skipif(not PUBLISHED.is_dir(), reason="no folder at ../shared/published")


@pytest.fixture
def published_bytes():
    """The table of file sizes in SOURCES.md, by its headings."""
    table = re.search(r"^\|(.*)\|\n.*\n\|([\d,| ]+)\|$", (PUBLISHED / "SOURCES.md").read_text(), re.MULTILINE)
    names, sizes = (row.split("|") for row in table.groups())
    return {name.strip(): int(size.replace(",", "")) for name, size in zip(names, sizes, strict=True)}


@pytest.fixture
def tensors_left(monkeypatch):
    """By file, those that no loader has asked for."""
    checkpoints, read = [], Checkpoint.read

    def watched(*given):
        checkpoints.append(read(*given))
        return checkpoints[-1]

    monkeypatch.setattr(Checkpoint, "read", watched)
    return lambda: {checkpoint.path.name: [*checkpoint.tensors] for checkpoint in checkpoints}


def use_published(source, target):
    target.unlink(missing_ok=True)
    target.symlink_to(source)


def load_engine(name, folder):
    spec = engine_spec(f"{name}:{folder}", "en", {})
    return spec.load([Weights(str(folder), folder, "")] * len(spec.files), "meta")


def size_of(folder):
    return (folder / "model.safetensors").stat().st_size


def listing_of(folder):
    with safe_open(folder / "model.safetensors", "np") as file:
        tensors = {name: file.get_slice(name) for name in file.keys()}  # noqa: SIM118
        return {
            f"{name}\t{tensor.get_dtype()}\t{','.join(map(str, tensor.get_shape()))}"
            for name, tensor in tensors.items()
        }


def test_a_hollow_file_is_what_safetensors_writes_for_zeros(tmp_path):
    tensors = {
        f"{-index}": torch.zeros(7, 9, dtype=dtype) for index, dtype in enumerate(hollow.DTYPES.values())
    }
    hollow.write_tensors(tmp_path / "hollow", tensors, format="pt")
    save_file(tensors, tmp_path / "real", {"format": "pt"})
    assert (tmp_path / "hollow").read_bytes() == (tmp_path / "real").read_bytes()


def test_qwen3_tts_with_its_own_configurations_reads_the_listed_tensors(
    tmp_path, published_bytes, tensors_left
):
    hollow.write_qwen3(tmp_path)
    for name in ("config.json", "generation_config.json", "speech_tokenizer/config.json"):
        use_published(QWEN3 / name, tmp_path / name)
    load_engine("qwen3-tts", tmp_path)

    talker, codec = (
        set((PUBLISHED / f"qwen3-tts-{part}-tensors.tsv").read_text().splitlines())
        for part in ("1.7B-talker", "codec")
    )
    assert tensors_left() == {"model.safetensors": []}
    assert {row for row in listing_of(tmp_path) if not row.startswith("speaker_encoder.")} == talker
    assert listing_of(tmp_path / "speech_tokenizer") == codec
    assert size_of(tmp_path) == published_bytes["Qwen3-TTS 1.7B"]


def test_the_smaller_qwen3_tts_reads_a_file_of_the_published_size(tmp_path, published_bytes, tensors_left):
    full = qwen3.SIZES["full"]
    hollow.write_qwen3(
        tmp_path, replace(full, talker=full.talker | {"hidden_size": 1024, "intermediate_size": 3072})
    )
    load_engine("qwen3-tts", tmp_path)
    assert (size_of(tmp_path), tensors_left()) == (published_bytes["0.6B"], {"model.safetensors": []})


def test_voxcpm_with_its_own_configuration_reads_a_file_of_the_published_size(
    tmp_path, published_bytes, tensors_left
):
    use_published(PUBLISHED / "voxcpm2-config.json", hollow.write_voxcpm(tmp_path) / "config.json")
    load_engine("voxcpm", tmp_path)
    assert (size_of(tmp_path), tensors_left()["model.safetensors"]) == (published_bytes["VoxCPM2"], [])


def test_omnivoice_reads_files_of_the_published_sizes(tmp_path, published_bytes, tensors_left):
    load_engine("omnivoice", hollow.write_omnivoice(tmp_path))
    assert tensors_left() == {"model.safetensors": ["codebook_layer_offsets"]}  # These are worked out.
    assert size_of(tmp_path) == published_bytes["OmniVoice"]
    assert size_of(tmp_path / "audio_tokenizer") == published_bytes["Its codec"]


def test_whisper_reads_a_file_of_the_published_size(tmp_path, published_bytes, tensors_left):
    Network(hollow.write_whisper(tmp_path, "large-v3"), "meta", torch.float16)
    assert (size_of(tmp_path), tensors_left()) == (
        published_bytes["Whisper large-v3"],
        {"model.safetensors": []},
    )


@pytest.mark.slow
def test_f5_reads_a_file_of_the_published_size(tmp_path, published_bytes):
    load_engine("f5", hollow.write_f5(tmp_path))  # `load_state_dict` refuses a tensor too many.
    assert size_of(tmp_path) == published_bytes["F5 v1 Base"]


@pytest.mark.slow
def test_ecapas_own_configuration_gives_the_network_of_our_full_size_checkpoint_and_is_packed(tmp_path):
    clips = [bursts(1), bursts(0.5, 1)]
    expected = SpeakerEncoder(write_full_ecapa(tmp_path), "cpu", may_pack=False).embed(clips)
    use_published(PUBLISHED / "ecapa-hyperparams.yaml", tmp_path / "hyperparams.yaml")
    judge = SpeakerEncoder(tmp_path, "cpu", may_pack=True)
    assert judge.is_packed
    torch.testing.assert_close(judge.embed(clips), expected)
