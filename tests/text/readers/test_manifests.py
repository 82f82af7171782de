import io
import json
import sys
from pathlib import Path

import pytest

from tests.support.stand_ins import write_voice

ITEMS = [("a1", 'She said "no", twice.'), ("b2", "Zoë left; we stayed.")]
FORMS = {
    "plain.csv": 'id,text\na1,"She said ""no"", twice."\nb2,Zoë left; we stayed.\n',
    "excel.csv": (
        "\ufeffMy lines;;\r\n;;\r\n ID ;Text;Notes\r\n"
        'a1;"She said ""no"", twice.";x\r\n;;\r\nb2;"Zoe\u0308 left; we stayed.";\r\n'
    ),
    "wrapped.csv": 'text,id,\n"She said ""no"",\ntwice.",a1,\nZoë left; we stayed.,b2.wav,',
    "plain.tsv": 'id\ttext\na1\tShe said "no", twice.\nb2\tZoë left; we stayed.\n',
    "unicode-text.txt": 'id\ttext\na1\t"She said ""no"", twice."\nb2\tZoë left; we stayed.\n',
    "plain.jsonl": "".join(
        json.dumps({"id": id_, "text": text, "other": [1]}) + "\n\n" for id_, text in ITEMS
    ),
    "array.json": json.dumps([{"ID": id_, "Text": text} for id_, text in ITEMS], indent=2),
    "meta.lst": 'a1|Hello.|p.wav|She said "no", twice.\nb2|Hello.|p.wav|Zoë left; we stayed.|truth.wav\n',
    "metadata.csv": 'a1|She said "no", 2x.|She said "no", twice.\nb2|Zoë left; we stayed.|\n',
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_lines(cli, name):
    Path(name).write_bytes(FORMS[name].encode())
    lines = cli("text", name, "--language", "en", "--json").objects
    assert [(line["line"], line["id"], line["text"]) for line in lines] == [(1, *ITEMS[0]), (2, *ITEMS[1])]


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        (
            "t.tsv",
            'id\ttext\na\t"Go," he said.\nb\t"Stay\nc\there."\n',
            ['"Go," he said.', '"Stay', 'here."'],
        ),
        ("t.tsv", 'id\ttext\nb\t"Stay\nc\there."\n', ['"Stay', 'here."']),
        ("t.tsv", "voice\ttext\n\tGo.\n", ["Go."]),
        ("t.csv", 'text\nGo, then.\n"Stay, then."\n', ["Go, then.", "Stay, then."]),
        ("t.txt", "text\nGo, then.\n", ["text", "Go, then."]),
        ("t.txt", "Go.\nOn image, voice, text, and film.\n", ["Go.", "On image, voice, text, and film."]),
        ("t.csv", "a|On voice, text, and film\n", ["On voice, text, and film"]),
        ("t.csv", "id,text\na,Go.\nid,text\nb,Stay.\n", ["Go.", "Stay."]),
        ("t.txt", "{Go} home.\nA | B\n", ["{Go} home.", "A | B"]),
    ],
)
def test_quotes_and_commas_that_are_the_texts_own_stay(cli, name, content, texts):
    Path(name).write_text(content)
    assert [line["text"] for line in cli("text", name, "--language", "en", "--json").objects] == texts


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("t.csv", "a1,Go home.\n", ["t.csv:1", "headed text"]),
        ("t.csv", "id,text\na,Go, then.\n", ["t.csv:2", "more cells"]),
        ("t.csv", 'id,text\na,"Go\nb,Stay.\n', ["t.csv:2", "quote"]),
        ("t.csv", "id,text\na,Go.\nb,\nc,Stay.\n", ["t.csv:3", "no text"]),
        ("t.csv", "id,text\n", ["nothing under"]),
        ("t.csv", "id,text\n../x,Go.\n", ["t.csv:2", "'../x'"]),
        ("t.csv", "id,text\nA,Go.\na,Stay.\n", ["t.csv:3", "t.csv:2", "a.wav"]),
        ("t.csv", "text,voice\nGo.,bob\n", ["t.csv:2", "'bob'", "ann"]),
        ("t.csv", "text,language\nGo.,English\n", ["t.csv:2", "language code"]),
        ("t.jsonl", '{"text": "Go."}\n{"text": \n', ["t.jsonl:2", "JSON"]),
        ("t.jsonl", '{"text": ["Go."]}\n', ["t.jsonl:1", "text"]),
        ("t.jsonl", '{"text": "\\ud800"}\n', ["t.jsonl:1", "text"]),
        ("t.csv", "a|Hello there.|speaker1\n", ["t.csv:1", "third field"]),
        ("t.csv", "audio_file|transcript\na|Go.\n", ["t.csv:1", "header"]),
        ("t.lst", "a|b|c|d|e|f\n", ["t.lst:1", "id|prompt text"]),
    ],
)
def test_a_bad_manifest_is_refused_with_its_row(project, name, content, words):
    Path(name).write_text(content)
    project.run("--text", name).assert_refused(*words)
    assert not project.out.exists()


def test_columns_choose_the_file_the_voice_and_the_language(project):
    write_voice(Path("voices/bo.wav"), pitch=300)
    write_voice(Path("set/prompts/cy.wav"), seconds=5, pitch=400)
    Path("set/t.csv").write_text(
        "id,text,voice,language\nhello,Hello there.,Ann,\n"
        ",Bonjour à tous.,prompts/cy.wav,FR\nboth,Go home.,,\n",
        encoding="utf-8",
    )

    assert project.run("--text", "set/t.csv").json["files"] == 4

    assert {row["file"]: (row["line"], row["voice"]) for row in project.table("lines")} == {
        "en/hello.wav": ("1", "ann"),
        "fr/fr_002_cy.wav": ("2", "cy"),
        "en/both_ann.wav": ("3", "ann"),
        "en/both_bo.wav": ("3", "bo"),
    }
    project.cli("pack", "out", "--team", "us")
    assert (
        project.cli(
            "verify", "out/us_en.zip", "--text", "set/t.csv", "--voices", "voices", "--language", "en"
        ).status
        == 0
    )


def test_a_seed_tts_list_needs_no_voices(project):
    write_voice(Path("set/prompt-wavs/p1.wav"), seconds=5)
    Path("set/meta.lst").write_text(
        "u1|Hi.|prompt-wavs/p1.wav|Go home.\nu2|Hi.|prompt-wavs/p1.wav|Stay here.\n"
    )
    Path("job.toml").write_text(Path("job.toml").read_text().replace('voices = "voices"', ""))
    project.run("--text", "set/meta.lst")
    assert sorted(project.files("en/*")) == ["en/u1.wav", "en/u2.wav"]


def test_a_manifest_can_come_down_a_pipe_and_still_be_retaken(project, monkeypatch):
    piped = b'{"id": "x", "text": "Go home.", "voice": "ann"}\n{"text": "Stay here."}\n'
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped)))
    project.run("--text", "-")
    assert project.cli("retake", "out", "--line", 2, "--takes", 1, "--json").json["takes_made"] == 1
    assert sorted(project.files("en/*")) == ["en/en_002_ann.wav", "en/x.wav"]
