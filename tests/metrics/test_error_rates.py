import pytest

from besttake.metrics.error_rates import EdgeErrors, ErrorCounts, count_errors, edge_errors
from besttake.text.spoken import spoken_form
from tests.text.case_tables import LANGUAGES, awkward_texts, json_rows, text_rows


@pytest.mark.parametrize("row", json_rows("error-rates.jsonl"), ids=lambda row: row["why"])
def test_model_labelled_cases(row):
    for text in (row["text"], spoken_form(row["text"], row["language"])):
        counts = count_errors(text, row["heard"], row["language"])
        assert (counts.word_errors if row["unit"] == "word" else counts.char_errors) == row["errors"]
        assert bool(counts.word_errors) == bool(counts.char_errors)


@pytest.mark.parametrize("row", text_rows("same.txt"), ids=lambda row: row[1])
def test_other_ways_to_write_the_same_speech(row):
    language, text, *transcripts = row
    for transcript in transcripts:
        assert count_errors(text, transcript, language).word_errors == 0, transcript
        assert count_errors(transcript, text, language).char_errors == 0, transcript


@pytest.mark.parametrize(("language", "text", "transcript", "errors"), text_rows("different.txt"))
def test_real_errors_count(language, text, transcript, errors):
    assert count_errors(text, transcript, language).word_errors == int(errors)


@pytest.mark.slow
@pytest.mark.parametrize("language", LANGUAGES)
def test_a_text_matches_its_own_spoken_form(language):
    written = [row[1] for row in text_rows("spoken.txt")]
    for text in [*written, *awkward_texts(2, 300)]:
        spoken = spoken_form(text, language)
        assert count_errors(text, spoken, language).word_errors == 0, text
        assert count_errors(spoken, text, language).word_errors == 0, text


def test_counts_and_rates():
    counts = count_errors("The cat sat down.", "the hat sat", "en")
    assert counts == ErrorCounts(word_errors=2, words=4, char_errors=5, chars=13)
    assert (counts.wer, counts.cer) == (0.5, 5 / 13)
    assert counts + ErrorCounts(1, 2, 3, 4) == ErrorCounts(3, 6, 8, 17)


def test_terminal_codes_are_no_error():
    assert count_errors("\x1b[32mHello\x1b[0m", "\x1b[1mhello", "en") == ErrorCounts(0, 1, 0, 5)


def test_a_chinese_word_is_a_character_or_a_latin_word():
    assert count_errors("我用iPhone。", "你用 iphone", "zh") == ErrorCounts(1, 3, 1, 8)


@pytest.mark.parametrize(
    ("text", "transcript", "rate"), [("", "", 0), ("* * *", "hello", 1), ("hello", "", 1)]
)
def test_empty_sides(text, transcript, rate):
    counts = count_errors(text, transcript, "en")
    assert (counts.cer, counts.wer) == (rate, rate)


BUS = "The bus is late again today."
RAIN = "明天下午可能会下大雨。"


@pytest.mark.parametrize(
    ("language", "text", "transcript", "lost", "added"),
    [
        ("en", BUS, BUS, False, False),
        ("en", BUS, "", False, False),
        ("en", BUS, "The", False, False),
        ("en", BUS, "Thanks for watching, and see you all in the next one.", False, False),
        ("en", BUS, "The bus is late again", True, False),
        ("en", BUS, "The bus is", True, False),
        ("en", BUS, "The buss is lait", True, False),
        ("en", BUS, "The bus is late again to", False, False),
        ("en", BUS, "The bus is late again Tuesday", False, False),
        ("en", BUS, "The bus is late again uh", False, False),
        ("en", BUS, "The bus is today", False, False),
        ("en", BUS, "is late again today", False, False),
        ("en", BUS, "purple elephants the bus is late again today", False, True),
        ("en", BUS, "The boss is late again today, purple elephants.", False, True),
        ("en", BUS, "So the bus is late again today, yes.", False, False),
        ("en", BUS, "The bus is very very late again today", False, False),
        ("en", "Go.", "purple elephants go", False, True),
        ("en", "No, no, no, no.", "No, no, no.", True, False),
        ("en", "We went to see Kowalczyk.", "We went to see co wall chick.", False, False),
        ("en", "We all like ice cream.", "We all like icecreme.", False, False),
        ("en", "It was built in 1847.", "It was built in eighteen forty-seven.", False, False),
        ("en", "It was built in 1847.", "It was built in", True, False),
        (
            "eu",
            "Etxearen eraikuntza urtea: 1847.",
            "Etxearen eraikuntza urtea mila zortziehun eta bi",
            False,
            False,
        ),
        (
            "eu",
            "Etxearen eraikuntza urtea mila zortziehun eta bi",
            "Etxearen eraikuntza urtea: 1802.",
            False,
            False,
        ),
        ("zh", RAIN, "明天下午可能会下大", False, False),
        ("zh", RAIN, "明天下午可能会下", True, False),
        ("zh", RAIN, "明天下午可能会下达语", False, False),
        ("zh", RAIN, "你好明天下午可能会下大雨", False, False),
        ("zh", RAIN, "大家好明天下午可能會下大雨", False, True),
    ],
)
def test_edge_errors(language, text, transcript, lost, added):
    assert edge_errors(text, transcript, language) == EdgeErrors(ending_lost=lost, words_added=added)
