"""Choosing a checkpoint, spelling text for it and timing a take: all that needs no model."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

from besttake.engines.f5.checkpoints import PUBLISHED, VOCODER_FILES
from besttake.engines.f5.duration import slice_pace, take_seconds
from besttake.engines.f5.spec import F5Spec, Options
from besttake.engines.f5.tokens import Vocabulary
from besttake.errors import InputError
from besttake.settings import parse_settings
from tests.support.tiny_models import ASCII, base_symbols


def folder_with(folder, *names):
    folder.mkdir(exist_ok=True)
    for name in names:
        (folder / name).write_text("\n".join(ASCII))
    return str(folder)


@pytest.mark.parametrize(
    ("language", "options", "weights", "vocab", "version"),
    [
        ("en", {}, "F5TTS_v1_Base/model_1250000.safetensors", "F5TTS_v1_Base/vocab.txt", "v1"),
        ("zh-CN", {}, "F5TTS_v1_Base/model_1250000.safetensors", "F5TTS_v1_Base/vocab.txt", "v1"),
        ("fr", {}, "model_last_reduced.pt", "vocab.txt", "v0"),
        ("fr", {"version": "v1", "vocab": "new.txt"}, "model_last_reduced.pt", "new.txt", "v1"),
        ("hi", {"model": "ai4bharat/IndicF5"}, "model.safetensors", "checkpoints/vocab.txt", "v0"),
        ("en", {"weights": "F5TTS_Base/model_1200000.pt"}, None, "F5TTS_Base/vocab.txt", "v0"),
        ("pt", {"model": "me/mine", "weights": "last/model.pt"}, None, "last/vocab.txt", "v1"),
    ],
)
def test_a_language_or_a_hub_name_finds_its_checkpoint(language, options, weights, vocab, version):
    found = F5Spec.configure("f5", language, Options(**options)).checkpoint
    assert (found.weights, found.vocab, found.version) == (weights or options["weights"], vocab, version)


def test_a_bare_folder_brings_its_own_vocoder_unless_one_is_named(tmp_path):
    folder = folder_with(tmp_path, "mine.pt", "vocab.txt", "config.yaml")
    assert F5Spec.configure("f5", "sw", Options(model=folder)).vocoder == "charactr/vocos-mel-24khz"
    folder_with(tmp_path, "pytorch_model.bin")
    spec = F5Spec.configure("f5", "sw", Options(model=folder))
    assert (spec.checkpoint.weights, spec.vocoder) == ("mine.pt", folder)
    assert F5Spec.configure("f5", "sw", Options(model=folder, vocoder="me/vocos")).vocoder == "me/vocos"


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["vocab.txt"], "no .safetensors or .pt file"),
        (
            ["a.pt", "b.safetensors", "vocab.txt"],
            r"several weights files \(a.pt, b.safetensors\). Set weights",
        ),
        (["a.pt"], "lacks vocab.txt"),
    ],
)
def test_a_bad_folder_is_refused(tmp_path, names, message):
    with pytest.raises(InputError, match=message):
        F5Spec.configure("f5", "en", Options(model=folder_with(tmp_path, *names)))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({}, "no checkpoint for 'sw', only for ar, .* --engine f5:FOLDER"),
        ({"model": "me/mine"}, "Set weights"),
        ({"model": "/no/such/folder"}, "no such model folder"),
        ({"model": __file__}, "Give the folder"),
        ({"weights": "../model.pt"}, "inside the model's folder"),
        ({"steps": 0}, "steps = 0"),
    ],
)
def test_bad_options_are_refused(values, message):
    with pytest.raises(InputError, match=message):
        F5Spec.configure("f5", "sw", parse_settings(Options, values, "job.toml"))


def test_settings_hold_what_changes_a_take_and_nothing_else(tmp_path):
    def settings(folder="here", **options):
        model = folder_with(tmp_path / folder, "a.pt", "b.pt", "vocab.txt", "other.txt")
        return json.dumps(
            F5Spec.configure("f5", "en", Options(**{"model": model, "weights": "a.pt"} | options)).settings(
                []
            )
        )

    changes = {"weights": "b.pt", "vocab": "other.txt", "version": "v0", "pinyin": False, "ema": False}
    changes |= {"steps": 16, "guidance": 1.5, "speed": 0.9, "precision": "fp32"}
    assert all(settings(**{name: value}) != settings() for name, value in changes.items())
    assert settings("elsewhere", batch_frames=5) == settings()


def test_a_spec_can_be_sent_to_a_worker():
    spec = F5Spec.configure("f5", "de", Options())
    assert {spec: "found"}[pickle.loads(pickle.dumps(spec))] == "found"


@pytest.mark.slow
def test_checking_a_text_loads_no_torch(tmp_path):
    script = f"""
