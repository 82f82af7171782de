"""What judging by sound changes in a run and in `score`."""

from pathlib import Path

import pytest

from tests.conftest import LINES
from tests.submission.test_score import score, submit, table
from tests.support.stand_ins import tone_saying


@pytest.mark.parametrize(
    ("language", "text", "right", "wrong"),
    [
        ("en", "Aye.", "I", "Ape."),
        ("en", "Only me.", "Only me.", "Only me's"),
        ("en", LINES[2], LINES[2], f"So {LINES[2]}"),
        ("fr", "Vert.", "Verre", "Vers toi"),
        ("zh", "她来了。", "他来了", "她去了"),
    ],
)
def test_the_take_that_sounds_right_wins_unflagged_with_no_extra_takes(
    project, stand_ins, language, text, right, wrong
):
    seconds = 2 if text == LINES[2] else 0.7
    project.write_lines(text)
    Path("job.toml").write_text(Path("job.toml").read_text().replace('"en"', f'"{language}"'))
    # The wrong takes are the more like the voice.
    stand_ins.perform = lambda request: (
        tone_saying(wrong, seconds, 200) if request.seed % 2 else tone_saying(right, seconds, 225)
    )

    project.run()

    (line,), takes = project.table("lines"), project.table("takes")
    assert (line["heard"], line["flags"], line["takes"]) == (right, "", "8")
    assert max(takes, key=lambda take: float(take["similarity"]))["flags"]


def test_score_flags_by_sound_and_counts_by_letters(project):
    project.write_lines("Aye.", "Only me.", LINES[2])
    submit("I", "Only me's", f"So {LINES[2]}")

    score(project, "theirs")

    rows = table("lines")
    assert [row["flags"] for row in rows] == ["", "misheard words_added", "words_added"]
    assert [float(row["cer"]) for row in rows] == pytest.approx([1, 1 / 6, 2 / 28], abs=1e-3)
