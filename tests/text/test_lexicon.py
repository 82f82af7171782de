from pathlib import Path

import pytest

from besttake.metrics.error_rates import count_errors
from besttake.text.chunks import split_line
from besttake.text.lexicon import Lexicon, LexiconEntry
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
    ("transcript", "is_right"),
    [("To New York City we go", True), ("to new york we go", True), ("To Newark we go", False)],
)
def test_a_transcript_may_spell_a_word_either_way(transcript, is_right):
    errors = count_errors("To New York we go.", transcript, "en", lexicon({"New York": "New York City"}))
    assert (errors.cer == 0) == is_right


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
