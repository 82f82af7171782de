import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from besttake.commands.render import plan_run
from besttake.errors import InputError
from besttake.job import load_job
from besttake.models.devices import cuda_devices
from tests.support.stand_ins import write_voice


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--text", "absent.txt"], ["absent.txt", "No such file"]),
        (["--text", "voices/ann.wav"], ["ann.wav", "not plain text"]),
        (["--voices", "absent"], ["absent", "no such file or folder"]),
        (["--voices", "lines.txt"], ["lines.txt", "cannot be read as audio"]),
        (["--voices", "."], ["no recordings"]),
        (["--language", "French"], ["'French' is not a language code"]),
        (["--engine", "kokoro", "--language", "ar"], ["'ar'", "intelligibly", "These speak ar"]),
        (["--engine", "f5", "--language", "xx"], ["'xx'", "f5:FOLDER"]),
        (["--engine", "f6"], ["'f6'", "f5, kokoro"]),
        (["--engine", "qwen3-tts", "--engine", "cosyvoice", "--language", "ar"], ["qwen3-tts", "'ar'"]),
        (["--engine", "omnivoice", "--language", "xx"], ["omnivoice", "'xx'"]),
        (["--engine", "voxcpm:voices"], ["voices", "lacks config.json"]),
        (["--asr", "qwen3-asr", "--language", "sw"], ["qwen3-asr", "'sw'"]),
        (["--speaker", "wavlm"], ["'wavlm'", "ecapa, ge2e"]),
        (["--asr", "whisper-huge"], ["'whisper-huge'", "whisper-small"]),
        (["--preset", "tpu"], ["preset", "'cpu-clone' or 'gpu'"]),
        (["--device", "gpu"], ["'gpu'", "cuda"]),
        (["--device", "cuda:99"], ["no device cuda:99", "--device cpu"]),
        (["--takes", "0"], ["takes = 0", "greater than or equal to 1"]),
        (["--takes", "many"], ["--takes", "integer"]),
        (["--takes", "2", "--exhaustive"], ["--takes and --exhaustive"]),
        (["--weight", "nan"], ["weight", "finite"]),
        (["--slice-hop", "0"], ["hop_s"]),
        (["--out", "lines.txt"], ["lines.txt", "another --out"]),
        (["--out", "lines.txt/a", "--dry-run"], ["lines.txt", "another --out"]),
        (["--out", ""], ["out = ''", "path"]),
        (["--voices", ""], ["voices", "path"]),
        (["--text", "~lines.txt"], ["~lines.txt", "No such file"]),
        (["--colour"], ["--colour"]),
    ],
)
def test_a_bad_flag_gets_one_line_and_leaves_earlier_results_whole(project, stand_ins, flags, words):
    project.run("--takes", 1)
    before = project.files() | project.files("run.json")
    stand_ins.forget()

    project.run("--replace", *flags).assert_refused(*words)

    assert not stand_ins.loads
    assert project.files() | project.files("run.json") == before


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("take = 3", ["job.toml", "take is not a setting", "Did you mean takes?"]),
        ("[slices]\nlenght_s = 8", ["slices.lenght_s", "Did you mean length_s?"]),
        ("[slices]\ntakes = 8", ["slices.takes", "above the first [table]"]),
        ("weight = 2", ["job.toml", "weight = 2"]),
        ("slices = 3", ["slices = 3", "should be a table"]),
        ('[languages.fr]\ntext = "a\\u0000b"', ["languages.fr.text", "path"]),
        ("seed = ", ["job.toml", "line 10"]),
        ("[engines.f5]\nsteps = 0", ["[engines.f5]", "steps = 0"]),
        ("[engines.f6]", ["job.toml", "'f6'"]),
        ('[languages.fr]\ntext = "lines.txt"', ["Keep one"]),
    ],
)
def test_a_bad_job_file_gets_one_line(project, setting, words):
    project.configure(setting)
    project.run().assert_refused(*words)


def test_what_a_job_lacks_is_named(project, cli):
    cli("run").assert_refused("--text")
    cli("run", "--text", "lines.txt").assert_refused("--language")
    cli("run", "--text", "lines.txt", "--language", "en").assert_refused("--voices")
    cli("run", "lines.txt").assert_refused("not a TOML job file", "--text")


def test_unusable_voices_are_refused_by_name(project):
    write_voice(Path("short.wav"), seconds=1)
    soundfile.write("silent.wav", np.zeros(80_000), 8_000)
    write_voice(Path("more/ANN.flac"))
    Path("empty.wav").touch()

    project.run("--voices", "short.wav").assert_refused("short.wav", "at least 3 seconds")
    project.run("--voices", "silent.wav").assert_refused("silent.wav", "silent")
    project.run("--voices", "empty.wav").assert_refused("empty.wav")
    project.run("--voices", "voices", "--voices", "more").assert_refused("ANN.flac", "ann.wav", "Rename")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such names")
@pytest.mark.parametrize(("name", "words"), [("caf\udce9", "not valid UTF-8"), ("é" * 124, "shorter voice")])
def test_a_voice_that_cannot_name_a_file_is_refused(project, name, words):
    Path("voices/ann.wav").rename(f"voices/{name}.wav")
    with pytest.raises(InputError, match=words):
        plan_run(load_job(Path("job.toml"), {}))


def test_a_text_that_the_engine_can_say_nothing_of_is_refused(project):
    project.write_lines("สวัสดี")
    project.run().assert_refused("lines.txt:1", "--language")
    assert not project.out.exists()


def test_the_preset_follows_the_hardware_or_the_device(project, cli):
    flags = ("run", "--text", "lines.txt", "--voices", "voices", "--language", "en", "--dry-run")
    assert f"Preset {'gpu' if cuda_devices() else 'cpu'}" in cli(*flags).err
    assert (
        "spoken by qwen3-tts and transcribed by whisper-large-v3-turbo"
        in cli(*flags, "--device", "cuda:1").err
    )
    assert "spoken by kokoro and transcribed by whisper-base" in cli(*flags, "--device", "cpu").err
