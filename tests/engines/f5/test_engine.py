"""The f5 engine on tiny random checkpoints, against itself and against F5's own sampler."""

import socket
import warnings
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
import torchaudio
from safetensors.torch import save_file

from besttake.audio.sound import Audio
from besttake.engines.f5.checkpoints import PUBLISHED
from besttake.engines.f5.spec import F5Spec, Options
from besttake.engines.protocol import Reference, Request
from besttake.errors import ModelError
from besttake.models import weights
from besttake.models.batches import Batcher
from besttake.models.budgets import ModelBudget
from besttake.models.weights import fetch
from tests.support.tiny_models import ASCII, F5_SIZES, f5_tensors, write_default_models, write_f5, write_vocos

FLAGS = {"v0": {"text_mask_padding": False, "pe_attn_head": 1}, "v1": {}}


def noise_slice(seconds, rate=24_000, rms=0.2, transcript="A few words."):
    samples = np.random.default_rng(rate).normal(0, rms, round(seconds * rate)).astype(np.float32)
    return Reference(f"{seconds} {rate} {rms}", Audio(samples, rate), transcript)


REQUESTS = [
    Request("The tide came in.", 1, noise_slice(1.0)),
    Request("The tide came in early today.", 2, noise_slice(0.8, 16_000, rms=0.02)),
    Request("Low tide, at last.", 3, noise_slice(1.1, 44_100)),
]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_vocos(write_f5(tmp_path_factory.mktemp("f5")))


def load(folder, **options):
    return weights.load(F5Spec.configure("f5", "en", Options(**{"model": str(folder), "steps": 4} | options)))


def speak(engine, requests=REQUESTS):
    return list(engine.speak(requests))


