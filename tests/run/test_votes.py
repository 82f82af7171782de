"""Several recognisers."""

from itertools import permutations

import pytest

from besttake.metrics.vote import vote
from tests.conftest import LINES
from tests.support.stand_ins import as_asked

SLIPS = [lambda words: "thanks for watching", lambda words: words[:-9], lambda words: f"and so then {words}"]


def honest(project, count=2):
    return [flag for number in range(count) for flag in project.add_recogniser(f"honest-{number}")]


@pytest.mark.parametrize("slip", SLIPS)
@pytest.mark.slow
def test_one_slip_does_not_sink_a_take(project, slip):
    project.run("--out", "alone")
    outcome = project.run(*project.add_recogniser("slipping", slip), *honest(project))

    assert outcome.json["flagged"] == 0
    assert project.files("en/*") == project.files("en/*", out="alone")
    assert [(row["heard"], row["cer"]) for row in project.table("lines")] == [(line, "0") for line in LINES]


def test_one_slip_does_not_save_a_take(project, stand_ins):
    project.write_lines(LINES[0])
    stand_ins.perform = lambda request: as_asked(request, words="A cow ate hay.")
    project.run(*project.add_recogniser("flatterer", lambda words: LINES[0]), *honest(project))
    (row,) = project.table("lines")
    assert (row["heard"], row["flags"]) == ("A cow ate hay.", "misheard")


def test_different_recognisers_may_slip_on_different_chunks(project):
    project.configure("max_chars = 30")
    project.write_lines(" ".join(LINES[:2]))
    slips = [lambda words, word=word: "oh" if word in words else words for word in ("bus", "rain")]
    project.run(
        *project.add_recogniser("a", slips[0]), *project.add_recogniser("b", slips[1]), *honest(project, 1)
    )
    assert project.table("lines")[0]["cer"] == "0"


def test_every_transcript_is_kept_and_a_new_recogniser_needs_no_new_take(project):
    project.run()
    outcome = project.run("--asr", "reader", *project.add_recogniser("loud", str.upper), *honest(project, 1))
    assert outcome.json["takes_made"] == 0
    kept = [row for row in project.table("transcripts") if (row["line"], row["kept"]) == ("1", "1")]
    assert {row["asr"]: row["heard"] for row in kept} == {
        "reader": LINES[0],
        "loud": LINES[0].upper(),
        "honest-0": LINES[0],
    }


def test_two_recognisers_are_averaged_with_a_warning(project):
    project.write_lines("abcd efgh ijkl mnop qrst.")
    outcome = project.run(
        *project.add_recogniser("other", lambda words: words.replace("a", "z")), "--asr", "reader"
    )
    assert "cannot outvote" in outcome.err
    assert (project.table("lines")[0]["cer"], project.table("lines")[0]["wer"]) == ("0.025", "0.1")


def test_the_order_of_the_recognisers_changes_no_vote():
    transcripts = ["the bus", "the bug is late", "the bun is late", "the bus is late", ""]
    assert len({vote("The bus is late.", order, "en") for order in permutations(transcripts)}) == 1
