"""Jobs that each do a part of a folder, and add up."""

import json
import os
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import mutagen
import pytest

from besttake.store.database import open_store
from tests.support.stand_ins import as_asked, press_ctrl_c, write_voice

GERMAN = ("Der Bus kommt spät.", "Wir gehen nach Hause.")
CHAPTERS = {
    "The Mill": ["The wheel turned all night.", "Nobody slept."],
    "The Ford": ["We crossed at dawn.", "The water was cold.", "Nobody slept."],
    "The Town": ["Bells rang over the roofs."],
}


@pytest.fixture
def two(project):
    Path("de.txt").write_text("\n".join(GERMAN), encoding="utf-8")
    Path("job.toml").write_text(
        'voices = "voices"\nspeaker = "ear"\nasr = "reader"\npreset = "cpu"\nengine = "stand-in"\n'
        'out = "out"\ntakes = 2\n[languages.en]\ntext = "lines.txt"\n[languages.de]\ntext = "de.txt"\n'
    )
    return project


def everything(project, out="out"):
    return project.files(out=out) | project.files("report.html", out)


def record():
    return json.loads(Path("out/run.json").read_bytes())


def write_book(chapters=CHAPTERS, path="tale.md"):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(
        "".join(f"## {title}\n\n{' '.join(lines)}\n\n" for title, lines in chapters.items())
    )


def book(project, *flags, path="tale.md"):
    return project.book(path, "--takes", 1, "--json", *flags)


def whole_book(project, out="out"):
    return project.files(out=out) | project.files("tale.*", out) | project.files("report.html", out)


def assert_whole_after_an_edit(project, first, edited, chosen):
    write_book(first)
    book(project)
    write_book(edited)
    assert book(project, "--chapters", chosen).status == 0
    book(project, "--out", "whole")
    assert whole_book(project) == whole_book(project, "whole")


def test_languages_run_one_by_one_give_the_folder_that_one_run_would(two, cli):
    two.run("--out", "whole")
    two.run("--language", "de")
    cli("pack", "out", "--team", "us")
    packed = Path("out/us_de.zip").read_bytes()

    outcome = two.run("--language", "en")

    assert (outcome.status, outcome.json["files"], "warning" in outcome.err) == (0, 5, False)
    assert everything(two) == everything(two, "whole")
    assert Path("out/us_de.zip").read_bytes() == packed
    assert cli("pack", "out", "--team", "us").out.split() == ["out/us_en.zip", "out/us_de.zip"]
    assert len(zipfile.ZipFile("out/us_de.zip").namelist()) == 2
    assert (list(record()["models"]), record()["earlier_jobs"][0]["languages"]) == (["de", "en"], ["de"])


def test_a_part_stays_as_it_is_whatever_becomes_of_its_text_voices_and_settings(two, stand_ins):
    two.run("--language", "de", "--seed", 3)
    german = two.files("de/*")
    Path("de.txt").unlink()
    Path("voices/ann.wav").unlink()
    write_voice(Path("voices/bob.wav"), pitch=130)
    Path("out/de/de_001_ann.wav").unlink()
    stand_ins.forget()

    assert two.run("--text", "lines.txt", "--language", "en", "--takes", 3).status == 0

    assert two.files("de/*") == german
    assert not {request.spoken for request in stand_ins.requests} & set(GERMAN)
    assert [(row["language"], row["voice"], row["takes"]) for row in two.table("voices")] == [
        ("en", "bob", "9"),
        ("de", "ann", "4"),
    ]


@pytest.mark.slow
def test_a_retake_uses_the_job_that_made_each_line(two, cli, stand_ins):
    two.run("--language", "de", "--seed", 3)
    two.run("--language", "en")
    outcome = cli("retake", "out", "--line", 1, "--takes", 1, "--json")
    assert (outcome.json["takes_made"], outcome.json["files"]) == (2, 5)
    assert [row["takes"] for row in two.table("lines")] == ["3", "2", "2", "3", "2"]
    assert two.run("--language", "de", "--seed", 3).json["takes_made"] == 0