def watch_batches(engine, fail_above=None, error=None):
    """The size of the batch in each call of the network, which fails on those that are too large."""
    sizes = []

    def watch(_network, arguments):
        sizes.append(1 + int((arguments[1].spaced_rows.diff() > 1).sum()) // 2)
        if fail_above is not None and sizes[-1] > fail_above:
            error()

    engine.sampler.network.register_forward_pre_hook(watch)
    return sizes


def difference(takes, others):
    return max(np.abs(a.samples - b.samples).max() for a, b in zip(takes, others, strict=True))


def upstream_model(version, **sizes):
    from f5_tts.model import CFM, DiT

    network = DiT(**(F5_SIZES | sizes), **FLAGS[version], text_num_embeds=len(ASCII))
    upstream = CFM(network, vocab_char_map={symbol: index for index, symbol in enumerate(ASCII)})
    upstream.load_state_dict(f5_tensors(**sizes))
    return upstream


@pytest.mark.parametrize("version", ["v0", "v1"])
@pytest.mark.slow
def test_a_batched_take_equals_the_take_made_alone(model, version):
    engine = load(model, version=version, steps=32)
    sizes = watch_batches(engine)
    batched = speak(engine)
    assert set(sizes) == {3}
    assert len({len(take.samples) for take in batched}) == 3
    assert difference(batched, [next(engine.speak([request])) for request in REQUESTS]) < 1e-4


@pytest.mark.parametrize(
    ("version", "steps", "guidance", "sizes"),
    [
        ("v0", 32, 2, {}),
        ("v1", 32, 2, {}),
        ("v0", 7, 0, {}),
        ("v0", 16, 2, {"qk_norm": "rms_norm"}),
        ("v1", 7, 1, {"qk_norm": "rms_norm", "long_skip_connection": True, "heads": 3, "conv_layers": 2}),
    ],
)
def test_a_batch_equals_f5s_own_sampler(tmp_path, version, steps, guidance, sizes):
    engine = load(write_vocos(write_f5(tmp_path, **sizes)), version=version, steps=steps, guidance=guidance)
    from besttake.engines.f5.sampler import Prompt

    mels = torch.randn(3, 40, 100, generator=torch.Generator().manual_seed(0))
    prompts = [
        Prompt(mels[0], [5, 6, 0, 7], frames=90, seed=1),
        Prompt(mels[1, :25], list(range(30)), frames=61, seed=2),
        Prompt(mels[2, :33], [9] * 12, frames=120, seed=3),
    ]
    upstream = upstream_model(version, **sizes)
    for prompt, mel in zip(prompts, engine.sampler.sample(prompts), strict=True):
        expected, _ = upstream.sample(
            prompt.mel[None],
            torch.tensor([prompt.tokens]),
            prompt.frames,
            steps=steps,
            cfg_strength=guidance,
            sway_sampling_coef=-1,
            seed=prompt.seed,
        )
        assert (mel - expected[0, len(prompt.mel) :]).abs().max() < 1e-4


@pytest.mark.parametrize("version", ["v0", "v1"])
def test_a_quiet_slice_gives_the_audio_that_f5_and_vocos_would(model, version):
    take = speak(load(model, version=version))[1]
    from vocos import Vocos

    samples = torch.from_numpy(REQUESTS[1].slice.audio.samples)
    gain = 0.1 / samples.square().mean().sqrt()
    wave = torchaudio.transforms.Resample(16_000, 24_000)(torch.cat([samples * gain, torch.zeros(800)]))
    slice_frames = len(wave) // 256 + 1
    mel, _ = upstream_model(version).sample(
        wave[None],
        ["A few words. The tide came in early today."],
        slice_frames + len(take.samples) // 256 + 1,
        steps=4,
        cfg_strength=2,
        sway_sampling_coef=-1,
        seed=2,
    )
    vocoder = Vocos.from_hparams(model / "config.yaml")
    vocoder.load_state_dict(torch.load(model / "pytorch_model.bin"))
    expected = vocoder.decode(mel[:, slice_frames:].mT)[0] / gain
    assert take.rate == 24_000
    assert np.abs(take.samples - expected.numpy()).max() < 1e-4


def test_each_take_has_its_own_seed(model):
    first, second, again = load(model).speak([replace(REQUESTS[0], seed=seed) for seed in (1, 2, 1)])
    assert difference([first], [again]) < 1e-6
    assert difference([first], [second]) > 0.01


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float16, 0.005), (torch.bfloat16, 0.05)])
@pytest.mark.slow
def test_half_precision_stays_close_and_keeps_an_fp32_state(model, monkeypatch, dtype, tolerance):
    exact = speak(load(model, steps=32), REQUESTS[:2])
    from besttake.engines.f5 import engine as module

    monkeypatch.setattr(module, "network_dtype", lambda precision, device: dtype)
    engine = load(model, steps=32)
    assert engine.sampler.network.proj_out.weight.dtype == dtype
    assert 1e-5 < difference(speak(engine, REQUESTS[:2]), exact) < tolerance


@pytest.mark.slow
def test_compiled_layers_give_the_same_takes_and_are_not_compiled_again_for_a_new_length(model, monkeypatch):
    graphs = []
    backend = lambda graph, _inputs: graphs.append(graph) or graph  # noqa: E731
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=backend))
    compiled, plain = load(model, compile=True), load(model)
    compiled.reserve(ModelBudget(1), pytest.fail)
    for requests in (REQUESTS, REQUESTS[:1]):
        assert difference(speak(compiled, requests), speak(plain, requests)) < 1e-5
    assert len(graphs) == 2


@pytest.mark.parametrize(
    ("options", "hours", "compiles"),
    [
        ({}, 1, False),
        ({}, 10, True),
        ({"steps": 7}, 10, False),
        ({"compile": False}, 10, False),
        ({"compile": True}, 0, True),
    ],
)
def test_on_a_card_the_length_of_the_job_decides_whether_to_compile(
    model, monkeypatch, options, hours, compiles
):
    engine = load(model, **{"steps": 32} | options)
    monkeypatch.setattr("besttake.models.cuda.is_cuda", lambda device: True)
    assert engine.reserve(ModelBudget(32, speech_s=3600 * hours), pytest.fail) == 32
    assert engine.sampler.network.compiler.is_on == compiles


