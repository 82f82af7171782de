"""The report, in headless Chromium."""

import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from besttake.store.database import open_store
from tests.conftest import LINES
from tests.support.stand_ins import as_asked, write_voice

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="no Chromium on the PATH")]
HOSTILE = """</script><img src=x onerror="document.title='run'"> & <!-- $data ${1}"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic"])


@pytest.fixture
def visit(browser):
    """Any error on the page, or any request that leaves the disk, fails the test."""
    page, errors = browser.new_context(offline=True).new_page(), []
    page.on("pageerror", errors.append)
    page.on("console", lambda message: "Content Security" in message.text and errors.append(message.text))
    page.on(
        "request", lambda request: request.url.startswith(("file:", "data:")) or errors.append(request.url)
    )

    def call(folder="out"):
        page.goto(Path(folder, "report.html").resolve().as_uri())
        return page

    yield call
    page.context.close()
    assert errors == []


def seconds_of(player):
    return player.evaluate("a => a.play().then(() => a.duration)")


def test_the_worst_line_is_first_with_the_words_that_its_transcript_lacks_highlighted(
    project, stand_ins, visit
):
    stand_ins.perform = lambda request: as_asked(
        request, request.spoken.replace("walked home", "talked foam and spoke")
    )
    project.run()
    page = visit()

    rows = sorted(project.table("lines"), key=lambda row: float(row["score"]))
    assert page.locator("article b").all_inner_texts() == [f"Line {row['line']}" for row in rows]
    worst = page.locator("article").first
    assert worst.locator(".text mark").all_inner_texts() == ["walked home"]
    assert worst.locator(".kept .transcript mark").all_inner_texts() == ["talked foam and spoke"]
    assert "misheard" in worst.locator(".about").inner_text()
    page.check("#flagged")
    expect(page.locator("article")).to_have_count(1)


def test_the_players_play_and_the_plots_are_drawn(project, visit):
    project.run()
    page = visit()
    page.select_option("#order", "text")
    card = page.locator("article").first
    card.locator("summary").click()

    assert seconds_of(card.locator(".kept audio")) == pytest.approx(
        float(project.table("lines")[0]["seconds"]), abs=0.01
    )
    runners_up = card.locator("details audio").all()
    assert len(runners_up) >= 3 and all(0.5 < seconds_of(each) < 3 for each in runners_up)
    assert page.locator("#slices circle").count() == 5
    assert page.locator("#slices circle.won").count() == len(
        {row["slice_start_s"] for row in project.table("lines")}
    )
    assert page.evaluate("gains.getContext('2d').getImageData(0, 0, 560, 440).data.some(Boolean)")
    (voice,) = project.table("voices")
    assert f"{float(voice['first_score']):.3f} → {float(voice['score']):.3f}" in page.inner_text("#totals")


def test_a_pruned_take_says_so(project, visit):
    project.run()
    project.cli("prune", "out")
    card = visit().locator("article").first
    card.locator("summary").click()
    card.locator("details audio").first.evaluate("a => a.play().catch(() => {})")
    expect(card).to_contain_text("pruned")


def test_text_stays_text_and_the_commands_run_as_shown(project, visit):
    project.write_lines(HOSTILE, LINES[0])
    write_voice(Path("voices/<b>it's #1 $(x) 50%.wav"), pitch=300)
    project.out = Path("Анна's #1 book")
    project.run("--out", project.out)
    page = visit(project.out)

    assert page.locator(".text").all_text_contents().count(HOSTILE) == 2
    assert page.locator("img, main b b, main bdi b").count() == 0 and page.title() == "lines.txt · besttake"
    card = page.locator("article", has_text="50%").filter(has_text=LINES[0])
    assert seconds_of(card.locator(".kept audio")) > 0
    more = card.locator(".about .command").inner_text()
    pick = card.locator("details .command").first.get_attribute("title").removeprefix("Click to copy: ")
    assert project.cli(*shlex.split(more)[1:], "--json").json["takes_made"] == 8
    assert project.cli(*shlex.split(pick)[1:]).status == 0
    assert [(row["line"], row["voice"][:3]) for row in project.table("lines") if row["pinned"] == "1"] == [
        ("2", "<b>")
    ]
    expect(visit(project.out).locator(".pinned")).to_have_count(1)


def test_arabic_runs_right_to_left_even_after_a_latin_word(project, visit):
    project.write_lines("BBC ذهب الولد إلى المدرسة.")
    project.run("--language", "ar")
    assert visit().locator(".text").evaluate("text => getComputedStyle(text).direction") == "rtl"


def test_a_line_with_no_audio_comes_first(project, visit):
    project.write_lines(*LINES, "* * *")
    project.run()
    assert "nothing_to_say" in visit().locator("article").first.inner_text()


def test_of_10_000_lines_only_a_page_is_built_and_any_can_be_found(project, visit):
    project.run()
    with open_store(project.out) as store:
        entry = store.lines.entries()[0]
        line = store.lines.line(entry)
        for n in range(1, 10_001):
            store.lines.add(
                replace(line, text=f"Boat b{n}x.").placed("ann", n, f"en/{n}.wav"), entry.job, None, None
            )

    assert project.cli("report", "out").out == "out/report.html\n"

    page = visit()
    assert "10,000 lines" in page.inner_text("#counts") and page.locator("*").count() < 3_000
    page.locator("#more").scroll_into_view_if_needed()
    expect(page.locator("article").nth(40)).to_be_attached()
    page.fill("#search", "b9876x")
    expect(page.locator("article b")).to_have_text(["Line 9876"])


def test_a_deleted_report_is_written_again_with_no_inputs(project):
    project.run()
    before = project.files("*.*")
    for path in ("out/report.html", "lines.txt", "voices/ann.wav"):
        Path(path).unlink()
    project.cli("report", "out")
    assert project.files("*.*") == before


def test_missed_words_link_to_their_lines_and_are_a_lexicon(project, stand_ins, visit):
    project.write_lines("Then Daggoo came.", LINES[0], f"We saw Daggoo’s hat. {HOSTILE}")
    stand_ins.perform = lambda request: as_asked(request, request.spoken.replace("Daggoo", "<i>tiger"))
    project.run()
    written = (project.out / "report.html").read_bytes()
    (project.out / "report.html").unlink()
    project.cli("report", "out")
    assert (project.out / "report.html").read_bytes() == written
    page = visit()

    (row,) = page.locator("#missed-words tr:has(td)").all()
    word, count, heard, _ = row.locator("td").all_inner_texts()
    assert (word, count) == ("Daggoo", "2 of 2") and "tiger" in heard and not page.locator("i, img").count()
    row.get_by_text("Daggoo").click()
    assert page.locator("article b").all_inner_texts() == ["Line 1", "Line 3"]
    row.get_by_text("3", exact=True).click()
    assert page.locator("article b").all_inner_texts() == ["Line 3"]
    page.click("#all-lines")
    expect(page.locator("article")).to_have_count(3)

    lexicon = page.text_content("#lexicon")
    Path("words.txt").write_text(lexicon, encoding="utf-8")
    outcome = project.run("--lexicon", "words.txt")
    assert outcome.json["takes_made"] == 0 and "words.txt" not in outcome.err
    Path("words.txt").write_text(lexicon.replace("=", "= Da-goo"), encoding="utf-8")
    project.run("--lexicon", "words.txt")
    expect(visit().locator("#missed")).to_be_hidden()
