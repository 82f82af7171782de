import numpy as np
import pytest
from speechmos import dnsmos

from besttake.audio.sound import Audio
from besttake.judges.registry import quality_spec
from besttake.models.weights import load


@pytest.mark.slow
def test_it_gives_its_makers_score_and_marks_noise_down(demo_voice):
    clean = demo_voice.window(0, 460).audio.at_rate(16_000)
    noise = np.random.default_rng(0).normal(0, 0.03, len(clean.samples)).astype(np.float32)
    scores = load(quality_spec("dnsmos")).predict_mos([clean, Audio(clean.samples + noise, 16_000)])
    assert scores[0] == pytest.approx(dnsmos.run(clean.samples, 16_000)["ovrl_mos"], abs=1e-4)
    assert scores[1] < scores[0] - 0.3
