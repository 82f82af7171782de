"""Which revision of a hub model is used, and what is said when it cannot be had."""

import errno
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import httpx
import huggingface_hub
import pytest

from besttake.errors import BesttakeError
from besttake.judges.asr.whisper.spec import WhisperSpec
from besttake.models.weights import Files
from tests.support.tiny_models import install_in_hub_cache

MODEL = replace(WhisperSpec.files_at("openai/whisper-base"), required=["config.json"])


@pytest.fixture
def downloads(tmp_path, monkeypatch):
    """The revisions that are asked of the hub. As its client does, this writes no ref for a commit."""
    asked = []

    def list_files(name, revision, **_):
        files = [SimpleNamespace(rfilename=file) for file in ("README.md", "config.json", "tokenizer.json")]
        return SimpleNamespace(sha=revision or "latest", siblings=files)

    def download(name, file, revision):
        asked.append(revision)
        path = Path(tmp_path, f"models--{name.replace('/', '--')}", "snapshots", revision or "latest", file)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        return str(path)

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    monkeypatch.setattr("huggingface_hub.model_info", list_files)
    return asked


def cache_another_revision(cache, files=("config.json", "tokenizer.json")):
    (cache / "other").mkdir()
    for file in files:
        (cache / "other" / file).write_text("{}")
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


def test_a_snapshot_without_its_tokenizer_is_completed_at_its_own_revision(downloads, tmp_path):
    other = cache_another_revision(tmp_path, ["config.json"])
    assert not MODEL.is_cached()
    assert (MODEL.fetch().files, set(downloads)) == (("config.json", "tokenizer.json"), {other})
    assert MODEL.is_cached()


def test_a_tokenizer_that_is_removed_is_downloaded_again(downloads):
    tokenizer = MODEL.fetch().folder / "tokenizer.json"
    tokenizer.unlink()
    MODEL.fetch()
    assert tokenizer.exists()


def test_a_file_that_a_checkpoint_never_had_is_looked_for_only_once(downloads, tmp_path):
    cache_another_revision(tmp_path)
    unusual = replace(MODEL, expected=["merges.txt"])
    assert not unusual.is_cached()
    unusual.fetch()
    assert unusual.is_cached()


def test_another_model_is_downloaded_at_its_latest(downloads):
    assert Files("some/model", ["config.json"]).fetch().revision == "latest"


def test_a_model_with_no_pin_stays_at_the_commit_that_was_downloaded(downloads, tmp_path):
    unpinned = replace(MODEL, revision=None)
    first = unpinned.fetch().revision
    cache_another_revision(tmp_path)
    assert unpinned.fetch().revision == first


def test_the_files_of_a_model_come_from_one_commit(downloads):
    Files("some/model", ["a/config.json", "weights.pt"]).fetch()
    assert downloads == [None, "latest"]


def test_fetching_one_model_of_a_repository_does_not_move_another(downloads, tmp_path):
    other = cache_another_revision(tmp_path)
    assert replace(MODEL, required=["config.json", "weights.pt"]).fetch().revision == MODEL.revision
    assert MODEL.fetch().revision == other


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Sets the answer that the hub's own client gets to every request. Nothing is sent."""

    def answer_with(status, code):
        def answer(transport, request):
            return httpx.Response(status, headers={"X-Error-Code": code} if code else {})

        monkeypatch.setattr(httpx.HTTPTransport, "handle_request", answer)

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    return answer_with


@pytest.mark.parametrize("extras", [(), ("*.json",)])
@pytest.mark.parametrize(
    ("status", "code", "message"),
    [
        (
            401,
            "GatedRepo",
            "is gated. Accept its terms at https://huggingface.co/some/model, .*hf auth login",
        ),
        (404, "RepoNotFound", "neither a folder nor a public model"),
        (404, "RevisionNotFound", "no longer has the commit .* `hf download some/model`"),
        (403, "", "refused with status 403. Check HF_TOKEN"),
        (503, "", "status 503, so try again later"),
    ],
)
def test_each_refusal_of_the_hub_has_its_own_way_out(hub, extras, status, code, message):
    hub(status, code)
    with pytest.raises(BesttakeError, match=message):
        Files("some/model", ["weights.pt"], extras, "a" * 40).fetch()


def test_a_snapshot_that_may_be_whole_is_used_offline_and_still_completed_later(hub, tmp_path, monkeypatch):
    other = cache_another_revision(tmp_path, ["config.json", "vocab.json"])
    hub(500, "")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert (MODEL.fetch().revision, MODEL.is_cached()) == (other, False)


def test_a_file_that_the_hub_lacks_is_named(hub):
    hub(404, "EntryNotFound")
    with pytest.raises(BesttakeError, match=r"some/model has no file weights\.pt"):
        Files("some/model", ["weights.pt"]).fetch()


def test_offline_mode_is_named(hub, monkeypatch):
    hub(500, "")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(BesttakeError, match="HF_HUB_OFFLINE is set"):
        Files("some/model", ["weights.pt"]).fetch()


@pytest.mark.parametrize(
    ("number", "message"), [(errno.ENOSPC, "disk is full"), (errno.EACCES, "a folder that you can write to")]
)
def test_a_cache_that_cannot_be_written_is_not_blamed_on_the_network(downloads, monkeypatch, number, message):
    def fail(*_, **__):
        raise OSError(number, "no", "blobs/abc")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", fail)
    with pytest.raises(BesttakeError, match=message):
        MODEL.fetch()
