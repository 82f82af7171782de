"""Faults of synthesis that no flag on a single take would catch."""

from itertools import count

import numpy as np
import pytest
import soundfile

from besttake.audio.sound import Audio
from besttake.metrics.score import outliers
from besttake.text.duration import spoken_seconds
from tests.support.stand_ins import RATE, as_asked, tone_saying

LINE = "They searched every room of the old house until midnight, and found nobody there."
FORTY_WORDS = f"{LINE} {LINE} So we all went out into the yard at last and then she locked the gates."


def in_turn(stand_ins, *takes):
    turns = count()
    stand_ins.perform = lambda request: takes[next(turns) % len(takes)]


def followed_by(take, samples):
    return Audio(np.concatenate([take.samples, samples, np.zeros(RATE // 2)]).astype(np.float32), RATE)


def kept(project):
    return project.table("lines")[0]


def test_a_take_cut_a_moment_early_loses_although_its_transcript_is_right(project, stand_ins):
    project.write_lines(FORTY_WORDS)
    stand_ins.perform = lambda request: tone_saying(
        request.spoken,
        spoken_seconds(request.spoken),
        *((200, 0.3, 0) if request.seed % 2 else (260, 0.3, 0.3)),
    )
    project.run()
    assert {(row["kept"], row["flags"]) for row in project.table("takes")} >= {("0", "abrupt_end")}
    assert kept(project)["flags"] == ""


def test_one_word_is_audible_or_its_line_is_flagged(project, stand_ins):
    project.write_lines("No.")
    in_turn(stand_ins, tone_saying("Hm", 0.3, 200), tone_saying("No.", 0.3, 270))
    project.run()
    assert (kept(project)["heard"], kept(project)["flags"]) == ("No.", "")
    in_turn(stand_ins, tone_saying("Hm", 0.3, 200))
    assert project.run("--seed", 1).json["flagged"] == 1


def test_a_take_that_never_ends_is_dropped_and_the_run_goes_on(project, stand_ins):
    stand_ins.perform = lambda request: None if request.seed % 2 else as_asked(request)
    assert project.run().json["flagged"] == 0
    assert {row["flags"] for row in project.table("takes")} == {"", "too_long"}


def test_a_quiet_murmur_after_the_words_is_trimmed(project, stand_ins):
    project.write_lines(LINE)
    in_turn(
        stand_ins, followed_by(tone_saying(LINE, 5, 200, tail_s=0.1), 0.02 * np.sin(np.arange(2 * RATE) / 9))
    )
    project.run()
    assert float(kept(project)["seconds"]) < 5.8


def test_a_take_that_runs_on_aloud_loses(project, stand_ins):
    project.write_lines(LINE)
    running_on = followed_by(
        tone_saying(LINE, 5, 200), 0.2 * np.sin(2 * np.pi * 200 * np.arange(2 * RATE) / RATE)
    )
    in_turn(stand_ins, running_on, tone_saying(LINE, 5, 215), tone_saying(LINE, 5.1, 215))
    project.run("--takes", 3)
    assert float(kept(project)["seconds"]) < 5.5


@pytest.mark.parametrize("likest", [3, 9])
def test_a_take_near_the_speakers_pace_beats_a_rushed_or_dragged_one(project, stand_ins, likest):
    project.write_lines(LINE)
    in_turn(
        stand_ins, *(tone_saying(LINE, seconds, 200 if seconds == likest else 215) for seconds in (3, 5, 9))
    )
    project.run("--takes", 3)
    assert float(kept(project)["seconds"]) == pytest.approx(5.3, abs=0.1)


def test_a_slow_speakers_pace_is_learnt_in_the_audition(project, stand_ins):
    project.write_lines(LINE, "Go home.")
    seeds = count()
    stand_ins.perform = lambda request: as_asked(
        request, stretch=(1, 1.9)[request.spoken != LINE or next(seeds) % 2]
    )
    project.run("--takes", 2)
    assert float(kept(project)["seconds"]) > 1.8 * spoken_seconds(LINE)


@pytest.mark.slow
def test_a_take_that_turns_into_another_speaker_loses_and_such_a_line_is_listed(project, stand_ins):
    lines = [f"Boat number {word} came in before the rain." for word in "abcdefghijklmnopqrst"]
    project.write_lines(*lines)

    def perform(request):
        turns = request.spoken == lines[6] or (request.spoken == lines[3] and request.seed % 2)
        pitch = 200 + request.seed % 7
        rest = 0.2 * np.sin(2 * np.pi * (420 if turns else pitch) * np.arange(round(1.4 * RATE)) / RATE)
        return followed_by(tone_saying(request.spoken, 1.4, pitch, tail_s=0), rest)

    stand_ins.perform = perform
    outcome = project.run()

    assert {row["line"]: row["flags"] for row in project.table("lines") if row["flags"]} == {
        "7": "unlike_the_rest"
    }
    assert "line 7 in ann: unlike_the_rest" in outcome.err and outcome.json["flagged"] == 1


def test_short_lines_are_not_outliers_for_being_short():
    lines = {seconds: (seconds, 0.95 - 0.5 / seconds) for seconds in np.geomspace(0.5, 12, 60)}
    assert outliers(lines) == set()
    assert outliers(lines | {"odd": (8, 0.7)}) == {"odd"}


def test_takes_far_apart_in_level_are_joined_evenly_with_the_set_pause_and_no_step(project, stand_ins):
    project.write_lines(f"{LINE} {LINE.replace('old', 'new')} {LINE.replace('old', 'red')}")
    project.configure("max_chars = 100\n[pauses]\nsentence_s = 0.6")

    def perform(request):
        take = as_asked(request, lead_s=3, tail_s=3)
        return Audio((take.samples + 0.05) * (4 if "new" in request.spoken else 1), RATE)

    stand_ins.perform = perform
    project.run()

    samples, _ = soundfile.read(project.out / "en/en_001_ann.wav")
    loud = np.flatnonzero(np.abs(samples) > 0.02)
    gaps = np.flatnonzero(np.diff(loud) > RATE / 10)
    assert np.diff(loud)[gaps] / RATE == pytest.approx([0.6, 0.6], abs=0.03)
    assert np.ptp([20 * np.log10(samples[each].std()) for each in np.split(loud, gaps + 1)]) < 0.5
    assert np.abs(np.diff(samples[loud[gaps[0]] + 40 : loud[gaps[0] + 1] - 40])).max() < 0.005


def test_a_number_transcribed_in_digits_raises_no_alarm(project, stand_ins):
    project.write_lines("Twenty-one goodbyes.")
    stand_ins.perform = lambda request: as_asked(request, "21 good byes")
    project.run()
    assert (kept(project)["cer"], kept(project)["flags"]) == ("0", "")
