"""Files that could be misread without an error."""

import json
from pathlib import Path

import pytest

from besttake.errors import InputError
from besttake.text.readers.manifests import read_lines
from tests.support.stand_ins import write_voice

TWO = ["The bus is late.", "We went home."]


def read(tmp_path, name, content, encoding=None):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    warnings = []
    return read_lines(tmp_path / name, encoding, warn=warnings.append), warnings


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("metadata.txt", "LJ001-0001|In 1847.|In eighteen forty-seven.", ["In eighteen forty-seven."]),
        (
            "m",
            "a|Mr. Li ran 5 km.|Mister Li ran five kilometres.\nb|FBI|F B I",
            ["Mister Li ran five kilometres.", "F B I"],
        ),
        ("t.csv", "a|我有3个。|我有三个。\nb|kya hai|क्या है", ["我有三个。", "क्या है"]),
        ("t.txt", "wavs/a.wav|The bus is late.\nwavs/b.wav|We went home.", TWO),
        ("t.txt", "a.wav|0|The bus is late.\nb.wav|12|We went home.", TWO),
        ("t.txt", "u1\tThe bus is late.\nu2\tWe went home.", TWO),
        ("t.txt", "u1|Hi.|p.wav|The bus is late.\nu2|Hi.|p.wav|We went home.", TWO),
        ("t.txt", "नमस्ते|आप कैसे हैं|", ["नमस्ते|आप कैसे हैं|"]),
        ("t.txt", '"u1"|"The bus is late."\nu2 | We went home.||', TWO),
        ("t.json", json.dumps(["\x1b[31mred\x1b[0m text\0"]), ["red text"]),
        ("t.txt", "yes|no", ["yes|no"]),
        ("t.txt", "1984\tOrwell\n1985\tBurgess", ["1984\tOrwell", "1985\tBurgess"]),
        ("t.txt", "1\n00:00:01,000 --> 00:00:02,000\n<i>The bus</i>\nis late.", TWO[:1]),
        (
            "t.txt",
            "<!DOCTYPE html><title>No</title><style>p{}</style><nav><a>Home</a></nav><h1>The <b>bus</b>\n"
            "is late.</h1><!-- no --><div hidden><div>No</div>no</div><p>We went<br>home&#46;",
            TWO,
        ),
        ("t.html", "10<sup>-6</sup><table><tr><td>a<td>b</table>", ["10⁻⁶", "a, b"]),
        ("t.html", '<legend>Dose</legend>10<sup>–6</sup><p style="DISPLAY: NONE">No</p>', ["Dose", "10⁻⁶"]),
        ("t.html", "<ol><li>One.<li hidden>No<li>Two.</ol><select><option>No</select>", ["One.", "Two."]),
        ("t.html", '<div class="poem"><p>One.</p><p>Two.</p></div><p>&#8203;', ["One.", "Two."]),
        (
            "t.html",
            '<figure><figcaption>One.</figcaption></figure><p class="footnote">Two.',
            ["One.", "Two."],
        ),
        ("t.html", "<p>One.<br><br>Two.<span hidden><math><mn>3</mn></math></span>", ["One.", "Two."]),
        ("t.json", json.dumps(TWO), TWO),
        ("t.txt", json.dumps(TWO, indent=1), TWO),
        ("t.txt", '["Go"] she said.', ['["Go"] she said.']),
        ("t.jsonl", "\n".join(map(json.dumps, TWO)), TWO),
        ("t.json", json.dumps({"lines": [{"text": each} for each in TWO]}, indent=1), TWO),
        ("t.json", json.dumps({"data": {"lines": TWO}}), TWO),
        ("t.json", json.dumps(dict(zip("ab", TWO, strict=True))), TWO),
        ("t.json", "\n".join(json.dumps({"text": each}, indent=1) for each in TWO), TWO),
        ("t.json", '{"text": 1.50}', ["1.50"]),
        ("t.txt", "\x1b[1;31mred\x1b[0m\x1b[K text\x1b(B\n\x1b[0m", ["red text"]),
        ("t.txt", "\x1b]8;;http://a\x1b\\red\x1b]8;;\a t\btext".encode("utf-16"), ["red text"]),
        ("t.csv", "id, text, language\na, Hello there, en", ["Hello there"]),
    ],
)
def test_only_the_words_are_read(tmp_path, name, content, texts):
    lines, warnings = read(tmp_path, name, content)
    assert ([line.text for line in lines], warnings) == (texts, [])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "w1|The bus is late.|Jane Smith\nw2|We went home.|John Brown", "t.csv:1: its third"),
        ("t.txt", "w1|你好世界。|speaker1", "t.txt:1: its third"),
        ("t.csv", "w1|Hi.|Jane Smith", "t.csv:1: its third"),
        ("t.csv", "w1|Go home.|Rentrez chez vous.", "t.csv:1: its third"),
        ("t.csv", "w1|Jane|The bus is late.", "t.csv:1: its third"),
        ("t.csv", "The bus is late.|Jane", "t.csv:1: its first"),
        ("t.txt", "My set\n2024\nw1|Go.\nw2|Stay.", "t.txt:1: not of the form"),
        ("t.txt", "w1|Go.\nw2|Stay.\nand wait.", "t.txt:3: not of the form"),
        ("t.csv", 'id,text\na,"Hello.\nb,Second.\nc,Third."\nd,Last.', "t.csv:2: a quote opens.*row 4"),
        ("t.csv", 'text;id\n"Hello.;a\nSecond.";b', "t.csv:2: a quote opens"),
        ("t.csv", 'id,text\n1,"你好。\n2,再见。"', "t.csv:2: a quote opens"),
        ("t.csv", 'id, text\na, "Hello.\nb, Second."', "t.csv:2: a quote opens"),
        ("t.csv", "id,text,notes\nb,Fine.,ok\na,Hello, world.", "t.csv:3: its text stops at 'Hello'"),
        ("t.csv", "text;id\nWe came; we left.", "t.csv:2: its text stops"),
        ("t.json", '{"en": ["Go."], "fr": ["Va."]}', "any of en, fr"),
        ("t.json", '{"sentence": "Go.", "speaker": "ann"}', "it has no text"),
        ("t.json", '{"a": "Go.", "a": "Stay."}', "'a' has two values"),
        ("t.json", '[{"sentence": "Go."}]', "item 1: it has no text, only sentence"),
        ("t.txt", "<speak>Go.</speak>", "SSML"),
        ("t.html", "<p>\n<math><mn>3</mn></math>", "t.html:2: a formula"),
        ("t.html", "<!DOCTYPE html>\n<html\nlang=en>\n<p>Go.\n<p><math></math>", "t.html:5: a formula"),
        ("t.html", "<p>One.<nav>Home<p>Two.", "<nav> is never closed"),
        ("t.txt", "%PDF-1.4\n1 0 obj", "a PDF"),
    ],
)
def test_an_ambiguous_file_is_refused_with_its_row_and_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, name, content)


