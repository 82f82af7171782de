"""Which slices get tried, in made-up worlds and on the recorded matrices."""

import numpy as np
import pytest

from besttake.search.asks import Compare
from besttake.search.audition import audition, audition_rounds
from besttake.search.promise import MAX_CANDIDATES, SliceFacts, candidates, first_forecast, handicap, promises
from besttake.search.sentences import SENTENCES
from besttake.takes import Flag, Origin, Take
from tests.benchmarks import replay_search as replay
from tests.support.stand_ins import play

TILTS = {f"slice {index}": tilt for index, tilt in enumerate(np.linspace(-0.2, 0.2, 40))}


def facts(key, tilt, handicap=0.0):
    return SliceFacts(key, np.array([np.cos(tilt), np.sin(tilt)], np.float32), handicap)


def auditioned(similarity, slices, broken=()):
    said = set()

    def answer(ask):
        if isinstance(ask, Compare):
            return [similarity(clip.takes[0].order.origin.slice_key) for clip in ask.items]
        said.update(order.origin.slice_key for order in ask.items)
        return [Take(repr(o), o, Flag.SILENT if o.origin.slice_key in broken else None) for o in ask.items]

    forecast = first_forecast([facts(*entry) for entry in TILTS.items()], ["f5"])
    return play(audition(forecast, audition_rounds("en", slices), "en", 0.5), answer), said


def picks(forecast, count, **tried):
    known = {Origin("f5", key.replace("_", " ")): similarity for key, similarity in tried.items()}
    return [origin.slice_key for origin in forecast.pick(count, known)]


@pytest.mark.parametrize("sign", [1, -1])
def test_an_audition_ranks_even_the_slices_that_it_never_tried(sign):
    forecast, said = auditioned(lambda key: 0.8 + sign * TILTS[key] / 10, slices=4)
    untried = [index for index, (_, key) in enumerate(forecast.origins) if key not in said]
    tilts = [sign * TILTS[forecast.origins[index].slice_key] for index in untried]
    assert len(untried) > 30
    assert np.corrcoef(forecast.mean[untried], tilts)[0, 1] > 0.99


def test_the_picks_are_the_same_on_any_judges_scale():
    chosen = [
        auditioned(lambda key, low=low, span=span: low + span * np.sin(20 * TILTS[key]), 12)[0].pick(8, {})
        for low, span in ((0.87, 0.01), (0.4, 0.1))
    ]
    assert chosen[0] == chosen[1]


def test_a_slice_whose_takes_break_loses_its_place():
    (best,) = picks(auditioned(TILTS.get, 12)[0], 1)
    assert best not in picks(auditioned(TILTS.get, 12, broken={best})[0], 4)


def test_takes_that_are_all_alike_or_all_broken_teach_nothing_and_harm_nothing():
    for forecast, _ in (auditioned(lambda key: 0.5, 12), auditioned(TILTS.get, 12, broken=TILTS)):
        assert np.isfinite(forecast.mean).all()
        assert sorted(picks(forecast, 99)) == sorted(TILTS)


def test_a_lines_own_takes_steer_its_next_picks():
    forecast = first_forecast([facts(*entry) for entry in TILTS.items()], ["f5"])
    assert TILTS[picks(forecast, 1, slice_10=0.8, slice_30=0.9)[0]] > 0.15
    assert TILTS[picks(forecast, 1, slice_10=0.9, slice_30=0.8)[0]] < -0.15


def test_a_stranger_a_cough_and_a_clipped_slice_are_tried_last():
    bad = [
        facts("a stranger", 1.0),
        facts("a cough", 0, handicap(1.5, 0)),
        facts("clipped", 0, handicap(7, 0.01)),
    ]
    slices = [*bad, *(facts(*entry) for entry in TILTS.items())]
    assert list(promises(slices))[-3:] == ["a cough", "clipped", "a stranger"]
    assert set(picks(first_forecast(slices, ["f5"]), len(TILTS))) == set(TILTS)


def test_a_long_voices_candidates_are_its_soundest_slices_from_all_through_it():
    chosen = list(map(int, candidates({str(index): float(index % 5 != 3) for index in range(720)})))
    assert len(chosen) == MAX_CANDIDATES
    assert {index % 5 for index in chosen} == {3}
    assert max(np.diff([0, *chosen, 720])) <= 15


@pytest.mark.parametrize("language", SENTENCES)
def test_every_language_has_a_sentence_for_each_round(language):
    assert [count for _, count in audition_rounds(language, 24)] == [24, 16, 12, 8]


def test_on_real_voices_four_takes_beat_eight_from_random_slices():
    matrices = list(replay.read_matrices(tuning=False))
    ours, chance = (replay.replay(policy, matrices) for policy in (replay.besttake, replay.at_random))
    assert (replay.shares(ours, 4) > replay.shares(chance, 8)).all()
    assert (replay.shares(ours, 8) > 0.8).all()
