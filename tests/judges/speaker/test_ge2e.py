"""The ge2e judge on its real weights."""

import numpy as np
import pytest

from besttake.audio.sound import Audio
from besttake.judges.speaker.ge2e.spec import Ge2eSpec
from besttake.models.weights import load
from besttake.voices.recordings import find_voices, load_voice


@pytest.fixture(scope="module")
def judge():
    return load(Ge2eSpec.configure("ge2e"))


def test_rate_level_and_surrounding_silence_do_not_change_who_speaks(judge, demo_voice):
    clip = demo_voice.window(0, 600).audio
    same = [
        clip.at_rate(44_100),
        Audio(clip.samples / 20, clip.rate),
        Audio(np.pad(clip.samples, 3 * clip.rate), clip.rate),
    ]
    deeper = Audio(clip.samples, round(0.7 * clip.rate))
    plain, other, *variants = judge.embed([clip, deeper, *same])
    assert min(np.array(variants) @ plain) > 0.99
    assert other @ plain < 0.8


@pytest.mark.parametrize("samples", [1_600, 32_000])
def test_short_and_silent_clips_have_an_embedding(judge, samples):
    (embedding,) = judge.embed([Audio(np.zeros(samples, np.float32), 16_000)])
    assert np.linalg.norm(embedding) == pytest.approx(1)


@pytest.mark.slow
def test_each_real_speaker_is_nearest_to_themselves(judge, real_speech):
    voices = [load_voice(path) for path in find_voices([real_speech / "voices"]).values()]
    early, late = (
        np.array(judge.embed([voice.window(start, start + 1000).audio for voice in voices]))
        for start in (0, 5000)
    )
    assert (early @ late.T).argmax(axis=1).tolist() == list(range(len(voices)))
