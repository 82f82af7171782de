"""Our Qwen3-TTS against the makers' package, in fp32 and from the same random numbers."""

from dataclasses import replace

import numpy as np
import pytest

from besttake.engines.protocol import Request
from besttake.models.budgets import ModelBudget
from tests.support.qwen3 import write_qwen3
from tests.support.qwen3_oracle import ask_makers, order
from tests.support.qwen3_takes import load_qwen3, speak_with_codes
from tests.support.takes import distance, mixed_requests, noise_slice

pytestmark = pytest.mark.engines

MIXED = mixed_requests(8)
LONG_TEXT = "We walked home in the rain, and nobody had thought to bring a coat. " * 5
SAMPLING = {"temperature": 1.2, "top_k": 20, "top_p": 0.9, "repetition_penalty": 1.5}
SAMPLING |= {"subtalker_temperature": 0.6, "subtalker_top_k": 0, "subtalker_top_p": 0.7}
# Each has the checkpoint's traits, the job's options, and the requests.
CASES = {
    "both kinds of prompt": ({}, {}, MIXED),
    "the job's sampling": ({"generation": {"top_p": 0.3}}, {"temperature": 1.3, "top_p": 0.8}, MIXED[:4]),
    "the checkpoint's sampling": ({"generation": SAMPLING}, {}, MIXED[:4]),
    "a greedy talker": ({"generation": {"do_sample": False}}, {}, MIXED[:4]),
    "a greedy code predictor": ({"generation": {"subtalker_dosample": False}}, {}, MIXED[:4]),
    "the 0.6B shape": ({"projected": False}, {}, MIXED[:4]),
    "takes that would end at once": ({"typical_s": 0.01}, {}, MIXED[:4]),
    "takes at their cap": ({"typical_s": 3.2}, {}, [replace(each, spoken="a") for each in MIXED]),
    "a cut one sample early": (
        {},
        {},
        [replace(MIXED[0], seed=i, slice=noise_slice(2.4)) for i in range(12)],
    ),
    # Only with a vocabulary of the real size might transformers split words in Mistral's way.
    "a large vocabulary": ({"text_tokens": 100_100}, {}, [replace(MIXED[0], spoken="McCoy's bus is late.")]),
    "past 300 and 600 frames": (
        {"typical_s": 26, "spread": 0.1},
        {},
        [
            Request(LONG_TEXT, seed, slice_)
            for seed, slice_ in enumerate([noise_slice(30.0), noise_slice(23.7), noise_slice(9.0, "")])
        ],
    ),
}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return {
        name: write_qwen3(tmp_path_factory.mktemp("qwen3"), silences=False, **traits)
        for name, (traits, _, _) in CASES.items()
    }


@pytest.fixture(scope="module")
def makers(folders):
    orders = [order(folders[name], requests, **options) for name, (_, options, requests) in CASES.items()]
    return dict(zip(CASES, ask_makers(orders), strict=True))


@pytest.mark.parametrize("case", CASES)
def test_the_codes_are_the_makers_and_the_audio_is_within_1e_4_of_its_peak(case, folders, makers):
    _, options, requests = CASES[case]
    engine = load_qwen3(folders[case], budget=ModelBudget(slots=3), **options)
    takes, codes = speak_with_codes(engine, requests)
    their_codes, their_audio, _ = makers[case]
    assert [take is None for take in takes] == [audio is None for audio in their_audio]
    assert any(takes)
    for take, ours, theirs, audio in zip(takes, codes, their_codes, their_audio, strict=True):
        if take:
            assert np.array_equal(ours, theirs)
            assert distance(take.samples, audio) < 1e-4


def test_the_cases_reach_what_they_are_named_for(makers):
    assert any(audio is None for audio in makers["takes at their cap"][1])
    assert min(map(len, makers["takes that would end at once"][0])) == 2
    after_379, after_300, from_nothing = map(len, makers["past 300 and 600 frames"][0])
    assert min(379 + after_379, 300 + after_300, 300 + from_nothing) > 600
    assert any(len(audio) % 1920 for audio in makers["a cut one sample early"][1])
