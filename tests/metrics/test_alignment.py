"""Where a transcript differs from its text."""

import pytest

from besttake.metrics.alignment import differences


@pytest.mark.parametrize(
    ("language", "text", "transcript", "in_text", "in_transcript"),
    [
        ("en", "Twenty-one goodbyes, Tom.", "21 good byes tom", [], []),
        (
            "en",
            "In 1847, Ahab sold 20 hats.",
            "In 1847 a hub sold 20 cats.",
            ["Ahab", "hats"],
            ["a hub", "cats"],
        ),
        ("en", "It cost $25 then.", "It cost thirty dollars then", ["25"], ["thirty"]),
        ("en", "She locked the gates.", "She locked the", ["gates"], []),
        ("en", "No.", "", ["No"], []),
        ("zh", "明天下雨。", "明天下雪", ["雨"], ["雪"]),
        ("ar", "ذهب الولد إلى المدرسة.", "ذهب الرجل الى المدرسة", ["الولد"], ["الرجل"]),
    ],
)
def test_the_words_that_differ_are_highlighted_as_written(language, text, transcript, in_text, in_transcript):
    one, other = differences(text, transcript, language)
    assert ("".join(one), "".join(other), one[1::2], other[1::2]) == (
        text,
        transcript,
        in_text,
        in_transcript,
    )
