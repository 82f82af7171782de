"""No finished audio is removed or remade unless the user says so."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

import besttake
from besttake.folder import jobs
from besttake.plan import plan, presets
from besttake.run import rerun
from besttake.search import audition, candidates
from tests.conftest import LINES
from tests.folder.test_parts import CHAPTERS, book, record, write_book
from tests.run.test_retake import SECOND, pin_the_worst
from tests.support.stand_ins import Ready, StandInEngine, as_asked, press_ctrl_c, write_voice

OTHER = ("The tide came early.", "Go home.")


def on_disk():
    files = (path for path in Path("out").rglob("*") if path.is_file() and "besttake." not in path.name)
    return {path: path.read_bytes() for path in files}


def assert_stops(stand_ins, command, *words):
    """With or without --dry-run, and before any work."""
    before = on_disk()
    stand_ins.forget()
    for flags in ((), ("--dry-run",)):
        outcome = command(*flags)
        assert outcome.status == 2, outcome.err
        assert all(word in outcome.err.splitlines()[-1] for word in ("--replace", *words)), outcome.err
    assert not stand_ins.loads
    assert {k: v for k, v in on_disk().items() if k.suffix != ".sqlite"} == {
        k: v for k, v in before.items() if k.suffix != ".sqlite"
    }


@pytest.fixture
def done(project):
    project.configure("takes = 2")
    project.run()
    return project


@pytest.fixture
def upgrade(monkeypatch):
    def to_a_new_release():
        for module in (jobs, rerun):
            monkeypatch.setattr(module, "release_key", lambda: "another")
        return monkeypatch

    return to_a_new_release


def test_another_text_stops_and_then_replaces(done, stand_ins):
    Path("other.txt").write_text("\n".join(OTHER))
    assert_stops(
        stand_ins,
        lambda *flags: done.run("--text", "other.txt", *flags),
        "another text, lines.txt",
        "en_003_ann.wav",
    )
    assert done.run("--text", "other.txt", "--replace", "--dry-run").status == 0
    assert len(done.files("en/*")) == 3
    assert done.run("--text", "other.txt", "--replace").json["files"] == len(done.files("en/*")) == 2
    assert done.run("--text", "other.txt").status == 0


def test_other_voices_or_fewer_stop_and_only_their_files_are_listed(done, stand_ins):
    write_voice(Path("voices/bob.wav"), pitch=130)
    assert done.run().json["files"] == 6
    command = lambda *flags: done.run("--voices", "voices/bob.wav", *flags)  # noqa: E731
    assert_stops(stand_ins, command, "other voices, ann", "en_001_ann.wav")
    assert "bob.wav" not in command().err
    assert command("--replace").json["files"] == 3


def test_an_edit_a_move_a_longer_copy_and_a_new_recording_need_no_flag(done):
    done.write_lines(*OTHER, LINES[2])
    assert done.run().status == 0
    Path("longer.txt").write_text("\n".join([*OTHER, *LINES]))
    assert done.run("--text", "longer.txt").status == 0
    Path("longer.txt").unlink()
    Path("moved.txt").write_text("\n".join(LINES))
    assert done.run("--text", "moved.txt").json["files"] == 3
    write_voice(Path("voices/ann.wav"), pitch=150)
    assert done.run("--text", "moved.txt").json["takes_reused"] == 0


def test_a_text_of_the_same_name_from_another_working_folder_is_another_text(done, stand_ins, monkeypatch):
    Path("b").mkdir()
    Path("b/lines.txt").write_text("\n".join(OTHER))
    monkeypatch.chdir("b")
    done.cli("run", "../job.toml", "--text", "lines.txt").assert_refused("another text")


def test_lines_with_no_file_are_told_apart_by_their_words(project):
    besttake.render("job.toml", lines=list(LINES), takes=1)
    assert besttake.render("job.toml", lines=[*LINES[1:], OTHER[0]], takes=1).files == 3
    with pytest.raises(besttake.InputError, match="another text"):
        besttake.render("job.toml", lines=["Quite new."], takes=1)
    assert besttake.render("job.toml", lines=["Quite new."], takes=1, replace=True).files == 1


def test_the_files_of_an_unfinished_run_are_guarded_too(project, stand_ins):
    many = [f"This is line {word}." for word in "abcdefghijklmnopqrstuvwx"]
    project.write_lines(*many)
    presses = iter([press_ctrl_c])
    stand_ins.perform = lambda request: (next(presses, as_asked) if request.spoken == many[-1] else as_asked)(
        request
    )
    assert project.run("--takes", 1).status == 130
    Path("other.txt").write_text("\n".join(OTHER))
    assert_stops(stand_ins, lambda *flags: project.run("--text", "other.txt", *flags), "en_001_ann.wav")


def test_two_books_of_one_name_another_narrator_and_a_list_all_stop(project, stand_ins):
    write_book(path="a/tale.md")
    write_book({title: ["Quite another story is told here."] for title in CHAPTERS}, "b/tale.md")
    write_voice(Path("bob.wav"), pitch=130)
    book(project, path="a/tale.md")

    assert_stops(
        stand_ins,
        lambda *flags: book(project, *flags, path="b/tale.md"),
        "another book",
        "tale.m4b",
        "001-the-mill",
    )
    by_bob = "book", "a/tale.md", "--job", "job.toml", "--voice", "bob.wav", "--chapters", 2
    assert_stops(stand_ins, lambda *flags: project.cli(*by_bob, *flags), "other voices, ann", "003-the-town")
    assert_stops(stand_ins, project.run, "tale.m4b")

    assert book(project, "--replace", "--chapters", 2, path="b/tale.md").status == 0
    assert list(project.files("chapters/*")) == ["chapters/002-the-ford.mp3"]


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


CHANGES = [change_the_engine, change_the_hubs_weights, change_a_spoken_form, change_the_score]


@pytest.mark.parametrize("change", CHANGES)
def test_a_new_method_remakes_nothing_until_it_is_allowed_to(done, stand_ins, upgrade, cli, change):
    before = done.files("en/*")
    change(upgrade())

    assert_stops(stand_ins, done.run, "would remake", "en_002_ann.wav")
    cli("retake", "out", "--line", 2).assert_refused("changed since the run")
    for command in ("report out", "pack out --team us", "distill out --out set --min-score 0", "prune out"):
        assert cli(*command.split()).status == 0

    assert done.run("--replace").status == 0
    assert done.files(SECOND) != {SECOND: before[SECOND]}
    assert done.run().json["takes_made"] == 0


@pytest.mark.parametrize("is_finished", [True, False])
def test_a_search_that_picks_other_slices_stops_and_loses_no_take(project, stand_ins, upgrade, is_finished):
    def stored_takes():
        with closing(sqlite3.connect("out/store/store.sqlite")) as database:
            return set(database.execute("SELECT * FROM takes"))

    many = [f"This is line {word}." for word in "abcdefghijklmnopqrstuvwx"]
    project.write_lines(*many)
    project.configure("takes = 1\naudition = 2")
    presses = iter([] if is_finished else [press_ctrl_c])
    stand_ins.perform = lambda request: (next(presses, as_asked) if request.spoken == many[-1] else as_asked)(
        request
    )
    assert project.run().status == (0 if is_finished else 130)
    files, takes, order = project.files("en/*"), stored_takes(), audition.farthest_first
    patch = upgrade()
    patch.setattr(audition, "farthest_first", lambda *given: order(*given)[::-1])

    assert_stops(stand_ins, project.run, "would remake", "en_001_ann.wav")
    assert project.run("--replace").json["files"] == len(many)
    assert files.items() - project.files("en/*").items()
    assert takes < stored_takes()

    patch.setattr(audition, "farthest_first", order)
    stand_ins.forget()
    assert project.run("--replace").status == 0
    assert files.items() <= project.files("en/*").items()
    assert not {request.spoken for request in stand_ins.requests} & set(many[: len(files) // 2])


def test_only_the_lines_that_would_change_are_listed(done, upgrade):
    change_a_spoken_form(upgrade())
    assert (
        "makes 1 of its finished lines differently. This job would remake en/en_002_ann.wav. "
        in done.run().err
    )


def test_a_new_release_with_the_same_methods_needs_no_flag_even_after_a_prune_or_an_edit(done, upgrade, cli):
    cli("prune", "out")
    upgrade()
    done.write_lines(OTHER[0], *LINES)
    assert done.run().json["takes_made"] == 2


def test_a_change_of_the_users_own_is_no_way_round_and_one_that_asks_for_new_takes_is(
    done, stand_ins, upgrade
):
    upgrade()
    assert done.run("--dry-run", "--takes", 3).status == 0
    change_the_engine(upgrade())
    assert_stops(stand_ins, lambda *flags: done.run("--takes", 3, *flags), "would remake")
    assert done.run("--seed", 1).json["takes_reused"] == 0


def test_a_setting_that_was_left_to_a_default_which_has_changed_stops(done, stand_ins):
    """The run is recorded as if its release had had another default."""
    done.run("--seed", 4)
    with sqlite3.connect("out/store/store.sqlite") as database:
        database.execute("UPDATE jobs SET record = json_remove(record, '$.given.seed')")
    database.close()
    assert_stops(stand_ins, done.run, "would remake")


def test_a_new_default_engine_stops_and_naming_the_old_one_goes_on(project, stand_ins, monkeypatch):
    def prefer(engine):
        monkeypatch.setitem(
            presets.PRESETS, "cpu", presets.Preset(False, "ear", "reader", "reader", [engine], quality="none")
        )

    Path("job.toml").write_text(Path("job.toml").read_text().replace('engine = "stand-in"', "takes = 1"))
    prefer("stand-in")
    project.run()
    prefer("rolling")
    assert_stops(stand_ins, project.run, "spoken by stand-in", "default is now rolling")
    project.cli("retake", "out", "--line", 1).assert_refused("default engine")
    assert project.run("--engine", "stand-in").json["takes_made"] == 0


def test_a_presets_new_recogniser_stops_the_run_and_naming_the_former_keeps_every_file(
    project, stand_ins, monkeypatch
):
    def prefer(asr):
        monkeypatch.setitem(presets.PRESETS, "cpu", replace(presets.PRESETS["cpu"], english_asr=asr))

    Path("job.toml").write_text(Path("job.toml").read_text().replace('asr = "reader"', ""))
    prefer("reader")
    project.run()
    before = project.files()
    prefer(project.add_recogniser("newer")[1])
    assert_stops(stand_ins, project.run, "transcribed by reader, which --asr would keep")
    assert project.run("--asr", "reader").json["takes_made"] == 0
    assert project.files() == before


@pytest.mark.parametrize("change", CHANGES)
def test_a_pin_outlasts_a_new_method(project, upgrade, change):
    pin_the_worst(project, lambda *flags: project.cli("retake", "out", "--json", *flags))
    pinned = project.files(SECOND)
    change(upgrade())
    assert "pinned" not in project.run("--replace").err
    assert project.files(SECOND) == pinned
    assert [row["pinned"] for row in project.table("lines")] == ["0", "1", "0"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda: write_voice(Path("voices/ann.wav"), pitch=150), "recording of ann"),
        (lambda: Path("voices/ann.wav").rename("voices/anna.wav"), "recording of ann"),
        (lambda: Path("words").write_text("coat = goat\n"), "lexicon"),
    ],
)
def test_a_retake_refuses_when_what_decides_the_takes_has_changed(project, stand_ins, change, words):
    Path("words").write_text("rain = reign\n")
    project.run("--takes", 2, "--lexicon", "words")
    project.cli("retake", "out", "--line", 1, "--pick", 2)
    before = project.files()
    change()
    stand_ins.forget()
    project.cli("retake", "out", "--line", 2).assert_refused(words, "changed since the run")
    assert (project.files(), stand_ins.loads) == (before, [])


def test_a_retake_speaks_no_voice_that_was_added_since(done, stand_ins):
    write_voice(Path("voices/bob.wav"), pitch=130)
    assert done.cli("retake", "out", "--line", 1, "--takes", 1, "--json").json["files"] == 3


def test_pack_notices_a_changed_text_but_not_one_that_is_gone_or_only_saved_again(done, cli):
    pack = "pack", "out", "--team", "us"
    Path("lines.txt").write_bytes("\r\n\r\n".join(LINES).encode("utf-8-sig"))
    assert cli(*pack).status == 0
    for lines in (LINES[:2], (*LINES, OTHER[0]), (OTHER[0], *LINES[1:]), ()):
        done.write_lines(*lines)
        cli(*pack).assert_refused("lines.txt: changed since")
    Path("lines.txt").unlink()
    assert cli(*pack).status == 0


def test_pack_notices_a_changed_text_in_format_1(cli, stand_ins):
    shutil.copytree(Path(__file__).parents[1] / "store/format-1", ".", dirs_exist_ok=True)
    Path("lines.txt").write_text("Go away.\nStay here.\n")
    cli("pack", "out", "--team", "us").assert_refused("changed since")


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


@pytest.mark.parametrize("other", ["a|bob.wav", "b|ann"])
def test_another_manifest_with_the_same_texts_and_other_voices_or_ids_stops(project, stand_ins, other):
    write_voice(Path("bob.wav"), pitch=130)
    Path("one.csv").write_text(f"id|voice|text\na|ann|{LINES[0]}\n")
    Path("two.csv").write_text(f"id|voice|text\n{other}|{LINES[0]}\n")
    project.run("--text", "one.csv", "--takes", 1)
    assert_stops(stand_ins, lambda *flags: project.run("--text", "two.csv", *flags), "en/a.wav")


def test_a_folder_with_no_record_of_its_lines_and_a_voice_by_path_runs_again(project):
    write_voice(Path("bob.wav"), pitch=130)
    Path("lines.txt").write_text(f"text|voice\n{LINES[0]}|bob.wav\n{LINES[1]}|\n")
    project.run("--takes", 1)
    with sqlite3.connect("out/store/store.sqlite") as database:
        database.executescript("DROP TABLE jobs; DROP TABLE lines")
    database.close()
    assert "not made with the present default of takes" in project.run().err
    assert project.run("--takes", 1).json["takes_made"] == 0
