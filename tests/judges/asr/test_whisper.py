"""The recogniser, on Whisper tiny's real weights."""

import pytest
import soundfile

from besttake.audio.sound import Audio
from besttake.errors import InputError
from besttake.judges.registry import recogniser_spec
from besttake.metrics.error_rates import count_errors
from besttake.models.budgets import ModelBudget
from besttake.models.weights import fetch, load
from scripts.make_demo_voice import SENTENCES
from tests.support.judges import plain_whisper


@pytest.fixture(scope="module")
def whisper():
    whisper = load(recogniser_spec("whisper-tiny", "en"))
    whisper.reserve(ModelBudget(4), pytest.fail)
    return whisper


@pytest.mark.slow
def test_a_clip_longer_than_whispers_window_is_transcribed_to_its_end(whisper, demo_voice):
    assert demo_voice.recording.seconds > 40
    (transcript,) = whisper.transcribe([demo_voice.recording.read()], "en")
    assert count_errors(" ".join(SENTENCES), transcript, "en").cer < 0.05


@pytest.mark.slow
def test_a_clip_is_transcribed_the_same_in_a_batch_as_alone(whisper, demo_voice):
    clips = [demo_voice.window(*frames).audio for frames in ((0, 600), (0, 3300), (1000, 2200))]
    together = whisper.transcribe(clips, "en")
    assert together == [whisper.transcribe([clip], "en")[0] for clip in clips]
    assert len(set(together)) == 3


@pytest.mark.slow
def test_the_language_is_the_one_given_and_is_detected_only_when_none_is(whisper, demo_voice):
    clip = demo_voice.window(0, 600).audio
    english, detected, french = (whisper.transcribe([clip], language)[0] for language in ("en", None, "fr"))
    assert english.startswith("This recording was made")
    assert detected == english != french


def test_a_language_that_whisper_lacks_is_refused():
    with pytest.raises(InputError, match="does not know the language 'zu'"):
        fetch(recogniser_spec("whisper-tiny", "zu"))


@pytest.mark.slow
def test_each_clip_of_a_batch_has_its_language_detected_as_transformers_detects_it(real_speech, monkeypatch):
    monkeypatch.setattr("besttake.models.cuda.has_native_bf16", lambda device: False)
    whisper = load(recogniser_spec("whisper-tiny", "en"))
    whisper.reserve(ModelBudget(4), pytest.fail)
    paths = [min(folder.glob("*.mp3")) for folder in sorted((real_speech / "speech").iterdir())]
    clips = [Audio(*soundfile.read(path, dtype="float32")) for path in paths]
    plain = plain_whisper(fetch(recogniser_spec("whisper-tiny", "en"))[0].folder)
    assert whisper.transcribe(clips, None) == plain(clips, None)
