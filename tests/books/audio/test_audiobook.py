"""Whole books, read back with what did not write them: mutagen, pysubs2, libsndfile, the system's FFmpeg."""

import json
import shutil
import subprocess
from itertools import pairwise
from pathlib import Path

import av
import numpy as np
import pysubs2
import pytest
import soundfile
from mutagen.mp3 import MP3, BitrateMode
from mutagen.mp4 import MP4

from besttake.audio.sound import Audio
from besttake.books.audio import track_encoder, tracks
from besttake.text.duration import spoken_seconds
from tests.books.epubs import write_epub
from tests.support.stand_ins import RATE, as_asked, pitch_of, press_ctrl_c, tone_saying, write_voice

TWO_CHAPTERS = (
    "# The Mill\n\nThe bus is late. We walked home.\n\n# The Ford\n\nRain fell all night.\n\nIt rose.\n"
)
PROSE = " ".join(
    f"The {word} boat came in before the rain." for word in ("red", "old", "tall", "last", "new")
)
needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffprobe"), reason="no FFmpeg to read the M4B back with")


def write_book(text=TWO_CHAPTERS):
    Path("mill.md").write_text(text, encoding="utf-8")
    return "mill.md"


def probe(path):
    command = ["ffprobe", "-v", "error", "-of", "json", "-show_chapters", "-show_streams", path]
    return json.loads(subprocess.check_output(command))


def decode(path):
    command = ["ffmpeg", "-v", "error", "-xerror", "-i", path, "-ar", str(RATE), "-f", "f32le", "-"]
    return np.frombuffer(subprocess.check_output(command), "<f4")


def speech_spans(samples):
    """Where each stretch of sound starts and ends, in seconds."""
    loud = np.flatnonzero(np.abs(samples) > 0.03) / RATE
    gaps = np.flatnonzero(np.diff(loud) > 0.1)
    return list(zip(loud[np.r_[0, gaps + 1]], loud[np.r_[gaps, -1]], strict=True))


def decibels(samples):
    return 10 * np.log10(np.mean(np.square(samples)))


def test_a_book_has_its_files_tags_and_cover(project):
    pages = {"a.xhtml": "<p>The bus is late.</p>", "b.xhtml": "<p>We walked home.</p>"}
    book = write_epub(
        pages, [("One = 1; #A\\", "a.xhtml"), ("../Ford 渡口", "b.xhtml")], title="Анна &amp; I"
    )

    assert project.book(book).status == 0

    names = {
        path.relative_to("out").as_posix() for path in Path("out").rglob("*.*") if "store" not in path.parts
    }
    assert {name for name in names if not name.startswith("metrics/")} == {
        *("mill.m4b", "mill.srt", "mill.vtt", "run.json", "report.html"),
        *("chapters/001-one-1-a.mp3", "chapters/002-ford-渡口.mp3"),
    }
    m4b = MP4("out/mill.m4b")
    assert [chapter.title for chapter in m4b.chapters] == ["One = 1; #A\\", "../Ford 渡口"]
    assert (m4b["©nam"], m4b["©alb"], m4b["©ART"], m4b["aART"]) == (["Анна & I"],) * 2 + (["Anon"],) * 2
    assert (m4b["stik"], m4b.info.codec, bytes(m4b["covr"][0][:2])) == ([2], "mp4a.40.2", b"\xff\xd8")
    assert "Synthetic speech" in m4b["©cmt"][0]
    data = Path("out/mill.m4b").read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")
    mp3 = MP3("out/chapters/002-ford-渡口.mp3")
    assert (str(mp3["TIT2"]), str(mp3["TALB"]), str(mp3["TRCK"])) == ("../Ford 渡口", "Анна & I", "2")
    assert mp3.tags.getall("APIC") and "Synthetic speech" in mp3.pprint()
    assert [row["file"] for row in project.table("lines")] == [
        row["file"] for row in project.table("chapters")
    ]


