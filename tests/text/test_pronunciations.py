"""A lexicon's phonemes reach an engine that reads them, and nothing else."""

import json

import pytest
from pydantic import TypeAdapter

from besttake.errors import InputError
from besttake.metrics.error_rates import count_errors
from besttake.text.chunks import split_line
from besttake.text.duration import spoken_seconds
from besttake.text.lexicon import Lexicon, LexiconEntry
from besttake.text.readers.lexicon_file import read_lexicon

LEXICON = Lexicon((LexiconEntry("Kokoro", "/kˈOkəɹO/"),))


def chunks_shown(cli, tmp_path, text, *flags):
    (tmp_path / "lines.txt").write_text(text, encoding="utf-8")
    (tmp_path / "words.txt").write_text("Kokoro = /ˈkoʊkəroʊ/\nR2 = /ˈɑɹtu/\n", encoding="utf-8")
    files = [str(tmp_path / "lines.txt"), "--lexicon", str(tmp_path / "words.txt")]
    result = cli("text", *files, "--language", "en", "--json", *flags)
    return json.loads(result.out.splitlines()[-1])["chunks"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [("Ask Kokoro.", "kˈOkəɹO."), ("PLEASE ASK KOKORO NOW.", " kˈOkəɹO "), ("Ask R2.", "ˈɑɹtu.")],
)
def test_the_text_command_shows_an_entrys_phonemes(cli, tmp_path, text, expected):
    (chunk,) = chunks_shown(cli, tmp_path, text, "--engine", "kokoro")
    assert expected in chunk["phonemes"]
    assert "/" not in chunk["spoken"]


@pytest.mark.parametrize("flags", [(), ("--engine", "f5")])
def test_only_an_engine_that_reads_phonemes_has_any(cli, tmp_path, flags):
    assert chunks_shown(cli, tmp_path, "Ask Kokoro.", *flags) == [
        {"text": "Ask Kokoro.", "spoken": "Ask Kokoro."}
    ]


def test_chunks_error_rates_and_durations_see_the_plain_word():
    assert split_line("Ask Kokoro's aunt.", "en", lexicon=LEXICON) == split_line("Ask Kokoro's aunt.", "en")
    assert count_errors("Ask Kokoro.", "ask cocoro", "en", LEXICON) == count_errors(
        "Ask Kokoro.", "ask cocoro", "en"
    )
    assert spoken_seconds("Ask [Kokoro](/kˈOkəɹO/).") == spoken_seconds("Ask Kokoro.")


def test_an_entry_is_stored_as_a_pair_like_any_other():
    assert TypeAdapter(Lexicon).validate_json('{"entries": [["Kokoro", "/kˈOkəɹO/"]]}') == LEXICON


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("Kokoro = /K OW1/", "'K' is not a phoneme"),
        ("Kokoro = /kˈOkəɹO", "is not one word's phonemes"),
        ("⊗ = /tɛnsəɹ/", "only a word can have phonemes"),
    ],
)
def test_bad_phonemes_are_refused_with_their_row(tmp_path, row, message):
    (tmp_path / "words.txt").write_text(f"XP = experience\n{row}\n", encoding="utf-8")
    with pytest.raises(InputError, match=f"words.txt:2: .*{message}"):
        read_lexicon(tmp_path / "words.txt")
