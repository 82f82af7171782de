from collections import Counter

import numpy as np
import pytest

from besttake.audio.sound import Audio
from tests.conftest import LINES
from tests.support.stand_ins import RATE, as_asked, tone_saying

LONG = "They searched every room of the old house until midnight, and then she locked the gates."


def perfect_likeness(words, seconds, **edges):
    return tone_saying(words, seconds, pitch=200, **edges)


def crash(request):
    raise RuntimeError("index out of range\nand a page of detail")


BROKEN = {
    "silent": lambda request: Audio(np.zeros(4 * RATE, np.float32), RATE),
    "not_finite": lambda request: Audio(as_asked(request).samples * np.float32("nan"), RATE),
    "cut_short": lambda request: as_asked(request, stretch=0.3),
    "too_long": lambda request: as_asked(request, stretch=6),
    "error": crash,
}
DOUBTFUL = {
    "abrupt_end": perfect_likeness(LONG, 5, tail_s=0),
    "ending_lost": perfect_likeness(LONG.removesuffix(" gates."), 5),
    "words_added": perfect_likeness(f"Purple elephants. {LONG}", 5),
}


@pytest.mark.parametrize("weight", [0, 0.5])
@pytest.mark.parametrize("flag", BROKEN)
def test_a_broken_take_never_wins(project, stand_ins, flag, weight):
    stand_ins.perform = lambda request: BROKEN[flag](request) if request.seed % 2 else as_asked(request)

    assert project.run("--weight", weight).status == 0

    takes = project.table("takes")
    assert {(int(take["seed"]) % 2, take["flags"]) for take in takes} == {(0, ""), (1, flag)}
    assert [take["flags"] for take in takes if take["kept"] == "1"] == ["", "", ""]


@pytest.mark.parametrize("flag", DOUBTFUL)
def test_a_doubtful_take_loses_to_a_clean_one_that_is_less_like_the_voice(project, stand_ins, flag):
    project.write_lines(LONG)
    stand_ins.perform = lambda request: (
        DOUBTFUL[flag] if request.seed % 2 else tone_saying(LONG, 5, pitch=300)
    )

    project.run()

    (line,), takes = project.table("lines"), project.table("takes")
    assert (line["heard"], line["flags"]) == (LONG, "")
    assert flag in max(takes, key=lambda take: float(take["similarity"]))["flags"]


def test_a_take_that_stops_dead_without_its_last_word_is_never_written(project, stand_ins):
    project.write_lines(LONG)
    stand_ins.perform = lambda request: perfect_likeness(LONG.removesuffix(" gates."), 5, tail_s=0)
    outcome = project.run()
    assert (outcome.status, outcome.json["files"]) == (1, 0)
    assert "cut_short" in outcome.err


@pytest.mark.parametrize("flag", BROKEN)
def test_a_line_with_no_usable_take_fails_the_run_after_the_others_are_written(project, stand_ins, flag):
    stand_ins.perform = lambda request: (
        BROKEN[flag](request) if request.spoken == LINES[0] else as_asked(request)
    )

    outcome = project.run()

    assert (outcome.status, outcome.json["files"], outcome.json["flagged"]) == (1, 2, 1)
    assert sorted(project.files("en/*")) == ["en/en_002_ann.wav", "en/en_003_ann.wav"]
    assert Counter(take["line"] for take in project.table("takes")) == {"1": 8 + 4, "2": 8, "3": 8}
    assert "no file: en line 1 in ann" in outcome.err
    # Only a crash, which may have been the machine's fault, is worth another try.
    assert project.run().json["takes_made"] == (12 if flag == "error" else 0)


def test_a_misheard_line_gets_extra_takes_and_is_then_written_and_flagged(project, stand_ins):
    stand_ins.perform = lambda request: as_asked(
        request, "The boss ate cake." if request.spoken == LINES[0] else None
    )

    outcome = project.run()

    assert (outcome.status, outcome.json["flagged"]) == (0, 1)
    assert [(line["takes"], line["flags"]) for line in project.table("lines")[:2]] == [
        ("12", "misheard"),
        ("8", ""),
    ]
    assert project.run("--strict").status == 1


def test_extra_takes_stop_at_the_first_good_one(project, stand_ins):
    project.write_lines(LINES[0])
    results = iter([BROKEN["silent"]] * 3 + [as_asked])
    stand_ins.perform = lambda request: (
        next(results)(request) if request.spoken == LINES[0] else as_asked(request)
    )
    project.run("--takes", 2)
    assert [take["kept"] for take in project.table("takes")] == ["0", "0", "0", "1"]


@pytest.mark.parametrize(
    "fault", [BROKEN["silent"], lambda request: as_asked(request, "Hmm hmm hmm hmm hmm.")]
)
def test_a_bad_chunk_is_retried_alone_from_the_same_slice(project, stand_ins, fault):
    project.configure("max_chars = 30")
    project.write_lines(f"{LINES[0]} {LINES[1]}")
    results = iter([fault, as_asked])
    stand_ins.perform = lambda request: (
        next(results)(request) if request.spoken == LINES[1] else as_asked(request)
    )

    project.run("--takes", 1)

    takes = project.table("takes")
    assert [(take["chunk"], take["kept"]) for take in takes] == [("1", "1"), ("2", "0"), ("2", "1")]
    assert len({take["slice_start_s"] for take in takes}) == 1
    assert project.table("lines")[0]["cer"] == "0"


def test_weight_zero_keeps_the_likest_take_whatever_it_says(project, stand_ins):
    project.write_lines(LINES[0])
    wrong, right = perfect_likeness("The boss ate cake.", 1), tone_saying(LINES[0], 1, pitch=230)
    stand_ins.perform = lambda request: (
        (wrong if request.seed % 2 else right) if request.spoken == LINES[0] else as_asked(request)
    )

    project.run()
    assert project.table("lines")[0]["heard"] == LINES[0]

    assert project.run("--weight", 0).json["takes_made"] == 0
    (line,) = project.table("lines")
    assert (line["heard"], line["score"], line["flags"]) == (
        "The boss ate cake.",
        line["similarity"],
        "misheard",
    )


def test_an_engine_that_always_fails_stops_the_run_early(project, stand_ins):
    project.write_lines(*(f"This is line {word}." for word in "abcdefghijklmnopqrstuvwxyz"))
    stand_ins.perform = crash

    outcome = project.run()

    assert outcome.status == 1
    assert "fails on every take (RuntimeError: index out of range)" in outcome.err.splitlines()[-1]
    assert len({request.spoken for request in stand_ins.requests}) < 12


def test_lines_that_cannot_be_said_are_reported_and_keep_their_numbers(project):
    project.write_lines("Go home.", "* * *", "สวัสดี and stay here.")

    outcome = project.run()

    assert outcome.status == 1
    assert "lines.txt:2: there is nothing to say" in outcome.err
    assert "lines.txt:3: stand-in cannot say ส" in outcome.err
    last = project.table("lines")[-1]
    assert (last["file"], last["heard"]) == ("en/en_003_ann.wav", "and stay here.")
    assert "characters_skipped" in last["flags"]
