from pathlib import Path

import numpy as np
import pytest
import soundfile

from besttake.engines.f5.spec import F5Spec
from besttake.voices.crops import draw_crops, excerpt
from besttake.voices.recordings import load_voice
from besttake.voices.slices import Slicing, cut_slices
from tests.support.stand_ins import RATE, StandInEngine, babble

FIXED = Slicing(at_pauses=False)


@pytest.fixture
def voice_of(tmp_path):
    def load(*pieces, rate=RATE):
        soundfile.write(tmp_path / "voice.wav", np.concatenate(pieces), rate)
        return load_voice(tmp_path / "voice.wav")

    return load


def hiss(seconds):
    return np.random.default_rng(0).normal(0, 1e-3, seconds * RATE)


@pytest.mark.parametrize("rate", [8_000, 22_050, 48_000])
@pytest.mark.parametrize(("seconds", "starts"), [(30, [0, 5, 10, 15, 20]), (29.9, [0, 5, 10, 15]), (10, [0])])
def test_windows_run_until_one_would_pass_the_end(voice_of, rate, seconds, starts):
    slices = cut_slices(voice_of(babble(seconds, rate=rate), rate=rate), FIXED)
    assert [slice_.start_s for slice_ in slices] == pytest.approx(starts, abs=0.011)
    assert [slice_.audio.seconds for slice_ in slices] == pytest.approx([10] * len(starts), abs=0.011)
    assert {slice_.audio.rate for slice_ in slices} == {rate}


def test_length_and_hop_are_settings(voice_of):
    slices = cut_slices(voice_of(babble(12)), Slicing(length_s=4, hop_s=3, at_pauses=False))
    assert [(slice_.start_s, slice_.audio.seconds) for slice_ in slices] == [(0, 4), (3, 4), (6, 4)]


def test_a_shorter_voice_is_one_slice(voice_of):
    (slice_,) = cut_slices(voice_of(babble(4.2)), Slicing())
    assert slice_.audio.seconds == 4.2


def test_slices_of_silence_or_room_tone_are_dropped(voice_of):
    voice = voice_of(babble(10), np.zeros(10 * RATE), hiss(10), babble(10, seed=1))
    assert [slice_.start_s for slice_ in cut_slices(voice, FIXED)] == [0, 5, 25, 30]


@pytest.mark.parametrize("lead_s", [10, 300])
def test_speech_after_a_long_silence_is_found(voice_of, lead_s):
    (slice_,) = cut_slices(voice_of(hiss(lead_s), babble(4)), Slicing())
    assert slice_.start_s == pytest.approx(lead_s - 0.25, abs=0.02)


def test_edges_snap_to_pauses(voice_of):
    voice = voice_of(babble(60.2))
    for snapped, window in zip(cut_slices(voice, Slicing()), cut_slices(voice, FIXED), strict=True):
        assert window.start <= snapped.start < snapped.stop <= window.stop
        assert snapped.audio.seconds > 8
        assert not snapped.audio.samples[-RATE // 10 :].any()
        assert snapped.start == 0 or not snapped.audio.samples[1 : RATE // 10].any()


@pytest.mark.parametrize(("seconds", "counts"), [(5, (1, 0)), (13, (1, 1)), (45, (2, 2)), (300, (3, 3))])
def test_heldout_crops_never_overlap_those_that_choose(voice_of, seconds, counts):
    voice = voice_of(babble(seconds))
    for seed in range(20):
        crops = draw_crops(voice, seed)
        frames = [frame for crop in crops.selection + crops.heldout for frame in range(crop.start, crop.stop)]
        assert (len(crops.selection), len(crops.heldout)) == counts
        assert len(frames) == len(set(frames))
        assert max(frames) < len(voice.levels)


def test_crops_follow_the_seed_and_avoid_silence(voice_of):
    voice = voice_of(babble(70), np.zeros(200 * RATE), babble(70, seed=1))
    assert draw_crops(voice, 0) == draw_crops(voice, 0) != draw_crops(voice, 1)
    assert min(crop.speech_s for seed in range(20) for crop in draw_crops(voice, seed).selection) > 3


def test_a_long_voices_excerpt_is_bounded(voice_of):
    assert excerpt(voice_of(babble(600))).seconds == 180


def test_the_slice_command_writes_the_samples_of_the_recording(cli, voice_of):
    whole = voice_of(babble(21)).recording.read().samples

    slices = cli("slice", "voice.wav", "--out", "slices", "--json").objects

    assert len(slices) == len(list(Path("slices").glob("[!.]*"))) == 3
    for slice_ in slices:
        samples, rate = soundfile.read(slice_["file"], dtype="float32")
        assert np.array_equal(samples, whole[round(slice_["start_s"] * rate) :][: len(samples)])
    assert cli("slice", "voice.wav", "--out", "slices").status == 0
    Path(slices[0]["file"]).write_text("mine")
    assert "is now at" in cli("slice", "voice.wav", "--out", "slices").err
    assert [each.read_text() for each in Path("slices/.besttake/replaced").glob("*/*")] == ["mine"]


def test_real_slices_start_and_end_in_quiet(real_speech):
    voice = load_voice(real_speech / "voices/librispeech-26.flac")

    def loud_edges(slicing):
        return np.mean([voice.is_speech[[s.start, s.stop - 1]] for s in cut_slices(voice, slicing)])

    assert loud_edges(Slicing()) < 0.1 < 0.4 < loud_edges(FIXED)


def test_slices_are_cut_no_longer_than_the_engine_takes(project, stand_ins, monkeypatch):
    monkeypatch.setattr(StandInEngine, "max_slice_s", F5Spec.max_slice_s)
    project.configure("[slices]\nlength_s = 30")
    outcome = project.run("--takes", 1)
    assert 10 < max(request.slice.audio.seconds for request in stand_ins.requests) <= 12
    assert "Slices are 12 s long, not 30, since stand-in takes no more." in outcome.err
