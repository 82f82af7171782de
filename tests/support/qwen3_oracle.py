"""The makers' Qwen3-TTS package, as the oracle of our engine. It needs an environment of its own.

That environment runs this file, so it imports nothing of ours at the top.
"""

import math
import os
import pickle
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

REQUIREMENTS = Path(__file__).with_name("qwen3-tts.txt")
PACKAGES = (
    "qwen-tts==0.1.1",
    "accelerate==1.12.0",
    "einops",
    "librosa",
    "onnxruntime",
    "sox",
    "transformers==4.57.3",
)
RATE = 24_000


def order(folder, requests, *, device="cpu", dtype="float32", batch=16, warm_up=False, **options):
    """One model to load, and the requests for it, in plain types. `options` go to `generate_voice_clone`."""
    from besttake.engines.inputs import cap_s, prepare_slice, without_brackets
    from besttake.engines.qwen3_tts.config import LANGUAGE_NAMES, SCRIPTS

    slices, takes = {}, []
    for request in requests:
        if (key := (request.slice.key, request.slice.transcript)) not in slices:
            audio, transcript = prepare_slice(request.slice, SCRIPTS)
            slices[key] = audio.at_rate(RATE).samples.tobytes(), transcript
        language = LANGUAGE_NAMES[request.language]
        takes.append((without_brackets(request.spoken), language, key, request.seed, cap_s(request.spoken)))
    return str(folder), device, dtype, slices, takes, batch, warm_up, options


def ask_makers(orders, python=None, python_path=None):
    """For each order: each take's codes, each take's samples or None at its cap, and the seconds taken."""
    import numpy as np

    from besttake.engines.isolated.environments import build_environment

    python = python or (sys.executable if python_path else build_environment(REQUIREMENTS))
    environment = {"OMP_WAIT_POLICY": "PASSIVE", **os.environ, "PYTHONPATH": str(python_path or "")}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "exchange.pickle")
        path.write_bytes(pickle.dumps(orders))
        done = subprocess.run([python, "-P", __file__, path], capture_output=True, text=True, env=environment)
        assert done.returncode == 0, done.stderr[-3000:]
        return [
            ([*map(np.array, codes)], [each and np.frombuffer(each, np.float32) for each in sounds], seconds)
            for codes, sounds, seconds in pickle.loads(path.read_bytes())
        ]


def _row_by_row(seeds):
    """In place of `torch.multinomial`, whose one generator would make a take depend on its whole batch."""
    import torch

    generators = [random.Random(seed) for seed in seeds]

    def draw(probabilities, num_samples):
        totals = probabilities.float().cumsum(dim=-1)
        shares = totals.new_tensor([[generator.uniform(1e-9, 1)] for generator in generators])
        return torch.searchsorted(totals, shares * totals[:, -1:])

    return draw


def _speak(model, prompts, takes, options):
    texts, languages, keys, seeds, caps_s = map(list, zip(*takes, strict=True))
    generate, codes = model.model.generate, []

    def noting_codes(**arguments):
        made, states = generate(**arguments)
        codes.extend(each.tolist() for each in made)
        return made, states

    options = {"max_new_tokens": math.ceil(12.5 * max(caps_s)) + 2} | options
    with patch("torch.multinomial", _row_by_row(seeds)), patch.object(model.model, "generate", noting_codes):
        prompt = [prompts[key] for key in keys]
        sounds, _ = model.generate_voice_clone(texts, languages, voice_clone_prompt=prompt, **options)
    sounds = [
        each.tobytes() if len(each) / RATE < cap else None for each, cap in zip(sounds, caps_s, strict=True)
    ]
    return codes, sounds


def _fulfil(folder, device, dtype, slices, takes, batch, warm_up, options):
    import numpy as np
    import torch
    from qwen_tts import Qwen3TTSModel
    from safetensors import safe_open

    torch.backends.cudnn.allow_tf32 = dtype != "float32"
    # As by hub name. Their transformers takes a local folder for Mistral's, and splits words otherwise.
    with patch("transformers.PreTrainedTokenizerBase._patch_mistral_regex", lambda same, *_, **__: same):
        model = Qwen3TTSModel.from_pretrained(folder, device_map=device, dtype=getattr(torch, dtype))
    # Their loader only warns if a file's tensors are not the model's.
    for part, network in (("", model.model), ("speech_tokenizer", model.model.speech_tokenizer.model)):
        with safe_open(Path(folder, part, "model.safetensors"), "pt") as file:
            assert not (odd := set(file.keys()) ^ set(network.state_dict())), odd
    prompts = {
        key: model.create_voice_clone_prompt((np.frombuffer(samples, np.float32), RATE), text, not text)[0]
        for key, (samples, text) in slices.items()
    }
    if warm_up:
        _speak(model, prompts, takes[:batch], options | {"max_new_tokens": 4})
    codes, sounds, began = [], [], time.perf_counter()
    for start in range(0, len(takes), batch):
        more_codes, more_sounds = _speak(model, prompts, takes[start : start + batch], options)
        codes += more_codes
        sounds += more_sounds
    return codes, sounds, time.perf_counter() - began


if __name__ == "__main__":
    exchange = Path(sys.argv[1])
    exchange.write_bytes(pickle.dumps([_fulfil(*each) for each in pickle.loads(exchange.read_bytes())]))
