"""`book --export`, and rendering a script into its book's folder."""

from pathlib import Path

import pytest

from tests.books.epubs import picture, write_epub
from tests.support.stand_ins import write_voice

PAGES = {
    "a.xhtml": "<h1>The Mill</h1><p>The bus is late again today. We walked home in the rain.</p>",
    "b.xhtml": "<h1>The Ford</h1><p>The river rose all through the night.</p>",
}
SCRIPT = Path("script.md")


@pytest.fixture
def export(cli):
    book = write_epub(PAGES)
    return lambda *flags, to=SCRIPT: cli("book", book, "--export", to, *flags)


def edit(old, new):
    SCRIPT.write_text(SCRIPT.read_text("utf-8").replace(old, new), "utf-8")


def render(project, file, *flags):
    return project.book(file, "--takes", 1, "--json", *flags)


def test_a_script_needs_no_voice_and_reads_like_a_book(export):
    assert export().out == "script.md\n"
    assert SCRIPT.read_text("utf-8") == (
        "---\nbesttake: script\ntitle: The Mill\nauthor: Anon\nlanguage: en\ncover: script-cover.png\n"
        "name: mill\n---\n\n# The Mill\n\nThe bus is late again today. We walked home in the rain.\n\n"
        "# The Ford\n\nThe river rose all through the night.\n"
    )
    assert Path("script-cover.png").read_bytes() == picture()
    assert export("--json").json == {"path": "script.md", "cover": "script-cover.png", "chapters": 2}


def test_a_printed_script_writes_no_file(export):
    outcome = export("--chapters", 2, to="-")
    assert outcome.out.endswith("name: mill\n---\n\n# The Ford\n\nThe river rose all through the night.\n")
    assert "cover is not" in outcome.err
    assert [path.name for path in Path().iterdir()] == ["mill.epub"]


@pytest.mark.parametrize("name", ["script.md", "script-cover.png"])
def test_nothing_is_overwritten_unasked(export, name):
    Path(name).write_text("Mine.")
    export().assert_refused(name, "--replace")
    assert ({path.name for path in Path().iterdir()}, Path(name).read_text()) == (
        {"mill.epub", name},
        "Mine.",
    )
    assert export("--replace").status == 0
    assert Path(name).read_bytes() != b"Mine."


def test_the_book_itself_is_never_overwritten(cli):
    Path("mill.md").write_text("Rain *fell*.")
    Path("link.md").symlink_to("mill.md")
    for name in ("mill.md", "link.md"):
        cli("book", "mill.md", "--export", name, "--replace").assert_refused("made from this file")
    assert Path("mill.md").read_text() == "Rain *fell*."


def test_what_cannot_be_exported_is_refused(export):
    export(to="mill.epub").assert_refused("ends in .md")
    export(to="mill.epub/script.md").assert_refused("no file can be written")
    export("--sample").assert_refused("--sample")
    export("--json", to="-").assert_refused("--json")


@pytest.mark.slow
def test_a_tags_recording_is_found_from_another_folder(project):
    Path("mill.md").write_text("[voice:voices/ann.wav]Go.[/voice] [voice:bo]No.")
    write_voice(Path("bo.wav"), 240)
    project.cli("book", "mill.md", "--voice", "bo.wav", "--export", "drafts/script.md")
    assert render(project, "drafts/script.md").status == 0
    assert [row["voice"] for row in project.table("lines")] == ["ann", "bo"]


def test_a_script_reuses_its_books_takes_and_files(project, export):
    render(project, "mill.epub")
    before = project.files("*.m4b") | project.files("chapters/*")
    export()
    assert render(project, SCRIPT).json["takes_made"] == 0
    assert project.files("*.m4b") | project.files("chapters/*") == before


@pytest.mark.slow
def test_an_edited_script_has_only_its_edits_spoken(project, export, stand_ins):
    render(project, "mill.epub")
    export()
    edit("We walked home in the rain.", "We ran.\n\n# The Lane\n\nIt was dark.")
    stand_ins.forget()

    assert render(project, SCRIPT).status == 0

    assert {request.spoken.rstrip(".") for request in stand_ins.requests} == {
        "We ran",
        "The Lane",
        "It was dark",
    }
    assert [row["title"] for row in project.table("chapters")] == ["The Mill", "The Lane", "The Ford"]
    render(project, "mill.epub").assert_refused("--replace")


def test_a_script_that_lacks_a_finished_chapter_is_refused(project, export):
    render(project, "mill.epub")
    export("--chapters", 1)
    render(project, SCRIPT).assert_refused("finished chapter 2", "--replace")
    assert render(project, SCRIPT, "--replace").json["takes_made"] == 0


def test_another_books_script_is_refused(project, cli):
    render(project, write_epub(PAGES))
    Path("other.md").write_text("# The Mill\n\nSnow lay on the hills.")
    cli("book", "other.md", "--export", SCRIPT)
    render(project, SCRIPT).assert_refused("finished chapter")
