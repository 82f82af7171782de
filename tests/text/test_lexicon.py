from pathlib import Path

import pytest

from besttake.metrics.alignment import differences
from besttake.metrics.error_rates import count_errors
from besttake.text.chunks import split_line
from besttake.text.lexicon import Lexicon, LexiconEntry
from besttake.text.readers.lexicon_file import read_lexicon
from tests.support.stand_ins import as_asked


def lexicon(entries):
    return Lexicon(tuple(map(LexiconEntry._make, entries.items())))


@pytest.mark.parametrize(
    ("entries", "text", "respelt"),
    [
        ({"XP": "experience"}, "Ten XP to EXPORT, xp.", "Ten experience to EXPORT, xp."),
        ({"Ahab": "Ay-hab"}, "AHAB’s leg, Ahab!", "Ay-hab’s leg, Ay-hab!"),
        ({"quay": "key"}, "Quay, quays, _quay_", "key, quays, _key_"),
        ({"polish": "pollish", "Polish": "Poalish"}, "Polish polish", "Poalish pollish"),
        ({"don": "dawn"}, "I don't don it.", "I don't dawn it."),
        ({"New": "Noo", "New York": "the city"}, "New  York, New Bedford", "the city, Noo Bedford"),
        ({"a": "b", "b": "c"}, "a b", "b c"),
        ({"C++": r"see \1", "O'Hare": "oh hair"}, "C++ at O’Hare", r"see \1 at oh hair"),
        ({"行长": "杭掌"}, "银行长来了", "银杭掌来了"),
        ({"XP": "经验"}, "十点XP了", "十点经验了"),
        ({"1": "one", "Dr.": "Doctor"}, "Dr.Who had 1, not 1.5", "Doctor Who had one, not 1.5"),
        ({"Zoe": "x"}, "Zoë", "Zoë"),
    ],
)
def test_whole_words_are_respelt(entries, text, respelt):
    assert lexicon(entries).respell(text) == respelt


def test_no_chunk_ends_inside_an_entry():
    entries = lexicon({"Panic! At the Disco": "the band"})
    chunks = split_line("We all heard Panic! At the Disco play last night.", "en", 34, lexicon=entries)
    assert " ".join(chunk.spoken for chunk in chunks) == "We all heard the band play last night."


@pytest.mark.parametrize(
    ("heard", "is_right"),
    [("To New York City we go", True), ("to new york we go", True), ("To Newark we go", False)],
)
def test_a_transcript_may_spell_a_word_either_way(heard, is_right):
    errors = count_errors("To New York we go.", heard, "en", lexicon({"New York": "New York City"}))
    assert (errors.cer == 0) == is_right


@pytest.mark.parametrize(
    "content",
    [
        "XP = experience\n# a comment\n\nZoë = zo-ee, I think\n",
        "\ufeffXP\texperience\r\nZoe\u0308\tzo-ee, I think\r\n",
        'Word,Spoken\nXP,experience\n,\nZoë,"zo-ee, I think"\n',
        "Original\tSay as\nXP\texperience  # points\nZoë\tzo-ee, I think",
        'My words,,\nPage,Spoken,Word\n1,experience,XP\n,"zo-ee, I think",Zoë\n',
        "XP;experience;\nZoë;zo-ee, I think;\n",
        'XP = "experience"\n"Zoë" = "zo-ee, I think"\n',
        "XP -> experience\nZoë -> zo-ee, I think",
        '{\n"XP": "experience", "Zoë": "zo-ee, I think"}',
    ],
)
def test_a_lexicon_is_read_however_it_was_saved(cli, content):
    Path("words").write_bytes(content.encode())
    Path("t.txt").write_text("Ten XP for Zoë.", encoding="utf-8")
    line = cli("text", "t.txt", "--language", "en", "--lexicon", "words", "--json").json
    assert line["chunks"] == [{"text": "Ten XP for Zoë.", "spoken": "Ten experience for zo-ee, I think."}]


@pytest.mark.parametrize(
    ("content", "entries"),
    [
        ("word,say\nE=mc2,energy\nXP,ex; pee\na|b,c\td", {"E=mc2": "energy", "XP": "ex; pee", "a|b": "c d"}),
        ("->;to\nXP;ex, pee", {"->": "to", "XP": "ex, pee"}),
        ('"E=mc2",energy', {"E=mc2": "energy"}),
        ('"E = mc2",energy\nXP,a = b', {"E = mc2": "energy", "XP": "a = b"}),
        ("XP\t= ex\nHP\t= health\nMP = mana", {"XP": "ex", "HP": "health", "MP": "mana"}),
        ('"a=b" = "c, d"  # why', {"a=b": "c, d"}),
        ('"#1","the # one"', {"#1": "the # one"}),
        (
            '5" = five inches, or "so"\nXP -> ex\nHP,health',
            {'5"': 'five inches, or "so"', "XP": "ex", "HP": "health"},
        ),
    ],
)
def test_a_cell_may_hold_another_separator(tmp_path, content, entries):
    (tmp_path / "words").write_text(content, encoding="utf-8")
    assert read_lexicon(tmp_path / "words") == lexicon(entries)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("XP experience", "words:1"),
        ("a = b\nXP =", "words:2"),
        ("a = b\na = c", "already"),
        ("HP,health\nXP = ex, pee", "words:2: it can be split in two ways"),
        ("My words, new\nXP\tex, pee", "words:2: it can be split in two ways"),
        ("{a: b}", "JSON"),
    ],
)
def test_a_bad_lexicon_is_refused_with_its_row(project, content, words):
    Path("words").write_text(content)
    project.run("--lexicon", "words").assert_refused(words)


def test_a_run_checks_the_spoken_form_and_remakes_only_the_lines_that_hold_the_word(project, stand_ins):
    project.run()
    before = project.files("en/*")
    stand_ins.forget()
    Path("words").write_text("bus = double-decker\n")

    assert project.run("--lexicon", "words", "--strict").status == 0

    assert {request.spoken for request in stand_ins.requests} == {"The double-decker is late."}
    assert [name for name, data in project.files("en/*").items() if data != before[name]] == [
        "en/en_001_ann.wav"
    ]
    first = project.table("lines")[0]
    assert (first["text"], first["cer"]) == ("The bus is late.", "0")
    stand_ins.perform = lambda request: as_asked(request, "The truck is late.")
    assert project.run("--lexicon", "words", "--seed", 1).json["flagged"] == 3


@pytest.mark.parametrize(
    ("language", "text", "heard", "in_text", "in_heard"),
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
def test_the_words_that_differ_are_marked_as_written(language, text, heard, in_text, in_heard):
    one, other = differences(text, heard, language)
    assert ("".join(one), "".join(other), one[1::2], other[1::2]) == (text, heard, in_text, in_heard)
