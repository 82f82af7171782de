from collections import Counter
from pathlib import Path

import pytest

from tests.datasets.test_distill import rows
from tests.support.corpora import write_manifest

LENGTHS_S = [0.5, 31, *(2 + index % 5 for index in range(40))]
SOURCES = "mls/fr.jsonl", "mls/de.jsonl", "fr/expressive=talk/fr.jsonl", "de/expressive=talk/de.jsonl"


@pytest.fixture
def sample(cli):
    for language in ("fr", "de"):
        write_manifest(f"mls/{language}.jsonl", LENGTHS_S, f"{language} lu {{}}.", language=language)
        write_manifest(f"talk/{language}.jsonl", [2] * 12, f"{language} dit {{}}.")
    return lambda seconds, *flags, out="set": cli(
        "sample", *SOURCES, "--hours", seconds / 3600, "--out", out, "--json", *flags
    )


def seconds_by_group(folder="set"):
    seconds = Counter()
    for row in rows(folder, "train"):
        seconds[row["language"], row.get("style", "read")] += row["duration"]
    return seconds


def test_a_budget_is_filled_in_its_shares_shortest_first(sample):
    outcome = sample(100, "--style", "read=80,expressive=20")

    found = seconds_by_group()
    assert found["fr", "expressive"] == found["de", "expressive"] == 10
    assert all(36 < found[language, "read"] <= 40 for language in ("fr", "de"))
    assert {row["duration"] for row in rows("set", "train")} <= {2, 3, 4}
    assert all(Path("set", row["audio_filepath"]).is_file() for row in rows("set", "train"))
    group = outcome.json["groups"][1]
    assert (group["language"], group["style"], group["speakers"], group["shortest_s"]) == ("de", "read", 3, 2)
    assert len({row["speaker"] for row in rows("set", "train")}) == 6
    assert (outcome.json["left_out"], outcome.err) == ({"under 1 s or over 30 s": 4}, "")


def test_the_dev_set_is_the_same_at_every_budget_and_a_larger_one_only_adds(sample):
    sample(40, out="small")
    sample(4_000, out="large")
    train = {size: {row["text"] for row in rows(size, "train")} for size in ("small", "large")}
    dev = {size: {row["text"] for row in rows(size, "dev")} for size in ("small", "large")}
    assert train["small"] < train["large"] and dev["small"] == dev["large"] != set()
    assert not dev["large"] & train["large"]


def test_a_share_that_cannot_be_filled_is_reported_and_not_made_up(sample):
    outcome = sample(
        200, "--language", "fr=3", "--language", "it=1", "--style", "read", "--style", "expressive"
    )
    assert [text.partition(" has")[0] for text in outcome.json["shortfalls"]] == [
        "fr expressive",
        "it read",
        "it expressive",
    ]
    assert "fr expressive has" in outcome.err and "fr expressive has" in Path("set/README.md").read_text()
    assert seconds_by_group()["fr", "read"] <= 75 and {language for language, _ in seconds_by_group()} == {
        "fr"
    }


def test_a_distilled_set_keeps_its_own_dev_split(project):
    project.run("--takes", 1)
    project.cli("distill", "out", "--out", "made", "--min-score", 0)
    write_manifest("real/en.jsonl", [2] * 5, language="en")
    figures = project.cli("sample", "made", "real/en.jsonl", "--hours", 1, "--out", "set", "--json").json
    assert [row["text"] for row in rows("set", "dev")] == [row["text"] for row in rows("made", "dev")]
    assert set(figures["engine_shares"]) == {"recorded", "stand-in"} and figures["licences"] == {
        "first": "unknown"
    }
    project.cli("sample", "made", "--hours", 1, "--out", "made").assert_refused("an earlier run's output")


def test_a_label_is_only_for_rows_that_have_none(cli):
    write_manifest("de.jsonl", [2] * 3, lang="de")
    cli("sample", "fr=de.jsonl", "--hours", 1, "--out", "set")
    assert {row["language"] for row in rows("set", "train")} == {"de"}


def test_bad_shares_and_budgets_are_refused(sample):
    sample(100, "--style", "read=0").assert_refused("--style")
    sample(100, "--language", "French=1").assert_refused("language code")
    sample(1).assert_refused("--hours")
