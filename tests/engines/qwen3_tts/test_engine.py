"""The rolling batch's promises, on a tiny random checkpoint. test_qwen3_oracle.py holds it to the makers'."""

import random
import threading
from dataclasses import replace

import numpy as np
import pytest
import torch

from besttake.audio.sound import Audio
from besttake.engines.continuous import scheduler
from besttake.engines.continuous.slots import Slots
from besttake.engines.inputs import cap_s
from besttake.engines.layers import dac, ops, transformer
from besttake.engines.layers.packing import Block
from besttake.engines.layers.vocoder_queue import VocoderQueue
from besttake.engines.protocol import Reference, Request, RollingEngine
from besttake.engines.qwen3_tts import codec
from besttake.engines.qwen3_tts.config import GenerationConfig
from besttake.engines.qwen3_tts.mimi import MimiEncoder
from besttake.engines.qwen3_tts.sampling import Sampler, sample, uniforms
from besttake.engines.qwen3_tts.vocoder import Vocoder
from besttake.errors import InputError, LanguageError
from besttake.metrics.signal_checks import inspect_take
from besttake.models import cuda
from besttake.models.budgets import ModelBudget
from tests.support.qwen3 import write_qwen3
from tests.support.qwen3_takes import load_qwen3
from tests.support.takes import alike, drain, mixed_requests, no_warning, noise_slice, speak

REQUESTS = mixed_requests(10)


@pytest.fixture(scope="module")
def alone(tiny_qwen3):
    engine = load_qwen3(tiny_qwen3, budget=ModelBudget(slots=1))
    return [take for request in REQUESTS for take in speak(engine, [request])]


def calls_to(monkeypatch, owner, name, note=lambda *arguments: arguments):
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *each: (calls.append(note(*each)), function(*each))[1])
    return calls


def test_takes_are_audible_end_at_mixed_lengths_and_pass_inspection(alone):
    assert [inspect_take(take, each.spoken) for take, each in zip(alone, REQUESTS, strict=True)] == [
        None
    ] * 10
    assert len({take.seconds for take in alone}) > 4
    assert {take.rate for take in alone} == {24_000}


@pytest.mark.parametrize("slots", [3, 16])
def test_a_take_depends_on_neither_its_slot_nor_its_neighbours_nor_their_order(tiny_qwen3, alone, slots):
    engine = load_qwen3(tiny_qwen3, budget=ModelBudget(slots))
    assert isinstance(engine, RollingEngine)
    assert alike(speak(engine, REQUESTS[::-1])[::-1], alone)
    assert engine.slot_frames == sum(round(12.5 * take.seconds) for take in alone)
    assert engine.slot_frames / slots <= engine.frames < engine.slot_frames / 2


def test_a_take_depends_on_its_seed_text_language_slice_and_transcript(tiny_qwen3, alone):
    first = REQUESTS[0]
    changes = [{"seed": 99}, {"spoken": "No, we will not wait for it."}, {"language": "de"}]
    changes += [{"slice": noise_slice(3.11)}, {"slice": replace(first.slice, transcript="Other words.")}]
    others = speak(load_qwen3(tiny_qwen3), [replace(first, **change) for change in changes])
    assert not any(alike([other], alone[:1], within=0.1) for other in others)


def test_an_unwanted_or_unreadable_transcript_is_left_out(tiny_qwen3, alone):
    without = REQUESTS[2]
    unwanted, unreadable = (replace(without, slice=noise_slice(6.0, text)) for text in ("Hush.", "وصل"))
    assert alike(speak(load_qwen3(tiny_qwen3, transcript=False), [unwanted]), alone[2:3])
    assert alike(speak(load_qwen3(tiny_qwen3), [unreadable]), alone[2:3])


