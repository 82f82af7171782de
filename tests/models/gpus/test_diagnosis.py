"""What each command says on machines whose cards, driver and torch may not suit each other."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch

import besttake
from besttake.models import devices
from besttake.models.gpus import probe
from besttake.plan import downloads
from tests.conftest import DEMO
from tests.support.corpora import write_manifest
from tests.support.gpus import (
    A100,
    GTX_680,
    GTX_1080,
    MISMATCH,
    NO_LIBRARY,
    NOT_LOADED,
    RTX_4090,
    RTX_5090,
    T4,
    V100,
)

JOB = ("--text", "lines.txt", "--language", "en", "--voices", "voices")
DRY_RUN = ("run", *JOB, "--dry-run")
CU126, CU128, CU130 = (
    f"--torch-backend={tag} torch=={version}+{tag} torchaudio==2.11.0+{tag}"
    for version, tag in [("2.14.1", "cu126"), ("2.11.0", "cu128"), ("2.14.1", "cu130")]
)


@pytest.fixture(autouse=True)
def _usual_processor(monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "x86_64")


@pytest.fixture
def no_downloads(monkeypatch):
    def forbid():
        monkeypatch.setattr(downloads, "fetch", lambda spec: pytest.fail(f"{spec.name} was fetched"))

    return forbid


@pytest.mark.parametrize(
    ("card", "driver", "build"),
    [
        (T4, 580, "cu130"),
        (RTX_4090, 580, "cu130"),
        (RTX_5090, 580, "cu130"),
        (A100, 550, "cu126"),
        (V100, 580, "cu126"),
        (GTX_1080, 550, "cu126"),
    ],
)
def test_a_card_that_suits_its_driver_and_torch_is_used(project, fake_machine, card, driver, build):
    fake_machine(card, driver=driver, build=build)
    outcome = project.cli(*DRY_RUN)
    assert "Preset gpu on cuda:0," in outcome.err and "warning" not in outcome.err


@pytest.mark.parametrize(
    ("card", "driver", "build", "cause", "ending"),
    [
        (A100, 550, "cu130", "needs NVIDIA's driver 580 or later", CU126),
        (T4, 550, "cu130", "has 550.54", CU126),
        (V100, 550, "cu130", "needs NVIDIA's driver 580 or later", CU126),
        (V100, 580, "cu130", "no code for the Tesla V100 (compute capability 7.0)", CU126),
        (RTX_5090, 580, "cu126", "no code for the RTX 5090", CU130),
        (RTX_5090, 570, "cu126", "no code for the RTX 5090", CU128),
        (RTX_5090, 570, "cu130", "has 570.54", CU128),
        (RTX_4090, 580, "cpu", "for the CPU only cannot use the RTX 4090", CU130),
        (RTX_4090, 550, "cpu", "for the CPU only", CU126),
        (GTX_1080, 580, "cpu", "for the CPU only", CU126),
        (V100, 470, "cu130", "update NVIDIA's driver to 525 or later", CU126),
        (GTX_680, 470, "cu130", "No published build", "the same models, slowly."),
    ],
)
@pytest.mark.slow
def test_one_that_does_not_gets_the_same_command_from_a_run_and_from_doctor(
    project, fake_machine, no_downloads, card, driver, build, cause, ending
):
    fake_machine(card, driver=driver, build=build)
    no_downloads()
    outcome, survey = project.cli("run", *JOB), project.cli("doctor", "--json").json

    outcome.assert_refused(cause, "--preset cpu")
    assert outcome.err.endswith(f"{ending}\n")
    assert [f"error: {problem}\n" for problem in survey["problems"]] == [outcome.err]
    assert [each["is_usable"] for each in survey["devices"]] == [True, False]
    assert survey["driver"] == f"{driver}.54"


@pytest.mark.parametrize(
    "command",
    [
        DRY_RUN,
        ("run", *JOB, "--preset", "gpu"),
        ("run", *JOB, "--preset", "cpu", "--device", "cuda"),
        ("say", "Hello.", "--voice", "voices/ann.wav", "--out", "hello.wav"),
        ("book", "lines.txt", "--voice", "voices/ann.wav", "--language", "en"),
        ("retake", "out", "--line", "1", "--device", "cuda"),
        ("score", "out", *JOB),
        ("score", "out", *JOB, "--preset", "gpu"),
        ("adapt", "f5", "--data", "data.jsonl"),
        ("adapt", "f5", "--data", "data.jsonl", "--device", "cuda:0"),
        ("doctor", "--engine", "qwen3-tts"),
        ("doctor", "--download", "plain.toml"),
    ],
    ids=" ".join,
)
def test_every_command_stops_before_it_downloads(project, fake_machine, no_downloads, command):
    if "out" in command:
        project.run()
    write_manifest("data.jsonl", [2] * 3, language="fr")
    Path("plain.toml").write_text('text = "lines.txt"\nlanguage = "en"\n')
    fake_machine(V100)
    no_downloads()
    outcome = project.cli(*command)
    (message,) = (row for row in outcome.err.splitlines() if "V100" in row)
    assert outcome.status == 2 and message.startswith("error: ") and message.endswith(CU126)


def test_the_python_calls_raise_the_same_error(project, fake_machine, no_downloads):
    fake_machine(A100, driver=550)
    no_downloads()
    with pytest.raises(besttake.InputError, match="cu126"):
        besttake.render(text="lines.txt", language="en", voices="voices")
    with pytest.raises(besttake.InputError, match="cu126"):
        besttake.say("Hello.", "voices/ann.wav", preset="gpu")


def test_a_job_for_another_machine_can_be_planned_and_downloaded_with_a_warning(project, fake_machine):
    fake_machine(V100)
    planned = project.run("--preset", "gpu", "--dry-run")
    downloaded = project.cli("doctor", "--download", "job.toml", "--preset", "gpu")
    for outcome in (planned, downloaded):
        assert outcome.status == 0 and outcome.err.count(CU126) == 1
    assert "warning: A run on this machine would be refused" in planned.err


@pytest.mark.parametrize("flags", [(), ("--preset", "gpu", "--device", "cpu")])
def test_a_job_for_the_cpu_never_asks_about_the_cards(project, fake_machine, monkeypatch, flags):
    fake_machine(V100)
    monkeypatch.setattr(devices, "probe", lambda: pytest.fail("the cards were asked about"))
    assert project.run(*flags).status == 0


@pytest.mark.slow
def test_planning_for_the_cpu_imports_no_torch(project):
    program = f"""
