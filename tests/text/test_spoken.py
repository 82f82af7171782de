import subprocess
import sys
import unicodedata

import pytest
from unicode_rbnf import RbnfEngine

from besttake.metrics.error_rates import count_errors
from besttake.text.spoken import has_number_rules, spoken_form, unsaid_signs
from tests.text.case_tables import LANGUAGES, awkward_texts, json_rows, text_rows


@pytest.mark.parametrize(
    ("language", "written", "spoken"), text_rows("spoken.txt") + text_rows("signs-and-names.txt")
)
def test_spoken_form(language, written, spoken):
    assert spoken_form(written, language) == spoken


@pytest.mark.parametrize("row", json_rows("spoken-forms.jsonl"), ids=lambda row: row["text"])
def test_words_that_must_and_must_not_be_said(row):
    spoken = spoken_form(row["text"], row["language"]).lower()
    assert [words for words in row["must_contain"] if words not in spoken] == []
    assert [words for words in row["must_not_contain"] if words in spoken] == []
    assert not unsaid_signs(row["text"], row["language"])


# The Zulu rules have no word for a decimal separator, and misspell large numbers.
@pytest.mark.slow
@pytest.mark.parametrize(
    "language", [code for code in RbnfEngine.get_supported_languages() if "_" not in code and code != "zu"]
)
def test_every_language_that_cldr_can_spell_has_its_numbers_said_and_scored(language):
    assert has_number_rules(language)
    for text in ["7", "2012000", "-3.5", "15%", "€20", "3 mg/kg", "999999999999999", *awkward_texts(3, 10)]:
        spoken = spoken_form(text, language)
        assert not any(char.isdigit() or char in "{}%€" for char in spoken), text
        assert count_errors(spoken, text, language).char_errors == 0, text
    assert count_errors(spoken_form("7", language), "8", language).char_errors
    assert unsaid_signs("15%", language) or spoken_form("15%", language) != spoken_form("15", language)


@pytest.mark.parametrize(
    ("language", "text", "spoken", "signs"),
    [
        ("en", "a ⊗ b ⊗ c ✓", "a b c", "⊗✓"),
        ("en", "It costs ₿5.", "It costs five.", "₿"),
        ("en", r"Let $\foo$ be.", "Let foo be.", "\\"),
        ("de", "A ∪ B", "A B", "∪"),
        ("cs", "2 < 3, 3/7, 2^8", "dva tři, tři sedm, dva osm", "<∕^"),
        ("eu", "5 % < 7 €", "5 % 7 €", "<"),
        ("en", "> *So* ===== <unk> ^_^ ★ 👍🏽 a | b™", "So unk a b", ""),
        ("zh", "好的~", "好的", ""),
    ],
)
def test_a_sign_with_no_word_is_reported_unless_it_only_decorates(language, text, spoken, signs):
    assert (spoken_form(text, language), unsaid_signs(text, language)) == (spoken, signs)


@pytest.mark.parametrize("language", ["en", "eu"])
def test_encoding_makes_no_difference(language):
    text = "Zoë flew to Tōkyō."
    assert spoken_form(unicodedata.normalize("NFD", text), language) == text
    assert spoken_form("\ufeffZoë fl\u00adew\u00a0to\u200e Tō\u200bkyō.\r", language) == text


@pytest.mark.parametrize("language", ["en", "eu"])
@pytest.mark.parametrize(
    "text",
    [
        "\x1b[32mHello\x1b[0m",
        "\x1b[2K\x1b[38;5;208mHel\x1b(B\x1b[mlo",
        "\x1b]8;;https://example.org\x1b\\Hello\x1b]8;;\x07",
    ],
)
def test_terminal_codes_are_silent(text, language):
    assert spoken_form(text, language) == "Hello"


def test_a_sign_of_damaged_text_is_kept():
    assert spoken_form("caf\ufffd", "en") == "caf\ufffd"


@pytest.mark.parametrize("language", LANGUAGES[:-1])
@pytest.mark.slow
def test_no_digit_is_left(language):
    long = "9" * 5000
    for text in [*awkward_texts(1, 400), long, f"${long}.50", f"0.{long}", f"2^{long}", f"1.2.{long}"]:
        assert not any(char.isdigit() for char in spoken_form(text, language)), text


def test_importing_is_light_and_use_is_silent():
    script = """
import sys
from besttake.metrics import error_rates
from besttake.text import chunks, spoken
assert not {"torch", "opencc", "rjieba", "unicode_rbnf", "babel"} & set(sys.modules)
chunks.split_line("\\u4eca\\u5929\\u5929\\u6c14" * 5 + "2", "zh", 8)
error_rates.count_errors("2", "\\u4e8c", "zh")
assert not {"babel", "pylatexenc"} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_long_formula_that_is_never_closed_is_read_at_once():
    assert spoken_form("$" + r"\text{a} " * 100, "en").count("text") == 100


def test_a_line_is_flagged_for_a_sign_with_no_word(project):
    project.write_lines("Go home.", "Take a ⊗ b here.")

    outcome = project.run()

    assert outcome.err.count("lines.txt:2: no word for ⊗ in en") == 1
    assert "cannot say" not in outcome.err
    assert ["characters_skipped" in row["flags"] for row in project.table("lines")] == [False, True]


def test_the_lexicon_gives_a_sign_its_word(cli, tmp_path):
    (tmp_path / "t.txt").write_text("Take a⊗b.", encoding="utf-8")
    (tmp_path / "words.txt").write_text("⊗ = tensor", encoding="utf-8")

    outcome = cli(
        "text", tmp_path / "t.txt", "--language", "en", "--lexicon", tmp_path / "words.txt", "--json"
    )

    assert (outcome.json["chunks"][0]["spoken"], outcome.err) == ("Take a tensor b.", "")