def test_with_a_cards_fixed_shapes_takes_are_the_same_and_each_part_meets_one_shape(
    tiny_qwen3, alone, monkeypatch
):
    monkeypatch.setattr(cuda, "wants_fixed_shapes", lambda device: True)
    frames = calls_to(monkeypatch, Slots, "frame", lambda _, *shape: shape)
    blocks = calls_to(monkeypatch, Block, "positions", lambda block: block.size)
    windows = calls_to(monkeypatch, Vocoder, "forward", lambda _, x, is_present: len(x))
    engine = load_qwen3(tiny_qwen3)
    takes = {}
    for index, request in enumerate(REQUESTS):  # They trickle in, so that blocks are filled unevenly.
        engine.add({str(index): request})
        takes |= engine.step()
    while len(takes) < len(REQUESTS):
        takes |= engine.step()
    assert alike([takes[str(index)] for index in range(len(REQUESTS))], alone)
    assert (len(set(frames)), len(set(blocks)), len(set(windows))) == (1, 2, 1)


@pytest.mark.slow
def test_a_full_batch_keeps_its_slots_busy_and_its_blocks_filled(tiny_qwen3, monkeypatch):
    monkeypatch.setattr("besttake.engines.continuous.scheduler.TIME_SLICE_S", 60)  # As on a card.
    monkeypatch.setattr(scheduler, "new_vocoder_queue", VocoderQueue)
    prefills = calls_to(monkeypatch, Slots, "prefill", lambda _, takes, slots: sum(map(len, takes)))
    windows = calls_to(monkeypatch, Vocoder, "forward", lambda _, x, is_present: len(x))
    engine = load_qwen3(tiny_qwen3, budget=ModelBudget(64, longest_s=8))
    for ended, _ in enumerate(drain(engine, [replace(REQUESTS[3], seed=seed) for seed in range(256)])):
        if ended == 128:
            break
    assert engine.slot_frames / engine.frames > 0.75 * 64
    assert np.mean(prefills) > 0.75 * 512
    assert np.mean(windows) > 0.9 * 64


def test_a_draining_batch_computes_no_idle_slot(tiny_qwen3, monkeypatch):
    engine = load_qwen3(tiny_qwen3, budget=ModelBudget(16))
    monkeypatch.setattr(engine.model, "frames_per_step", 1)
    rows = calls_to(monkeypatch, Slots, "frame", lambda _, slots: slots)
    speak(engine, REQUESTS)
    assert sum(rows) == engine.slot_frames + len(REQUESTS), "one row for each frame, and one to end each take"


@pytest.mark.skipif(not cuda.has_native_bf16("cpu"), reason="this processor has no bf16")
@pytest.mark.slow
def test_a_cpu_with_bf16_uses_it_and_a_take_still_does_not_depend_on_its_neighbours(tiny_qwen3):
    engine = load_qwen3(tiny_qwen3, budget=ModelBudget(8), cpu_bf16=True)
    assert engine.model.talker.dtype == engine.model.codec.dtype == torch.bfloat16
    assert 1e-4 < engine.fast_path_error() < 0.05
    pairs = zip(speak(engine, REQUESTS), (speak(engine, [request])[0] for request in REQUESTS), strict=True)
    # Some processors may round differently in a batch of another size, which can flip a code.
    assert np.mean([alike([together], [single], within=0.02) for together, single in pairs]) >= 0.8


def test_wide_convolutions_give_the_same_takes_in_the_frequency_domain(tmp_path, monkeypatch):
    direct = speak(load_qwen3(write_qwen3(tmp_path, silences=False)), REQUESTS[:3])
    monkeypatch.setattr(dac, "SPECTRAL_INPUTS", 8)
    spectral = speak(load_qwen3(tmp_path), REQUESTS[:3])
    assert alike(spectral, direct) and not alike(spectral, direct, within=0)