@pytest.mark.parametrize(
    ("content", "text", "warning"),
    [
        ("id,text,notes\na,It costs 1,000 dollars", "It costs 1", "next column in row 2"),
        ("id,text,notes\na,Hello,world.", "Hello", "next column in row 2"),
        ('id,text\na,"Dear Ann,\nthanks, and 1,000 more."', "Dear Ann, thanks, and 1,000 more.", "row 2"),
        ("text\nGo <b>now</b>.", "Go <b>now</b>.", "t.csv:2: markup"),
    ],
)
def test_a_suspect_row_is_read_as_written_and_named(tmp_path, content, text, warning):
    (line,), warnings = read(tmp_path, "t.csv", content)
    assert line.text == text and warning in warnings[0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_byte_order_mark_outranks_the_named_encoding(tmp_path, encoding):
    (line,), _ = read(tmp_path, "t.txt", "Café’s".encode(encoding), "cp1252")
    assert line.text == "Café’s"


@pytest.mark.parametrize("content", ["u1,Go.\nu2,Stay.", "19-198-000a Go.\n19-198-000b Stay."])
def test_ids_that_would_be_spoken_get_a_warning(tmp_path, content):
    assert "may be an id" in read(tmp_path, "t.txt", content)[1][0]


def test_utf8_is_not_garbled_by_a_named_code_page(tmp_path):
    with pytest.raises(InputError, match="this is UTF-8"):
        read(tmp_path, "t.txt", "Café’s", "cp1252")


def test_a_wrapper_gives_its_language_to_its_lines(tmp_path):
    content = '{"title": "x", "lang": "fr", "lines": ["Va.", {"text": "Go.", "lang": "en"}]}'
    lines, (warning,) = read(tmp_path, "t.json", content)
    assert [line.language for line in lines] == ["fr", "en"] and "not used: title" in warning


@pytest.mark.parametrize("heading", ["speaker", "Speaker ID", "character"])
def test_a_speaker_column_chooses_the_voice_and_other_columns_are_named_once(project, heading):
    write_voice(Path("voices/bob.wav"), pitch=300)
    Path("t.csv").write_text(f"id,text,{heading},mood\na,Hello there.,ann,sad\nb,Goodbye now.,Bob,glad\n")
    outcome = project.run("--text", "t.csv", "--takes", 1)
    assert {row["file"]: row["voice"] for row in project.table("lines")} == {
        "en/a.wav": "ann",
        "en/b.wav": "bob",
    }
    assert outcome.err.count("mood") == 1 and "not used: mood." in outcome.err


def test_speakers_are_voices_only_if_one_of_them_is(project):
    Path("t.csv").write_text("text,speaker\nHello there.,p225\nGoodbye now.,p226\n")
    outcome = project.run("--text", "t.csv", "--dry-run")
    assert outcome.json["files"] == 2 and "not used: speaker." in outcome.err
    Path("t.csv").write_text("text,speaker\nHello there.,ann\nGoodbye now.,p226\n")
    project.run("--text", "t.csv").assert_refused("t.csv:3", "'p226'")
