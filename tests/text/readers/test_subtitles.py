import pytest

from besttake.errors import InputError
from besttake.text.readers.files import TextFile
from besttake.text.readers.subtitles import is_subtitles, read_cues

TIMES = "00:00:01,000 --> 00:00:03,500"
SHORT = "00:01.000 --> 00:03.500"


@pytest.mark.parametrize(
    ("content", "cues"),
    [
        (
            f"1\n{TIMES}\nThe bus is late.\n\n2\n{TIMES}\n<i>We walked home</i>\nin the rain.\n",
            [(3, "The bus is late."), (7, "We walked home in the rain.")],
        ),
        (
            f"1\n{TIMES}\n1984\n\n2\n{TIMES}\n\n3\n{TIMES}\nIt was\n1985",
            [(3, "1984"), (10, "It was 1985")],
        ),
        (
            f'1\n{TIMES} X1:1 X2:9\n{{\\an8}}<font color="red">If a<b and c>d</font>\n2\n{TIMES}\nA\n\nB',
            [(3, "If a<b and c>d"), (6, "A B")],
        ),
        (
            f"WEBVTT - A talk\nKind: captions\n\nSTYLE\n::cue {{ color: red }}\n\nintro\n{SHORT} line:0\n"
            f"<v Ann Lee>Salt &amp; <c.loud>pepper</c>\n\nNOTE check\nthis\n\nend\n{SHORT}\n"
            "<ruby>漢<rt>kan</rt></ruby>",
            [(9, "Salt & pepper"), (16, "漢")],
        ),
        (
            f"WEBVTT\n\n{SHORT}\n \nso<00:01.200><c> we</c>\n\n{SHORT}\nso we\n\n"
            f"{SHORT}\nso we\nwent<00:03.200><c> home</c>",
            [(5, "so we"), (12, "went home")],
        ),
        ("0:00:01.000,0:00:03.000\nOne[br]two\n", [(2, "One two")]),
        (
            "[Script Info]\n[Events]\nComment: 0,0:00:01.00,0:00:02.00,Default,,0,0,0,,No\n"
            "Dialogue: 0,0:00:01.00,0:00:02.00,Default,,0,0,0,,{\\i1}Well,\\Nyes.",
            [(4, "Well, yes.")],
        ),
    ],
)
def test_cues_are_recognised_and_read_without_numbers_times_or_markup(content, cues):
    file = TextFile("subs", content)
    assert is_subtitles(file, ".txt")
    assert read_cues(file) == cues


@pytest.mark.parametrize("content", ["1\nOne.", "9:00 -> 10:30\nWelcome.", ""])
def test_plain_text_is_not_taken_for_subtitles(content):
    assert not is_subtitles(TextFile("lines", content), ".txt")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"1\n{TIMES}\nOne.\n\n2\n00:00:04,000 --> soon\nTwo.", "subs:6: not a cue's times"),
        (f"A title\n1\n{TIMES}\nOne.", "subs:1: text before"),
        ("Only words.", "no cue"),
    ],
)
def test_broken_subtitles_are_refused(content, message):
    with pytest.raises(InputError, match=message):
        read_cues(TextFile("subs", content))