import sys
from besttake.engines.f5.spec import Options, F5Spec
options = Options(model={folder_with(tmp_path, "a.pt", "vocab.txt", *VOCODER_FILES)!r})
spec = F5Spec.configure("f5", "en", options)
from besttake.models.weights import fetch
assert spec.unspeakable("Café ~ 你", fetch(spec)) == "é你"
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_manual_lists_every_published_checkpoint():
    manual = (Path(__file__).parents[3] / "docs/f5.md").read_text(encoding="utf-8")
    for row in PUBLISHED:
        assert f"| `{row.source}` | `{row.weights}` | {row.version} |" in manual


@pytest.mark.parametrize(
    "text",
    [
        "It’s a well-known “fact”; 3.5 cats:dogs (really).",
        "À l'école, mañana, Übung!",
        "你好，我不是一个银行行长。重新开始吧？",
        "我买了一件T恤和iPhone手机。",
    ],
)
def test_the_pinyin_step_spells_as_f5_does(text):
    from f5_tts.model.utils import convert_char_to_pinyin

    symbols = base_symbols()
    spelt = [symbols[token] for token in Vocabulary(symbols, pinyin=True).encode(text)]
    assert spelt == convert_char_to_pinyin([text])[0]


@pytest.mark.parametrize(
    ("text", "spelt", "missing"),
    [
        ("«\u00a0l’eau\u202f» — non…", '" l\'eau " - non...', ""),
        ("¿si\u00adlen\u200dce？ ok।", "silence? ok.", ""),
        ("été à 5 m² नम", " t    5 m    ", "éà²नम"),
    ],
)
def test_substitutes_are_used_and_the_rest_reported(text, spelt, missing):
    vocabulary = Vocabulary(ASCII, pinyin=False)
    assert "".join(ASCII[token] for token in vocabulary.encode(text)) == spelt
    assert vocabulary.missing(text) == missing


def test_a_letter_may_be_spelt_in_lower_case_or_in_parts():
    assert Vocabulary([" ", "e", "\u0301"], pinyin=False).encode("EÉ") == [1, 1, 2]


def test_a_missing_syllable_is_reported_as_its_character():
    assert Vocabulary([" ", "wo3"], pinyin=True).missing("我爱我") == "爱"


@pytest.mark.parametrize(
    ("transcript", "spelt"),
    [("so it", "so it. Go"), ('"Why?" ', '"Why?" Go'), (" ", "Go"), ("la " * 50, "la la. Go")],
)
def test_the_transcript_is_closed_and_bounded(transcript, spelt):
    tokens = Vocabulary(ASCII, pinyin=False).encode_after(transcript, "Go", max_transcript_tokens=7)
    assert "".join(ASCII[token] for token in tokens) == spelt


@pytest.mark.parametrize(
    ("letters", "pace"), [(125, 10 / 9), (70, 1.4), (250, 0.75), (0, 1), (3, 1), (2000, 1)]
)
def test_pace_follows_the_slice_within_bounds(letters, pace):
    assert slice_pace(10, "a" * letters) == pytest.approx(pace)


def test_time_goes_by_script_and_not_by_bytes():
    english, hindi = "The weather is very good today.", "आज मौसम बहुत अच्छा है।"
    assert len(hindi.encode()) > 1.8 * len(english.encode())
    assert take_seconds(hindi, 1, 1) == pytest.approx(take_seconds(english, 1, 1), rel=0.2)


def test_a_take_has_time_to_be_said_and_to_end():
    assert 1.2 < take_seconds("No.", 0.75, 1) < 1.3
    assert take_seconds("a" * 125, pace=1.2, speed=0.9) == pytest.approx(12.24, abs=0.01)