@pytest.mark.slow
def test_the_caller_and_the_vocoder_share_the_cores_and_give_them_back(tiny_qwen3, monkeypatch):
    before, has_given_way = torch.get_num_threads(), threading.Event()

    def in_a_frame(*_):
        if torch.get_num_threads() < 3:
            has_given_way.set()
        return torch.get_num_threads()

    def in_a_decode(*_):
        """It lasts until takes have queued behind it, however fast the machine is."""
        assert has_given_way.wait(30)
        return torch.get_num_threads()

    torch.set_num_threads(3)
    try:
        frames = calls_to(monkeypatch, Slots, "frame", in_a_frame)
        decodes = calls_to(monkeypatch, Vocoder, "forward", in_a_decode)
        speak(load_qwen3(tiny_qwen3), REQUESTS)
        assert (set(frames), decodes[0], torch.get_num_threads()) == ({2, 3}, 1, 3)
    finally:
        torch.set_num_threads(before)


@pytest.mark.slow
def test_takes_and_slices_that_outgrow_the_cache_come_out_the_same(tiny_qwen3, alone, monkeypatch):
    requests = [*REQUESTS, replace(REQUESTS[0], slice=noise_slice(20.0))]
    expected = [*alone, *speak(load_qwen3(tiny_qwen3), requests[-1:])]
    prefills = calls_to(
        monkeypatch, Slots, "prefill", lambda slots, takes, _: (slots.shape.positions, len(takes[0].frames))
    )
    assert alike(speak(load_qwen3(tiny_qwen3, budget=ModelBudget(4, longest_s=1)), requests), expected)
    assert min(prefills) == (64, 0)
    assert any(made for _, made in prefills), "no take went on from where it had stopped"
    assert max(prefills)[0] > 250


@pytest.mark.slow
def test_a_take_that_outgrows_the_cache_does_not_hold_up_the_others(tiny_qwen3):
    requests = [REQUESTS[3], *(replace(REQUESTS[2], seed=seed) for seed in range(40))]
    order = [
        index for index, _ in drain(load_qwen3(tiny_qwen3, budget=ModelBudget(4, longest_s=1)), requests)
    ]
    assert 0 < order.index(0) < 36


@pytest.mark.parametrize("longest_s", [1, 25])
@pytest.mark.slow
def test_a_take_that_reaches_its_own_cap_is_none(tmp_path, longest_s):
    engine = load_qwen3(write_qwen3(tmp_path, typical_s=3.2), budget=ModelBudget(8, longest_s=longest_s))
    short = [Request("a", seed, REQUESTS[0].slice) for seed in range(8)]
    *takes, longer = speak(
        engine, [*short, Request("a much longer line, with a later cap", 0, short[0].slice)]
    )
    assert None in takes
    assert 0 < max(take.seconds for take in takes if take) < cap_s("a")
    assert longer


def test_a_request_that_cannot_begin_fails_alone(tiny_qwen3, alone):
    broken = Reference("broken", Audio(np.full(24_000, np.nan, np.float32), 24_000), "Hush.")
    requests = [replace(REQUESTS[0], slice=broken), replace(REQUESTS[0], language="ar"), *REQUESTS[:2]]
    not_finite, arabic, *takes = speak(load_qwen3(tiny_qwen3, budget=ModelBudget(1)), requests)
    assert isinstance(not_finite, InputError)
    assert isinstance(arabic, LanguageError)
    assert alike(takes, alone[:2])


def test_running_out_of_memory_is_not_blamed_on_a_request(tiny_qwen3, monkeypatch):
    def run_out(*_):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    monkeypatch.setattr(MimiEncoder, "encode", run_out)
    with pytest.raises(torch.OutOfMemoryError):
        speak(load_qwen3(tiny_qwen3), REQUESTS[:1])


def test_a_slice_is_encoded_once_across_jobs(tiny_qwen3, monkeypatch):
    encoded, engine = calls_to(monkeypatch, MimiEncoder, "encode"), load_qwen3(tiny_qwen3)
    speak(engine, [REQUESTS[0], REQUESTS[4]])
    engine.reserve(ModelBudget(2), no_warning)
    speak(engine, [REQUESTS[8]])
    assert len(encoded) == 1


