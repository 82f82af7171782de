"""Speaker models in ONNX, on a small network."""

from pathlib import Path

import numpy as np
import pytest
import torch
from torchaudio.compliance import kaldi

from besttake.audio.sound import Audio
from besttake.errors import InputError
from besttake.judges.registry import speaker_spec
from besttake.models.onnx_runtime import cpu_session
from besttake.models.weights import load
from tests.support.onnx_speaker import PROJECTION, segment_pooling, write_onnx_speaker


@pytest.mark.parametrize(
    ("input_name", "scale", "window"), [("feature", 1, "povey"), ("feats", 32_768, "hamming")]
)
def test_each_toolkits_model_gets_its_own_features(tmp_path, demo_voice, input_name, scale, window):
    judge = load(speaker_spec(write_onnx_speaker(tmp_path / "model.onnx", input_name)))
    clips = [demo_voice.window(0, 300).audio, demo_voice.window(500, 1200).audio]
    for clip, found in zip(clips, judge.embed(clips), strict=True):
        wave = scale * torch.tensor(clip.at_rate(16_000).samples)[None]
        banks = kaldi.fbank(wave, num_mel_bins=80, window_type=window, dither=0).numpy()
        expected = ((banks - banks.mean(0)) @ PROJECTION).clip(0).mean(0)
        assert found == pytest.approx(expected / np.linalg.norm(expected), abs=1e-5)
    (short,) = judge.embed([Audio(clips[1].samples[:100], 24_000)])
    assert np.linalg.norm(short) == pytest.approx(1)


@pytest.mark.parametrize("has_pad", [True, False])
def test_the_last_segment_is_pooled_over_its_own_frames(has_pad):
    """onnxruntime before 1.29 divides by the whole window, so a similarity depends on the take's length."""
    (means,) = cpu_session(segment_pooling(has_pad)).run(None, {"frames": np.ones((1, 1, 110), np.float32)})
    assert means.ravel() == pytest.approx([1, 1])


def test_a_file_a_folder_and_a_hub_model_can_be_named(tmp_path):
    file = write_onnx_speaker(tmp_path / "one" / "eres2net.onnx")
    (tmp_path / "one" / "._eres2net.onnx").touch()
    for choice in (file, str(tmp_path / "one"), f"campplus:{file}", f"onnx:{tmp_path / 'one'}"):
        assert [(each.source, *each.required) for each in speaker_spec(choice).files] == [
            (str(tmp_path / "one"), "eres2net.onnx")
        ]
    (hub,) = speaker_spec("owner/model/onnx/model.onnx").files
    assert (hub.source, hub.required) == ("owner/model", ["onnx/model.onnx"])
    assert speaker_spec("campplus").files[0].required == ("campplus.onnx",)

    write_onnx_speaker(tmp_path / "one" / "other.onnx")
    with pytest.raises(InputError, match="several ONNX files"):
        speaker_spec(str(tmp_path / "one"))
    for choice in ("gone.onnx", "onnx:owner/model", str(tmp_path / "one" / "gone.onnx")):
        with pytest.raises(InputError, match="no such model"):
            speaker_spec(choice)


def test_a_run_chooses_by_two_files_of_one_folder_beside_its_job_file(project, monkeypatch):
    write_onnx_speaker("models/a.onnx")
    write_onnx_speaker("models/b.onnx", "feats")
    job = Path("job.toml")
    job.write_text(job.read_text().replace('"ear"', '["models/a.onnx", "models/b.onnx"]'))
    monkeypatch.chdir("voices")
    assert project.cli("run", "../job.toml", "--takes", 2).status == 0
    project.out = Path("../out")
    assert {row["judge"] for row in project.table("judges")} == {"onnx:a", "onnx:b"}


@pytest.mark.parametrize("fault", ["other", "damaged"])
def test_another_kind_of_model_or_a_damaged_one_is_named(project, fault):
    write_onnx_speaker("model.onnx", shape=("batch", 300, 80))
    if fault == "damaged":
        Path("model.onnx").write_text("version https://git-lfs.github.com/spec/v1")
    outcome = project.run("--speaker", "model.onnx")
    assert outcome.status != 0
    assert "model.onnx" in outcome.err.splitlines()[-1] and "Traceback" not in outcome.err