@needs_ffmpeg
def test_chapter_marks_subtitles_and_pauses_match_the_audio(project):
    pauses = "--sentence-pause", 0.5, "--paragraph-pause", 1.1, "--heading-pause", 1.7
    project.book(write_book(), *pauses)

    spans, info = speech_spans(decode("out/mill.m4b")), probe("out/mill.m4b")
    assert [stream["codec_name"] for stream in info["streams"] if stream["codec_type"] == "audio"] == ["aac"]
    assert [start - end for (_, end), (start, _) in pairwise(spans)] == pytest.approx(
        [1.7, 0.5, 2.6, 1.7, 1.1], abs=0.04
    )
    chapter_starts = [float(chapter["start_time"]) for chapter in info["chapters"]]
    assert [spans[0][0] - chapter_starts[0], spans[3][0] - chapter_starts[1]] == pytest.approx(
        [1.04, 1.04], abs=0.01
    )
    texts = [
        "The Mill",
        "The bus is late.",
        "We walked home.",
        "The Ford",
        "Rain fell all night.",
        "It rose.",
    ]
    for suffix in ("srt", "vtt"):
        cues = pysubs2.load(f"out/mill.{suffix}")
        assert [cue.text for cue in cues] == texts
        times = [(cue.start / 1000 + 0.04, cue.end / 1000 - 0.04) for cue in cues]
        assert np.abs(np.subtract(times, spans)).max() < 0.02
    assert [cue.split("\n")[0] for cue in Path("out/mill.srt").read_text().strip().split("\n\n")] == list(
        "123456"
    )


@needs_ffmpeg
@pytest.mark.slow
def test_the_last_of_300_chapter_marks_has_not_drifted(project, stand_ins):
    stand_ins.perform = lambda request: tone_saying(request.spoken, 0.33 + len(request.spoken) / 19.7, 200)
    project.configure("audition = 0")
    project.book(write_epub({"a.xhtml": "".join(f"<h2>Go {n % 7}</h2>" for n in range(300))}), "--takes", 1)

    chapters, spans = probe("out/mill.m4b")["chapters"], speech_spans(decode("out/mill.m4b"))
    assert len(chapters) == len(spans) == 300
    assert spans[-1][0] - float(chapters[-1]["start_time"]) == pytest.approx(1.04, abs=0.01)
    names = [row["file"] for row in project.table("chapters")]
    assert names == sorted(names)


@pytest.mark.parametrize(("noise_db", "meets_acx"), [(-45, "0"), (-66, "1")])
def test_the_noise_floor_is_that_under_the_speech(project, stand_ins, noise_db, meets_acx):
    def with_hiss(request):
        samples = as_asked(request).samples
        # The stand-in's tone is at -17 dBFS, and is mastered to -19.
        hiss = np.random.default_rng(request.seed).normal(0, 10 ** ((noise_db + 2) / 20), len(samples))
        return Audio((samples + hiss).astype(np.float32), RATE)

    stand_ins.perform = with_hiss
    outcome = project.book(write_book(f"# The Mill\n\n{PROSE}"))

    (row,) = project.table("chapters")
    assert float(row["noise_floor_db"]) == pytest.approx(noise_db, abs=2)
    assert row["acx_levels"] == meets_acx
    assert ("use a cleaner recording" in outcome.err) == (meets_acx == "0")


def test_every_mp3_is_at_acx_levels_however_uneven_its_takes(project, stand_ins):
    def uneven(request):
        take = as_asked(request)
        spiky = take.samples * np.where(np.arange(len(take.samples)) % 4_000 > 3_980, 12, 1)
        return Audio((spiky * (0.03, 0.4)[len(request.spoken) % 2]).astype(np.float32), RATE)

    stand_ins.perform = uneven
    project.book(write_book(f"# Part One\n\n# The Mill\n\n{PROSE}"))

    for row in project.table("chapters"):
        samples, rate = soundfile.read(project.out / row["file"])
        info = MP3(project.out / row["file"]).info
        assert (rate, info.channels, info.bitrate_mode) == (44_100, 1, BitrateMode.CBR)
        assert info.bitrate == pytest.approx(192_000, rel=0.01)
        peak_db = 20 * np.log10(np.abs(samples).max())
        assert -23 <= decibels(samples) <= -18 and peak_db <= -3
        assert -90 < decibels(samples[:rate]) < -60 and -90 < decibels(samples[-rate:]) < -60
        assert (decibels(samples), peak_db) == pytest.approx(
            (float(row["rms_db"]), float(row["peak_db"])), abs=0.1
        )


