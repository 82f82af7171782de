"""Recordings as people bring them."""

from pathlib import Path

import av
import numpy as np
import pytest
import soundfile

from besttake.audio.decode import Recording
from besttake.audio.sound import Audio
from besttake.judges.speaker.ge2e.spec import Ge2eSpec
from besttake.models.weights import load
from besttake.search.prior import SliceFeatures, find_outliers, slice_penalty
from besttake.voices.crops import draw_crops, excerpt
from besttake.voices.recordings import load_voice
from besttake.voices.slices import Slicing, cut_slices
from tests.support.stand_ins import RATE, as_asked, babble, pitch_of, write_voice


def encode(path, codec, rate=48_000, with_video=False):
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, rate, layout="mono")
        if with_video:
            video = file.add_stream("mpeg4", 1, width=32, height=32)
            picture = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
            file.mux([*video.encode(picture), *video.encode(None)])
        frame = av.AudioFrame.from_ndarray(babble(6, rate=rate)[None], "flt", "mono")
        frame.sample_rate, frame.pts = rate, 0
        file.mux([*stream.encode(frame), *stream.encode(None)])


def write(path, rate=16_000, gain=1.0, lead_s=0, **settings):
    soundfile.write(path, np.pad(gain * babble(6, rate=rate), (lead_s * rate, 0)), rate, **settings)


FORMS = {
    "8-bit.wav": lambda path: write(path, 8_000, subtype="PCM_U8"),
    "32-bit.WAV": lambda path: write(path, 192_000, subtype="PCM_32"),
    "double.wav": lambda path: write(path, 22_050, subtype="DOUBLE"),
    "telephone.wav": lambda path: write(path, 8_000, subtype="ULAW"),
    "quiet.Flac": lambda path: write(path, 96_000, gain=0.004, subtype="PCM_24"),
    "late.flac": lambda path: write(path, lead_s=300),
    "vorbis.ogg": lambda path: write(path, 44_100),
    "phone.MP3": lambda path: encode(path, "libmp3lame", 44_100),
    "memo.m4a": lambda path: encode(path, "aac"),
    "chat.opus": lambda path: encode(path, "libopus"),
    "film.MOV": lambda path: encode(path, "aac", with_video=True),
    "talk.mkv": lambda path: encode(path, "libopus", with_video=True),
}


@pytest.mark.parametrize("name", FORMS)
def test_any_recording_among_stray_files_is_a_voice(project, stand_ins, name):
    Path("voices/ann.wav").unlink()
    FORMS[name](Path("voices", name))
    for stray in (".DS_Store", f"._{name}", "Thumbs.db", "notes.txt", "cover.jpg"):
        Path("voices", stray).write_bytes(b"\0\1stray")

    assert project.run("--takes", 1).json["files"] == 3

    assert {row["voice"] for row in project.table("lines")} == {Path(name).stem}
    assert pitch_of(stand_ins.requests[0].slice.audio) == pytest.approx(
        pitch_of(Audio(babble(6), RATE)), rel=0.1
    )


def test_a_codec_with_no_decoder_and_an_impossible_rate_are_named(project):
    wav = Path("voices/ann.wav").read_bytes()
    Path("voices/ann.wav").write_bytes(wav[:20] + b"\x34\x12" + wav[22:])
    project.run().assert_refused("ann.wav", "decoder")
    soundfile.write("voices/ann.wav", babble(4), 50)
    project.run().assert_refused("ann.wav", "50 Hz")


def music(seconds, rate):
    t = np.arange(seconds * rate) / rate
    return 0.05 * sum(
        np.sin(2 * np.pi * pitch * t * (1 + t // 2 % 3 / 8)) for pitch in (110, 165, 262, 330, 660)
    )


@pytest.mark.parametrize("music_s", [60, 90])
@pytest.mark.slow
def test_clean_slices_are_preferred_and_judged_against_even_when_most_have_music(project, music_s):
    samples = babble(120)
    samples[: music_s * RATE] += 2 * music(music_s, RATE)
    soundfile.write("voices/ann.wav", samples / 2, RATE)

    assert "music" not in project.run("--takes", 4).err

    assert min(float(row["slice_start_s"]) for row in project.table("takes")) >= music_s - 10
    voice = load_voice(Path("voices/ann.wav"))
    crops = draw_crops(voice, 0)
    assert min(crop.start_s for crop in crops.selection + crops.heldout) >= music_s - 10
    assert excerpt(voice).seconds <= 130 - music_s


def test_a_recording_with_no_clean_slice_gets_a_warning(project):
    soundfile.write("voices/ann.wav", babble(30) / 2 + music(30, RATE), RATE)
    outcome = project.run()
    assert outcome.status == 0 and "ann.wav: every slice has music or noise" in outcome.err


@pytest.mark.slow
def test_real_slices_with_another_speaker_or_music_are_tried_last(real_speech, tmp_path):
    own, other = (
        Recording(real_speech / f"voices/librispeech-{n}.flac").read(0, 150 * 16_000).samples
        for n in (19, 26)
    )
    assert not any(
        each.is_noisy
        for path in real_speech.glob("voices/*.flac")
        for each in cut_slices(load_voice(path), Slicing())
    )
    own[30 * 16_000 : 60 * 16_000] = other[: 30 * 16_000]
    own[100 * 16_000 : 130 * 16_000] += music(30, 16_000) / 2
    soundfile.write(tmp_path / "mixed.wav", own, 16_000)
    slices = cut_slices(load_voice(tmp_path / "mixed.wav"), Slicing())
    embeddings = load(Ge2eSpec.configure("ge2e")).embed([each.audio for each in slices])
    facts = [
        SliceFeatures(s.key, e, slice_penalty(s.speech_s, 0, s.is_noisy))
        for s, e in zip(slices, embeddings, strict=True)
    ]

    outliers = find_outliers(facts)

    starts = {each.start_s: each.key in outliers for each in slices}
    assert all(is_outlier for at, is_outlier in starts.items() if 30 <= at <= 50 or 100 <= at <= 120)
    assert not any(is_outlier for at, is_outlier in starts.items() if at < 20 or 62 <= at <= 88)


def test_a_take_in_the_references_language_loses(project, stand_ins):
    project.write_lines("明天下雨。")
    write_voice(Path("voices/ann.wav"))
    stand_ins.perform = lambda request: as_asked(request, "あしたはあめ" if request.seed % 2 else None)
    project.configure("voice_language = 'ja'\n[engines.stand-in]\nneeds_transcript = true")

    project.run("--language", "zh")

    assert (project.table("lines")[0]["heard"], set(stand_ins.heard)) == ("明天下雨。", {"ja", "zh"})
    assert stand_ins.heard[-1] == "zh"


def test_a_voices_folder_names_what_it_skips(project):
    for name in ("bo.3gp", "cy.M4V", "more/di.wav"):
        write_voice(Path("voices", name).with_suffix(".wav"), seconds=4)
        Path("voices", name).with_suffix(".wav").rename(Path("voices", name))
    Path("voices/gone.wav").symlink_to("nowhere.wav")
    Path("voices/notes.txt").touch()
    Path("voices/.DS_Store").touch()

    outcome = project.run("--dry-run")

    assert outcome.json["files"] == 9
    assert [row.partition("skipped ")[2] for row in outcome.err.splitlines() if "skipped" in row] == [
        "broken links: gone.wav.",
        "folders: more.",
        "files not named as recordings: notes.txt.",
    ]
    project.run("--voices", "voices/gone.wav").assert_refused("broken link to nowhere.wav")
