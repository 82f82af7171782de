"""A lexicon's phonemes, from the file to the engine."""

from dataclasses import replace
from pathlib import Path

import pytest

from besttake.text.phoneme_marks import without_marks
from tests.support import stand_ins as support


def run_with(project, stand_ins, phonemes):
    project.write_lines("The tide came early.", "Ask Kokoro about the bus.")
    Path("words.txt").write_text(f"Kokoro = /{phonemes}/", encoding="utf-8")
    stand_ins.forget()
    assert project.run("--lexicon", "words.txt", "--replace").status == 0
    return {request.spoken for request in stand_ins.requests}


@pytest.fixture
def reads_phonemes(monkeypatch):
    monkeypatch.setattr(support.StandInEngine, "to_phonemes", staticmethod(lambda spoken, language: spoken))


def test_changing_an_entrys_phonemes_remakes_only_its_lines(project, stand_ins, reads_phonemes):
    stand_ins.perform = lambda asked: support.as_asked(replace(asked, spoken=without_marks(asked.spoken)))
    run_with(project, stand_ins, "kˈOkəɹO")
    assert run_with(project, stand_ins, "kəkˈɔɹO") == {"Ask [Kokoro](/kəkˈɔɹO/) about the bus."}
    assert not [path for path in Path().rglob("*.csv") if "ɹO/" in path.read_text(encoding="utf-8")]


def test_another_engine_gets_the_plain_word_and_remakes_nothing(project, stand_ins):
    assert "Ask Kokoro about the bus." in run_with(project, stand_ins, "kˈOkəɹO")
    assert not run_with(project, stand_ins, "kəkˈɔɹO")
