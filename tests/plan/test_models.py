"""Which models a job gets, and under what terms."""

import json
from pathlib import Path

import pytest

from besttake.engines.registry import ENGINES, engine_spec
from besttake.errors import InputError
from besttake.job import load_job
from besttake.judges.registry import JUDGES
from besttake.models.licences import UNKNOWN
from besttake.plan.models import ModelChooser, stated_licences
from besttake.plan.plan import plan_job
from tests.conftest import DEMO


def specs(language, **settings):
    job = load_job(None, {"text": "lines.txt", "language": language, "preset": "gpu", **settings})
    return ModelChooser(job).choose(language)


@pytest.mark.parametrize(
    ("language", "usual", "commercial"),
    [
        ("en", "qwen3-tts", "qwen3-tts"),
        ("zh", "qwen3-tts", "qwen3-tts"),
        ("fr", "qwen3-tts", "qwen3-tts"),
        ("de", "voxcpm", "voxcpm"),
        ("ar", "omnivoice", "voxcpm"),
        ("hi", "omnivoice", "voxcpm"),
        ("th", "voxcpm", "voxcpm"),
    ],
)
def test_the_gpu_preset_picks_its_engine_by_language_and_licence(language, usual, commercial):
    assert list(specs(language).engines) == [usual]
    assert list(specs(language, commercial=True).engines) == [commercial]


def test_a_language_that_only_a_non_commercial_engine_speaks_is_refused():
    assert list(specs("ta").engines) == ["omnivoice"]
    with pytest.raises(InputError, match=r"bars omnivoice.*non-commercial"):
        specs("ta", commercial=True)


def test_a_non_commercial_engine_is_dropped_from_a_pool_aloud():
    pool = specs("fr", engine=["omnivoice", "voxcpm", "f5"], commercial=True)
    assert list(pool.engines) == ["voxcpm"]
    assert [note.split(":")[0] for note in pool.notes] == [
        "--commercial bars omnivoice",
        "--commercial bars f5",
    ]


def test_an_engine_sits_out_a_language_that_it_does_not_speak():
    pool = specs("ar", engine=["qwen3-tts", "voxcpm", "kokoro"])
    assert (list(pool.engines), len(pool.notes)) == (["voxcpm"], 2)


@pytest.mark.parametrize("setting", [{"engine": "voxcpm:someone/tuned"}, {"asr": "someone/tuned"}])
def test_an_unknown_licence_is_barred_until_the_job_clears_it(setting):
    with pytest.raises(InputError, match="someone/tuned is unknown"):
        specs("fr", commercial=True, **setting)
    assert not specs("fr", commercial=True, cleared=["someone/tuned"], **setting).notes


def test_every_published_model_has_its_licence_but_two_whose_cards_are_unread():
    specs = [engine_spec(name, code, {}) for name in ENGINES for code in ENGINES[name].languages]
    specs += [JUDGES[name].configure(name) for name in JUDGES if name != "onnx"]
    unknown = {source for spec in specs for source, each in stated_licences(spec).items() if each is UNKNOWN}
    assert unknown == {"hi-paris/CosyVoice2-0.5B-EU", "ai4bharat/IndicF5"}


def test_the_gpu_preset_chooses_by_two_speaker_families_and_measures_by_one():
    chooser = ModelChooser(load_job(None, {"preset": "gpu"}))
    assert list(chooser.judges("fr").speakers) == ["ecapa", "campplus"]
    assert list(chooser.judges("fr", to_measure=True).speakers) == ["ecapa"]
    ours = ModelChooser(load_job(DEMO.parent / "iwslt-2026.toml", {})).judges("ar")
    assert (len(ours.speakers), bool(ours.quality), list(ours.notes)) == (2, True, [])
    assert len(set(map(type, ours.recognisers.values()))) == 2
    for paper in ("hw-tsc", "best-of-three", "hinglish"):
        assert list(ModelChooser(load_job(DEMO.parent / f"{paper}.toml", {})).judges("fr").speakers) == [
            "ecapa"
        ]


def test_an_engine_whose_takes_differ_little_gets_fewer_unless_more_are_asked_for(project):
    project.configure("audition = 0")
    alike = project.add_engine("alike", useful_takes=3)
    ways = alike, (*alike, "--takes", 8), (*alike, "--engine", "stand-in")
    assert [project.run(*flags, "--dry-run").json["takes_planned"] for flags in ways] == [9, 24, 24]
    made = project.run(*alike).json["takes_made"]
    assert (made, project.run(*alike).json["takes_made"]) == (9, 0)


