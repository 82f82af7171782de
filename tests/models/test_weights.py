"""Which revision of a hub model is used."""

from dataclasses import replace
from pathlib import Path

import pytest

from besttake.judges.asr.whisper.spec import WhisperSpec
from besttake.models.weights import Files
from tests.support.tiny_models import install_in_hub_cache

MODEL = replace(WhisperSpec.files_at("openai/whisper-base"), required=["config.json"])


@pytest.fixture
def downloads(tmp_path, monkeypatch):
    """The revisions that are asked of the hub. As its client does, this writes no ref for a commit."""
    asked = []

    def download(name, file="vocab.txt", revision=None, **_):
        asked.append(revision)
        path = Path(tmp_path, f"models--{name.replace('/', '--')}", "snapshots", revision or "latest", file)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        return str(path)

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    return asked


def cache_another_revision(cache):
    (cache / "other").mkdir()
    (cache / "other/config.json").write_text("{}")
    return install_in_hub_cache(cache, MODEL.source, cache / "other").name


def test_a_default_model_is_downloaded_at_its_pin_and_stays_there(downloads, tmp_path):
    pin = "e37978b90ca9030d5170a5c07aadb050351a65bb"
    assert MODEL.fetch().revision == pin
    cache_another_revision(tmp_path)
    assert (MODEL.fetch().revision, downloads) == (pin, [pin, pin])


def test_a_revision_that_was_cached_before_is_kept_with_no_download(downloads, tmp_path):
    other = cache_another_revision(tmp_path)
    assert MODEL.is_cached()
    assert (MODEL.fetch().revision, downloads) == (other, [])


def test_another_model_is_downloaded_at_its_latest(downloads):
    assert Files("some/model", ["config.json"]).fetch().revision == "latest"
