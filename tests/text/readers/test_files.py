import os
import subprocess
import sys
import unicodedata
from pathlib import Path

import pytest

from besttake.errors import InputError
from besttake.text.readers.files import read_text

FRENCH = ["Ça va très bien, Noël approche.", "L’été, à la fenêtre, sa sœur lit."]


def lines_of(tmp_path, data, encoding=None):
    (tmp_path / "t.txt").write_bytes(data)
    return [(line.number, line.text) for line in read_text(tmp_path / "t.txt", encoding).lines]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "\n\n \t\n"])
def test_any_usual_encoding_and_line_ending_gives_the_same_lines(tmp_path, encoding, newline):
    assert lines_of(tmp_path, newline.join(FRENCH).encode(encoding)) == list(enumerate(FRENCH, 1))


def test_decomposed_accents_and_invisible_padding_change_nothing(tmp_path):
    text = unicodedata.normalize("NFD", f"\u00a0{FRENCH[0]}  \n\u200b\n\ufeff{FRENCH[1]}")
    assert lines_of(tmp_path, text.encode()) == list(enumerate(FRENCH, 1))


def test_only_what_an_editor_counts_ends_a_line(tmp_path):
    assert len(lines_of(tmp_path, "One\u2028and the same.\nTwo\fand no more.".encode())) == 2


@pytest.mark.parametrize(
    ("line", "encoding"),
    [
        (FRENCH[1], "cp1252"),
        (FRENCH[1], "mac-roman"),
        ("今天天气很好。", "gb18030"),
        ("今天天氣很好。", "big5"),
    ],
)
def test_a_code_page_is_read_when_named_and_never_guessed(tmp_path, line, encoding):
    data = f"Hello.\n{line}\n".encode(encoding)
    assert lines_of(tmp_path, data, encoding) == [(1, "Hello."), (2, line)]
    with pytest.raises(InputError, match=r"t\.txt:2: not valid utf-8.*--encoding"):
        lines_of(tmp_path, data)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("line", [FRENCH[0], "你好。"])
def test_one_damaged_byte_is_placed_and_does_not_garble_the_rest(tmp_path, encoding, line):
    with pytest.raises(InputError, match=r"t\.txt:3: not valid utf-8"):
        lines_of(tmp_path, f"{line}\r\n\r\n".encode(encoding) + b"\xffk\r\n")


@pytest.mark.parametrize("data", [b"", b"\xef\xbb\xbf", b"\n \n"])
def test_an_empty_text_is_refused(tmp_path, data):
    with pytest.raises(InputError, match="no text"):
        lines_of(tmp_path, data)


def test_the_text_command_shows_chunks_and_spoken_forms(cli):
    Path("t.txt").write_text("\nI have 2 cats. They sleep.\n")
    chunks = [
        {"text": "I have 2 cats.", "spoken": "I have two cats."},
        dict.fromkeys(["text", "spoken"], "They sleep."),
    ]
    assert cli("text", "t.txt", "--language", "en", "--max-chars", 15, "--json").json == {
        "line": 1,
        "text": "I have 2 cats. They sleep.",
        "chunks": chunks,
    }
    assert "t.txt:2: no number rules for eu" in cli("text", "t.txt", "--language", "eu").err


@pytest.mark.parametrize("transcript", ["go home\n\n\nstay there\n", "go home\n\nstay there"])
def test_the_errors_command_keeps_its_place_past_an_empty_transcript(cli, transcript):
    Path("t.txt").write_text("Go home.\n\nNot now.\nStay here.\n")
    Path("h.txt").write_text(transcript)
    counts = cli("errors", "t.txt", "h.txt", "--language", "en", "--json").objects
    assert [(row["line"], row["word_errors"], row["words"]) for row in counts] == [
        (1, 0, 2),
        (2, 2, 2),
        (3, 1, 2),
    ]


def test_the_errors_command_refuses_files_that_do_not_pair(cli):
    Path("t.txt").write_text("One.\nTwo.\n")
    Path("h.txt").write_text("one\n")
    cli("errors", "t.txt", "h.txt", "--language", "en").assert_refused("h.txt", "t.txt has 2")


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("t.txt", r"{\rtf1\ansi Go home.}", "rich text"),
        ("job.toml", "language = “en”\n", "smart quotes"),
    ],
)
def test_what_textedit_saves_by_default_is_refused_with_the_cause(cli, name, content, words):
    Path(name).write_text(content, encoding="utf-8")
    cli(*(("run", name) if name == "job.toml" else ("text", name, "--language", "en"))).assert_refused(words)


def test_times_pass_through_a_language_with_no_number_rules_with_one_warning(cli):
    Path("t.txt").write_text("Dobrý den.\n00:00 eta 7:05\n", encoding="utf-8")
    outcome = cli("text", "t.txt", "--language", "eu", "--json")
    (warning,) = outcome.err.splitlines()
    assert outcome.objects[1]["chunks"][0]["spoken"] == "00:00 eta 7:05" and "t.txt:2" in warning


def test_long_lines_with_no_punctuation_or_no_spaces_are_spoken_whole_into_one_file(project):
    words, chinese = " ".join(["the", "old", "boat", "came", "in"] * 120), "明天下雨我们不出门。" * 30
    for language, line in (("en", words), ("zh", chinese)):
        project.write_lines("Go home.", line, "Stay here.")
        project.out = Path(language)
        assert project.run("--language", language, "--takes", 1, "--out", language).json["files"] == 3
        row = project.table("lines")[1]
        assert ("".join(row["heard"].split()), row["cer"]) == ("".join(line.split()), "0")


def test_a_bom_and_crlf_are_read_under_a_locale_that_is_not_utf8(tmp_path):
    (tmp_path / "t.txt").write_bytes("\ufeff你好。\r\n".encode())
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "besttake_cli", "text", tmp_path / "t.txt", "--language", "zh"]
    assert subprocess.check_output(command, env=os.environ | locale).decode() == "1.1\t你好。\n"