@pytest.mark.parametrize(
    ("settings", "source"),
    [
        ({}, "Qwen/Qwen3-TTS-12Hz-0.6B-Base"),
        ({"engine": "qwen3-tts"}, "Qwen/Qwen3-TTS-12Hz-0.6B-Base"),
        ({"engines": {"qwen3-tts": {"transcript": True}}}, "Qwen/Qwen3-TTS-12Hz-0.6B-Base"),
        ({"engines": {"qwen3-tts": {"model": "someone/tuned"}}}, "someone/tuned"),
        ({"engine": "qwen3-tts:someone/tuned"}, "someone/tuned"),
        ({"engine": "voxcpm"}, "openbmb/VoxCPM2"),
    ],
)
def test_cpu_clone_is_the_small_qwen_with_the_cpus_judges_unless_the_job_names_another(settings, source):
    chosen = specs("en", preset="cpu-clone", **settings)
    assert [engine.source for engine in chosen.engines.values()] == [source]
    assert chosen.judges == specs("en", preset="cpu").judges


@pytest.mark.parametrize(("preset", "language"), [("cpu-clone", "hi"), ("cpu", "ja")])
def test_a_language_that_a_presets_engine_lacks_is_refused_with_those_that_speak_it(preset, language):
    with pytest.raises(InputError, match=rf"another --engine\. These speak {language}: .*voxcpm"):
        specs(language, preset=preset)


def test_cpu_clone_lowers_only_the_takes_and_audition_that_are_left_to_it(project):
    def budget(defaults=None, **flags):
        job = plan_job(load_job(Path("job.toml"), {"preset": "cpu-clone", **flags}, defaults)).job
        return job.takes, job.audition

    assert budget() == (4, 8)
    assert budget(takes=16, audition=24) == (16, 24)
    assert budget({"takes": 2, "audition": 6}) == (2, 6)


@pytest.mark.parametrize(("language", "setting"), [("en", ""), ("en", "engine = 'kokoro'"), ("pl", "")])
def test_a_run_with_kokoro_gives_the_flags_for_a_true_clone(project, language, setting):
    Path("plain.toml").write_text(f"preset = 'cpu'\n{setting}")
    job = (
        "run",
        "plain.toml",
        "--text",
        "lines.txt",
        "--voices",
        "voices",
        "--language",
        language,
        "--dry-run",
    )
    (offer,) = (row for row in project.cli(*job).err.splitlines() if "true clone" in row)
    followed = project.cli(*job, *offer.rstrip(".").partition(" add ")[2].split())
    assert followed.status == 0 and "kokoro" not in followed.err


def test_a_run_prints_its_licences_once_and_records_them(project):
    outcome = project.run("--engine", "stand-in:k2-fsa/OmniVoice")
    assert (
        outcome.err.count("Licences: k2-fsa/OmniVoice (CC-BY-NC, non-commercial); ear, reader (unknown).")
        == 1
    )
    licences = json.loads((project.out / "run.json").read_bytes())["licences"]
    assert licences["k2-fsa/OmniVoice"] == {"name": "CC-BY-NC", "use": "non-commercial"}


@pytest.mark.parametrize(
    ("name", "engines", "recognisers"),
    [
        ("hw-tsc", {"fr": "qwen3-tts", "zh": "qwen3-tts"}, 1),
        ("best-of-three", dict.fromkeys(["ar", "fr", "zh"], "omnivoice voxcpm chatterbox"), 1),
        ("hinglish", {"hi": "f5"}, 3),
        (
            "iwslt-2026",
            {
                "ar": "omnivoice voxcpm",
                "fr": "qwen3-tts omnivoice voxcpm",
                "zh": "qwen3-tts omnivoice voxcpm",
            },
            2,
        ),
    ],
)
def test_each_methods_job_file_plans_as_it_stands(cli, name, engines, recognisers):
    path = Path(DEMO.parent, f"{name}.toml")
    job = load_job(path, {})
    all_specs = {language: ModelChooser(job).choose(language) for language in job.texts()}
    assert {language: " ".join(each.engines) for language, each in all_specs.items()} == engines
    assert {len(each.recognisers) for each in all_specs.values()} == {recognisers}
    assert cli("run", path, "--dry-run", "--json", "--out", "out").json["files"] > 0
