import numpy as np
import pytest

from besttake.metrics import paired
from besttake.metrics.paired import paired_difference
from tests.benchmarks.false_alarms import alarm_rate


@pytest.fixture(autouse=True)
def _fewer_resamples(monkeypatch):
    monkeypatch.setattr(paired, "RESAMPLES", 200)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("voices", "lines", "voice_sd", "line_sd"),
    [(1, 30, 0, 1), (12, 20, 0, 0), (12, 20, 1, 0), (6, 20, 0.5, 1)],
)
def test_equal_systems_are_told_apart_about_one_time_in_twenty(voices, lines, voice_sd, line_sd):
    assert 0.01 <= alarm_rate(voices, lines, voice_sd, line_sd, trials=300) <= 0.085


def test_a_real_difference_is_found():
    assert alarm_rate(12, 20, 0.2, 0.2, trials=50, effect=0.5) > 0.9
    assert alarm_rate(2, 20, 0, 0, trials=50, effect=1.5) > 0.8


def test_what_is_hard_for_both_systems_does_not_hide_a_small_difference():
    hardness = np.random.default_rng(0).normal(size=(4, 20))
    files = {(str(voice), line): value for (voice, line), value in np.ndenumerate(hardness)}
    first = {file: (value, 1) for file, value in files.items()}
    second = {file: (value + 0.01 + 0.001 * np.sin(100 * value), 1) for file, value in files.items()}
    found = paired_difference(second, first)
    assert 0.009 < found.low < found.mean < found.high < 0.011
    assert found.p < 0.001


def test_rates_are_of_sums_over_the_files_that_both_have():
    first = {("a", 1): (1, 10), ("a", 2): (0, 90), ("a", 3): (50, 50)}
    assert paired_difference({("a", 1): (4, 10), ("a", 2): (0, 90)}, first).mean == pytest.approx(0.03)
    assert vars(paired_difference(first, first)) == {"mean": 0, "low": 0, "high": 0, "p": 1}
    assert paired_difference({("a", 1): (4, 10)}, first).p is None
    assert paired_difference({("b", 1): (4, 10)}, first) is None
