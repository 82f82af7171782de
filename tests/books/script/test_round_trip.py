"""A script reads as its book does."""

import tempfile
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from besttake.books import cover
from besttake.books.parse import source
from besttake.books.parse.reader import read_book
from besttake.books.script.export import export_script
from besttake.errors import InputError
from besttake.job import load_job
from besttake.plan.assignments import job_lines
from besttake.text.document import Block, BlockKind, Document, Omission
from tests.books.epubs import write_epub
from tests.books.parse.test_pdf import Pdf, prose
from tests.books.parse.test_word import p, style, styled, write_word

SHARED = ("alice-epub2", "moby-dick", "regime-anticancer-arabic", "sous-le-vent", "wasteland")
LONG_ROW = "And the rain came down upon the mill and on the road and on the ford"
BOOKS = {
    "cues.srt": "1\n00:00:01,000 --> 00:00:02,000\nOne. Two and\n\n2\n"
    "00:00:03,000 --> 00:00:04,000\nthree.\n",
    "verse.md": "# I. Rain\n\n"
    + f"{LONG_ROW}\\\n" * 4
    + "At last.\n\n* * *\n\n## Later\n\n3. Three\n7. Seven\n",
    "signs.txt": "Chapter 1\n\nA --> b <!-- c, _d_ *e* &amp; C:\\new.\n\n"
    "#Hash [voice over] x[1].\n\nChapter 2\n\nEnd.",
    "notes.md": "Before.\n\n# One\n\n“Go,”[^1] he said.\n\n# Two\n\n[voice:bo]Yes.\n\nNo.\n\n[^1]: A note.\n",
}


def what_is_read(job):
    book = read_book(job)
    lines = [
        (each.number, each.text, each.voice, each.lexicon) for each in job_lines(job, book)[book.language]
    ]
    chapters = [(each.number, each.title, list(each.breaks)) for each in book.chapters]
    return book.name, book.title, book.author, book.date, book.description, book.cover, chapters, lines


def assert_round_trip(path, folder, book=None, **flags):
    job = load_job(None, {"book": {"file": path, **(book or {})}, **flags})
    script, *_ = export_script(read_book(job), job, folder / "drafts" / "script.md")
    assert what_is_read(load_job(None, {"book": script})) == what_is_read(job)
    return script


@pytest.fixture
def second_voice(tmp_path):
    (path := tmp_path / "second.wav").touch()
    return path


@pytest.fixture(params=SHARED)
def real_book(request, real_speech):
    if not (path := real_speech / "books" / f"{request.param}.epub").is_file():
        pytest.skip(f"no {path.name} in ../shared/data/books")
    return path


@pytest.mark.slow
@pytest.mark.parametrize("has_dialogue", [False, True])
def test_a_real_book(real_book, has_dialogue, second_voice, tmp_path):
    flags = {"dialogue_voice": second_voice, "notes": True} if has_dialogue else {}
    assert_round_trip(real_book, tmp_path, flags)


@pytest.mark.slow
def test_a_real_books_script_needs_no_new_take(real_book, project, stand_ins):
    Path("job.toml").write_text(Path("job.toml").read_text().replace('language = "en"', "audition = 0"))
    project.book(real_book, "--sample", "--takes", 1)
    (sample,) = project.files("*-sample.mp3").items()
    project.cli("book", real_book, "--export", "script.md")
    stand_ins.forget()

    assert project.book("script.md", "--sample", "--takes", 1).out == f"out/{sample[0]}\n"

    assert (list(stand_ins.requests), project.files("*-sample.mp3")) == ([], dict([sample]))


@pytest.mark.parametrize("has_flags", [False, True])
@pytest.mark.parametrize("name", BOOKS)
def test_a_small_book(name, has_flags, second_voice, tmp_path):
    (tmp_path / name).write_text(BOOKS[name], encoding="utf-8")
    (lexicon := tmp_path / "words.txt").write_text("rain = reign\n")
    book = {"notes": True, "title": "No: 1984", "author": "no", "dialogue_voice": second_voice}
    flags = {"book": book, "language": "de", "lexicon": lexicon} if has_flags else {}
    assert_round_trip(tmp_path / name, tmp_path, **flags)


def test_a_word_file_a_pdf_and_a_web_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    titles, pdf = ("Rain", "Sun", "Snow", "Wind"), Pdf()
    for page, title in enumerate(titles):
        pdf.bookmark(title).put(title, 0, size=16).rows(prose(page), 3).put(str(page + 1), 44, x=240).turn()
    body = "".join(styled(title, "s") + p(f"{LONG_ROW}.") for title in titles)
    Path("book.html").write_text(
        "".join(f"<h1>{title}</h1><p>{LONG_ROW}. <s>Not so.</s>" for title in titles)
    )
    for path in (pdf.save(), write_word(body, styles=style("s", "heading 1")), Path("book.html")):
        script = assert_round_trip(path, tmp_path / path.suffix[1:], language="en")
        assert all(f"# {title}" in script.read_text("utf-8") for title in titles)


def test_titles_that_are_not_spoken_and_a_second_export(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pages = {"a.xhtml": "<p>The bus is late.</p>", "b.xhtml": "<h2>II.</h2><p>We <s>ran</s> walked.</p>"}
    script = assert_round_trip(write_epub(pages, [("One", "a.xhtml"), ("Ford", "b.xhtml")]), tmp_path)
    written = script.read_text("utf-8")
    assert "# One {.silent}\n\nThe bus is late.\n\n# Ford {.silent}\n\n## II.\n" in written

    job = load_job(None, {"book": script})
    export_script(read_book(job), job, script)
    assert script.read_text("utf-8") == written


PIECES = [
    *"\\*_#`<>&[]{}-=!.,“”'\" \t\n\u00a0\u2028\x85\u00ad\u0301aA1好",
    *(
        "<!--",
        "-->",
        "* * *",
        "---",
        "# ",
        "{.silent}",
        "{Silent}",
        "&amp;",
        "&#10;",
        "[voice:bo]",
        "[/voice]",
        "[voice",
    ),
    *("Chapter 1", "Contents", "I. ", "[1]", LONG_ROW, "\n\n", "  \n", "e\u0301"),
]
texts = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
blocks = st.one_of(
    st.builds(
        Block, st.just(BlockKind.PARAGRAPH), texts, omission=st.sampled_from([None, None, Omission.NOTE])
    ),
    st.builds(
        Block, st.just(BlockKind.HEADING), texts, st.integers(1, 3), st.sampled_from([None, Omission.NOTE])
    ),
    st.builds(Block, st.just(BlockKind.CHAPTER), texts),
    st.builds(Block, st.just(BlockKind.SCENE_BREAK)),
)


@pytest.mark.slow
@settings(deadline=None, max_examples=200, suppress_health_check=list(HealthCheck))
@given(st.lists(blocks, min_size=1, max_size=8), texts, texts, st.booleans())
def test_any_document(parts, title, description, has_dialogue):
    def read_document(*_):
        return Document([Block(**vars(each)) for each in parts], title, [title], "en", title, description)

    with (
        tempfile.TemporaryDirectory() as name,
        patch.object(source, "read_document", read_document),
        patch.object(cover, "SIDE", 8),
    ):
        (voice := Path(name, "second.wav")).touch()
        path = Path(name, "book.epub")
        try:
            read_book(load_job(None, {"book": path}))
        except InputError:
            assume(False)
        assert_round_trip(path, Path(name), {"dialogue_voice": voice} if has_dialogue else {}, language="en")