def test_batches_fill_the_frame_budget_and_are_handed_on_one_by_one():
    batches, frames = [], [100, 500, 95, 305, 90, 490, 2000, 10]
    made = Batcher(1000, "f5", "cpu").run(
        frames, lambda batch: batches.append(frames[batch]) or frames[batch]
    )
    assert (next(made), len(batches)) == (100, 1)
    assert list(made) == frames[1:]
    assert batches == [[100, 500, 95, 305], [90, 490], [2000], [10]]


def exhaust_cuda():
    raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")


def exhaust_cpu():
    torch.empty(2**60, dtype=torch.uint8)


@pytest.mark.parametrize("exhaust", [exhaust_cuda, exhaust_cpu])
def test_running_out_of_memory_halves_the_batch_for_good(model, exhaust):
    requests = [replace(REQUESTS[0], spoken=f"Tide {letter}.", seed=ord(letter)) for letter in "abcdefgh"]
    expected = speak(load(model, steps=1), requests)
    engine = load(model, steps=1)
    sizes = watch_batches(engine, fail_above=3, error=exhaust)
    assert difference(engine.speak(requests), expected) < 1e-4
    speak(engine, requests[:4])
    assert sizes == [8, 4, 2, 2, 2, 2, 2, 2]


def test_a_single_take_that_does_not_fit_names_the_way_out(model):
    engine = load(model)
    watch_batches(engine, fail_above=0, error=exhaust_cuda)
    with pytest.raises(ModelError, match=r"single take\. Free some memory"):
        speak(engine)


def test_other_errors_are_not_retried(model):
    engine = load(model)
    sizes = watch_batches(engine, fail_above=0, error=lambda: torch.ones(2) @ torch.ones(3))
    with pytest.raises(RuntimeError, match="inconsistent tensor size"):
        speak(engine)
    assert sizes == [3]


@pytest.mark.parametrize(
    "slice_",
    [
        noise_slice(2, transcript=""),
        noise_slice(2, transcript="♪"),
        noise_slice(2, transcript="thank you " * 300),
        noise_slice(2, transcript="आज मौसम बहुत अच्छा है"),
        noise_slice(2, transcript="今天天气非常好"),
        noise_slice(2, rms=0),
        noise_slice(0.001),
    ],
)
def test_any_slice_gives_a_take_of_sane_length(model, slice_):
    (take,) = load(model, steps=1).speak([Request("The tide came in early today.", 0, slice_)])
    assert 1.9 < take.seconds < 2.8
    assert take.samples.dtype == np.float32
    assert np.abs(take.samples).max() <= 1


def test_an_overlong_slice_is_refused(model):
    with pytest.raises(ModelError, match="87 s at most"):
        load(model).speak([Request("Hello.", 0, noise_slice(90))])


def test_a_slice_is_analysed_once(model, monkeypatch):
    engine = load(model, steps=1)
    from besttake.engines.f5 import engine as module

    analysed, analyse = [], module.slice_mel
    monkeypatch.setattr(module, "slice_mel", lambda audio: analysed.append(audio.rate) or analyse(audio))
    for index in (0, 1, 0, 2, 0, 1):
        speak(engine, [REQUESTS[index]])
    assert analysed == [24_000, 16_000, 44_100]


@pytest.mark.slow
def test_every_published_checkpoint_loads_by_name_offline_and_quietly(tmp_path, monkeypatch, capfd):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(write_default_models(tmp_path)))
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("used the network"))
    capfd.readouterr()
    levels = set()
    for row in PUBLISHED:
        spec = F5Spec.configure(
            "f5", row.languages[0], Options(model=row.source, weights=row.weights, steps=1)
        )
        with warnings.catch_warnings(action="error"):
            assert [each.source for each in fetch(spec)] == [row.source, "charactr/vocos-mel-24khz"]
            (take,) = weights.load(spec).speak(REQUESTS[:1])
        levels.add(take.samples.std())
    assert len(levels) == len(PUBLISHED)
    assert min(levels) > 0.03
    assert capfd.readouterr() == ("", "")