@pytest.mark.slow
def test_an_unfinished_part_keeps_its_files_and_is_not_packed(two, cli, stand_ins):
    many = [f"Das ist Zeile {word}." for word in "abcdefghijklmnopqrstuvwx"]
    Path("de.txt").write_text("\n".join(many))
    presses = iter([press_ctrl_c])
    stand_ins.perform = lambda request: (next(presses, as_asked) if request.spoken == many[-1] else as_asked)(
        request
    )
    assert two.run("--language", "de").status == 130
    begun = two.files("de/*")

    assert two.run("--language", "en").status == 0

    assert begun and two.files("de/*") == begun
    cli("pack", "out", "--team", "us").assert_refused("run in de has not finished")
    two.run("--language", "de")
    assert cli("pack", "out", "--team", "us").status == 0


def test_chapters_run_one_by_one_give_the_book_that_one_run_would(project):
    write_book()
    book(project, "--out", "whole")
    for chapters in ("3", "1"):
        book(project, "--chapters", chapters)
    assert [each.title for each in mutagen.File("out/tale.m4b").chapters] == ["The Mill", "The Town"]
    assert book(project, "--chapters", "2").status == 0
    assert whole_book(project) == whole_book(project, "whole")


@pytest.mark.slow
def test_other_settings_for_one_chapter_leave_the_others_alone_and_retakes_follow(project, stand_ins, cli):
    write_book()
    book(project)
    before = project.files("chapters/*")
    stand_ins.forget()

    book(project, "--chapters", 2, "--seed", 7)

    after = project.files("chapters/*")
    assert [name for name in sorted(before) if before[name] != after[name]] == ["chapters/002-the-ford.mp3"]
    assert "Bells rang over the roofs." not in {request.spoken for request in stand_ins.requests}
    assert cli("retake", "out", "--line", 2, "--takes", 1, "--json").json["takes_made"] == 1
    assert project.files("chapters/00[23]*") == {name: after[name] for name in sorted(after)[1:]}


@pytest.mark.parametrize(
    ("edited", "chosen"),
    [
        (CHAPTERS | {"The Mill": ["A new start.", *CHAPTERS["The Mill"]]}, 1),
        ({"The Road": ["It was long."], **CHAPTERS}, 1),
        (CHAPTERS | {"The Town": ["Bells rang over the sea."]}, 1),
    ],
)
@pytest.mark.slow
def test_a_book_that_is_edited_between_its_parts_is_still_whole(project, edited, chosen):
    assert_whole_after_an_edit(project, CHAPTERS, edited, chosen)


@pytest.mark.slow
def test_a_deleted_chapter_goes_only_with_replace(project):
    write_book()
    book(project)
    write_book({title: CHAPTERS[title] for title in ("The Ford", "The Town")})
    book(project, "--chapters", 2).assert_refused("finished chapter 1")
    assert book(project, "--chapters", 2, "--replace").json["takes_made"] == 0
    book(project, "--out", "whole")
    assert whole_book(project) == whole_book(project, "whole")


@pytest.mark.slow
def test_a_chapter_that_was_being_redone_when_the_run_stopped_stays_in_the_book(project, stand_ins):
    write_book()
    book(project)
    presses = iter([press_ctrl_c])
    stand_ins.perform = lambda request: (next(presses, as_asked) if "water" in request.spoken else as_asked)(
        request
    )
    assert book(project, "--chapters", 2, "--seed", 7).status == 130
    assert book(project, "--chapters", 3, "--seed", 0).status == 0
    assert len(mutagen.File("out/tale.m4b").chapters) == len(project.files("chapters/*")) == 3


@pytest.mark.slow
def test_a_book_is_watermarked_all_through(project):
    pytest.importorskip("perth")
    write_book()
    book(project)
    assert "too: chapter 2, 3" in book(project, "--chapters", 1, "--watermark").err
    assert "earlier_jobs" not in record()


@pytest.mark.parametrize("damage", ["DELETE FROM jobs", "UPDATE jobs SET record = '{'", None])
@pytest.mark.slow
def test_a_store_that_loses_its_record_of_another_part_loses_none_of_its_files(two, damage):
    for language in ("de", "en"):
        two.run("--language", language)
    before = two.files("??/*") | two.files("metrics/lines.csv")
    if damage:
        with closing(sqlite3.connect("out/store/store.sqlite")) as database, database:
            database.execute(damage)
    else:
        os.truncate("out/store/store.sqlite", 100)

    assert two.run("--language", "en").status == 0
    assert two.files("??/*").items() <= before.items() and two.files("de/*")
    assert two.run("--language", "de").json["takes_made"] == 0
    assert two.files("??/*") | two.files("metrics/lines.csv") == before


def test_a_dry_run_works_while_the_folder_is_in_use(two):
    two.run("--language", "de")
    with open_store(Path("out")):
        assert two.run("--dry-run").status == 0


