"""Real training steps, on tiny random models of the real architectures."""

import csv
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import pytest
import soundfile
import torch
from safetensors.torch import load_file

from besttake.adapt.adapt import adapt
from besttake.adapt.job import load_adapt_job
from besttake.adapt.plan import plan_adaptation
from besttake.engines.protocol import Reference, Request
from besttake.engines.registry import ENGINES, engine_spec
from besttake.models.weights import fetch, load
from tests.support.corpora import write_manifest
from tests.support.tiny_models import write_f5, write_vocos
from tests.support.tiny_wrappers import write_checkpoint

pytestmark = pytest.mark.training

STEPS, EVALUATIONS = 16, 8
TEXTS = {"hi": "नमस्ते दुनिया {}", "fr": "Le bateau {} arrive.", "ru": "Лодка номер {}"}
CASES = {
    "f5": (["hi"], "learning_rate = 3e-3"),
    "omnivoice": (["fr", "hi"], "learning_rate = 3e-3\nrank = 4\nalpha = 8"),
    "cosyvoice": (["ru"], "learning_rate = 1e-3"),
}


@dataclass
class Trained:
    engine: str
    folder: Path
    tasks: dict

    @property
    def language(self):
        return CASES[self.engine][0][0]

    def weights(self, side, task):
        """`side` is a model's folder, such as `base`."""
        if self.engine == "cosyvoice":
            return torch.load(self.folder / side / f"{task}.pt", weights_only=True)
        own = self.folder / side / task
        tensors = load_file((own if own.is_dir() else own.parent) / "model.safetensors")
        return {name.removeprefix("ema_model."): tensor for name, tensor in tensors.items() if tensor.ndim}


def write_job(engine, folder):
    languages, settings = CASES[engine]
    if engine == "f5":
        write_vocos(write_f5(folder / "base"))
    else:
        write_checkpoint(engine, folder / "base")
    for language in languages:
        write_manifest(folder / f"{language}.jsonl", [1.2, 1.5, 1.8] * 3, TEXTS[language], language=language)
    (folder / "job.toml").write_text(
        f"data = {[f'{each}.jsonl' for each in languages]}\nmodel = 'base'\nout = 'model'\ndevice = 'cpu'\n"
        f"steps = {STEPS}\nevaluations = {EVALUATIONS}\nbatch_s = 4\n{settings}\n"
    )


def train(engine, folder, **flags):
    return adapt(plan_adaptation(*load_adapt_job(engine, folder / "job.toml", flags)), lambda event: None)


@pytest.fixture(scope="module")
def trainings(tmp_path_factory):
    done = {}

    def once(engine):
        if engine not in done:
            write_job(engine, folder := tmp_path_factory.mktemp(engine))
            done[engine] = Trained(engine, folder, train(engine, folder))
        return done[engine]

    return once


@pytest.fixture(params=CASES)
def trained(request, trainings):
    return trainings(request.param)


def speak(engine, source, language, text, voice):
    quick = {"steps": 4} if "steps" in ENGINES[engine].options_type.model_fields else {}
    spec = engine_spec(f"{engine}:{source}", language, {engine: ENGINES[engine].options_type(**quick)})
    loaded = load(spec)
    takes = loaded.speak(
        [Request(text, seed, Reference("slice", voice.window(0, 200).audio, "Hello.")) for seed in range(3)]
    )
    return np.concatenate([take.samples for take in takes if take])