def test_a_cache_is_kept_while_it_suits_the_job(tiny_qwen3, monkeypatch):
    engine = load_qwen3(tiny_qwen3, budget=ModelBudget(8, longest_s=25))
    built = calls_to(monkeypatch, scheduler, "RollingBatch", lambda talker, shape, *_: shape)

    def reserve(budget):
        built.clear()
        return engine.reserve(budget, no_warning), bool(built)

    assert reserve(ModelBudget(8, longest_s=25, speech_s=1e9)) == (8, False), "a CPU never compiles"
    assert reserve(ModelBudget(8, longest_s=10)) == (8, False)
    assert reserve(ModelBudget(8, longest_s=40)) == (8, True)
    assert reserve(ModelBudget(8, memory_bytes=2e6, longest_s=10)) == (8, True)
    assert reserve(ModelBudget(12, longest_s=10)) == (12, True)
    assert reserve(ModelBudget(6, longest_s=10)) == (6, True)
    assert reserve(ModelBudget(6, memory_bytes=0)) == (1, True)
    assert reserve(ModelBudget(6, memory_bytes=0)) == (1, False)


@pytest.mark.slow
def test_failures_to_compile_and_to_capture_are_each_reported_once(tiny_qwen3, alone, monkeypatch):
    def fail(*_):
        raise RuntimeError("no C compiler")

    def uncaptured(step, device, warn):
        warn("no graph")
        return step

    monkeypatch.setattr(cuda, "is_worth_compiling", lambda *_: True)
    monkeypatch.setattr(torch, "compile", lambda *_, **__: fail)
    monkeypatch.setattr(cuda, "wants_fixed_shapes", lambda device: True)
    monkeypatch.setattr(cuda, "captured", uncaptured)
    warnings = []
    engine = load_qwen3(tiny_qwen3, budget=ModelBudget(2), warn=warnings.append)
    engine.reserve(ModelBudget(3, longest_s=1), warnings.append)
    assert alike(speak(engine, REQUESTS[:4]), alone[:4])
    assert len(warnings) == 2
    assert "no C compiler" in warnings[1]


def test_the_fast_path_check_notices_wrong_attention_and_harms_no_take(tiny_qwen3, alone, monkeypatch):
    engine = load_qwen3(tiny_qwen3)
    assert engine.fast_path_error() < 1e-5
    assert alike(speak(engine, REQUESTS[:2]), alone[:2])

    def short_sighted(queries, keys, values, lengths):
        return cuda.attend_padded(queries, keys, values, lengths.clamp(max=8))

    with monkeypatch.context() as patch:
        patch.setattr(transformer, "attend_cached", short_sighted)
        assert load_qwen3(tiny_qwen3).fast_path_error() > 0.05
    monkeypatch.setattr(
        codec, "causal_attention", lambda lengths, _, x: ops.causal_attention(lengths, None, x)
    )
    assert engine.fast_path_error() > 0.01


@pytest.mark.parametrize("seed", [0, 7, 2**32 + 1, 2**63 - 1])
def test_the_uniform_numbers_are_pythons(seed):
    generator = random.Random(seed)
    expected = np.float32([generator.uniform(1e-9, 1) for _ in range(1200)])
    assert np.array_equal(uniforms(seed, 300, 4, GenerationConfig()).ravel(), expected)
    assert np.array_equal(
        uniforms(seed, 300, 4, GenerationConfig(subtalker_dosample=False))[:, 0], expected[:300]
    )


@pytest.mark.parametrize(
    ("top_k", "top_p", "expected"),
    [(None, 1.0, [10, 40, 0, 30, 20]), (2, 1.0, [0, 57, 0, 43, 0]), (50, 0.75, [0, 44, 0, 34, 22])],
)
def test_codes_are_drawn_in_proportion_to_what_top_k_and_top_p_leave(top_k, top_p, expected):
    logits = 2 * torch.tensor([0.1, 0.4, 0.0, 0.3, 0.2]).log().expand(100, -1)
    codes = sample(logits, torch.arange(0.005, 1, 0.01), Sampler(True, 2.0, top_k, top_p))
    assert codes.bincount(minlength=5).tolist() == expected
