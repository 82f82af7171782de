"""Whole jobs with the other engines for a GPU, on random weights, from the command line."""

import json
import shutil

import pytest
import soundfile

from besttake.audio.encode import to_bytes
from besttake.engines.isolated.environments import build_environment
from besttake.engines.registry import ENGINES
from besttake.errors import ModelError
from tests.conftest import read_table
from tests.run.test_real_models import besttake
from tests.support.devices import CARD, CARD_SIZE, not_simulated
from tests.support.judges import write_whisper
from tests.support.omnivoice import write_omnivoice
from tests.support.qwen3 import write_qwen3
from tests.support.talks import write_talk
from tests.support.tiny_models import write_ecapa
from tests.support.tiny_wrappers import write_checkpoint
from tests.support.voxcpm import write_voxcpm


@pytest.fixture
def judges(tmp_path, demo_voice):
    (tmp_path / "ann.wav").write_bytes(to_bytes(demo_voice.window(0, 1200).audio, "WAV"))
    speaker, asr = write_ecapa(tmp_path / "ecapa"), write_whisper(tmp_path / "whisper", "tiny")
    yield "--speaker", f"ecapa:{speaker}", "--asr", asr, "--quality", "none"
    shutil.rmtree(tmp_path)


@pytest.mark.parametrize("device", [pytest.param("cpu", marks=pytest.mark.slow), CARD])
def test_three_engines_share_a_device_and_two_languages(device, judges, tmp_path):
    size = "tiny" if device == "cpu" else CARD_SIZE
    engines = [
        f"qwen3-tts:{write_qwen3(tmp_path / 'qwen3', size, typical_s=3.0)}",
        f"omnivoice:{write_omnivoice(tmp_path / 'omnivoice', size)}",
        f"voxcpm:{write_voxcpm(tmp_path / 'voxcpm', size, slice_s=10)}",
    ]
    job = f"voices = 'ann.wav'\nout = 'out'\nengine = {engines}\ntakes = 6\naudition = 0\nextra_takes = 0\n"
    job += "voice_language = 'en'\n[engines.omnivoice]\nsteps = 4\n[engines.qwen3-tts]\ntranscript = true\n"
    for language in ("en", "fr"):
        write_talk(tmp_path / f"{language}.txt", language, 2, (2, 3))
        job += f"[languages.{language}]\ntext = '{language}.txt'\n"
    (tmp_path / "job.toml").write_text(job)
    command = "run", tmp_path / "job.toml", "--preset", "gpu", "--device", device, *judges, "--json"

    outcome = besttake(*command, offline=True)

    assert (outcome.status, outcome.json["files"]) == (0, 4), outcome.err
    assert "warning" not in outcome.err
    sound = {take["engine"] for take in read_table(tmp_path / "out", "takes") if take["similarity"]}
    assert sound == {"qwen3-tts", "omnivoice", "voxcpm"}
    assert not json.loads((tmp_path / "out/run.json").read_bytes())["environments"]
    for line in read_table(tmp_path / "out", "lines"):
        samples, rate = soundfile.read(tmp_path / "out" / line["file"])
        assert rate == 48_000 and samples.std() > 0.01
    assert besttake(*command, offline=True).json["takes_made"] == 0


@not_simulated("a way into an engine's own environment")
@pytest.mark.parametrize("device", [CARD])
@pytest.mark.parametrize("name", ["chatterbox", "cosyvoice"])
def test_an_engine_of_one_take_at_a_time_gets_several_copies(name, device, judges, tmp_path):
    try:
        build_environment(ENGINES[name].requirements)
    except ModelError:
        pytest.skip("its environment needs the package index")
    engine = f"{name}:{write_checkpoint(name, tmp_path / name)}"
    trial = besttake("doctor", "--engine", engine, "--device", device, *judges[:4], "--json").json
    assert trial["slots"] > 1 and trial["speech_s_per_s"] > 0
