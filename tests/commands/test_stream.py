"""`run --text - --stream`: lines that are answered while standard input stays open."""

import codecs
import fcntl
import io
import json
import os
import select
import signal
import sys
import time
from pathlib import Path

import pytest
import soundfile

from besttake import limits
from besttake.audio.sound import Audio
from besttake.commands.stream import Stream
from besttake.errors import InputError
from besttake.job import load_job
from besttake.run.events import LineFinished, RowRefused, Warned
from tests.conftest import LINES
from tests.plan.test_folder_parts import stop_at
from tests.support.processes import start
from tests.support.stand_ins import words_in, write_voice

pytestmark = pytest.mark.usefixtures("auditions")

STREAM = "run", "job.toml", "--text", "-", "--stream"
BOATS = [f"Boat {name} is late." for name in "one two three four five six seven eight".split()]
FRENCH = "Nous avons attendu le bateau pendant toute la matinée, mais il n'est jamais arrivé au port."
RUSSIAN = "Мы ждали лодку всё утро, но она так и не пришла в гавань."


class Conversation:
    """It sends each group of rows only once all those before have been answered."""

    def __init__(self, *groups, replace=False, voices_each=1, **flags):
        self.answers, self.warnings = [], []
        self._groups = [[group] if isinstance(group, str | bytes) else group for group in groups]
        self._awaited, self._voices_each = 0, voices_each
        reading, writing = os.pipe()
        with os.fdopen(reading, "rb") as source, os.fdopen(writing, "wb", 0) as self._pipe:
            self._send()
            job = load_job(Path("job.toml"), {"text": "-", **flags})
            stream = Stream(job, source, replace, self._on_event)
            self.summary = stream.render(stream.first_plan(), self._on_event)

    def _send(self):
        if not self._groups:
            self._pipe.close()
            return
        rows = self._groups.pop(0)
        self._awaited = len(rows) * self._voices_each
        self._pipe.write(b"".join((row if isinstance(row, bytes) else row.encode()) + b"\n" for row in rows))

    def _on_event(self, event):
        if isinstance(event, Warned):
            self.warnings.append(event.message)
        elif isinstance(event, LineFinished | RowRefused):
            self.answers.append(event)
            self._awaited -= 1
            if not self._awaited:
                self._send()

    @property
    def said(self):
        return [
            (each.line, words_in(Audio(*soundfile.read(each.path))))
            for each in self.answers
            if hasattr(each, "path")
        ]


@pytest.fixture
def piped(project, monkeypatch):
    """Runs the command on a text that has all arrived."""

    def run(data, *flags):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return project.cli(*STREAM, *flags)

    return run


def row(text, **more):
    return json.dumps({"text": text, **more})


def test_the_command_answers_each_line_while_its_input_is_open(project):
    process = start(*STREAM, "--json")
    for number, text in enumerate(LINES, 1):
        process.stdin.write(f"{text}\r\n\n".encode())
        process.stdin.flush()
        answer = json.loads(process.stdout.readline())
        assert (answer["line"], answer["text"]) == (number, text) and soundfile.info(answer["path"]).frames
    out, err = process.communicate(timeout=60)
    assert process.returncode == 0 and json.loads(out)["files"] == 3 and err.count(b"Preset cpu") == 1
    assert len(project.table("lines")) == 3


@pytest.mark.parametrize(("number", "lines"), [(signal.SIGINT, 1), (signal.SIGTERM, 0)])
@pytest.mark.slow
def test_a_signal_ends_a_stream_that_is_waiting(project, number, lines):
    process = start(*STREAM)
    process.stdin.write(f"{LINES[0]}\n".encode() if lines else b"{broken\n")
    process.stdin.flush()
    assert ("path" in json.loads(process.stdout.readline())) == bool(lines)
    process.send_signal(number)
    assert process.wait(30) == 130 and b"Traceback" not in process.stderr.read()
    assert len(project.table("lines")) == 1 if lines else not project.out.exists()
    assert project.run().status == 0