def test_training_and_compiled_checkpoints_load(model, tmp_path):
    def take(name, **options):
        return speak(load(tmp_path, weights=name, vocoder=str(model), **options), REQUESTS[:1])

    write_f5(tmp_path, "other.pt", seed=1)
    averaged = {f"ema_model.{name}": tensor for name, tensor in f5_tensors().items()}
    averaged["ema_model.mel_spec.mel_stft.mel_scale.fb"] = torch.ones(1)
    torch.save(
        {"ema_model_state_dict": averaged, "model_state_dict": f5_tensors(seed=1)}, tmp_path / "both.pt"
    )
    compiled = {f"ema_model._orig_mod.{name}": tensor for name, tensor in f5_tensors().items()}
    save_file(
        compiled | {"vocoder._orig_mod.head.out.bias": torch.ones(1)}, tmp_path / "compiled.safetensors"
    )

    expected = speak(load(model), REQUESTS[:1])
    assert difference(take("both.pt"), expected) == 0
    assert difference(take("compiled.safetensors"), expected) == 0
    assert difference(take("both.pt", ema=False), take("other.pt")) == 0
    assert difference(take("other.pt"), expected) > 0.01


def test_a_checkpoint_in_indicf5s_layout_speaks_hindi_and_is_given_no_roman_letters(model, tmp_path):
    symbols = [*ASCII, *map(chr, range(0x900, 0x980))]
    write_f5(tmp_path, vocab="checkpoints/vocab.txt", symbols=symbols)
    tensors = {f"ema_model._orig_mod.{name}": tensor for name, tensor in f5_tensors(len(symbols)).items()}
    save_file(tensors | {"vocoder._orig_mod.head.out.bias": torch.ones(1)}, tmp_path / "model.safetensors")
    options = Options(model=str(tmp_path), vocab="checkpoints/vocab.txt", vocoder=str(model), steps=2)
    engine = weights.load(F5Spec.configure("f5", "hi", options))
    roman, devanagari = (
        speak(engine, [Request("कल मिलो।", 1, noise_slice(1.0, transcript=words))])
        for words in ("kya haal hai", "क्या हाल है")
    )
    assert difference(roman, devanagari) == 0
    assert roman[0].samples.std() > 0.01


def rewrite(path, old, new):
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda at: rewrite(at / "vocab.txt", "z\n", ""), "95 symbols, but vocab.txt lists 94"),
        (lambda at: (at / "vocab.txt").write_bytes(b"\xff\n"), "not UTF-8"),
        (lambda at: (at / "model.pt").write_bytes(b"cut short"), "not an F5-TTS checkpoint"),
        (lambda at: torch.save({"a": torch.ones(1)}, at / "model.pt"), "has no 'proj_out.weight'"),
        (lambda at: torch.save(f5_tensors(mel_dim=80), at / "model.pt"), "size mismatch"),
        (lambda at: torch.save(f5_tensors() | {"args": at}, at / "model.pt"), "Weights only load failed"),
        (lambda at: rewrite(at / "config.yaml", "24000", "44100"), "44100 Hz"),
        (lambda at: rewrite(at / "config.yaml", "vocos.heads.ISTFTHead", "builtins.dict"), "other classes"),
        (lambda at: (at / "pytorch_model.bin").write_bytes(b""), "not a Vocos vocoder"),
    ],
)
def test_files_that_do_not_fit_are_refused_in_one_line(tmp_path, damage, message):
    damage(write_vocos(write_f5(tmp_path, "model.pt")))
    with pytest.raises(ModelError, match=message) as raised:
        load(tmp_path)
    assert "\n" not in str(raised.value)


def test_samples_that_are_not_numbers_are_handed_on_for_the_run_to_reject(model):
    engine = load(model)
    engine.sampler.network.proj_out.bias.data[0] = torch.nan
    assert np.isnan(speak(engine)[0].samples).any()
