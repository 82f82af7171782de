"""Chapters' MP3s appear while the rest of the book is spoken."""

import threading
from pathlib import Path

import pytest
from mutagen.mp3 import MP3

from besttake.books.audio import track_encoder, tracks
from besttake.books.audio.mp3_files import Mp3Files
from tests.support.stand_ins import as_asked, press_ctrl_c, write_voice

BOOK = "# The Mill\n\nThe bus is late. We walked home.\n\n# The Ford\n\nRain fell all night.\n\nIt rose.\n"
MILL, FORD = "chapters/001-the-mill.mp3", "chapters/002-the-ford.mp3"
PATIENCE_S = 30
"""Only a failing test waits so long."""


@pytest.fixture
def book(project):
    def render(*flags, text=BOOK):
        Path("mill.md").write_text(text, encoding="utf-8")
        return project.book("mill.md", "--takes", 1, *flags)

    return render


@pytest.fixture
def encoded(monkeypatch):
    """The title of each track that has been encoded as an MP3, and the thread that did it."""
    done, encode = [], track_encoder.TrackEncoder.encode_mp3

    def record(self, track, path):
        result = encode(self, track, path)
        done.append((track.title, threading.current_thread()))
        return result

    monkeypatch.setattr(track_encoder.TrackEncoder, "encode_mp3", record)
    return done


@pytest.fixture
def interrupt(book, stand_ins, monkeypatch):
    """Render the book, and press Ctrl-C in its last line, once an MP3 has been placed."""
    placed, place = threading.Event(), Mp3Files.place_early
    monkeypatch.setattr(Mp3Files, "place_early", lambda *given: (place(*given), placed.set()))

    def perform(request):
        if "rose" in request.spoken:
            stand_ins.perform = as_asked
            placed.wait(PATIENCE_S)
            return press_ctrl_c(request)
        return as_asked(request)

    def render(*flags, text=BOOK):
        placed.clear()
        stand_ins.perform = perform
        # The stand-in worker has one thread, so the first chapter has to be judged before it gets this far.
        filler = " ".join(f"Boat {number} came in." for number in range(24))
        outcome = book(*flags, text=text.replace("It rose.", f"{filler} It rose."))
        assert outcome.status == 130 and placed.is_set()
        return outcome

    return render


def repeat(project, *flags):
    outcome = project.book("mill.md", "--takes", 1, *flags)
    assert outcome.status == 0, outcome.err
    return outcome


def book_files(project, out="out"):
    patterns = "mill.*", "chapters/*", "metrics/*", "run.json", "report.html"
    return {name: data for pattern in patterns for name, data in project.files(pattern, out).items()}


@pytest.mark.slow
def test_a_chapter_outlives_ctrl_c_and_is_encoded_once_to_the_same_bytes(project, interrupt, encoded):
    assert f"Chapter 1 is ready: out/{MILL}" in interrupt().err
    early = book_files(project)
    assert list(early) == [MILL]

    outcome = repeat(project)

    assert "Chapter 1 is ready" not in outcome.err and f"Chapter 2 is ready: out/{FORD}" in outcome.err
    assert [title for title, _ in encoded] == ["The Mill", "The Ford"]
    assert threading.main_thread() not in {thread for _, thread in encoded}
    (project.out / MILL).unlink()
    assert project.cli("retake", "out", "--line", 5, "--takes", 1).status == 0
    assert (project.out / MILL).read_bytes() == early[MILL]


@pytest.mark.slow
def test_lines_are_spoken_in_the_books_order_across_voices(project, interrupt):
    write_voice(Path("bob.wav"), pitch=130)
    text = BOOK.replace("We walked home.", "[voice:bob]We walked home.[/voice]")
    interrupt("--voice", "bob.wav", text=text)
    assert list(book_files(project)) == [MILL]
    rows = repeat(project, "--voice", "bob.wav", "--stream").objects
    assert [row["line"] for row in rows] == list(range(1, len(rows) + 1))
    assert [row["voice"] for row in rows[:4]] == ["ann", "ann", "bob", "ann"]