@pytest.mark.skipif(sys.platform != "linux", reason="it shrinks a pipe")
@pytest.mark.slow
def test_a_signal_ends_a_stream_whose_reader_has_stalled(project):
    reading, writing = os.pipe()
    fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, 4_096)
    process = start(*STREAM, "--takes", "1", stdout=writing)
    process.stdin.write("".join(f"{row(LINES[0], id=f'n{n}')}\n" for n in range(100)).encode())
    process.stdin.flush()
    while select.select([], [writing], [], 0)[1] or len(project.files("en/*")) < 8:
        assert process.poll() is None
        time.sleep(0.05)
    time.sleep(0.5)
    process.terminate()
    assert process.wait(30) == 130
    record = json.loads((project.out / "run.json").read_text())
    assert 0 < len(record["files"]) < 100 <= len(record["files"]) + len(record["missing"])
    for end in (reading, writing):
        os.close(end)


def test_however_lines_are_grouped_they_give_a_files_folder_and_load_models_once(project, stand_ins):
    project.write_lines(*BOATS)
    project.run("--out", "from-file")
    stand_ins.forget()

    Conversation(BOATS[0], BOATS[1:6], BOATS[6], BOATS[7])

    assert project.files() == project.files(out="from-file")
    assert sorted(stand_ins.loads) == sorted(set(stand_ins.loads))
    assert project.cli("retake", "out", "--line", 7).status == 0


def test_a_later_stream_skips_the_audition_and_the_cache_holds_none_of_its_lines(
    project, stand_ins, auditions
):
    Conversation(*BOATS[:2], out="first")
    stand_ins.forget()

    Conversation(*BOATS[:2])

    assert {request.spoken for request in stand_ins.requests} == set(BOATS[:2])
    assert project.files() == project.files(out="first")
    assert all(b"is late" not in file.read_bytes() for file in auditions.iterdir())
    for command in ("retake", "out", "--line", 1), ("prune", "out"), ("pack", "out", "--team", "t"):
        assert project.cli(*command).status == 0


def test_lines_that_come_together_share_batches(project, stand_ins):
    Conversation(LINES[0], BOATS, takes=1, engines={"stand-in": {"batch": 8}})
    assert max(len({request.spoken for request in batch} & set(BOATS)) for batch in stand_ins.batches) >= 4


BAD_ROWS = {
    "not json": "not valid JSON",
    '{"text": "Cut sho': "not valid JSON",
    "[1, 2]": "not a string or a JSON object",
    '{"id": "a"}': "it has no text",
    row(["a"]): "not valid text",
    row("Hello.", id="../up"): "cannot name a file",
    row("Hello.", id="FIRST"): "also that of standard input:1",
    row("Hello.", voice="nobody"): "no voice named 'nobody'",
    row("Hello.", language="Klingon?"): "Klingon?",
    row("Word. " * 5000): "over the limit",
    b'{"text": "Caf\xe9."}': "standard input:12: not valid utf-8",
}


@pytest.mark.parametrize("at_once", [False, True])
def test_each_bad_row_gets_an_error_in_its_place_and_the_rest_go_on(project, at_once):
    rows = [row(LINES[0], id="first"), *BAD_ROWS, row(BOATS[0])]
    talk = Conversation(*([rows] if at_once else rows))

    assert [each.line for each in talk.answers] == list(range(1, 14))
    for answer, words in zip(talk.answers[1:-1], BAD_ROWS.values(), strict=True):
        assert words in answer.error
    assert sorted(project.files("en/*")) == ["en/en_013_ann.wav", "en/first.wav"]
    assert project.cli("retake", "out", "--line", 13, "--stream").objects[0]["text"] == BOATS[0]


def test_a_whole_text_with_bad_rows_prints_their_errors_and_exits_with_1(project, piped):
    outcome = piped(f"{{broken\n{row(LINES[0])}\n{row('Hi.', voice='x')}\n{row(LINES[1])}\n{{\n".encode())
    assert outcome.status == 1
    assert [(each["line"], "error" in each) for each in outcome.objects] == [
        (1, True), (2, False), (3, True), (4, False), (5, True)
    ]  # fmt: skip
    assert project.cli("retake", "out", "--line", 4).status == 0


def test_a_bad_first_row_is_answered_at_once(project):
    talk = Conversation('{"txt": "Hello."}', row(BOATS[0]))
    assert "no text" in talk.answers[0].error and talk.said == [(2, BOATS[0])]


def test_a_line_with_nothing_to_say_does_not_end_the_stream(project):
    talk = Conversation("* * *", "{laughs} Good night.")
    assert talk.answers[0].flags == "nothing_to_say" and talk.answers[1].path.exists()


def test_another_language_is_refused_only_until_a_line_is_accepted(project):
    talk = Conversation([RUSSIAN] * 6, LINES[0], [RUSSIAN] * 6)
    assert [isinstance(each, RowRefused) for each in talk.answers] == [True] * 6 + [False] * 7


