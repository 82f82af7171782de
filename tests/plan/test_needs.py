"""What a job says that it will download, the memory that it needs and its rough time, before any of it."""

from pathlib import Path

import pytest

from besttake.errors import ModelError
from besttake.models import devices
from besttake.plan import downloads, needs
from besttake.text.duration import spoken_seconds
from tests.support.gpus import A100, T4
from tests.support.tiny_models import install_in_hub_cache

SMALL = "Qwen/Qwen3-TTS-12Hz-0.6B-Base"
TALKER, CODEC = 1_829_344_272, 682_293_092
QWEN = ("--preset", "cpu-clone", "--engine", "qwen3-tts")
WHOLE = "config.json generation_config.json model.safetensors speech_tokenizer/model.safetensors".split()
WHOLE += "vocab.json merges.txt tokenizer_config.json speech_tokenizer/config.json".split()


@pytest.fixture(autouse=True)
def _empty_caches(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def write_files(folder, names):
    for name in names:
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text("{}")
    return Path(folder)


def dry(project, key, *flags):
    return project.run("--dry-run", *flags).json[key]


@pytest.mark.parametrize(
    ("cached", "left"), [([], TALKER + CODEC), (WHOLE[:3], CODEC), (WHOLE[:4], 0), (WHOLE, 0)]
)
def test_only_what_is_not_cached_is_to_be_downloaded(project, cached, left):
    install_in_hub_cache(Path("hub"), SMALL, write_files("model", cached))
    assert dry(project, "download_bytes", *QWEN) == left
    assert ("To download" in project.cli("run", "job.toml", "--dry-run", *QWEN).out) == (cached != WHOLE)


def test_a_shared_file_counts_once_and_an_environment_is_named(project):
    engine = "--engine", "cosyvoice"
    assert dry(project, "download_bytes", *engine) == dry(
        project, "download_bytes", *engine, "--speaker", "campplus"
    )
    assert 0 < dry(project, "download_bytes", "--speaker", "campplus") < 30e6
    assert "cosyvoice's own environment" in project.cli("run", "job.toml", "--dry-run", *engine).out


def test_a_size_that_is_not_known_is_not_guessed(project):
    flags = *QWEN, "--asr", "someone/tuned"
    assert dry(project, "download_bytes", *flags) is None
    said = project.cli("run", "job.toml", "--dry-run", *flags).out
    assert f"{SMALL} (2.5 GB), someone/tuned (unknown size)." in said


def test_a_folder_needs_no_download_and_the_memory_of_the_published_model_of_its_size(project):
    with (write_files("mine", WHOLE) / "model.safetensors").open("wb") as file:
        file.truncate(4 * 10**9)
    mine, large = (
        project.run("--dry-run", "--engine", name).json for name in ("qwen3-tts:mine", "qwen3-tts")
    )
    assert mine["download_bytes"] == 0
    assert mine["memory_bytes_estimated"] == large["memory_bytes_estimated"]
    assert mine["memory_bytes_estimated"] > dry(project, "memory_bytes_estimated", *QWEN)


def test_a_cpu_without_bf16_needs_twice_the_room_and_three_times_as_long(project, monkeypatch):
    costs = []
    for has_bf16 in (True, False):
        monkeypatch.setattr(needs, "cpu_has_bf16", lambda answer=has_bf16: answer)
        cost = project.run("--dry-run", *QWEN, "--takes", 500).json
        costs.append(
            (cost["memory_bytes_estimated"] - needs.WORKER_BYTES, cost["seconds_estimated"] - needs.LOADING_S)
        )
    assert costs[1] == pytest.approx([2 * costs[0][0], 3 * costs[0][1]], rel=0.05)
    assert costs[0][0] > TALKER + CODEC / 2


def test_the_check_for_bf16_agrees_with_torch():
    from besttake.models.cuda import has_native_bf16

    assert devices.cpu_has_bf16() == has_native_bf16("cpu") or not Path("/proc/cpuinfo").exists()


def test_ten_hours_of_speech_fit_in_a_night_on_eight_cores_without_bf16(project, monkeypatch):
    monkeypatch.setattr(needs, "cores", lambda: 8)
    monkeypatch.setattr(needs, "cpu_has_bf16", lambda: False)
    line = "We walked home in the rain, and nobody had thought to bring a coat or a hat for the long road."
    project.write_lines(*[line] * 680)
    tenth = project.run("--dry-run", *QWEN, "--asr", "whisper-base").json
    assert 680 * spoken_seconds(line) > 3600
    assert not tenth["speed_is_measured"] and 3600 < 10 * tenth["seconds_estimated"] < 9 * 3600


def test_a_card_without_bf16_may_be_too_small_where_another_is_not(project, fake_machine):
    flags = "--dry-run", "--preset", "gpu", "--engine", "voxcpm", "--device", "cuda", "--device", "cuda"
    fake_machine(A100)
    assert "of memory on" not in project.run(*flags).err
    fake_machine(T4)
    assert "of memory on cuda (2 workers), which has 17.2 GB" in project.run(*flags).err


@pytest.mark.parametrize("command", ["run", "say"])
def test_the_cost_and_a_lack_of_memory_are_given_before_the_first_download(project, monkeypatch, command):
    def fail(spec):
        raise ModelError("no network")

    monkeypatch.setattr(downloads, "fetch", fail)
    monkeypatch.setattr(needs, "memory_bytes", lambda: 2 * 10**9)
    outcome = project.run(*QWEN) if command == "run" else project.say("Hello.", "--out", "a.wav", *QWEN)
    download, cost, warning, error = outcome.err.splitlines()
    assert download == f"To download once: {SMALL} (2.5 GB)."
    assert "of memory" in cost and "very roughly" in cost
    assert warning.startswith("warning: The job needs") and "has 2.0 GB" in warning
    assert error == "error: no network"


def test_with_nothing_to_download_a_run_gives_its_cost_once_and_say_gives_none(project, auditions):
    assert project.run().err.count("Estimated from scratch") == 1
    assert "Estimated" not in project.say("Hello.", "--out", "a.wav").err


def test_a_measured_speed_takes_over_from_the_rough_one_for_the_same_weights(project, monkeypatch):
    monkeypatch.setitem(needs.ENGINE_COSTS, "stand-in", needs.EngineCost(core_speed=1))
    assert "very roughly" in project.run().err
    assert dry(project, "speed_is_measured")
    assert not dry(project, "speed_is_measured", "--engine", "stand-in:second")
