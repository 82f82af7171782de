"""What holds for any input. The examples are drawn from a fixed seed."""

import random
import time
import unicodedata

import numpy as np
import pytest
import soundfile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from besttake.metrics.alignment import differences
from besttake.metrics.error_rates import count_errors
from besttake.text.chunks import split_line
from besttake.voices.crops import draw_crops
from besttake.voices.recordings import load_voice
from besttake.voices.slices import Slicing, cut_slices
from tests.support.stand_ins import as_asked, babble
from tests.text.case_tables import LANGUAGES, awkward_texts

quickly = settings(max_examples=120, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
languages = st.sampled_from([language for language in LANGUAGES if language != "hi"])
texts = st.one_of(
    st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\x1b\x9b"), max_size=120),
    st.sampled_from(list(awkward_texts(7, 200))),
).map(lambda text: unicodedata.normalize("NFC", text))


@quickly
@given(texts, languages, st.integers(1, 80))
def test_chunks_rejoin_to_the_line(text, language, max_chars):
    chunks = split_line(text, language, max_chars)
    assert "".join("".join(chunk.text for chunk in chunks).split()) == "".join(text.split())


@quickly
@given(texts, languages)
def test_a_text_scored_against_itself_has_no_errors(text, language):
    errors = count_errors(text, text, language)
    assert (errors.word_errors, errors.char_errors) == (0, 0)


@quickly
@given(texts, texts, languages)
def test_highlighting_differences_changes_neither_text(text, transcript, language):
    assert tuple(map("".join, differences(text, transcript, language))) == (text, transcript)


@settings(quickly, max_examples=40)
@given(
    st.floats(3, 40),
    st.sampled_from([8_000, 11_025, 22_050]),
    st.integers(0, 25),
    st.builds(Slicing, length_s=st.floats(2, 30), hop_s=st.floats(0.5, 20), at_pauses=st.booleans()),
)
@pytest.mark.slow
def test_slices_and_crops_stay_inside_the_recording(tmp_path, seconds, rate, lead_s, slicing):
    samples = np.pad(babble(seconds, rate=rate), (lead_s * rate, 0))
    soundfile.write(tmp_path / "voice.wav", samples, rate, "FLOAT")
    voice = load_voice(tmp_path / "voice.wav")
    crops = draw_crops(voice, 0)
    for window in (*cut_slices(voice, slicing), *crops.selection, *crops.heldout):
        start, audio = round(window.start_s * rate), window.audio
        assert 0 <= window.start < window.stop <= len(voice.levels)
        assert (
            np.array_equal(audio.samples, samples[start : start + len(audio.samples)]) and audio.seconds > 0
        )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_the_winners_do_not_depend_on_the_order_in_which_takes_arrive(project, stand_ins, seed):
    def perform(request):
        return as_asked(
            request, "mumble" if request.seed % 3 == 0 else None, stretch=1 + request.seed % 5 / 8
        )

    stand_ins.perform = perform
    project.run("--seed", seed)
    draw = random.Random(seed)
    stand_ins.perform = lambda request: (time.sleep(draw.random() / 100), perform(request))[1]
    project.configure(f"device = {['cpu'] * 4}\n[engines.stand-in]\nbatch = {seed + 1}")

    project.run("--seed", seed, "--out", "shuffled")

    assert project.files(out="shuffled") == project.files()
