"""What a worker makes of a model's slips, which are likeliest in a new plugin."""

import numpy as np
import pytest

from besttake.audio.sound import Audio
from tests.support.stand_ins import StandInJudge, as_asked


def test_embeddings_of_any_length_give_cosines(project, monkeypatch):
    project.run("--takes", 2)
    expected = [float(take["similarity"]) for take in project.table("takes")]
    embed = StandInJudge.embed
    monkeypatch.setattr(StandInJudge, "embed", lambda *given: [3 * each for each in embed(*given)])
    project.out = project.out.with_name("scaled")
    project.run("--takes", 2, "--out", project.out)
    assert [float(take["similarity"]) for take in project.table("takes")] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    "slip", [lambda take: take.samples, lambda take: Audio(take.samples[None], take.rate)]
)
def test_an_engine_that_gives_no_mono_audio_is_told_so_and_costs_no_worker(project, stand_ins, slip):
    stand_ins.perform = lambda request: slip(as_asked(request))
    outcome = project.run()
    assert (outcome.status, stand_ins.loads.count("stand-in")) == (1, 1)
    assert "it should give Audio(samples, rate)" in outcome.err.splitlines()[-1]


def test_samples_in_double_precision_give_the_same_files(project, stand_ins):
    project.run("--takes", 2, "--out", "single")
    stand_ins.perform = lambda request: Audio(
        (take := as_asked(request)).samples.astype(np.float64), take.rate
    )
    project.run("--takes", 2)
    assert project.files() == project.files(out="single")