import sys
from besttake.models import devices
from besttake_cli.app import invoke
devices._has_driver = lambda: True
devices.probe = None
assert invoke({[*DRY_RUN, "--preset", "cpu"]}) == invoke({[*DRY_RUN, "--device", "cpu"]}) == 0
print("torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).endswith("False\n")


def test_of_mixed_cards_the_usable_ones_are_used_and_the_others_named(project, fake_machine):
    fake_machine(V100, A100, V100, T4)
    outcome = project.cli(*DRY_RUN)
    (warning,) = (row for row in outcome.err.splitlines() if row.startswith("warning"))
    assert "Preset gpu on cuda:1, cuda:3," in outcome.err
    assert "goes on without cuda:0, cuda:2" in warning and warning.endswith(CU126)
    assert "warning" not in project.cli(*DRY_RUN, "--device", "cuda:1").err
    project.run("--device", "cuda:2").assert_refused("V100", "Choose from: cuda:1, cuda:3", CU126)
    project.run("--device", "cuda:4").assert_refused("no device cuda:4", "Choose from: cuda:1, cuda:3")


def test_a_build_that_would_lose_a_working_card_is_offered_as_such(project, fake_machine):
    fake_machine(RTX_5090, V100)
    assert "give up the others" in project.cli(*DRY_RUN).err
    fake_machine(V100, RTX_5090, build="cpu")
    project.cli(*DRY_RUN).assert_refused(CU130)


@pytest.mark.parametrize("driver", [550, 580])
@pytest.mark.parametrize("visible", ["", "-1", "NoDevFiles"])
def test_hidden_cards_give_the_cpu_preset(project, fake_machine, monkeypatch, driver, visible):
    fake_machine(V100, driver=driver)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    outcome = project.cli(*DRY_RUN)
    assert "Preset cpu" in outcome.err and "warning" not in outcome.err


@pytest.mark.parametrize("build", ["cu130", "cpu"])
@pytest.mark.parametrize("prefix", ["", "GPU-"])
def test_only_the_visible_cards_count(project, fake_machine, monkeypatch, build, prefix):
    fake_machine(V100, A100, build=build)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", f"{prefix}0")
    project.cli(*DRY_RUN).assert_refused("V100", CU126)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", f"{prefix}1")
    said = project.cli(*DRY_RUN).err
    assert "V100" not in said and (CU130 if build == "cpu" else "Preset gpu on cuda:0,") in said
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", f"{prefix}7")
    project.cli("run", *JOB).assert_refused(f"CUDA_VISIBLE_DEVICES={prefix}7 names no card")


def test_a_card_that_the_scheduler_withholds_is_no_fault(project, fake_machine):
    fake_machine(None, A100, build="cpu")
    project.cli(*DRY_RUN).assert_refused("A100", CU130)


@pytest.mark.parametrize(
    ("error", "cause"),
    [(NOT_LOADED, "Driver Not Loaded"), (NO_LIBRARY, "Not Found"), (None, "shows no card")],
)
def test_a_driver_that_shows_no_card_stops_a_run_that_names_no_preset(
    project, fake_machine, no_downloads, error, cause
):
    fake_machine(driver_error=error)
    no_downloads()
    for command in (("run", *JOB), ("say", "Hello.", "--voice", "voices/ann.wav", "--out", "hello.wav")):
        project.cli(*command).assert_refused(cause, "nvidia-smi", "--preset cpu,")


def test_a_login_node_still_plans_downloads_and_runs_on_its_cpu(project, fake_machine):
    fake_machine(driver_error=NOT_LOADED)
    for preset in ("cpu", "cpu-clone"):
        outcome = project.run("--preset", preset, "--out", preset)
        assert outcome.status == 0 and "NVIDIA" not in outcome.err
    Path("job.toml").write_text(Path("job.toml").read_text().replace('preset = "cpu"', ""))
    for outcome in (project.run("--dry-run"), project.cli("doctor", "--download", "job.toml")):
        assert outcome.status == 0 and outcome.err.count("Driver Not Loaded") == 1
        assert "reset gpu" in outcome.err


def test_the_papers_job_runs_without_a_card_only_when_told_how(cli, no_downloads, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    no_downloads()
    job = "run", DEMO.with_name("hw-tsc.toml"), "--out", "out"
    cli(*job).assert_refused("no device cuda", "--preset cpu-clone", "--device cpu")
    for flags, size in ((("--device", "cpu"), "1.7B"), (("--preset", "cpu-clone"), "0.6B")):
        said = cli(*job, *flags, "--dry-run").err
        assert f"{size}-Base" in said and " on cpu, with ecapa" in said and "refused" not in said


def test_torch_alone_is_enough_where_the_driver_cannot_be_asked(project, fake_machine):
    fake_machine(A100, driver_error=NO_LIBRARY)
    assert "Preset gpu on cuda:0," in project.cli(*DRY_RUN).err
    fake_machine(A100, in_torch="__import__('sys').modules['pynvml'] = None")
    assert "Preset gpu on cuda:0," in project.cli(*DRY_RUN).err
    fake_machine(A100, driver=550, driver_error=NO_LIBRARY)
    project.cli(*DRY_RUN).assert_refused("too old", CU126)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"driver_error": MISMATCH}, ["version mismatch", "restart the machine"]),
        ({"in_torch": "os._exit(11)"}, ["status 11", "nvidia-smi"]),
        ({"in_torch": "cuda.init = lambda: 1 / 0"}, ["CUDA does not start", "division by zero"]),
        (
            {"in_torch": "raise OSError('no libcudnn.so.9')"},
            ["libcudnn", "--reinstall-package=torch ", CU130],
        ),
    ],
)
@pytest.mark.slow
def test_a_broken_driver_or_torch_is_named_and_doctor_survives_it(project, fake_machine, fault, words):
    fake_machine(A100, **fault)
    project.cli(*DRY_RUN).assert_refused(*words)
    outcome = project.cli("doctor")
    assert outcome.status == 0 and all(word in outcome.out for word in words)


