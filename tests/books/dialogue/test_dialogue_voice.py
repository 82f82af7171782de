from pathlib import Path

import pytest

from tests.support.stand_ins import write_voice

STORY = "# The Mill\n\n“Come in,” she said.\n\n# The Ford\n\nRain fell. “It is late,” he said.\n"
DIALOGUE = ("--dialogue-voice", "bo.wav")
SPOKEN = {
    **dict.fromkeys(("The Mill", "she said.", "The Ford", "Rain fell.", "he said."), "ann"),
    **dict.fromkeys(("“Come in,”", "“It is late,”"), "bo"),
}


@pytest.fixture
def render(project):
    Path("mill.md").write_text(STORY, encoding="utf-8")
    write_voice(Path("bo.wav"), 240)
    return lambda *flags, file="mill.md": project.book(file, "--takes", 1, "--json", *flags)


def speakers(project):
    return {row["text"]: row["voice"] for row in project.table("lines")}


def test_speech_goes_to_the_second_voice_and_a_repeat_makes_nothing(project, render):
    assert render(*DIALOGUE).status == 0
    assert speakers(project) == SPOKEN
    assert render(*DIALOGUE).json["takes_made"] == 0


@pytest.mark.slow
def test_it_is_a_setting_of_the_job(project, render):
    project.configure('[book]\ndialogue_voice = "bo.wav"')
    render()
    assert speakers(project) == SPOKEN


@pytest.mark.slow
def test_a_sample_and_chapters_add_up_and_a_line_can_be_retaken(project, render):
    assert render(*DIALOGUE, "--sample").status == 0
    render(*DIALOGUE, "--chapters", 1)
    render(*DIALOGUE, "--chapters", 2)
    assert speakers(project) == SPOKEN

    retaken = project.cli("retake", "out", "--line", 2, "--json")

    assert retaken.json["takes_made"] > 0
    assert speakers(project) == SPOKEN


@pytest.mark.slow
def test_to_forget_the_flag_loses_no_dialogue(project, render):
    render(*DIALOGUE, "--chapters", 1)
    render("--chapters", 2).assert_refused("with --dialogue-voice", "lacks bo")
    assert render("--replace").status == 0
    assert set(speakers(project).values()) == {"ann"}


@pytest.mark.slow
def test_a_finished_book_can_be_given_a_dialogue_voice(project, render):
    render()
    assert render(*DIALOGUE).status == 0
    assert speakers(project) == SPOKEN


@pytest.mark.slow
def test_a_script_shows_the_tags_and_needs_no_flag(project, render):
    render(*DIALOGUE)
    render(*DIALOGUE, "--export", "drafts/script.md")

    assert "[voice:dialogue]“Come in,”[/voice] she said." in Path("drafts/script.md").read_text("utf-8")
    assert render(file="drafts/script.md").json["takes_made"] == 0
    assert speakers(project) == SPOKEN


@pytest.mark.slow
def test_corrections_to_a_scripts_tags_outlast_the_flag(project, render):
    write_voice(Path("cy.wav"), 180)
    render(*DIALOGUE, "--export", "script.md")
    script = Path("script.md").read_text("utf-8").replace("[voice:dialogue]“Come in,”[/voice]", "“Come in,”")
    Path("script.md").write_text(script.replace("[voice:dialogue]", "[voice:cy]"), "utf-8")

    render(*DIALOGUE, "--voices", "cy.wav", file="script.md")

    assert (speakers(project)["“Come in,” she said."], speakers(project)["“It is late,”"]) == ("ann", "cy")


def test_a_wrong_voice_is_named_with_its_row(render):
    render(*DIALOGUE, "--export", "script.md")
    script = Path("script.md").read_text("utf-8")
    place = f"script.md:{script[: script.index('[voice:')].count(chr(10)) + 1}:"
    Path("bo.wav").unlink()
    render(file="script.md").assert_refused(place, "'dialogue'", "bo.wav", "front matter")
    render(*DIALOGUE).assert_refused("bo.wav", "--dialogue-voice")
    Path("script.md").write_text(script.replace("[voice:dialogue]", "[voice:dee]"), "utf-8")
    render(file="script.md").assert_refused(place, "no voice named 'dee'", "ann, dialogue")


def test_a_book_with_no_dialogue_says_so(project, render):
    Path("mill.md").write_text("Rain fell.")
    assert "No dialogue was found" in render(*DIALOGUE, "--dry-run").err
