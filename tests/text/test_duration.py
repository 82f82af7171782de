import pytest

from besttake.text.duration import spoken_seconds


@pytest.mark.parametrize(
    "translation",
    ["今天天气很好，我们去公园。", "आज मौसम अच्छा है, चलो पार्क चलते हैं।", "الجو جميل اليوم، هيا إلى الحديقة."],
)
def test_one_sentence_takes_about_as_long_in_any_script(translation):
    assert spoken_seconds(translation) == pytest.approx(
        spoken_seconds("The weather is fine today, let us go to the park."), rel=0.35
    )


def test_pauses_count_between_words_only():
    assert spoken_seconds("Wait. Go") > spoken_seconds("Wait Go") == spoken_seconds("“Wait Go...”")
