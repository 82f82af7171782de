"""The gpu preset's own engine and judges, on random weights, from the command line."""

import json
import shutil

import pytest
import soundfile

from besttake.audio.encode import to_bytes
from tests.conftest import DEMO, read_table
from tests.run.test_real_models import besttake
from tests.support.devices import CARD, CARD_SIZE, not_simulated
from tests.support.gpu_preset import write_gpu_preset
from tests.support.talks import write_talk
from tests.support.tiny_models import install_in_hub_cache
from tests.support.tiny_wrappers import write_checkpoint


@pytest.fixture(
    scope="module",
    params=[pytest.param("cpu", marks=pytest.mark.slow), pytest.param("cuda:0", marks=CARD.marks)],
)
def machine(request, tmp_path_factory):
    """Runs a command on the device: with tiny models on a CPU, and those of full size on a card."""
    hub, device = tmp_path_factory.mktemp("hub"), request.param
    write_gpu_preset(hub, "tiny" if device == "cpu" else CARD_SIZE, typical_s=3.0)
    install_in_hub_cache(hub, "Qwen/Qwen3-ASR-0.6B-hf", write_checkpoint("qwen3-asr", hub / "asr"))
    yield lambda *given: besttake(*given, "--device", device, "--json", offline=True, HF_HUB_CACHE=str(hub))
    shutil.rmtree(hub)


on_a_card = pytest.mark.parametrize("machine", [pytest.param("cuda:0", marks=CARD.marks)], indirect=True)
"""The simulated card runs these in CI, and `test_cpu_clone.py` has such a job on a CPU."""


@on_a_card
def test_a_default_job_in_two_languages_goes_through_one_loading_and_is_not_made_twice(
    machine, demo_voice, tmp_path
):
    (tmp_path / "ann.wav").write_bytes(to_bytes(demo_voice.window(0, 2000).audio, "WAV"))
    job = "preset = 'gpu'\nvoices = 'ann.wav'\nout = 'out'\ntakes = 4\nextra_takes = 1\n"
    for language in ("en", "fr"):
        write_talk(tmp_path / f"{language}.txt", language, 3, (2, 3))
        job += f"[languages.{language}]\ntext = '{language}.txt'\n"
    (tmp_path / "job.toml").write_text(job)

    outcome = machine("run", tmp_path / "job.toml")

    assert (outcome.status, outcome.json["files"]) == (0, 6), outcome.err
    assert "warning" not in outcome.err
    record, lines = (
        json.loads((tmp_path / "out/run.json").read_bytes()),
        read_table(tmp_path / "out", "lines"),
    )
    assert {line["engine"] for line in lines} == {"qwen3-tts"}
    assert record["models"]["en"] == record["models"]["fr"] and not record["environments"]
    assert record["speech_s"] > outcome.json["takes_made"]
    for line in lines:
        samples, rate = soundfile.read(tmp_path / "out" / line["file"])
        assert (rate, bool(line["heard"])) == (24_000, True) and samples.std() > 0.01
    assert machine("run", tmp_path / "job.toml").json["takes_made"] == 0


@on_a_card
def test_the_core_papers_job_runs_as_it_stands(machine, tmp_path):
    outcome = machine("run", DEMO.with_name("hw-tsc.toml"), "--out", tmp_path)
    assert (outcome.status, outcome.json["files"], outcome.json["takes_made"]) == (0, 4, 32), outcome.err
    for line in read_table(tmp_path, "lines"):
        own = [
            each
            for each in read_table(tmp_path, "takes")
            if (each["language"], each["line"]) == (line["language"], line["line"])
        ]
        sound = [float(each["similarity"]) for each in own if each["similarity"]]
        assert len(own) == 8 and float(line["similarity"]) in sound


@not_simulated("the speed to fill hundreds of slots")
def test_doctor_times_the_engine_and_finds_its_fast_paths_right(machine):
    trial = machine(
        "doctor",
        "--engine",
        "qwen3-tts",
        "--preset",
        "gpu",
        "--sentence",
        "The bus is late again, so we walk.",
    ).json
    assert trial["flags"].startswith("misheard") and "fast_path_differs" not in trial["flags"]
    assert trial["fast_path_errors"].keys() == {"qwen3-tts", "whisper-large-v3-turbo"}
    assert trial["slots"] >= 8 and trial["speech_s_per_s"] > 0
