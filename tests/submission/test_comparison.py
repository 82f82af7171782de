"""`score` on several systems: their differences, the paper's table, the page, and others' recipes."""

import csv
import json
import re
import shlex
import shutil
from pathlib import Path
from statistics import fmean

import jiwer
import pytest
import soundfile

from tests.conftest import LINES, read_table
from tests.submission.test_score import JOB, JUDGES, submit
from tests.support.stand_ins import pitch_of, write_voice
from tests.test_docs import DOCS, code_blocks

WORDS = "late early full slow warm cold red new old gone".split()
MANY = [f"The bus is {word} today." for word in WORDS]


def score(project, *arguments):
    return project.cli("score", *arguments, *JOB, "--json")


@pytest.fixture
def systems(project):
    project.write_lines(*MANY)
    submit(*MANY, folder="good")
    submit(*(line.replace("bus", "boat") for line in MANY), folder="poor", pitch=290)
    shutil.make_archive("copy_en", "zip", "good")


def test_each_system_after_the_first_has_its_difference_in_every_measure(project, systems, stand_ins):
    good, poor, copy = score(project, "good", "poor", "copy_en.zip", "--quality", "critic").objects
    assert [each["system"] for each in (good, poor, copy)] == ["good", "poor", "copy"]
    assert "difference" not in good
    measures = {"cer", "wer", "similarity", "similarity_heldout", "score", "quality", "prosody"}
    assert poor["difference"].keys() == measures
    for name, found in poor["difference"].items():
        assert found["mean"] == pytest.approx(poor[name] - good[name])
        assert found["low"] <= found["mean"] <= found["high"] and found["p"] < 0.01
        assert copy["difference"][name] == {"mean": 0, "low": 0, "high": 0, "p": 1}
    assert good["quality"] == pytest.approx(3, abs=0.01) and good["prosody"] > poor["prosody"]
    assert float(read_table(poor["out"], "lines")[0]["prosody"]) == pytest.approx(poor["prosody"], abs=0.02)
    assert sorted(stand_ins.loads) == ["critic", "ear", "reader"]
    alone = score(project, "poor", "--quality", "critic").json
    assert {name: alone[name] for name in measures} == {name: poor[name] for name in measures}


def test_a_file_is_judged_once_whatever_its_system_is_called(project, systems, stand_ins):
    score(project, "good", "--out", "s")
    stand_ins.forget()
    score(project, "good", "copy_en.zip", "--name", "A", "--name", "B", "--out", "s")
    assert (stand_ins.loads, len(read_table("s/B-en", "lines"))) == ([], len(MANY))


def test_names_are_text_in_the_tables_and_on_the_page(project, systems):
    name = r"a_b|*c* <script>&%$#{}~^\x"
    outcome = project.cli("score", "good", "poor", *JOB, "--name", name, "--name", "[w/o ASR]", "--out", "s")
    assert "[w/o ASR] less" in outcome.out
    markdown, latex, page = (
        Path("s", n).read_text("utf-8") for n in ("table.md", "table.tex", "report.html")
    )
    assert r"| en | a\_b\|\*c\* \<script\>\&%\$\#{}\~^\\x | **0.0** | **0.0** |" in markdown
    assert re.search(r"\\\[w/o ASR\\\] \| [\d.]+† \| 20.0† \|", markdown)
    assert r"a\_b\textbar{}*c* " in latex and r"\&\%\$\#\{\}" in latex and r"20.0$^\dagger$" in latex
    assert {row.count(" & ") for row in latex.splitlines() if row.endswith(r"\\")} == {5}
    assert latex.isascii() and "<script" not in page and "&lt;script&gt;" in page
    assert all(Path("s", path).is_file() for path in re.findall(r'src="([^"]+)"', page))


def test_a_blind_page_names_no_system_and_its_key_says_which_is_which(project, systems):
    score(project, "good", "poor", "--blind", "--out", "s")
    page = Path("s/report.html").read_text("utf-8").partition("</style>")[2]
    assert not re.search("good|poor|boat|CER", page)
    key = list(csv.DictReader(Path("s/blind-key.csv").read_text("utf-8").splitlines()))
    assert {row["system"] for row in key if row["position"] == "1"} == {"good", "poor"}
    for row in key:
        samples, rate = soundfile.read(f"s/audio/en-{int(row['item']):03}-{row['position']}.flac")
        pitch = pitch_of(type("Clip", (), {"samples": samples, "rate": rate}))
        assert pitch == pytest.approx({"good": 200, "poor": 290}[row["system"]], abs=3)

    score(project, "good", "poor", "--listen", 2, "--out", "s")
    assert len(list(Path("s/audio").iterdir())) == 5 and not Path("s/blind-key.csv").exists()


@pytest.mark.slow
def test_systems_are_compared_in_each_language_that_they_have(project):
    Path("de.txt").write_text("Der Bus kommt spät.\nWir gehen nach Hause.\n", encoding="utf-8")
    settings = 'voices = "voices"\npreset = "cpu"\nengine = "stand-in"\nspeaker = "ear"\nasr = "reader"\n'
    Path("task.toml").write_text(
        f'{settings}[languages.en]\ntext = "lines.txt"\n[languages.de]\ntext = "de.txt"'
    )
    project.cli("run", "task.toml", "--out", "ours")
    project.cli("run", "task.toml", "--out", "other", "--language", "de", "--takes", 1)
    project.cli("pack", "ours", "--team", "team")
    Path("zips").mkdir()
    for each in Path("ours").glob("*.zip"):
        shutil.copy(each, "zips")

    outcome = project.cli("score", "other", "ours", "zips", "--job", "task.toml", "--json")

    found = [(each["language"], each["system"], "difference" in each) for each in outcome.objects]
    assert found == [
        *(("en", "ours", False), ("en", "zips", True)),
        *(("de", "other", False), ("de", "ours", True), ("de", "zips", True)),
    ]
    assert outcome.status == 0 and "other has no file in en" in outcome.err
    by_zip = project.cli("score", "zips/team_de.zip", "zips/team_en.zip", "--job", "task.toml", "--json")
    assert [(each["system"], each["files"]) for each in by_zip.objects] == [("team", 3), ("team", 2)]
    project.cli("score", "ours", "other", "--job", "task.toml", "--language", "en").assert_refused("other")