@pytest.mark.slow
def test_one_slice_narrates_and_neighbours_are_more_alike_than_single_takes(project):
    def render(more, *flags):
        project.configure(more)
        project.book(
            write_book(" ".join([PROSE, PROSE.replace("rain", "wind"), PROSE.replace("boat", "ship")])),
            *flags,
        )
        (chapter,) = project.table("chapters")
        return float(chapter["neighbour_similarity"]), {
            row["slice_start_s"] for row in project.table("lines")
        }

    (steady, slices), (single, _) = render(""), render("", "--takes", 1)
    assert len(slices) == 1 and steady > single
    assert len(render("steady = false", "--takes", 2)[1]) > 1


@pytest.mark.slow
def test_the_narrator_is_not_a_slice_that_garbles_its_words(project, stand_ins):
    project.book(write_book())
    favourite = stand_ins.requests[-1].slice.key
    stand_ins.perform = lambda request: as_asked(
        request, "mumble mumble" if request.slice.key == favourite else None
    )
    project.out = Path("other")
    project.book("mill.md", "--out", "other")
    assert {row["cer"] for row in project.table("lines")} == {"0"}


@pytest.mark.slow
def test_a_line_that_the_narrators_slice_cannot_say_goes_to_another(project, stand_ins):
    project.book(write_book())
    favourite, stand_ins.perform = (
        stand_ins.requests[-1].slice.key,
        lambda request: as_asked(
            request, stretch=9 if request.slice.key == favourite and "Help" in request.spoken else 1
        ),
    )
    assert project.book(write_book(f"{TWO_CHAPTERS}\nHelp is coming.")).status == 0
    *others, last = (row["slice_start_s"] for row in project.table("lines"))
    assert len(set(others)) == 1 and last not in others


@pytest.mark.slow
def test_only_a_weak_line_gets_more_takes_than_were_planned(project, stand_ins):
    def perform(request):
        words = request.spoken.replace("coming", "combing")
        return tone_saying(words, spoken_seconds(words), 200)

    stand_ins.perform = perform
    book = write_book("The boat went down the river. Help is coming very soon. It was a long way off.")
    assert project.book(book, "--dry-run").out == project.book(book, "--dry-run", "--takes", 1).out

    project.book(book)

    assert [int(row["takes"]) for row in project.table("lines")] == [1, 2, 1]


@needs_ffmpeg
def test_tagged_passages_are_in_their_own_voices_and_in_order(project):
    write_voice(Path("bo.wav"), pitch=600)
    write_voice(Path("cast/cy.wav"), pitch=1_500)
    book = write_book(
        "[voice:bo]Go home now,[/voice] she said to him. [voice:cast/cy.wav]I will not go.[/voice]"
    )

    project.book(book, "--voice", "bo.wav")

    samples = decode("out/mill.m4b")
    pitches = [
        pitch_of(Audio(samples[int(start * RATE) : int(end * RATE)], RATE))
        for start, end in speech_spans(samples)
    ]
    assert pitches == pytest.approx([600, 200, 1_500], rel=0.35)
    assert [row["voice"] for row in project.table("lines")] == ["bo", "ann", "cy"]
    project.book(write_book("[voice:dee]Hello.")).assert_refused("line 1", "no voice named 'dee'")


@pytest.mark.slow
def test_a_new_word_in_the_lexicon_remakes_its_lines_and_encodes_their_chapters(
    project, stand_ins, monkeypatch
):
    project.book(write_book())
    before, encoded, write_mp3 = (
        project.files("*.*") | project.files("chapters/*"),
        set(),
        track_encoder.write_mp3,
    )
    monkeypatch.setattr(
        track_encoder, "write_mp3", lambda *given: (encoded.add(given[2]["title"]), write_mp3(*given))
    )
    stand_ins.forget()

    project.book("mill.md")
    assert (project.files("*.*") | project.files("chapters/*"), encoded, stand_ins.loads) == (
        before,
        set(),
        [],
    )

    Path("words.txt").write_text("bus = omnibus\n")
    assert project.book("mill.md", "--lexicon", "words.txt", "--strict").status == 0
    assert ({request.spoken for request in stand_ins.requests}, encoded) == (
        {"The omnibus is late."},
        {"The Mill"},
    )
    assert "The bus is late." in Path("out/mill.srt").read_text()
    assert len(list(Path("out/store/tracks").iterdir())) == 2