def test_a_driver_that_hangs_is_given_up(project, fake_machine, monkeypatch):
    fake_machine(A100, in_torch="__import__('threading').Event().wait()")
    monkeypatch.setattr(probe, "TIMEOUT_S", 0.1)
    project.cli(*DRY_RUN).assert_refused("no answer")


@pytest.mark.parametrize(
    ("build", "torchaudio"), [("cpu", "2.11.1+cu132"), ("cu126", "2.11.1+cu132"), ("cu130", "2.11.0+cu132")]
)
def test_a_torchaudio_for_another_cuda_is_named_even_on_the_cpu(project, fake_machine, build, torchaudio):
    fake_machine(build=build, torchaudio=torchaudio)
    project.run().assert_refused(torchaudio, f"torch==2.14.1+{build} torchaudio==2.11.0+{build}")
    assert torchaudio in project.cli("doctor").out


@pytest.mark.parametrize("torchaudio", ["2.11.1+cu132", "2.11.0+cu130", "2.11.0+cpu", "2.11.0"])
def test_one_that_can_be_imported_is_let_be(project, fake_machine, torchaudio):
    fake_machine(torchaudio=torchaudio)
    assert project.run().status == 0


@pytest.mark.slow
def test_the_real_torch_answers_the_probe():
    report, driver = probe.probe()
    assert report.can_be_imported and "status" not in driver.error
    assert len(report.cards) == (torch.cuda.device_count() if torch.cuda.is_available() else 0)