@pytest.mark.slow
def test_rows_may_bring_new_voices_and_languages(project):
    write_voice(Path("bob.wav"), pitch=140)
    talk = Conversation(row(LINES[0]), [row(FRENCH, language="fr", voice="bob.wav"), row(LINES[1])])
    assert [(each.language, each.voice) for each in talk.answers] == [
        ("en", "ann"),
        ("fr", "bob"),
        ("en", "ann"),
    ]
    assert set(json.loads((project.out / "run.json").read_text())["voices"]) == {"ann", "bob"}
    assert project.cli("retake", "out", "--line", 2).status == 0


def test_a_speaker_that_is_no_voice_is_refused_once_another_has_been_one(project):
    talk = Conversation(row(LINES[0], speaker="ann"), row(LINES[1], speaker="zed"))
    assert "no voice named 'zed'" in talk.answers[1].error


def test_a_lexicon_applies_and_is_reported_on_once(project):
    Path("lexicon.txt").write_text("Boat = Ship\nXP = experience\n")
    talk = Conversation(LINES[0], BOATS[0], lexicon="lexicon.txt")
    assert talk.said[1] == (2, "Ship one is late.")
    assert talk.warnings == ["lexicon.txt: these entries match no line: 'XP'."]


@pytest.mark.parametrize(
    "data",
    [
        b"id\ttext\na\tOne boat.\nb\tTwo boats.\n",
        b'[\n {"text": "One boat."},\n {"text": "Two boats."}\n]\n',
        b'{"lines": ["One boat.", "Two boats."]}\n',
        b'{"a": "One boat.", "b": "Two boats."}',
        b'{\n  "text": "One boat."\n}\n{\n  "text": "Two boats."\n}\n',
        b'{"text": "One boat."},\n"Two boats."',
        b"1\n00:00:01,000 --> 00:00:02,000\nOne boat.\n\n2\n00:00:03,000 --> 00:00:04,000\nTwo boats.\n",
        b"LJ001-0001|One boat.\nLJ001-0002|Two boats.\n",
        b"<html><p>One boat.<p>Two boats.",
        b"\n\x1b[1mOne boat.\x1b[0m\rTwo boats.",
        "One boat.\r\nTwo boats.\r\n".encode("utf-16"),
        codecs.BOM_UTF8 + b"One boat.\nTwo boats.\n",
    ],
    ids=range(12),
)
@pytest.mark.slow
def test_every_format_that_a_file_may_have_is_still_read(piped, data):
    outcome = piped(data)
    assert outcome.status == 0 and [each["text"] for each in outcome.objects] == ["One boat.", "Two boats."]


@pytest.mark.parametrize(
    ("data", "flags", "words"),
    [
        (b" \n", (), "there is no text"),
        (b"%PDF-1.4\n", (), "a PDF"),
        (b"<speak>Hello.</speak>\n", (), "SSML"),
        (b"Hello.\n", ("--encoding", "nope"), "not an encoding"),
        (b"Hello.\n", ("--engine", "nope"), "nope"),
        (b"Hello.\n", ("--voice", "absent.wav"), "no such file"),
        (f"{RUSSIAN}\n".encode() * 6, (), "--language"),
    ],
    ids=range(7),
)
def test_a_fault_of_the_whole_job_is_no_rows_error(project, piped, data, flags, words):
    piped(data, *flags).assert_refused(words)
    assert not project.out.exists()


def test_a_stream_has_a_files_limits(piped, monkeypatch):
    monkeypatch.setattr(limits, "LINES", 3)
    piped(b"Go.\n" * 4).assert_refused("over the limit of 3 lines")


def test_a_repeated_stream_makes_only_its_new_lines(project, stand_ins):
    Conversation(*BOATS[:4])
    stand_ins.forget()
    assert Conversation(*BOATS[:5]).summary.files == 5
    assert {request.spoken for request in stand_ins.requests} == {BOATS[4]}


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("at_once", [False, True])
def test_rows_with_no_id_are_found_by_their_text_or_else_added(project, at_once, replace):
    Conversation(*BOATS[:3])
    before = project.files("en/*")
    rows = [BOATS[2], "Red.", BOATS[2]]
    for _ in range(2):
        talk = Conversation(*([rows] if at_once else rows), replace=replace)
        assert [(each.line, each.path.name[3:6]) for each in talk.answers] == [
            (1, "003"),
            (2, "004"),
            (3, "005"),
        ]
    assert before.items() < project.files("en/*").items() and talk.summary.files == 5