@pytest.mark.slow
def test_an_interrupted_book_resumes_to_the_same_bytes(project, stand_ins):
    project.book(write_book(), "--out", "whole")
    once = [press_ctrl_c]
    stand_ins.perform = lambda request: (once.pop() if once and "Rain" in request.spoken else as_asked)(
        request
    )
    assert project.book("mill.md").status == 130
    stand_ins.perform = as_asked
    assert project.book("mill.md").status == 0
    for pattern in ("mill.*", "chapters/*", "metrics/*", "*.html"):
        assert project.files(pattern) == project.files(pattern, "whole") != {}


@pytest.mark.slow
def test_a_sample_is_a_minute_whose_takes_the_book_reuses(project, stand_ins):
    sentences = " ".join(f"Boat {number} came in before the rain." for number in range(70))
    book = write_book(f"# Title\n\n# The Mill\n\n{sentences}")

    assert project.book(book, "--sample", "--takes", 1).out == "out/mill-sample.mp3\n"

    assert 55 < MP3("out/mill-sample.mp3").info.length < 90
    sampled = {request.spoken for request in stand_ins.requests}
    stand_ins.forget()
    project.book(book, "--takes", 1)
    assert "The Mill" in sampled and not sampled & {request.spoken for request in stand_ins.requests}
    finished = project.files("mill.*") | project.files("run.json")
    project.book(book, "--sample", "--takes", 1)
    assert project.files("mill.*") | project.files("run.json") == finished


def test_chosen_chapters_keep_their_numbers(project):
    project.book(write_book(), "--chapters", 2)
    first = project.table("lines")[0]
    assert (first["line"], first["file"]) == (
        "4",
        "chapters/002-the-ford.mp3",
    )


def test_a_chapter_too_long_for_one_file_goes_on_in_another(project, monkeypatch):
    monkeypatch.setattr(tracks, "MAX_TRACK_S", 10)
    project.book(write_book(f"# Mill\n\n{PROSE}"))
    names = sorted(project.files("chapters/*"))
    assert names[:2] == ["chapters/001-mill.mp3", "chapters/001-mill_part02.mp3"]
    assert all(MP3(project.out / name).info.length < 10.1 for name in names)
    assert len(pysubs2.load("out/mill.srt")) == 6


def test_a_line_with_no_take_fails_the_run_but_not_the_book(project, stand_ins):
    stand_ins.perform = lambda request: as_asked(request, stretch=9 if "walked" in request.spoken else 1)
    outcome = project.book(write_book())
    assert outcome.status == 1 and "line 3" in outcome.err
    assert len(pysubs2.load("out/mill.srt")) == 5 and len(MP4("out/mill.m4b").chapters) == 2


def test_text_stays_text_in_subtitles(project):
    Path("mill.txt").write_text("Type <b> & {\\an8} --> now.")
    project.book("mill.txt")
    assert pysubs2.load("out/mill.srt")[0].text.replace("\u2060", "") == "Type <b> & {\\an8} --> now."
    assert "Type &lt;b&gt; &amp; {\\an8} --&gt; now." in Path("out/mill.vtt").read_text()


def test_a_missing_encoder_is_found_before_any_synthesis(project, stand_ins, monkeypatch):
    monkeypatch.setattr(av, "codecs_available", {"aac"})
    outcome = project.book(write_book())
    assert (outcome.status, stand_ins.loads) == (1, []) and "libmp3lame" in outcome.err


def test_a_dry_run_gives_length_and_disk_and_writes_nothing(project, stand_ins):
    outcome = project.book(write_book(), "--dry-run")
    assert all(words in outcome.out for words in ("The Ford", "2 chapters, about 00:1", "MB of disk"))
    assert not project.out.exists() and stand_ins.loads == []


@pytest.mark.slow
def test_a_book_is_retaken_like_any_run_and_is_not_packed(project):
    project.book(write_book())
    before = sum(row["line"] == "5" for row in project.table("takes"))
    assert project.cli("retake", "out", "--line", 5, "--takes", 2, "--json").json["takes_made"] == 2
    assert sum(row["line"] == "5" for row in project.table("takes")) == before + 2
    before = project.files("chapters/*")
    loser = next(row["reading"] for row in project.table("takes") if (row["line"], row["kept"]) == ("5", "0"))

    assert project.cli("retake", "out", "--line", 5, "--pick", loser).status == 0

    assert [name for name, data in project.files("chapters/*").items() if data != before[name]] == [
        "chapters/002-the-ford.mp3"
    ]
    project.cli("pack", "out", "--team", "us").assert_refused("holds a book")