@pytest.mark.parametrize("flags", [(), ("--replace", "--seed", 7)])
@pytest.mark.slow
def test_an_interrupted_run_leaves_a_finished_book_as_it_was(project, book, interrupt, encoded, flags):
    book(text=BOOK.replace("It rose.", "It fell."))
    finished, waiting = book_files(project), Path("out/store/tracks/001-the-mill.mp3")
    encoded.clear()

    assert f"ready: {waiting}" in interrupt(*flags, text=BOOK.replace("bus", "train")).err

    assert book_files(project) == finished
    new = waiting.read_bytes()
    assert "warning" not in repeat(project, *flags).err
    assert (project.out / MILL).read_bytes() == new != finished[MILL] and not waiting.exists()
    assert [title for title, _ in encoded] == ["The Mill", "The Ford"]


@pytest.mark.slow
def test_a_chapter_of_an_unfinished_book_is_replaced_at_once(project, interrupt):
    interrupt()
    before = book_files(project)
    assert f"ready: out/{MILL}" in interrupt("--seed", 7).err
    assert book_files(project)[MILL] != before[MILL]


@pytest.mark.slow
def test_more_chapters_appear_beside_a_finished_book(project, book, interrupt):
    text = f"{BOOK}\n# The End\n\nAll was well.\n"
    filler = " ".join(f"Boat {number} came in." for number in range(24))
    book("--chapters", 3, text=text.replace("It rose.", f"{filler} It rose."))
    finished = book_files(project)
    interrupt("--chapters", "1-2", text=text)
    now = book_files(project)
    assert now.pop(MILL) and now == finished
    repeat(project, "--chapters", 3)
    assert sorted(project.files("chapters/*")) == [MILL, FORD, "chapters/003-the-end.mp3"]


@pytest.mark.slow
def test_an_early_chapter_is_protected_from_another_book_and_removed_once_renamed(project, book, interrupt):
    interrupt()
    Path("other.md").write_text("# Other\n\nQuite another story is told here.\n")
    project.book("other.md").assert_refused("--replace", "finished chapter 1")
    assert book("--replace", text=BOOK.replace("The Mill", "The Barn")).status == 0
    assert sorted(project.files("chapters/*")) == ["chapters/001-the-barn.mp3", FORD]


@pytest.mark.slow
def test_a_long_chapters_first_part_does_not_wait_for_its_last_line(project, interrupt, encoded, monkeypatch):
    monkeypatch.setattr(tracks, "MAX_TRACK_S", 10)
    interrupt(text=BOOK.replace("# The Ford", ""))
    assert MP3(project.out / MILL).info.length < 10.1
    repeat(project)
    titles = [title for title, _ in encoded]
    assert len(titles) == len(set(titles)) == len(project.files("chapters/*")) > 2


def test_a_chapter_whose_last_line_has_no_take_is_still_encoded_once(project, book, stand_ins, encoded):
    stand_ins.perform = lambda request: as_asked(request, stretch=9 if "walked" in request.spoken else 1)
    assert book().status == 1
    assert sorted(title for title, _ in encoded) == ["The Ford", "The Mill"]


@pytest.mark.slow
def test_a_watermarked_chapter_is_encoded_once(book, encoded):
    pytest.importorskip("perth")
    assert book("--watermark").status == 0
    assert sorted(title for title, _ in encoded) == ["The Ford", "The Mill"]


def test_a_failure_to_encode_is_reported_and_leaves_no_part_of_a_file(project, book, monkeypatch):
    def fail(path, *_):
        path.write_bytes(b"half")
        raise OSError(5, "Input/output error")

    monkeypatch.setattr(track_encoder, "write_mp3", fail)
    outcome = book()
    assert outcome.status == 1 and "Input/output error" in outcome.err and not project.files("chapters/*")