@pytest.mark.parametrize("replace", [False, True])
def test_a_second_stream_adds_an_id_and_redoes_an_edited_one(project, replace):
    Conversation(row(BOATS[0], id="a"), row(BOATS[1], id="b"))
    first = project.files("en/a.wav")
    talk = Conversation(row(BOATS[2], id="c"), row(BOATS[3], id="b"), replace=replace)
    assert talk.said == [(1, BOATS[2]), (2, BOATS[3])] and project.files("en/a.wav") == first
    assert [(each["line"], each["file"]) for each in project.table("lines")] == [
        (str(number), f"en/{name}.wav") for number, name in enumerate("abc", 1)
    ]


def test_a_bad_row_keeps_its_wav_and_is_missing_until_it_is_mended(project, piped, cli):
    rows = [row(text, id=f"n{number}") for number, text in enumerate(BOATS[:3])]
    piped("\n".join(rows).encode())
    before = project.files("en/*")

    outcome = piped("\n".join([rows[0], rows[1][:-1], rows[2]]).encode(), "--json")

    assert (outcome.status, outcome.objects[-1]["missing"], project.files("en/*")) == (1, 1, before)
    piped(row(BOATS[4], id="more").encode())
    assert json.loads((project.out / "run.json").read_text())["missing"] == ["standard input: line 2"]
    assert "line 2" in cli("pack", "out", "--team", "us").err and not project.files("*.zip")
    assert piped("\n".join(rows).encode()).status == cli("pack", "out", "--team", "us").status == 0


def test_a_stream_that_forgets_a_setting_or_has_another_recording_stops(project, piped):
    piped(b"Go home.\n", "--seed", 5)
    piped(b"Stay here.\n").assert_refused("--seed 5")
    write_voice(Path("voices/ann.wav"), pitch=150)
    piped(b"Stay here.\n", "--seed", 5).assert_refused("another recording")


def test_an_id_is_not_made_again_by_a_stream_that_lacks_its_voice(project, piped):
    write_voice(Path("bob.wav"), pitch=130)
    piped(row(BOATS[0], id="a").encode())
    before = project.files("en/*")
    piped(row(BOATS[0], id="a").encode(), "--voices", "bob.wav").assert_refused("lacks ann")
    assert project.files("en/*") == before
    assert piped(row(BOATS[0], id="a", voice="bob.wav").encode()).status == 0
    assert project.table("lines")[0]["voice"] == "bob"


def test_a_line_can_be_retaken_after_a_stream_in_another_voice(project, piped, cli):
    write_voice(Path("bob.wav"), pitch=130)
    piped(b"Go home.\n")
    piped(b"Stay here.\n", "--voices", "bob.wav")
    assert cli("retake", "out", "--line", 1, "--voice", "ann", "--pick", 1).status == 0
    assert [each["pinned"] for each in project.table("lines")] == ["1", "0"]


def test_a_stream_neither_removes_nor_finishes_what_a_stopped_run_left(project, piped, cli, stand_ins):
    project.run()
    before = project.files("en/*")
    project.write_lines(LINES[0], "We walked home in the sun.", LINES[2])
    stop_at(stand_ins, "sun")
    assert project.run().status == 130
    assert piped(b"Go home.\n").status == 0 and before.items() < project.files("en/*").items()
    assert cli("pack", "out", "--team", "us").status and not project.files("*.zip")
    assert project.run().status == cli("pack", "out", "--team", "us").status == 0


def test_json_after_a_plain_row_is_read_with_a_warning(project):
    talk = Conversation("Exported today", row(BOATS[0]))
    assert talk.said[1] == (2, BOATS[0]) and "after a plain first row" in talk.warnings[0]


def test_a_stream_does_not_go_into_a_books_folder(project):
    Path("tale.txt").write_text("The tide came in early. All the boats were late.")
    project.book("tale.txt")
    with pytest.raises(InputError, match="holds a book"):
        Conversation(LINES[0])


def test_each_of_several_voices_answers_a_line(project):
    write_voice(Path("voices/bob.wav"), pitch=140)
    talk = Conversation(*BOATS[:2], voices_each=2)
    assert [(each.line, each.voice) for each in talk.answers] == [
        (1, "ann"),
        (1, "bob"),
        (2, "ann"),
        (2, "bob"),
    ]
