"""Whole jobs in a process of their own, through the real loaders."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import soundfile

from besttake.audio.encode import to_bytes
from besttake.judges.registry import recogniser_spec
from besttake.models.weights import fetch
from tests.conftest import DEMO, Outcome, read_table
from tests.support.tiny_models import write_default_models

# Loaded by every Python process, workers included. Any attempt to reach the network ends it.
OFFLINE = """
import os, sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and os._exit(99))
if "SIMULATED_CARD" in os.environ:
    import tests.support.simulated_card.site.sitecustomize  # This file hides that one.
    from besttake.judges.quality.distill_mos import shapes
    shapes.PASS_WINDOWS = 2  # A CPU would spend half the job on padding. The judge's own test has the real 8.
"""


def besttake(*arguments, offline=False, **environment):
    with tempfile.TemporaryDirectory() as hooks:
        if offline:
            Path(hooks, "sitecustomize.py").write_text(OFFLINE)
        path = os.pathsep.join(filter(None, [hooks, os.environ.get("PYTHONPATH")]))
        done = subprocess.run(
            [sys.executable, "-m", "besttake_cli", *map(str, arguments)],
            capture_output=True,
            encoding="utf-8",
            env=os.environ | environment | {"PYTHONPATH": path},
        )
    return Outcome(done.returncode, done.stdout, done.stderr)


def written_lines(out):
    return read_table(out, "lines")


def messages(outcome):
    """Standard error, less the progress lines, whose number depends on the clock."""
    return [line for line in outcome.err.splitlines() if not line.endswith(" left")]


def test_a_short_job_says_its_line_with_no_network(tmp_path):
    """The demo's models, but with one line, one worker and nothing learnt."""
    (tmp_path / "en.txt").write_text("The clearest take is the one you hear.\n")
    (job := tmp_path / "job.toml").write_text(
        f"preset = 'cpu'\ndevice = 'cpu'\nvoices = '{DEMO.parent / 'demo/synthetic-piper.ogg'}'\n"
        "text = 'en.txt'\nlanguage = 'en'\nout = 'out'\ntakes = 2\naudition = 0\n"
        "[engines.kokoro]\nlearning_steps = 0\n"
    )
    assert besttake("doctor", "--download", job).status == 0

    outcome = besttake("run", job, "--json", offline=True)

    assert outcome.status == 0, outcome.err
    (line,) = written_lines(tmp_path / "out")
    assert (line["engine"], line["flags"], float(line["cer"])) == ("kokoro", "", 0)
    assert float(line["similarity_heldout"]) > 0.6 and float(line["quality"]) > 3
    assert soundfile.info(tmp_path / "out" / line["file"]).duration > 1


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """With its models cached, no network, and fewer steps of learning."""
    out = tmp_path_factory.mktemp("demo")
    job = shutil.copytree(DEMO.parent, tmp_path_factory.mktemp("job") / "manifests") / DEMO.name
    job.write_text(re.sub(r"learning_steps = \d+", "learning_steps = 20", DEMO.read_text()))
    assert besttake("doctor", "--download", job).status == 0
    state = str(tmp_path_factory.mktemp("state"))
    outcome = besttake("run", job, "--out", out, "--json", offline=True, XDG_STATE_HOME=state)
    assert outcome.status == 0, outcome.err
    return job, out, outcome


@pytest.mark.slow
def test_the_demo_says_its_lines_in_a_voice_like_the_reference(demo):
    _, out, outcome = demo
    lines = written_lines(out)
    assert [line["language"] for line in lines] == ["en"] * 3 + ["fr"] * 2
    # What is learnt differs from one processor to another, and French in it is near the limit for a flag.
    assert outcome.json["flagged"] <= 1 and not any(line["flags"] for line in lines[:3])
    # One line's kept take may score less, for a homophone or for the first one's pace.
    assert sum(float(line["score"]) - float(line["first_score"]) for line in lines) > -0.02
    for line in lines:
        assert float(line["cer"]) < (0.15 if line["language"] == "en" else 0.25)
        assert float(line["similarity_heldout"]) > 0.65
        assert float(line["quality"]) > 3
        wav = soundfile.info(out / line["file"])
        assert (wav.subtype, wav.channels, wav.samplerate) == ("PCM_16", 1, 24_000)