def stop_at(stand_ins, words):
    presses = iter([press_ctrl_c])
    stand_ins.perform = lambda request: (next(presses, as_asked) if words in request.spoken else as_asked)(
        request
    )


LONG_FORD = CHAPTERS | {"The Ford": [f"We passed stone {word}." for word in "abcdefghijklmnopqrstuvwx"]}
TWINS = {"One": ["The same words."], "One ": ["The same words."]}


@pytest.mark.parametrize(
    ("first", "edited", "chosen"),
    [
        (
            CHAPTERS,
            {
                "The Mill": CHAPTERS["The Mill"],
                "The Ford": ["We crossed at dawn."],
                "The Bank": CHAPTERS["The Ford"][1:],
                "The Town": CHAPTERS["The Town"],
            },
            1,
        ),
        (CHAPTERS, CHAPTERS | {"The Ford": ["All of it is new.", "Nobody slept."]}, 3),
        (TWINS, {"The Road": ["It was long."], **TWINS}, 1),
        (CHAPTERS, CHAPTERS | {"The Town": ["[voice:bob.wav] Bells rang over the roofs."]}, 1),
    ],
    ids=["split", "rewritten", "twins", "another voice"],
)
@pytest.mark.slow
def test_no_finished_chapter_is_dropped_or_left_stale_by_an_edit(project, first, edited, chosen):
    write_voice(Path("bob.wav"), pitch=130)
    assert_whole_after_an_edit(project, first, edited, chosen)


@pytest.mark.slow
def test_a_stopped_run_of_an_inserted_chapter_costs_no_other_chapter(project, stand_ins):
    write_book()
    book(project)
    write_book({"The Road": LONG_FORD["The Ford"], **CHAPTERS, "The Mill": ["The wheel turned all day."]})
    stop_at(stand_ins, "stone x")
    assert [book(project, "--chapters", 1).status for _ in range(2)] == [130, 0]
    book(project, "--out", "whole")
    assert whole_book(project) == whole_book(project, "whole")


@pytest.mark.slow
def test_a_begun_chapter_is_finished_by_the_next_run_and_a_retake_keeps_the_books_last_title(
    project, stand_ins, cli
):
    write_book(LONG_FORD)
    book(project, "--chapters", 1)
    book(project, "--chapters", 3, "--title", "A Tale")
    stop_at(stand_ins, "stone x")
    assert book(project, "--chapters", 2, "--title", "A Tale").status == 130
    cli("retake", "out", "--line", 2).assert_refused("has not finished")
    assert "too: chapter 2" in book(project, "--chapters", 3, "--title", "The Tale").err

    assert cli("retake", "out", "--line", 2, "--takes", 1).status == 0

    m4b = mutagen.File("out/tale.m4b")
    assert ([each.title for each in m4b.chapters], m4b["©nam"]) == (list(CHAPTERS), ["The Tale"])


@pytest.mark.parametrize("edited", [CHAPTERS | {"The Town": ["New."]}, dict(list(CHAPTERS.items())[:2])])
@pytest.mark.slow
def test_a_retake_refuses_when_another_jobs_chapter_has_changed(project, cli, edited):
    write_book()
    for chapters in (1, 3):
        book(project, "--chapters", chapters)
    before = whole_book(project)
    write_book(edited)
    cli("retake", "out", "--line", 2).assert_refused("text has changed")
    assert whole_book(project) == before


def test_an_edited_chapter_with_another_seed_is_not_remade_unasked(project):
    write_book()
    book(project, "--chapters", 2, "--seed", 7)
    write_book(CHAPTERS | {"The Ford": [*CHAPTERS["The Ford"], "One more."]})
    book(project, "--chapters", 1).assert_refused("--seed 7", "--replace")


@pytest.mark.slow
def test_an_edit_to_one_language_does_not_block_a_retake_in_another(two, cli):
    two.run()
    Path("de.txt").write_text("Etwas ganz anderes.")
    assert cli("retake", "out", "--line", 1, "--language", "en", "--takes", 1).status == 0


def test_one_file_written_anew_for_each_language_can_be_packed(project, cli):
    project.run("--takes", 1)
    project.write_lines(*GERMAN)
    project.run("--takes", 1, "--language", "de")
    assert sorted(cli("pack", "out", "--team", "us").out.split()) == ["out/us_de.zip", "out/us_en.zip"]
