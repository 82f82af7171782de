"""Qwen3-TTS's spec, and what it makes of a checkpoint that is not as published."""

import json
import pickle
import shutil
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file, save_file

from besttake.engines.qwen3_tts.spec import Options
from besttake.engines.registry import engine_spec
from besttake.errors import LanguageError, ModelError
from besttake.models.weights import fetch, load
from tests.support.qwen3 import SIZES, codec_tensors, model_tensors

CODEC = "speech_tokenizer/model.safetensors"


@pytest.fixture
def folder(tiny_qwen3, tmp_path):
    return shutil.copytree(tiny_qwen3, tmp_path / "model")


def spec_of(folder, language="en", **options):
    return engine_spec(f"qwen3-tts:{folder}", language, {"qwen3-tts": Options(**options)})


def test_the_spec_needs_neither_torch_nor_an_environment():
    program = "import sys, besttake.engines.qwen3_tts.spec; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)
    assert engine_spec("qwen3-tts", "en", {}).requirements is None


def test_all_languages_share_one_model(folder):
    english, french = spec_of(folder), pickle.loads(pickle.dumps(spec_of(folder, "fr")))
    assert len({english, french}) == 1
    assert english != spec_of(folder, top_p=0.5)
    with pytest.raises(LanguageError, match="'ar'"):
        spec_of(folder, "ar")


@pytest.mark.parametrize(
    ("generation", "options", "expected"),
    [
        ({}, {}, '"temperature": 0.9, "top_p": 1.0'),
        ({"temperature": 0.9, "top_p": 1, "max_new_tokens": 8192}, {}, '"temperature": 0.9, "top_p": 1.0'),
        ({"temperature": 0.7, "top_p": 0.8}, {"top_p": 0.5}, '"temperature": 0.7, "top_p": 0.5'),
    ],
)
def test_the_settings_in_a_takes_key_are_the_jobs_or_else_the_checkpoints(
    folder, generation, options, expected
):
    (folder / "generation_config.json").write_text(json.dumps(generation))
    spec = spec_of(folder, **options)
    assert json.dumps(spec.settings(fetch(spec))) == f'{{"transcript": true, {expected}}}'


@pytest.mark.parametrize(
    ("file", "name", "tensor", "problem"),
    [
        ("model.safetensors", "talker.model.layers.1.self_attn.k_norm.weight", None, "lacks the tensor"),
        ("model.safetensors", "speaker_encoder.fc.bias", None, "lacks the tensor"),
        ("model.safetensors", "talker.model.layers.0.self_attn.q_proj.bias", torch.ones(64), "no place"),
        ("model.safetensors", "talker.codec_head.weight", torch.ones(3, 48), r"shape \[3, 48\]"),
        (CODEC, "decoder.quantizer.rvq_rest.input_proj.weight", None, "lacks the tensor"),
        (CODEC, "encoder.upsample.conv.weight", torch.ones(1), "no place"),
        (CODEC, "decoder.decoder.5.alpha", torch.ones(1), r"shape \[1\]"),
    ],
)
def test_a_missing_unused_or_misshapen_tensor_is_named(folder, file, name, tensor, problem):
    tensors = {key: each.clone() for key, each in load_file(folder / file).items() if key != name}
    save_file(tensors if tensor is None else tensors | {name: tensor}, folder / file)
    with pytest.raises(ModelError, match=problem) as caught:
        load(spec_of(folder))
    assert name in str(caught.value)
    assert file in str(caught.value)


@pytest.mark.parametrize(
    ("file", "old", "new", "problem"),
    [
        ("config.json", b'"base"', b'"custom_voice"', "custom_voice checkpoint cannot clone"),
        ("config.json", b"_12hz", b"_25hz", "tokenizer_type"),
        ("config.json", b'"default"', b'"yarn"', "rope_type"),
        ("generation_config.json", b"{}", b"{", "generation_config.json"),
        ("speech_tokenizer/config.json", None, None, "speech_tokenizer.config.json"),
        ("merges.txt", b"a s\n", b"", "tokenizer is missing, or is not Qwen's"),
        ("merges.txt", None, None, "tokenizer is missing, or is not Qwen's"),
        ("vocab.json", b"{", b"[", "tokenizer is missing, or is not Qwen's"),
        ("model.safetensors", b"{", b"[", "damaged"),
    ],
)
def test_a_checkpoint_that_cannot_be_run_is_refused_with_the_reason(folder, file, old, new, problem):
    content = (folder / file).read_bytes()
    (folder / file).unlink()
    if old:
        (folder / file).write_bytes(content.replace(old, new, 1))
    with pytest.raises(ModelError, match=problem):
        load(spec_of(folder))


def test_the_full_size_checkpoint_has_as_many_tensors_as_the_published_ones():
    with torch.device("meta"):
        model, codec = model_tensors(SIZES["full"]), codec_tensors(SIZES["full"])
    # The 0.6B talker has 402, and the 1.7B one a projection besides.
    assert (sum(name.startswith("talker.") for name in model), len(codec)) == (404, 496)
