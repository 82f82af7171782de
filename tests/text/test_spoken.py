import subprocess
import sys
import unicodedata

import pytest

from besttake.text.spoken import has_number_rules, spoken_form
from tests.text.rows import LANGUAGES, awkward_texts, text_rows


@pytest.mark.parametrize(("language", "written", "spoken"), text_rows("spoken.txt"))
def test_spoken_form(language, written, spoken):
    assert spoken_form(written, language) == spoken


def test_six_languages_have_number_rules():
    assert [language for language in LANGUAGES if not has_number_rules(language)] == ["eu"]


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
def test_no_digit_is_left(language):
    long = "9" * 5000
    for text in [*awkward_texts(1, 400), long, f"${long}.50", f"0.{long}", f"2^{long}", f"1.2.{long}"]:
        assert not any(char.isdigit() for char in spoken_form(text, language)), text


def test_importing_is_light_and_use_is_silent():
    script = """
import sys
from besttake.text import chunks, rates, spoken
assert not {"torch", "opencc", "rjieba", "unicode_rbnf"} & set(sys.modules)
chunks.split_line("\\u4eca\\u5929\\u5929\\u6c14" * 5 + "2", "zh", 8)
rates.count_errors("2", "\\u4e8c", "zh")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
