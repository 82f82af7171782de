"""The real loader and model, on random weights."""

import pytest
import torch

from besttake.judges.asr.qwen3_asr import Qwen3Asr
from besttake.judges.registry import recogniser_spec
from besttake.models import cuda
from besttake.models.weights import load
from tests.support.devices import CARD
from tests.support.tiny_wrappers import write_checkpoint


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_checkpoint("qwen3-asr", tmp_path_factory.mktemp("qwen3-asr"))


@pytest.fixture(scope="module")
def clips(demo_voice):
    return [demo_voice.window(0, 300).audio, demo_voice.window(600, 800).audio]


def test_a_clip_is_transcribed_alike_alone_and_in_a_batch(folder, clips, monkeypatch):
    monkeypatch.setattr(cuda, "has_native_bf16", lambda device: False)
    recogniser = load(recogniser_spec(f"qwen3-asr:{folder}", "ar"))
    together = recogniser.transcribe(clips, "ar")
    assert together == [text for clip in clips for text in recogniser.transcribe([clip], "ar")]
    assert len({*together, *recogniser.transcribe(clips[:1], None), ""}) == 4


@pytest.mark.parametrize("device", ["cpu", CARD])
@pytest.mark.parametrize(("capability", "dtype"), [((7, 5), torch.float32), ((8, 0), torch.bfloat16)])
def test_only_a_card_that_has_bf16_runs_in_it(folder, clips, monkeypatch, device, capability, dtype):
    """On a CPU too, in a card's precision."""
    with monkeypatch.context() as patch:
        patch.setattr(cuda, "is_cuda", lambda device: True)
        patch.setattr(cuda, "_is_ampere_or_later", lambda device: capability >= (8, 0))
        recogniser = Qwen3Asr(folder, device)
    exact = Qwen3Asr(folder, "cpu")
    logits = []
    for each in (recogniser, exact):
        steps = []
        each._model.lm_head.register_forward_hook(lambda layer, inputs, output, to=steps: to.append(output))
        transcripts = each.transcribe(clips, "en")
        assert len({*transcripts, ""}) == 3
        logits.append(steps[0][:, -1])

    assert (logits[0].dtype, logits[0].device.type) == (dtype, device)
    assert torch.cosine_similarity(logits[0].float().cpu(), logits[1]).min() > 0.95