def test_systems_of_one_name_are_kept_apart(project):
    for team in "ab":
        Path(team).mkdir()
        submit(*LINES, folder=f"{team}/theirs")
    found = score(project, "a/theirs", "b/theirs", "a/theirs").objects
    assert [each["system"] for each in found] == ["a/theirs", "b/theirs", "a/theirs-2"]
    assert len({each["out"] for each in found}) == 3


def test_a_missing_file_counts_against_its_system_and_the_table_says_so(project, systems):
    Path("poor/en_001_ann.wav").unlink()
    outcome = score(project, "good", "poor", "--out", "s")
    assert (outcome.status, outcome.objects[1]["difference"]["wer"]["mean"]) == (1, pytest.approx(0.28))
    assert "poor lacks 1 of the en files" in Path("s/table.md").read_text("utf-8")


def test_each_of_several_speaker_judges_has_its_own_column(project, systems):
    second = project.add_judge("second", "Ear", angle=lambda clip: pitch_of(clip) / 200)
    both = score(project, "good", "poor", "--speaker", second, "--out", "s").objects[1]
    assert both["similarity_ear"] == score(project, "poor").json["similarity"] != both["similarity_second"]
    assert "Similarity, second ↑ | Similarity, ear ↑" in Path("s/table.md").read_text("utf-8")


def test_a_recipe_is_a_mean_over_files_in_every_table(project):
    heard = "the bus is late", "We walked home.", LINES[2]
    submit(*heard)
    plain = score(project, "theirs", "--recipe", "jiwer").json
    assert plain["wer"] == pytest.approx(fmean(map(jiwer.wer, LINES, heard)))
    assert plain["cer"] == pytest.approx(fmean(map(jiwer.cer, LINES, heard)))
    for name in ("lines", "voices", "transcripts"):
        rates = [float(row["cer"]) for row in read_table(plain["out"], name)]
        assert fmean(rates) == pytest.approx(plain["cer"], abs=1e-5)
    assert json.loads(Path(plain["out"], "score.json").read_bytes())["recipe"] == "jiwer"
    assert score(project, "theirs", "--recipe", "seed-tts-eval").json["wer"] == pytest.approx(0.5 / 3)


def test_a_wrong_request_is_refused_before_any_work(project):
    submit(*LINES)
    score(project, "theirs", "--recipe", "mine").assert_refused("seed-tts-eval", "jiwer")
    score(project, "theirs", "theirs", "--name", "one").assert_refused("--name")
    score(project, "theirs", "nowhere").assert_refused("nowhere")
    project.cli("score", "theirs", *JUDGES).assert_refused("--text")
    assert not Path("outputs").exists()
    Path("mine").mkdir()
    Path("mine/table.tex").write_text("my own")
    score(project, "theirs", "--out", "mine").assert_refused("table.tex")


@pytest.mark.slow
def test_many_files_go_to_the_judges_in_full_batches(project, stand_ins):
    lines = [f"The {first} bus is {second}." for first in WORDS for second in WORDS]
    project.write_lines(*lines)
    submit(*lines)
    score(project, "theirs", "--listen", 0)
    sizes = [size for _, size in stand_ins.embedded]
    assert sum(sizes) >= 100 and fmean(sizes) > 8


@pytest.mark.slow
def test_the_submission_guides_commands_lead_from_the_tasks_files_to_the_papers_table(project, monkeypatch):
    """The stand-ins take the place of the models that the guide's job file and commands name."""
    (job,) = code_blocks(DOCS / "submissions.md", "toml")
    stand_in = {"ecapa": "ear", "campplus": project.add_judge("second", "Ear"), "qwen3-tts": "stand-in"}
    stand_in |= {"wespeaker": project.add_judge("third", "Ear"), "dnsmos": "critic", '"gpu"': '"cpu"'}
    stand_in |= {"whisper-large-v3": "reader", "qwen3-asr": project.add_recogniser("other")[1]}

    def with_stand_ins(text):
        return re.sub("|".join(stand_in), lambda found: stand_in[found[0]], text)

    Path("task.toml").write_text(with_stand_ins(job))
    Path("french.txt").write_text("Le bus est en retard.\nNous rentrons à pied sous la pluie.\n", "utf-8")
    Path("chinese.txt").write_text("公交车晚点了。\n我们冒雨走回家。\n", "utf-8")
    for name, pitch in (("ann", 200), ("bob", 120)):
        write_voice(Path(f"references/{name}.wav"), pitch=pitch)
    commands = "".join(code_blocks(DOCS / "submissions.md", "")).replace("\\\n", " ").splitlines()
    for command in commands:
        outcome = project.cli(*shlex.split(with_stand_ins(command))[1:])
        assert outcome.status == 0, (command, outcome.err)
    rows = [row.split(" | ")[:2] for row in Path("paper/table.md").read_text("utf-8").splitlines()[2:8]]
    assert rows == [[f"| {code}", name] for code in ("fr", "zh") for name in ("One take", "No ASR", "Ours")]
    assert Path("runs/ours/ours_zh.zip").is_file() and Path("listening/blind-key.csv").is_file()
