"""The cpu-clone preset from the command line, with random weights of the 0.6B model's shape."""

import json

import pytest

from tests.conftest import DEMO
from tests.run.test_real_models import besttake
from tests.support.qwen3 import write_qwen3
from tests.support.tiny_models import install_in_hub_cache, write_ecapa
from tests.support.tiny_wrappers import write_checkpoint

SMALL = "Qwen/Qwen3-TTS-12Hz-0.6B-Base"


@pytest.mark.slow
def test_the_core_papers_job_runs_with_the_small_model_and_no_card(tmp_path):
    hub, out = tmp_path / "hub", tmp_path / "out"
    install_in_hub_cache(hub, SMALL, write_qwen3(tmp_path / "qwen", projected=False, typical_s=3.0))
    install_in_hub_cache(hub, "speechbrain/spkrec-ecapa-voxceleb", write_ecapa(tmp_path / "ecapa"))
    install_in_hub_cache(hub, "Qwen/Qwen3-ASR-0.6B-hf", write_checkpoint("qwen3-asr", tmp_path / "asr"))
    job = "run", DEMO.with_name("hw-tsc.toml"), "--preset", "cpu-clone", "--language", "fr", "--out", out

    outcome = besttake(*job, "--json", offline=True, HF_HUB_CACHE=str(hub))

    assert (outcome.status, outcome.json["files"]) == (0, 2), outcome.err
    record = json.loads((out / "run.json").read_bytes())
    assert (record["preset"], record["devices"]) == ("cpu-clone", ["cpu"])
    assert record["models"]["fr"]["engines"][0]["weights"][0]["source"] == SMALL
