"""The rules for running into a folder again: no finished audio changes or goes unless they say so."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

import besttake
from besttake.plan import plan, presets
from besttake.search import audition, candidates
from tests.commands.test_retake import SECOND, pin_the_worst
from tests.conftest import LINES
from tests.plan.test_folder_parts import CHAPTERS, book, record, stop_at, whole_book, write_book
from tests.support.finished_runs import copy_finished_run
from tests.support.stand_ins import Ready, StandInEngine, as_asked, press_ctrl_c, tone_saying, write_voice

OTHER = ("The tide came early.", "Go home.")
MANY = [f"This is line {word}." for word in "abcdefghijklmnopqrstuvwx"]


def on_disk():
    files = (path for path in Path("out").rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def assert_stops(stand_ins, command, *words):
    """With or without --dry-run, and before any work."""
    before = on_disk()
    stand_ins.forget()
    for flags in ((), ("--dry-run",)):
        command(*flags).assert_refused("--replace", *words)
    assert not stand_ins.loads and on_disk() == before


@pytest.fixture
def done(project, tmp_path_factory):
    project.configure("takes = 2")
    copy_finished_run(project, tmp_path_factory, "two-takes")
    return project


def test_a_dry_run_writes_nothing(done):
    before = on_disk()
    done.write_lines(*LINES, OTHER[0])
    assert [done.run("--dry-run", *flags).status for flags in ((), ("--weight", 1), ("--replace",))] == [
        0
    ] * 3
    assert on_disk() == before


@pytest.mark.parametrize("path", ["lines.txt", "other.txt"])
def test_another_text_stops_whatever_its_path_and_then_replaces(done, stand_ins, path):
    Path(path).write_text("\n".join([*OTHER, LINES[0]]))
    assert_stops(stand_ins, lambda *flags: done.run("--text", path, *flags), "lacks most", "en_003_ann.wav")
    Path(path).write_text("\n".join(OTHER))
    assert done.run("--text", path, "--replace").json["files"] == len(done.files("en/*")) == 2
    assert done.run("--text", path).status == 0


def test_a_line_with_most_of_its_words_is_still_there(done, stand_ins):
    done.write_lines("The bus is early.", "We walked home in the sun!", OTHER[1])
    assert done.run().json["takes_made"] == 3 * 2


def test_lines_with_no_file_are_told_apart_by_their_words(project):
    besttake.render("job.toml", lines=list(LINES), takes=1)
    assert besttake.render("job.toml", lines=[*LINES[1:], OTHER[0]], takes=1).files == 3
    with pytest.raises(besttake.InputError, match="lacks most"):
        besttake.render("job.toml", lines=["Quite new."], takes=1)
    assert besttake.render("job.toml", lines=["Quite new."], takes=1, replace=True).files == 1


def test_a_voice_is_added_and_one_that_is_left_out_stops(done, stand_ins):
    write_voice(Path("voices/bob.wav"), pitch=130)
    assert done.run().json["files"] == 6
    assert_stops(stand_ins, lambda *flags: done.run("--voices", "voices/bob.wav", *flags), "lacks ann")
    assert done.run("--voices", "voices/bob.wav", "--replace").json["files"] == 3


def test_another_recording_under_a_voices_name_stops_in_any_language(done, stand_ins):
    write_voice(Path("voices/ann.wav"), pitch=150)
    Path("de.txt").write_text("Der Bus kommt.")
    assert_stops(stand_ins, done.run, "ann", "another recording")
    assert_stops(
        stand_ins, lambda *f: done.run("--text", "de.txt", "--language", "de", *f), "another recording"
    )
    assert done.run("--replace").json["takes_reused"] == 0


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (("--seed", 5), "--seed 5"),
        (("--lexicon", "words"), "--lexicon"),
        (("--slice-length", 6, "--fixed-edges"), "--fixed-edges, --slice-length 6"),
        (("--engine", "stand-in:second"), None),
    ],
)
def test_a_setting_that_is_not_mentioned_again_stops_and_is_named(project, stand_ins, flags, named):
    Path("words").write_text("rain = reign\n")
    project.configure("takes = 1\naudition = 0")
    project.run(*flags)
    if not named:  # The job file gives another.
        assert project.run().json["takes_made"] == 3
        return
    assert_stops(stand_ins, project.run, named)
    project.configure("takes = 1")
    assert_stops(stand_ins, lambda *more: project.run(*flags, *more), "audition = 0")
    assert [project.run("--replace").status, project.run().status] == [0, 0]


def test_to_name_a_default_or_to_stop_naming_it_changes_nothing(done, stand_ins):
    assert done.run("--seed", 0, "--weight", 0.5, "--device", "cpu", "--strict").status == 0
    assert done.run().status == 0 and not stand_ins.loads


def test_an_edited_lexicon_entry_remakes_its_lines_but_not_a_pinned_one(project, stand_ins):
    pin_the_worst(project, lambda *flags: project.cli("retake", "out", "--json", *flags))
    before = project.files("en/*")
    Path("words").write_text("rain = reign\ncoat = goat\n")
    outcome = project.run("--lexicon", "words")
    assert "lines.txt:2: it keeps the words of its pinned take" in outcome.err
    assert [before[name] == data for name, data in sorted(project.files("en/*").items())] == [
        True,
        True,
        False,
    ]


def test_the_files_of_an_unfinished_run_are_guarded_too(project, stand_ins):
    project.write_lines(*MANY)
    stop_at(stand_ins, MANY[-1])
    assert project.run("--takes", 1).status == 130
    project.write_lines(*OTHER)
    assert_stops(stand_ins, lambda *flags: project.run("--takes", 1, *flags), "en_001_ann.wav")


def test_a_run_that_was_stopped_before_any_line_leaves_no_setting_to_repeat(done, stand_ins):
    stop_at(stand_ins, "")
    assert done.run("--seed", 9).status == 130
    assert done.run().json["takes_made"] == 0


@pytest.mark.slow
def test_another_book_another_narrator_and_a_text_all_stop(project, stand_ins):
    write_book()
    write_book({title: ["Quite another story is told here.", "It ends."] for title in CHAPTERS}, "b/tale.md")
    write_voice(Path("bob.wav"), pitch=130)
    book(project)

    assert_stops(stand_ins, lambda *flags: book(project, *flags, path="b/tale.md"), "finished chapter 1, 2")
    by_bob = "book", "tale.md", "--job", "job.toml", "--takes", 1, "--voice", "bob.wav", "--chapters", 2
    assert_stops(stand_ins, lambda *flags: project.cli(*by_bob, *flags), "lacks ann")
    assert_stops(stand_ins, project.run, "holds a book")
    write_voice(Path("voices/ann.wav"), pitch=150)
    assert_stops(stand_ins, lambda *flags: book(project, "--chapters", 2, *flags), "another recording")

    assert book(project, "--replace", "--chapters", 2).status == 0
    assert list(project.files("chapters/*")) == ["chapters/002-the-ford.mp3"]


def test_a_chapter_without_the_books_notes_or_title_stops(project, stand_ins):
    Path("tale.md").write_text("## One\n\nWe ran.[^1]\n\n[^1]: It was far.\n\n## Two\n\nWe sat down.\n")
    book(project, "--chapters", 1, "--notes")
    assert_stops(stand_ins, lambda *flags: book(project, "--chapters", 2, *flags), "--notes")
    assert book(project, "--chapters", 1, "--notes", "--title", "Away").json["takes_made"] == 0
    assert_stops(stand_ins, lambda *flags: book(project, "--notes", *flags), "--title Away")


def test_a_script_of_one_chapter_over_the_rendered_one_stops(project, stand_ins):
    write_book()
    export = "book", "tale.md", "--export", "script.md", "--replace"
    project.cli(*export)
    book(project, path="script.md")
    before = whole_book(project)
    project.cli(*export, "--chapters", 2)
    assert_stops(stand_ins, lambda *flags: book(project, *flags, path="script.md"), "finished chapter 1, 3")
    project.cli(*export)
    assert book(project, path="script.md").status == 0 and whole_book(project) == before


def change_the_engine(patch):
    patch.setattr(StandInEngine, "settings", lambda *_: {"method": 2})


def change_the_hubs_weights(patch):
    fetch = Ready.fetch
    patch.setattr(
        Ready, "fetch", lambda files: replace(fetch(files), revision=files.source.replace("first", "next"))
    )


def change_a_spoken_form(patch):
    split = plan.split_line
    patch.setattr(plan, "split_line", lambda text, **given: split(text.replace("rain", "reign"), **given))


def change_the_score(patch):
    patch.setattr(candidates, "score", lambda similarity, *others: -similarity)


def change_the_audition(patch):
    order = audition.farthest_first
    patch.setattr(audition, "farthest_first", lambda *given: order(*given)[::-1])


CHANGES = [change_the_engine, change_the_hubs_weights, change_a_spoken_form, change_the_score]


@pytest.mark.parametrize("change", [*CHANGES, change_the_audition])
def test_finished_lines_stay_under_a_new_release_even_as_they_move(done, stand_ins, monkeypatch, change):
    before = done.files("en/*")
    done.cli("prune", "out")
    change(monkeypatch)
    done.write_lines(OTHER[0], *LINES)

    outcome = done.run()

    assert [done.files(f"en/en_00{n}_ann.wav").popitem()[1] for n in (2, 3, 4)] == list(
        map(before.get, sorted(before))
    )
    assert outcome.err.count("may sound different") == (change in CHANGES[:2])
    assert not {request.spoken for request in stand_ins.requests} & set(LINES)


@pytest.mark.parametrize("change", CHANGES)
def test_replace_searches_again_with_the_new_release_and_a_pin_holds(project, monkeypatch, change):
    pin_the_worst(project, lambda *flags: project.cli("retake", "out", "--json", *flags))
    before = project.files("en/*")
    change(monkeypatch)
    assert "may sound different" not in project.run("--replace").err
    assert project.files(SECOND) == {SECOND: before[SECOND]}
    assert (project.files("en/*") == before) == (change is change_a_spoken_form)
    assert [row["pinned"] for row in project.table("lines")] == ["0", "1", "0"]


def test_a_run_that_is_stopped_leaves_the_folder_its_lines(done, stand_ins, monkeypatch):
    before = done.files("en/*")
    change_the_engine(monkeypatch)
    done.write_lines(*OTHER)
    stop_at(stand_ins, "")
    assert done.run("--replace").status == 130
    assert_stops(stand_ins, done.run, "lacks most")
    done.write_lines(*LINES)
    assert done.run().status == 0 and not stand_ins.requests and done.files("en/*") == before


@pytest.mark.slow
def test_a_stopped_change_of_narrator_costs_no_chapter(project, stand_ins):
    write_book()
    write_voice(Path("bob.wav"), pitch=130)
    book(project)
    before = project.files("chapters/*")
    stop_at(stand_ins, "")
    other = "--job", "job.toml", "--voice", "bob.wav", "--chapters", 1, "--replace"
    assert project.cli("book", "tale.md", *other).status == 130
    assert book(project, "--chapters", 1).status == 0 and project.files("chapters/*") == before


def test_a_retake_under_a_new_release_keeps_the_old_take_if_it_is_the_best(done, stand_ins, monkeypatch):
    before = done.files("en/*")
    change_the_engine(monkeypatch)
    stand_ins.perform = lambda request: as_asked(request, "Wee walk tome")
    outcome = done.cli("retake", "out", "--line", 2, "--takes", 1)
    assert "may sound different" in outcome.err and LINES[1] in {each.spoken for each in stand_ins.requests}
    assert done.files("en/*") == before


def test_a_new_default_engine_speaks_only_new_lines_and_a_retake_keeps_the_old(
    project, stand_ins, monkeypatch
):
    def prefer(engine):
        preset = presets.Preset(False, "ear", "reader", "reader", [engine], quality="none")
        monkeypatch.setitem(presets.PRESETS, "cpu", preset)

    Path("job.toml").write_text(Path("job.toml").read_text().replace('engine = "stand-in"', "takes = 1"))
    prefer("stand-in")
    project.run()
    prefer("rolling")
    project.write_lines(*LINES, OTHER[0])
    assert "may sound different" in project.run().err
    assert project.cli("retake", "out", "--line", 1, "--takes", 1).status == 0
    assert [row["engine"] for row in project.table("lines")] == ["stand-in"] * 3 + ["rolling"]
    assert record()["earlier_jobs"][0]["models"]["en"]["engines"][0]["name"] == "stand-in"


def test_a_pruned_take_that_is_made_again_otherwise_leaves_the_earlier_jobs_winners(project, stand_ins, cli):
    """On a GPU no take is the same twice. These come out as like the voice as can be."""
    project.run("--takes", 3, "--quality", "none")
    before = project.files()
    cli("prune", "out")
    stand_ins.perform = lambda request: tone_saying(request.spoken, as_asked(request).seconds - 0.6, 200)

    assert "being made again" in project.run("--takes", 3, "--quality", "critic", "--quality-weight", 1).err
    rated = project.files()

    assert project.run("--takes", 3, "--quality-weight", 0.2).json["takes_made"] == 0
    assert project.files() == before != rated
    assert project.run("--takes", 3, "--quality", "critic", "--quality-weight", 1).json["takes_made"] == 0
    assert project.files() == rated


def test_a_retake_needs_the_same_recording_and_no_text(project, stand_ins, cli):
    Path("words").write_text("rain = reign\n")
    project.run("--takes", 2, "--lexicon", "words")
    for name in ("words", "lines.txt"):
        Path(name).unlink()
    write_voice(Path("voices/bob.wav"), pitch=130)
    stand_ins.forget()
    assert cli("retake", "out", "--line", 2, "--takes", 1, "--json").json["files"] == 3
    assert [request.spoken for request in stand_ins.requests] == ["We walked home in the reign."]
    write_voice(Path("voices/ann.wav"), pitch=150)
    cli("retake", "out", "--line", 2).assert_refused("recording of ann has changed")


def test_pack_notices_a_changed_text_but_not_one_that_is_gone_or_only_saved_again(done, cli):
    pack = "pack", "out", "--team", "us"
    Path("lines.txt").write_bytes("\r\n\r\n".join(LINES).encode("utf-8-sig"))
    assert cli(*pack).status == 0
    for lines in (LINES[:2], (*LINES, OTHER[0]), (OTHER[0], *LINES[1:]), ()):
        done.write_lines(*lines)
        cli(*pack).assert_refused("lines.txt: changed since")
    Path("lines.txt").unlink()
    assert cli(*pack).status == 0


def test_a_resumed_runs_record_has_the_takes_and_seconds_of_all_its_runs(project, stand_ins, monkeypatch):
    whole = project.run("--out", "whole").json
    stand_ins.forget()
    # A clock that moves by a minute with each take, and at no other time.
    clock = type("Clock", (), {"monotonic": lambda: 60 * len(stand_ins.requests)})
    monkeypatch.setattr("besttake.run.progress.time", clock)
    presses = iter([press_ctrl_c])
    stand_ins.perform = lambda request: (
        next(presses, as_asked) if len(stand_ins.batches) == 6 else as_asked
    )(request)
    assert project.run().status == 130
    assert project.run().json["takes_made"] < whole["takes_made"]

    counts, runs = record()["counts"], record()["runs"]
    assert (counts["takes_made"], counts["takes_reused"]) == (whole["takes_made"], 0)
    assert (len(runs), record()["seconds"]["total"]) == (2, 60 * len(stand_ins.requests))
    assert record()["speech_s"] == pytest.approx(
        json.loads(Path("whole/run.json").read_bytes())["speech_s"], abs=0.02
    )


def test_the_record_holds_no_absolute_path(project, tmp_path):
    (tmp_path / "weights").mkdir()
    Path("words").write_text("rain = reign\n")
    flags = "--text", tmp_path / "lines.txt", "--voices", tmp_path / "voices", "--out", tmp_path / "out"
    flags += "--engine", f"stand-in:{tmp_path / 'weights'}", "--lexicon", tmp_path / "words", "--takes", 1
    assert project.run(*flags).status == 0
    assert tmp_path.name not in Path("out/run.json").read_text()
    assert record()["settings"]["engine"] == ["stand-in:weights"]
    assert project.cli("retake", "out", "--line", 1, "--takes", 1).status == 0
    assert project.cli("distill", "out", "--out", "set", "--min-score", 0).status == 0


def test_a_manifests_new_id_moves_its_file_and_another_voice_stops(project, stand_ins):
    write_voice(Path("bob.wav"), pitch=130)

    def run(row, *flags):
        Path("rows.csv").write_text(f"id|voice|text\n{row}|{LINES[0]}\n")
        return project.run("--text", "rows.csv", "--takes", 1, *flags)

    run("a|bob.wav")
    (audio,) = project.files("en/*").values()
    assert run("b|bob.wav").json["takes_made"] == 0 and project.files("en/*") == {"en/b.wav": audio}
    assert project.cli("retake", "out", "--line", 1, "--takes", 1).status == 0
    assert_stops(stand_ins, lambda *flags: run("b|ann", *flags), "lacks bob")