@pytest.mark.slow
def test_the_demo_prints_nothing_from_a_library(demo):
    _, out, outcome = demo
    first, *rest, estimate = (
        line for line in messages(outcome) if not re.search("scores best with|^flagged: fr", line)
    )
    judges = "ge2e judging the speaker and distill-mos the quality"
    assert re.fullmatch(rf"Preset cpu on cpu( \(\d workers\))?, with {judges}.", first)
    assert rest == [
        "en: 3 lines, spoken by kokoro and transcribed by whisper-base.",
        "fr: 2 lines, spoken by kokoro and transcribed by whisper-small.",
        "kokoro only resembles a voice. For a true clone, which is slower, add --preset cpu-clone.",
        "Licences: onnx-community/Kokoro-82M-v1.0-ONNX, resemblyzer==0.1.4, openai/whisper-base, "
        "openai/whisper-small (Apache-2.0); distillmos (MIT).",
        f"1 voice in 8 slices: 57 takes for 5 files in {out}.",
    ]
    assert estimate.startswith("Estimated from scratch: at least ")


@pytest.mark.slow
def test_the_demo_again_needs_no_network_and_no_take(demo):
    job, out, first = demo
    outcome = besttake("run", job, "--out", out, "--json", offline=True)
    assert outcome.status == 0, outcome.err
    assert (outcome.json["takes_made"], outcome.json["takes_reused"]) == (0, first.json["takes_made"])


@pytest.mark.slow
def test_the_gpu_presets_models_load_by_hub_name_and_run_a_job(tmp_path, demo_voice):
    """F5, Vocos and ECAPA are tiny and random, so the takes are noise and every line is flagged."""
    cache = write_default_models(tmp_path / "hub")
    (tmp_path / "voice.wav").write_bytes(to_bytes(demo_voice.window(0, 1600).audio, "WAV"))
    (tmp_path / "en.txt").write_text("The bus is late.\nWe walked home in the rain.\n")
    (tmp_path / "fr.txt").write_text("Le café est prêt.\n", encoding="utf-8")
    whisper = fetch(recogniser_spec("whisper-tiny", "fr"))[0].folder
    (tmp_path / "job.toml").write_text(
        f"preset = 'gpu'\ndevice = 'cpu'\nasr = '{whisper}'\nvoices = 'voice.wav'\nout = 'out'\n"
        "engine = 'f5'\ntakes = 2\nextra_takes = 0\n[engines.f5]\nsteps = 4\n"
        "[languages.en]\ntext = 'en.txt'\n[languages.fr]\ntext = 'fr.txt'\n"
    )

    outcome = besttake("run", tmp_path / "job.toml", "--json", offline=True, HF_HUB_CACHE=str(cache))

    assert outcome.status == 0, outcome.err
    assert (outcome.json["files"], outcome.json["flagged"], outcome.json["takes_made"]) == (3, 3, 10)
    assert [line.split()[0] for line in messages(outcome)] == [
        "Preset",
        "en:",
        "fr:",
        "Licences:",
        "1",
        "Estimated",
        *["flagged:"] * 3,
    ]
    assert all("misheard" in line["flags"] for line in written_lines(tmp_path / "out"))
    models = json.loads((tmp_path / "out/run.json").read_bytes())["models"]
    assert [weights["source"] for weights in models["fr"]["engines"][0]["weights"]] == [
        "RASPIAUDIO/F5-French-MixedSpeakers-reduced",
        "charactr/vocos-mel-24khz",
    ]
    assert models["en"]["speaker"]["weights"][0]["source"] == "speechbrain/spkrec-ecapa-voxceleb"
    assert models["en"]["other_speakers"][0]["weights"][0]["source"] == "FunAudioLLM/CosyVoice2-0.5B"


@pytest.mark.slow
def test_a_model_that_cannot_be_had_is_named_before_anything_is_written(tmp_path):
    flags = ("--out", tmp_path / "out", "--asr", "qwen3-asr")
    outcome = besttake("run", DEMO, *flags, HF_HUB_CACHE=str(tmp_path / "hub"), HF_HUB_OFFLINE="1")
    assert outcome.status == 1
    *_, message = messages(outcome)
    assert "Qwen/Qwen3-ASR-0.6B-hf is not cached" in message
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("arguments", "unused"),
    [
        (["--help"], {"numpy", "pydantic", "torch"}),
        (["run", str(DEMO), "--dry-run"], {"torch", "transformers", "onnxruntime"}),
    ],
)
def test_light_commands_import_nothing_heavy(arguments, unused):
    outcome = besttake(*arguments, PYTHONPROFILEIMPORTTIME="1")
    imported = {line.rpartition("|")[2].strip() for line in outcome.err.splitlines()}
    assert outcome.status == 0
    assert "besttake_cli.app" in imported
    assert not imported & unused
    # A dry run needs the cache's path to say what it would download, and nothing else of the hub's client.
    assert {name for name in imported if name.startswith("huggingface_hub.")} <= {"huggingface_hub.constants"}
