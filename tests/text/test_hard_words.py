"""The words that a book's dry run lists, and their use as a lexicon."""

from pathlib import Path

import pytest

from besttake.text.hard_words import find_hard_words
from besttake.text.lexicon import Lexicon, LexiconEntry
from besttake.text.readers.lexicon_file import read_lexicon

BOOK = "# Land\n\nThen Queequeg met Daggoo. Queequeg’s hat fell.\n\n# Sea\n\nWe saw Tashtego and Queequeg.\n"


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "QUEEQUEG. We saw Queequeg’s hat, and Daggoo.", [("Queequeg", 2), ("Daggoo", 1)]),
        ("en", "Chicha is sweet. We drank chicha, said Mr. Stubb.", [("chicha", 2), ("Stubb", 1)]),
        ("en", "Call me Ishmael, said Peter to the Hatter in London.", [("Ishmael", 1)]),
        ("en", "CHAPTER XLVIII. THE LOWERING. See xxviii, Capt. Lee of the RNLI. Aaargh, hmm, 5mg.", []),
        ("en", "He couldn’t, unwearyingly, doubloons, harpooning, skilfully, unneighbourly, whaleboats.", []),
        ("fr", "Pierre et d’Artagnan s’agenouillèrent, whatever.", [("Artagnan", 1), ("whatever", 1)]),
        (
            "de",
            "Die Musterkollektion von Tuchwaren sah Peter bei Queequeg am Fensterblech.",
            [("Queequeg", 1)],
        ),
        ("ar", "وسينتشر في أعضائنا الإيزوثيوسيانات كما فهمتموها", [("الإيزوثيوسيانات", 1)]),
        ("tr", "Dün İstanbul’da Işık ile Queequeg’in evine gittik.", [("Queequeg", 1)]),
        ("zh", "魁魁格来了。", []),
        ("cy", "Daeth Queequeg adref.", []),
    ],
)
def test_names_and_foreign_words_are_listed_and_ordinary_ones_are_not(language, text, expected):
    assert find_hard_words([text], language) == expected


def test_a_word_is_counted_only_where_the_lexicon_does_not_cover_it():
    lexicon = Lexicon((LexiconEntry("queequeg", "Kwee-kweg"), LexiconEntry("Mr. Stubb", "Mister Stub")))
    texts = ["We saw Queequeg’s hat on Mr. Stubb.", "We told Stubb."]
    assert find_hard_words(texts, "en", lexicon) == [("Stubb", 1)]


@pytest.fixture
def book(project):
    Path("sea.md").write_text(BOOK, encoding="utf-8")
    return lambda *flags: project.book("sea.md", "--takes", 1, *flags)


@pytest.mark.slow
def test_the_list_is_a_lexicon_that_is_filled_in_a_word_at_a_time(book, stand_ins):
    listing, words = book("--dry-run", "--words").out, Path("words.txt")
    words.write_text(listing, encoding="utf-8")
    assert book("--dry-run", "--lexicon", words).err == book("--dry-run").err
    book()
    stand_ins.forget()
    assert book("--lexicon", words).status == 0 and stand_ins.requests == []

    words.write_text(listing.replace("Daggoo =", "Daggoo = Da-goo"), encoding="utf-8")
    outcome = book("--lexicon", words)

    assert {request.spoken for request in stand_ins.requests} == {"Then Queequeg met Da-goo."}
    assert "words.txt" not in outcome.err
    rows = book("--dry-run", "--words", "--json", "--lexicon", words).objects
    assert rows == [{"word": "Queequeg", "count": 3}, {"word": "Tashtego", "count": 1}]


def test_a_dry_run_ends_with_the_commonest_and_its_json_has_only_chapters(cli, book, monkeypatch):
    monkeypatch.setattr("besttake_cli.display.contents.TOP_WORDS", 2)
    rows = cli("book", "sea.md", "--language", "en", "--dry-run").out.splitlines()[-3:]
    assert [row.split() for row in rows[:2]] == [["Queequeg", "=", "#", "3"], ["Daggoo", "=", "#", "1"]]
    assert rows[2].startswith("# --words prints all 3")
    assert [row["chapter"] for row in book("--dry-run", "--json").objects] == [1, 2]


def test_only_the_chosen_chapters_count(book):
    rows = book("--dry-run", "--words", "--json", "--chapters", 2).objects
    assert rows == [{"word": "Queequeg", "count": 1}, {"word": "Tashtego", "count": 1}]


def test_a_language_with_no_list_says_so(cli):
    Path("sea.txt").write_text("魁魁格来了。我们都很高兴。", encoding="utf-8")
    outcome = cli("book", "sea.txt", "--language", "zh", "--dry-run", "--words")
    assert (outcome.status, outcome.out) == (0, "") and "cannot be listed in zh" in outcome.err


def test_the_flag_needs_a_dry_run(book):
    book("--words").assert_refused("--dry-run")


@pytest.mark.parametrize("row", ["XP,experience", "XP\texperience", "XP: experience", "| XP | experience |"])
def test_blank_entries_can_be_pasted_into_a_lexicon_of_any_form(tmp_path, row):
    (tmp_path / "words").write_text(f'{row}\nAhab =   # 511, heard as "a hab"\nname =\n', encoding="utf-8")
    assert read_lexicon(tmp_path / "words").entries == (LexiconEntry("XP", "experience"),)
