"""Transcripts compared by their phonemes. The cases are model-labelled."""

import pytest

from besttake.metrics.phoneme_errors import phoneme_errors
from besttake.search.candidates import judge_intelligibility
from besttake.takes import format_flags
from besttake.text import phonemes
from besttake.text.lexicon import NO_LEXICON, Lexicon, LexiconEntry

BUS = "The bus is late again today."
TRAIN = "Le train est encore en retard ce matin."
RAIN = "明天下午可能会下大雨。"
WAY = "went all the way down to the harbour with"


def flags(language, text, *transcripts, lexicon=NO_LEXICON, max_cer=0.2):
    return format_flags(
        judge_intelligibility(text, lexicon.respell(text), transcripts, language, lexicon, max_cer).flags
    )


@pytest.mark.parametrize(
    ("language", "text", "transcript"),
    [
        ("en", "Aye.", "I"),
        ("en", "Aye, aye!", "I, eye."),
        ("en", "No.", "Know"),
        ("en", "Two.", "Too."),
        ("en", "Won!", "1"),
        ("en", "You’re right.", "Your write"),
        ("en", "It's there.", "Its their."),
        ("en", "A nice house.", "An ice house."),
        ("fr", "Vert.", "Verre"),
        ("fr", "C'est.", "Ses"),
        ("fr", "Ils parlent.", "Il parle."),
        ("fr", "Oh !", "Eau"),
        ("de", "Mehr!", "Meer"),
        ("es", "¡Hola!", "Ola"),
        ("es", "Vaya.", "Valla"),
        ("it", "Hanno.", "Anno"),
        ("pt", "Cem.", "Sem"),
        ("ru", "Код.", "Кот"),
        ("ja", "はい", "ハイ"),
        ("zh", "她。", "他"),
        ("zh", "她在做。", "他再坐"),
        ("zh", "跑得快", "跑的快"),
        ("zh", "银行", "银航"),
    ],
)
def test_a_homophone_is_no_error(language, text, transcript):
    assert phoneme_errors(text, transcript, language).rate == 0
    assert flags(language, text, transcript) == ""


@pytest.mark.parametrize(
    ("language", "text", "transcript"),
    [
        ("en", "Aye.", "Hi"),
        ("en", "Aye.", ""),
        ("en", "Only me.", "Only we."),
        ("en", "Only me.", "Only me's"),
        ("en", "We'll see.", "Well see."),
        ("en", "He is right.", "He is light."),
        ("fr", "Du poisson.", "Du poison."),
        ("fr", "Ils aiment.", "Il aime."),
        ("de", "Sehr schön.", "Sehr schon."),
        ("es", "Mi papá.", "Mi papa."),
        ("vi", "Má.", "Mà"),
        ("zh", "妈。", "马"),
        ("zh", "银行", "银形"),
        ("ja", "山", "川"),
        ("yo", "Ilé wa.", "Ilé ba."),
    ],
)
def test_another_phoneme_in_a_short_line_is_misheard(language, text, transcript):
    assert "misheard" in flags(language, text, transcript)
    assert "misheard" not in flags(language, text, transcript, max_cer=2)


@pytest.mark.parametrize(
    ("language", "text", "transcript"),
    [
        ("en", BUS, f"So {BUS}"),
        ("en", BUS, f"A. {BUS}"),
        ("en", BUS, f"The {BUS}"),
        ("en", BUS, f"{BUS} Yes."),
        ("en", BUS, f"{BUS} Today."),
        ("en", BUS, f"So {BUS} Yes."),
        ("en", BUS, "Harbour. The boss is late again today."),
        ("en", BUS, "The bus is late again today's"),
        ("en", f"Whittemore {WAY} us.", f"And Whitmore {WAY} us."),
        ("en", f"Knight {WAY} us.", f"And night {WAY} us."),
        ("en", "Only me.", "Only me's"),
        ("en", "Old men.", "Bold men."),
        ("en", "Aye.", "Well, I"),
        ("fr", TRAIN, f"Donc {TRAIN}"),
        ("fr", TRAIN, f"{TRAIN} Voilà."),
        ("zh", RAIN, f"好{RAIN}"),
        ("zh", RAIN, f"你好，{RAIN}"),
        ("zh", RAIN, f"{RAIN}谢谢"),
        ("yo", "Mo fẹ́ lọ sí ọjà lónìí.", "Ṣùgbọ́n mo fẹ́ lọ sí ọjà lónìí."),
    ],
)
def test_one_word_or_phoneme_more_at_either_end_is_flagged(language, text, transcript):
    assert "words_added" in flags(language, text, transcript)


@pytest.mark.parametrize(
    ("language", "text", "transcript"),
    [
        ("en", f"Kowalczyk {WAY} us.", f"Co wall chick {WAY} us."),
        ("en", f"We {WAY} Kowalczyk.", f"We {WAY} co wall chick."),
        ("en", f"Ahab {WAY} us.", f"Hey hab {WAY} us."),
        ("en", f"Ishmael {WAY} us.", f"Is male {WAY} us."),
        ("en", f"Queequeg {WAY} us.", f"Quick egg {WAY} us."),
        ("en", f"Whittemore {WAY} us.", f"What a more {WAY} us."),
        ("en", f"Stubb {WAY} us.", f"Stubbs {WAY} us."),
        ("en", f"We {WAY} Ann.", f"We {WAY} Anne."),
        ("en", f"100 men {WAY} us.", f"A hundred men {WAY} us."),
        ("en", BUS, "The old bus is late again today."),
        ("en", BUS, "The bus is late again to day."),
        ("fr", "Défavorable est mon avis sur ce point.", "Des favorables est mon avis sur ce point."),
        ("fr", TRAIN, "Le train est encore en retard ce matins."),
        ("ar", "ذهب الولد الصغير إلى البيت", "ذهب الولد الصغير إلى البيتي"),
        ("zh", RAIN, "名天下午可能会下大语"),
        ("ja", "私は毎朝七時に起きて学校へ行きます", "わたしは毎朝七時に起きて学校へ行きます"),
    ],
)
def test_a_word_at_an_end_that_is_only_misspelt_or_split_is_not_flagged(language, text, transcript):
    assert flags(language, text, transcript) == ""


def test_phonemes_are_voted_on_apart_from_letters():
    assert flags("en", "Aye.", "I", "eye", "ale") == ""
    assert flags("en", BUS, BUS, BUS, f"So {BUS}") == ""
    assert flags("en", BUS, BUS, f"Oh {BUS}", f"So {BUS}") == "words_added"


def test_a_respelt_word_is_judged_by_its_respelling():
    assert flags("en", "SQL.", "Sea quill", lexicon=Lexicon((LexiconEntry("SQL", "see quill"),))) == ""


def test_only_words_whose_letters_differ_are_phonemised(monkeypatch):
    asked = []
    monkeypatch.setattr(phonemes, "_espeak", lambda word, *_: asked.append(word) or tuple(word))
    phoneme_errors(f"We {WAY} us.", f"we {WAY} us", "en")
    phoneme_errors(f"We {WAY} us.", f"We {WAY} us.".replace("way", "weigh"), "en")
    assert asked == ["way", "weigh"]
