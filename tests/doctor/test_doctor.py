import math
from pathlib import Path

import pytest

from besttake.errors import ModelError
from besttake.search.sentences import SENTENCES
from besttake.workers import worker
from tests.run.test_real_models import besttake
from tests.support.stand_ins import Ear, Ready, RollingSpec, as_asked, tone_saying
from tests.support.tiny_models import install_in_hub_cache, write_ecapa

TRIAL = ("doctor", "--engine", "stand-in", "--speaker", "ear", "--asr", "reader", "--preset", "cpu")


@pytest.mark.slow
def test_the_list_separates_what_is_cached_from_what_is_missing_with_no_network(tmp_path):
    install_in_hub_cache(
        tmp_path / "hub", "speechbrain/spkrec-ecapa-voxceleb", write_ecapa(tmp_path / "ecapa")
    )
    empty = {"HF_HUB_CACHE": str(tmp_path / "hub"), "XDG_CACHE_HOME": str(tmp_path)}
    survey = besttake("doctor", "--json", offline=True, **empty).json

    models = {model["name"]: model for model in survey["models"]}
    assert survey["devices"][0]["name"] == "cpu"
    assert [name for name, model in models.items() if model["cached"]] == ["ecapa", "distill-mos", "dnsmos"]
    assert (models["distill-mos"]["role"], models["distill-mos"]["licence"]) == ("quality", "MIT")
    assert models["chatterbox"]["missing"] == ["ResembleAI/chatterbox", "its environment"]
    assert [name for name, model in models.items() if model["download_bytes"] is None] == ["onnx"]
    assert (models["ecapa"]["download_bytes"], models["whisper-base"]["download_bytes"]) == (0, 290_403_936)
    table = besttake("doctor", **empty).out
    assert "CC-BY-NC, non-commercial" in table and "290.4 MB" in table


def test_a_working_engine_passes_and_leaves_nothing_behind(cli, stand_ins):
    outcome = cli(*TRIAL, "--language", "fr", "--json")
    assert (outcome.status, outcome.json["heard"], outcome.json["takes"]) == (0, SENTENCES["fr"][0], 4)
    assert len({request.slice.key for request in stand_ins.batches[0]}) == 4
    assert not list(Path().iterdir())


@pytest.mark.slow
def test_the_speed_is_that_of_full_slots_and_the_models_load_once(project, stand_ins, monkeypatch):
    # A clock that moves by a second with each step, in which a full slot makes 0.32 s.
    monkeypatch.setattr(worker, "time", type("Clock", (), {"monotonic": lambda: len(stand_ins.steps)}))
    monkeypatch.setattr(RollingSpec, "batch_size", lambda spec, device: 32)
    trial = project.cli("doctor", "--engine", "rolling", *TRIAL[3:], "--json").json
    assert (trial["passed"], trial["slots"], trial["fast_path_errors"]) == (True, 32, {"rolling": 0})
    assert 0.7 * 32 * 0.32 < trial["speech_s_per_s"] < 1.01 * 32 * 0.32
    assert sorted(stand_ins.loads) == ["ear", "reader", "rolling"]


@pytest.mark.parametrize("error", [0.2, math.nan])
@pytest.mark.slow
def test_a_fast_path_that_strays_from_the_plain_one_fails(project, stand_ins, error):
    stand_ins.fast_path_error = error
    outcome = project.cli("doctor", "--engine", "rolling", *TRIAL[3:])
    assert (outcome.status, "FAILED (fast_path_differs)" in outcome.out) == (1, True)
    assert "s of speech a second, 4 takes at once" in outcome.out


@pytest.mark.slow
def test_an_engine_that_says_other_words_fails_and_the_next_is_still_tried(project, stand_ins):
    stand_ins.perform = lambda request: as_asked(request, words="purple elephants")
    working = project.add_engine("working", perform=as_asked)
    outcome = project.cli(*TRIAL, *working, "--voice", "voices/ann.wav", "--sentence", "Is it on?")
    assert outcome.status == 1
    assert "heard: purple elephants\nstand-in FAILED (misheard)" in outcome.out
    assert "working works: CER 0.0%" in outcome.out


def test_an_engine_that_ignores_the_voice_fails(project, stand_ins, monkeypatch):
    monkeypatch.setattr(Ear, "stranger_similarity", 0.6)
    assert project.cli(*TRIAL, "--voice", "voices/ann.wav").status == 0
    stand_ins.perform = lambda request: tone_saying(request.spoken, 3, pitch=330)
    assert "FAILED (unlike_the_voice)" in project.cli(*TRIAL, "--voice", "voices/ann.wav").out


def test_a_kept_trial_leaves_a_run_in_the_same_folder_alone(project):
    project.run()
    before = project.files("[em][ne]*/*")
    project.cli(*TRIAL, "--out", "out")
    assert project.files("[em][ne]*/*") == before
    assert len(project.files("doctor-stand-in/en/*.wav")) == 1


def test_a_language_with_no_sentence_and_options_with_no_mode_are_refused(cli, stand_ins):
    cli(*TRIAL, "--language", "sw").assert_refused("--sentence")
    cli("doctor", "--language", "fr").assert_refused("--engine")


def test_download_fetches_every_model_of_a_job_and_needs_none_of_its_files(project, monkeypatch):
    fetched, fetch = [], Ready.fetch
    monkeypatch.setattr(Ready, "fetch", lambda files: fetched.append(files.source) or fetch(files))
    project.configure("device = 'cuda:7'")
    Path("lines.txt").unlink()
    assert project.cli("doctor", "--download", "job.toml", "--json").json == {
        "models": ["first", "ear", "reader"]
    }
    assert fetched == ["reader", "first", "ear"]
    assert not project.out.exists()


def test_a_model_that_cannot_be_had_fails_its_own_trial_only(project, monkeypatch):
    def fetch_but_one(files):
        if files.source == "gone":
            raise ModelError("gone could not be downloaded.")
        return fetch(files)

    fetch = Ready.fetch
    monkeypatch.setattr(Ready, "fetch", fetch_but_one)
    outcome = project.cli("doctor", "--engine", "stand-in:gone", *TRIAL[1:])
    assert (outcome.status, "stand-in works" in outcome.out) == (1, True)
    assert "error: gone could not be downloaded." in outcome.err