def test_the_loss_falls_and_is_written_down(trained):
    assert (
        list(trained.tasks)
        == {"f5": ["f5"], "omnivoice": ["fr", "hi"], "cosyvoice": ["llm", "flow"]}[trained.engine]
    )
    with (trained.folder / "model/losses.csv").open() as file:
        table = list(csv.DictReader(file))
    for name, losses in trained.tasks.items():
        assert list(losses.dev) == list(range(0, STEPS + 1, STEPS // EVALUATIONS))
        assert losses.dev[STEPS] < 0.98 * losses.dev[0]
        assert np.mean(losses.train[-5:]) < np.mean(losses.train[:5])
        written = {
            int(row["step"]): float(row["dev_loss"])
            for row in table
            if row["lesson"] == name and row["dev_loss"]
        }
        assert written == pytest.approx(losses.dev)
    assert (trained.folder / "model/losses.png").read_bytes().startswith(b"\x89PNG")


def test_only_the_intended_parameters_change(trained):
    for task in trained.tasks:
        before, after = trained.weights("base", task), trained.weights("model", task)
        changed = {name for name in before if not torch.equal(before[name], after[name])}
        assert before.keys() == after.keys()
        if trained.engine == "omnivoice":
            parts = "q_proj k_proj v_proj o_proj gate_proj up_proj down_proj audio_embeddings audio_heads"
            assert {name.split(".")[-2] for name in changed} == set(parts.split())
        elif trained.engine == "f5":
            assert before.keys() - changed == {"transformer.rotary_embed.inv_freq"}
        else:
            assert len(changed) > 0.9 * len(before)
    frozen = {
        "f5": ["pytorch_model.bin"],
        "omnivoice": ["audio_tokenizer/model.safetensors", "tokenizer.json"],
        "cosyvoice": ["hift.pt", "campplus.onnx", "speech_tokenizer_v2.onnx"],
    }
    home = trained.folder / "model" / (trained.language if trained.engine == "omnivoice" else "")
    for name in frozen[trained.engine]:
        assert (home / name).read_bytes() == (trained.folder / "base" / name).read_bytes()


def test_the_model_is_the_mean_of_the_five_checkpoints_with_the_lowest_dev_loss(trained):
    for task, losses in trained.tasks.items():
        best = sorted(sorted(losses.dev.keys() - {0}, key=losses.dev.get)[:5])
        work = trained.folder / "model/store/training" / task
        assert losses.averaged == best and len(list(work.glob("step-*"))) == 5
        saved = [load_file(work / f"step-{step}.safetensors") for step in best]
        if trained.engine == "omnivoice":
            saved = [merged(trained.weights("base", task), each) for each in saved]
        exported = trained.weights("model", task)
        for name in saved[0]:
            torch.testing.assert_close(
                exported[name], torch.stack([each[name] for each in saved]).mean(0), atol=1e-6, rtol=1e-5
            )
        assert not torch.equal(saved[0][name], saved[-1][name])


def merged(base, factors):
    """Rank-stabilised: alpha over the square root of the rank."""
    weights = {}
    for name in (name for name in factors if "_A." in name):
        change = 8 / 4**0.5 * factors[name.replace("_A.", "_B.")] @ factors[name]
        target = f"{name.partition('.lora')[0]}.weight"
        weights[target] = base[target] + (change.T if "embedding" in name else change)
    return weights


def test_the_best_five_need_not_be_the_last_five(tmp_path):
    from besttake.adapt.training.checkpoints import Checkpoints, History

    class Counter(torch.nn.Linear):
        trained = effective = lambda self: {"weight": self.weight}

        def restore(self, tensors):
            self.load_state_dict(tensors)

    model, history = Counter(1, 1, bias=False), History(dev_losses={0: 0.0})
    checkpoints = Checkpoints(tmp_path, model, 5)
    for step, loss in enumerate([5, 1, 9, 2, 3, 8, 4, 7], 1):
        model.weight.data.fill_(step)
        history.train_losses.append(0.0)
        history.dev_losses[step] = loss
        checkpoints.save(history, {})
    assert checkpoints.average(history)["weight"].item() == pytest.approx(np.mean([1, 2, 4, 5, 7]))


def test_a_killed_training_ends_where_an_unbroken_one_does(trained):
    """Only its first task is trained again."""
    task, out = next(iter(trained.tasks)), trained.folder / "again"
    flags = {"f5": [], "omnivoice": ["--data", trained.folder / "fr.jsonl"], "cosyvoice": ["--part", "llm"]}[
        trained.engine
    ]
    command = [
        sys.executable,
        "-m",
        "besttake_cli",
        "adapt",
        trained.engine,
        trained.folder / "job.toml",
        "--out",
        out,
        *flags,
    ]
    state = out / "store/training" / task / "state.pt"
    with subprocess.Popen(command) as process:
        while not state.exists():
            assert process.poll() is None
            time.sleep(0.002)
        for each in [*psutil.Process(process.pid).children(recursive=True), process]:
            os.kill(each.pid, signal.SIGKILL)
    assert 0 < len(torch.load(state, weights_only=True)["history"]["train_losses"]) < STEPS
    assert not (out / "adapted.json").exists()

    summary = json.loads(subprocess.check_output([*command, "--json"]))

    assert summary["averaged"] == trained.tasks[task].averaged
    torch.testing.assert_close(trained.weights("again", task), trained.weights("model", task), atol=0, rtol=0)
    if trained.engine == "cosyvoice":
        assert (out / "flow.pt").read_bytes() == (trained.folder / "base/flow.pt").read_bytes()


def test_the_folder_loads_as_it_is_and_speaks_differently_from_its_base(trained, demo_voice):
    model, base = trained.folder / "model", trained.folder / "base"
    # The base has to be given a language and letters that it knows.
    language = "fr" if trained.engine == "omnivoice" else "en"
    before, after = (
        speak(trained.engine, each, language, "The boat came in.", demo_voice) for each in (base, model)
    )
    assert np.isfinite(after).all() and after.any() and not np.array_equal(before, after)
    spec = engine_spec(f"{trained.engine}:{model}", trained.language, {})
    assert spec.unspeakable(TEXTS[trained.language].format(""), fetch(spec)) == ""


def planned_f5(folder, **flags):
    from besttake.engines.f5.trainable import F5Trainable

    plan = plan_adaptation(*load_adapt_job("f5", folder / "job.toml", flags))
    (task,) = plan.job.plan(plan.bases, plan.data).tasks
    return F5Trainable(task, torch.device("cpu"))


def test_an_extended_vocabulary_speaks_old_text_as_before_and_knows_the_new(tmp_path, demo_voice):
    write_job("f5", tmp_path)
    trainable, extended = (
        planned_f5(tmp_path),
        Path(shutil.copytree(tmp_path / "base", tmp_path / "extended")),
    )
    trainable.export({}, extended)

    before, after = (
        speak("f5", tmp_path / each, "en", "The boat came in.", demo_voice) for each in ("base", "extended")
    )

    assert np.array_equal(before, after)
    specs = [engine_spec(f"f5:{tmp_path / each}", "hi", {}) for each in ("base", "extended")]
    assert [spec.unspeakable("नमस्ते", fetch(spec)) for spec in specs] == ["नमस्ते", ""]
    old, new = trainable.network.transformer.text_embed.text_embed.weight.split(96)
    assert len(new) > 10 and len(new.unique(dim=0)) > 5
    assert all((row == old[1:]).all(dim=1).any() for row in new)


def test_from_scratch_keeps_only_the_sizes(tmp_path):
    write_job("f5", tmp_path)
    direct, scratch = (planned_f5(tmp_path, arm=arm).trained() for arm in ("direct", "scratch"))
    assert [each.shape for each in direct.values()] == [each.shape for each in scratch.values()]
    # The base is itself new, so its norms' scales are still as they start.
    assert not any(torch.equal(direct[name], scratch[name]) for name in direct if "norm.weight" not in name)


def test_two_devices_under_torchrun_train_as_one_does_on_both_their_batches(tmp_path):
    write_job("f5", tmp_path)
    shared = train("f5", tmp_path, steps=4, device=["cpu", "cpu"], out=tmp_path / "shared")["f5"]
    alone = train("f5", tmp_path, steps=4, accumulate=2, out=tmp_path / "alone")["f5"]
    assert shared.train == pytest.approx(alone.train, rel=1e-4) and shared.dev == pytest.approx(
        alone.dev, rel=1e-4
    )


def test_a_finished_model_is_not_replaced_by_another_job(trainings, cli):
    folder = trainings("f5").folder
    before = (folder / "model/model.safetensors").read_bytes()
    cli("adapt", "f5", folder / "job.toml", "--steps", 99).assert_refused("in its steps", "--out")
    shutil.copytree(folder / "audio", "audio")
    samples, rate = soundfile.read("audio/hi-0.wav")
    soundfile.write("audio/hi-0.wav", samples[::-1], rate)
    cli("adapt", "f5", folder / "job.toml", "--data", shutil.copy(folder / "hi.jsonl", ".")).assert_refused(
        "in its data"
    )
    assert (folder / "model/model.safetensors").read_bytes() == before


def test_the_loop_closes_from_a_run_to_a_set_to_a_model_and_a_comparison(project):
    project.write_lines(
        *(f"Le bateau numéro {number} est arrivé." for number in range(6)), "Ça va très bien."
    )
    project.run("--language", "fr", "--takes", 1)
    project.cli("distill", "out", "--out", "set", "--min-score", 0, "--dev-share", 0.2)
    write_vocos(write_f5(Path("base")))
    assert (
        project.cli("adapt", "f5", "--data", "set", "--model", "base", "--out", "model", "--steps", 3).status
        == 0
    )
    project.configure("extra_takes = 0\n[engines.f5]\nsteps = 2")

    figures = project.cli("compare", "model", "--job", "job.toml", "--json").json
    table = project.cli("compare", "model", "--job", "job.toml").out

    held_out = [json.loads(row)["text"] for row in Path("set/dev.jsonl").read_text("utf-8").splitlines()]
    for side in ("base", "adapted"):
        project.out = Path(f"outputs/compare-model/fr-{side}")
        assert [row["text"] for row in project.table("lines")] == held_out
        assert figures[side]["similarity"] == pytest.approx(
            float(project.table("voices")[0]["similarity"]), abs=1e-5
        )
        assert all(
            ("characters_skipped" in row["flags"]) == (side == "base") for row in project.table("lines")
        )
    assert all(f"{figures[side]['similarity']:.3f}" in table for side in ("base", "adapted"))
    gain = figures["adapted"]["score"] - figures["base"]["score"]
    assert figures["adapted"]["difference"]["score"]["mean"] == pytest.approx(gain)
    assert "| fr | adapted |" in Path("outputs/compare-model/fr-scores/table.md").read_text("utf-8")
    assert (
        project.run("--engine", "f5:model", "--language", "fr", "--takes", 1, "--out", "again").json["files"]
        == 7
    )
