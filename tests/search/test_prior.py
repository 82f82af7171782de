"""The order of a voice's slices before any synthesis."""

import numpy as np

from besttake.search.audition import OriginRanking
from besttake.search.prior import MAX_SHORTLIST, SliceFeatures, prior_scores, shortlist, slice_penalty


def at_angle(key, angle, penalty=0.0):
    return SliceFeatures(key, np.array([np.cos(angle), np.sin(angle)], np.float32), penalty)


def order(slices):
    return [origin.slice_key for origin in OriginRanking.from_prior(slices, ["f5"]).origins]


def test_the_most_typical_slice_comes_first_and_then_those_least_like_any_before():
    angles = {"middle": 0, "near": 0.01, "nearer": -0.005, "left": -0.2, "by left": -0.12, "right": 0.28}
    slices = [at_angle(*entry) for entry in angles.items()]
    assert order(slices) == order(slices[::-1]) == ["nearer", "right", "left", "by left", "near", "middle"]


def test_slices_that_sound_the_same_are_each_tried_once():
    assert order([at_angle(key, 0) for key in "cab"]) == ["a", "b", "c"]


def test_a_stranger_a_cough_and_a_clipped_slice_are_tried_last():
    slices = [
        at_angle("a stranger", 1.0),
        at_angle("a cough", 0, slice_penalty(1.5, 0)),
        at_angle("clipped", 0, slice_penalty(7, 0.01)),
        *(at_angle(str(angle), angle) for angle in np.linspace(-0.2, 0.2, 40)),
    ]
    assert list(prior_scores(slices))[-3:] == order(slices)[-3:] == ["a cough", "clipped", "a stranger"]


def test_a_long_voices_shortlist_is_its_cleanest_slices_from_all_through_it():
    chosen = list(map(int, shortlist({str(index): float(index % 5 != 3) for index in range(720)})))
    assert len(chosen) == MAX_SHORTLIST
    assert {index % 5 for index in chosen} == {3}
    assert max(np.diff([0, *chosen, 720])) <= 15
