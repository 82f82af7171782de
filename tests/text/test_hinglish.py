"""The expected spellings are model-labelled."""

import json
import math
import os
import subprocess
import sys
from importlib.resources import files
from itertools import product
from string import ascii_lowercase

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from besttake.metrics.error_rates import count_errors
from besttake.text.folding import fold_words
from besttake.text.hinglish import words
from besttake.text.hinglish.frequencies import word_frequencies
from besttake.text.hinglish.language_model import EDGE, LanguageModel
from besttake.text.hinglish.lexicon import verb_forms, word_list
from besttake.text.hinglish.pronunciation import pronunciation
from besttake.text.hinglish.rules import NAT, build_lattice
from besttake.text.hinglish.transliterate import transliterate
from besttake.text.spoken import spoken_form
from tests.text.case_tables import text_rows


@pytest.mark.parametrize(("language", "typed", "spoken"), text_rows("hinglish.txt"))
def test_everyday_chat_is_spoken_and_scored_as_devanagari(language, typed, spoken):
    assert spoken_form(typed, language) == spoken
    assert (
        count_errors(typed, spoken, language).char_errors
        == count_errors(spoken, typed, language).char_errors
        == 0
    )


def test_listed_words_do_not_wait_for_the_transliterator(monkeypatch):
    monkeypatch.setattr(words, "transliterate", None)
    assert spoken_form("meetings cancelled, kaam hojayega", "hi") == "मीटिंग्स कैंसल्ड, काम हो जाएगा"


def test_a_word_is_not_taken_for_a_listed_one_of_other_length():
    assert spoken_form("jaali tapaak mudde", "hi") == "जाली तपाक मुद्दे"


def test_a_word_in_no_list_is_transliterated_and_any_of_its_candidates_is_heard_right():
    assert spoken_form("Bhattacharya rishtedaar hain", "hi") == "भट्टाचार्य रिश्तेदार हैं"
    assert count_errors("chhatri lo", "छतरी लो", "hi").word_errors == 0
    assert count_errors("chhatri lo", "छड़ी लो", "hi").word_errors == 1


@pytest.mark.parametrize(
    ("typed", "spoken"),
    [
        ("vyavastha", "व्यवस्था"),
        ("sanskriti", "संस्कृति"),
        ("vigyapan", "विज्ञापन"),
        ("pariksha", "परीक्षा"),
        ("ghabrahat", "घबराहट"),
        ("pahadiyon", "पहाड़ियों"),
        ("zimmedari", "ज़िम्मेदारी"),
        ("smjhauta", "समझौता"),
        ("knowledge", "नॉलेज"),
        ("science", "साइंस"),
        ("foundation", "फ़ाउंडेशन"),
    ],
)
def test_hindi_and_english_words_get_their_usual_spelling(typed, spoken):
    assert transliterate(typed)[0] == spoken


@pytest.mark.parametrize(
    ("typed", "spoken"),
    [("ramgopalpur", "रामगोपालपुर"), ("shivnandan", "शिवनंदन"), ("throttle", "थ्रॉटल"), ("brinkley", "ब्रिंकली")],
)
def test_a_word_without_a_frequency_is_spelt_by_the_ngram_model(typed, spoken):
    assert spoken not in word_frequencies("hi")
    assert transliterate(typed)[0] == spoken


def test_the_candidates_differ_in_more_than_their_marks():
    for typed in ("pradhanmantri", "sambandhit", "zindagani"):
        assert len({fold_words(each, "hi") for each in transliterate(typed)}) == 3


def test_an_unlisted_word_of_both_languages_follows_its_neighbours():
    assert spoken_form("she was very pale", "hi").endswith("पेल")
    assert spoken_form("usne do kutte pale", "hi").endswith("पाले")


def assert_well_formed(typed):
    candidates = transliterate(typed)
    assert 1 <= len(candidates) == len(set(candidates)) <= 3
    consonant = "[क-ह]\u093c?"
    syllable = f"(?:[अ-औ]|(?:{consonant}्)*{consonant}[ा-ौ]?)[ँंः]?"
    for word in " ".join(candidates).split():
        assert regex.fullmatch(f"(?:{syllable})+", word), typed


@pytest.mark.slow
def test_every_word_of_one_or_two_letters_is_well_formed():
    for first, second in product(ascii_lowercase, ["", *ascii_lowercase]):
        assert_well_formed(first + second)


@settings(deadline=None, derandomize=True)
@given(st.text(ascii_lowercase, min_size=3, max_size=60))
@pytest.mark.slow
def test_any_run_of_letters_is_well_formed(typed):
    assert_well_formed(typed)


@pytest.mark.slow
def test_a_new_process_gives_the_same_candidates_and_imports_nothing_heavy():
    typed = ["chhatri", "shivnandan", "plumbing", "qzxa"]
    script = f"""
import json, sys
from besttake.text.hinglish.transliterate import transliterate
print(json.dumps({{word: transliterate(word) for word in {typed[::-1]}}}))
assert "torch" not in sys.modules
"""
    printed = subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": "1"}
    )
    assert json.loads(printed) == {word: [*transliterate(word)] for word in typed}


@pytest.mark.parametrize("before", ["", "b", "ba", "ban", "anan", "nab", "xb"])
def test_the_ngram_probabilities_sum_to_one(before):
    model = LanguageModel({"banana": 0.5, "bandana": 0.3, "nab": 0.2}, order=4)
    _, context = model.advance(EDGE, before)
    # The model allows for 70 characters, of which these words have five.
    costs = [model.advance(context, char)[0] for char in EDGE + "band" + "x" * 65]
    assert sum(math.exp(-cost / NAT) for cost in costs) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("word", "phonemes"),
    [
        ("doctor", "dɑ(o)ktə(o)ɹ"),
        ("ladder", "læ(a)də(e)ɹ"),
        ("latter", "læ(a)tə(e)ɹ"),
        ("record", "ɹɛ(e)kə(o)ɹd"),
        ("london", "lʌ(o)ndə(o)n"),
        ("teaches", "ti(ea)ʧᵻ(e)z"),
        ("chhatri", ""),
    ],
)
def test_a_pronunciation_names_the_letters_of_its_vowels(word, phonemes):
    assert pronunciation(word) == phonemes


@pytest.mark.parametrize("name", ["us_gold", "us_silver"])
def test_the_rules_cover_the_pronouncing_dictionary(name):
    listed = json.loads(files("misaki").joinpath(f"data/{name}.json").read_bytes())
    known = [word for word in listed if regex.fullmatch("[a-z]+", word)]
    for word in [*known[::500], known[-1]]:
        reached = {0}
        lattice = build_lattice(pronunciation(word), "english_phonemes")
        for start, arcs in enumerate(lattice):
            reached |= {arc.end for arc in arcs if start in reached}
        assert lattice and len(lattice) in reached, word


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
