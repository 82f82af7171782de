"""The expected spellings are model-labelled."""

import pytest
import regex

from besttake.metrics.error_rates import count_errors
from besttake.text.hinglish import model
from besttake.text.hinglish.lexicon import verb_forms, word_list
from besttake.text.spoken import spoken_form
from tests.text.case_tables import text_rows


@pytest.mark.parametrize(("language", "typed", "spoken"), text_rows("hinglish.txt"))
def test_everyday_chat_needs_no_model(language, typed, spoken, monkeypatch):
    monkeypatch.setattr(model, "_model", None)
    assert spoken_form(typed, language) == spoken
    assert (
        count_errors(typed, spoken, language).char_errors
        == count_errors(spoken, typed, language).char_errors
        == 0
    )


def test_a_word_in_no_list_goes_to_the_model_and_any_of_its_guesses_is_heard_right():
    assert spoken_form("Bhattacharya rishtedaar hain", "hi") == "भट्टाचार्य रिश्तेदार हैं"
    assert count_errors("chhatri lo", "छतरी लो", "hi").word_errors == 0
    assert count_errors("chhatri lo", "छड़ी लो", "hi").word_errors == 1


def test_a_listed_word_is_not_matched_by_its_near_neighbour():
    assert count_errors("yeh mera dil hai", "यह मेरा दल है", "hi").word_errors == 1


@pytest.mark.parametrize(
    "typed", ["x" * 60 + "a", "Zoë's ŋ ß", "'tis o'clock", "a\u0301", "B2B e-mail", "x@y.in 5km"]
)
def test_no_letter_from_a_to_z_is_left(typed):
    assert not regex.search("[a-zA-Z]", spoken_form(typed, "hi"))


def test_the_lists_are_well_formed_and_large():
    lists = {name: word_list(name) for name in ("hindi", "english", "loans", "names", "letters", "verbs")}
    for entries in (*lists.values(), verb_forms()):
        for typed, spellings in entries.items():
            assert regex.fullmatch("[a-z']+", typed)
            assert all(regex.fullmatch(r"\p{L}[\p{Devanagari} ]*", each) for each in spellings), typed
    assert min(len(lists[name]) for name in ("hindi", "loans")) > 600


def test_other_languages_and_a_job_that_says_so_keep_their_roman_letters(project, stand_ins):
    assert spoken_form("kya haal hai", "en") == "kya haal hai"
    project.write_lines("kya haal hai")
    for setting, spoken in (("", "क्या हाल है"), ("transliterate = false", "kya haal hai")):
        project.configure(setting)
        assert project.run("--language", "hi").json["flagged"] == 0
        assert stand_ins.requests[-1].spoken == spoken
