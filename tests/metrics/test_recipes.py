"""Each recipe against jiwer itself."""

import string

import jiwer
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from zhon import hanzi

from besttake.metrics.recipes import CHINESE_PUNCTUATION, RECIPES

LATIN = st.text("abAB'’é1 \t\u00a0,.-—", max_size=25)
CHINESE = st.text("你好世界AI3 ，。“”、!", max_size=25)
DROPPED = jiwer.SubstituteRegexes({f"\\{c}": "" for c in hanzi.punctuation + string.punctuation if c != "'"})


@given(LATIN | CHINESE, LATIN | CHINESE)
def test_jiwer(text, transcript):
    assume(text.strip())
    counts = RECIPES["jiwer"].count(text, transcript, "en")
    assert (counts.wer, counts.cer) == (jiwer.wer(text, transcript), jiwer.cer(text, transcript))


@given(LATIN, LATIN)
def test_seed_tts_eval_in_english(text, transcript):
    cleaned = [DROPPED(each).replace("  ", " ").lower() for each in (text, transcript)]
    assume(cleaned[0].strip())
    assert RECIPES["seed-tts-eval"].count(text, transcript, "en").wer == jiwer.wer(*cleaned)


@given(CHINESE, CHINESE)
def test_seed_tts_eval_in_chinese(text, transcript):
    cleaned = [" ".join(DROPPED(each)) for each in (text, transcript)]
    assume(cleaned[0].strip())
    counts = RECIPES["seed-tts-eval"].count(text, transcript, "zh")
    assert counts.wer == counts.cer == jiwer.wer(*cleaned)


def test_the_recipes_disagree_on_what_is_an_error():
    text, transcript = "我们，有3个问题。", "我們有三個問題"
    assert RECIPES["seed-tts-eval"].count(text, transcript, "zh").cer == pytest.approx(1 / 7)
    assert RECIPES["jiwer"].count(text, transcript, "zh").cer == pytest.approx(7 / 9)
    assert set(CHINESE_PUNCTUATION) == set(hanzi.punctuation)
