"""Successive halving, on made-up verdicts and on the recorded matrices."""

import pytest

from besttake.metrics.score import ScoreWeights
from besttake.search.audition import OriginRanking, audition, audition_rounds, choose_narrator, choose_variant
from besttake.search.queries import Compare, Rate, Synthesise
from besttake.search.sentences import SENTENCES
from besttake.takes import Flag, Origin, Take
from tests.benchmarks import replay_search as replay
from tests.support.stand_ins import play

FIRST, _, THIRD, _ = SENTENCES["en"]


def number(order):
    return int(order.origin.slice_key)


def higher_sounds_worse(order):
    return 4.5 - number(order) / 5


def higher_is_better(order):
    return 0.5 + number(order) / 100


def judges(similarity, said, transcript=lambda order: order.spoken):
    """A similarity of `None` breaks the take."""

    def answer(request):
        if isinstance(request, Synthesise):
            said.append(sorted(map(number, request.items)))
            return [Take(repr(o), o, Flag.SILENT if similarity(o) is None else None) for o in request.items]
        if isinstance(request, Compare):
            return [similarity(clip.takes[0].order) for clip in request.items]
        if isinstance(request, Rate):
            return [higher_sounds_worse(take.order) for take in request.items]
        return [[transcript(take.order)] for take in request.items]

    return answer


def auditioned(similarity, size, engines="a", outliers=(), weight=0.5, quality_weight=0, **options):
    """The ranking of 20 slices, and those that said each sentence."""
    said, weights = [], ScoreWeights(weight, quality_weight)
    prior = OriginRanking([Origin(engine, str(index)) for index in range(20) for engine in engines], outliers)
    search = audition(prior, audition_rounds("en", size, len(prior.origins)), "en", weights)
    return play(search, judges(similarity, said, **options)), said


def slices(similarity, size, **options):
    return [int(origin.slice_key) for origin in auditioned(similarity, size, **options)[0].origins]


def test_the_best_of_each_round_say_the_next_sentence_and_the_untried_follow_the_rest():
    assert auditioned(higher_is_better, 6)[1] == [[0, 1, 2, 3, 4, 5, 6, 7], [4, 5, 6, 7], [6, 7]]
    assert slices(higher_is_better, 6) == [7, 6, 5, 4, 3, 2, 1, 0, *range(8, 20)]


@pytest.mark.parametrize(("quality_weight", "best"), [(0, 2), (0.05, 2), (0.2, 0)])
def test_quality_counts_at_its_weight_in_the_audition_and_in_the_choice_of_a_narrator(quality_weight, best):
    assert slices(higher_is_better, 2, quality_weight=quality_weight)[0] == best
    origins = [Origin("a", key) for key in "102"]
    search = choose_narrator(origins, SENTENCES["en"], "en", ScoreWeights(0.5, quality_weight))
    assert play(search, judges(higher_is_better, []))[0][0] == Origin("a", str(best))


def test_a_slice_is_ranked_by_all_its_takes_and_not_by_its_last():
    def similarity(order):
        return higher_is_better(order) - 0.02 * (order.spoken == THIRD and number(order) == 7)

    assert slices(similarity, 6)[:2] == [7, 6]


def test_a_sentence_that_suits_no_slice_does_not_favour_those_that_were_out_before_it():
    assert slices(lambda o: higher_is_better(o) - 0.4 * (o.spoken != FIRST), 6)[:8] == [
        7,
        6,
        5,
        4,
        3,
        2,
        1,
        0,
    ]


def test_a_slice_loses_its_place_for_a_broken_take_and_goes_last_if_it_has_no_other():
    def similarity(order):
        return None if (number(order), order.spoken) in {(7, THIRD), (3, FIRST)} else higher_is_better(order)

    assert slices(similarity, 6) == [6, 7, 5, 4, 2, 1, 0, *range(8, 20), 3]


@pytest.mark.parametrize("similarity", [0.5, None])
def test_takes_that_are_all_alike_or_all_broken_leave_the_order_as_it_was(similarity):
    assert slices(lambda order: similarity, 20) == list(range(20))


def test_an_outlier_says_one_sentence_and_stays_last_however_well_it_does():
    ranking, said = auditioned(higher_is_better, 40, engines="ab", outliers={"19"})
    assert [19 in each for each in said] == [True, False, False, False]
    assert [origin.slice_key for origin in ranking.origins[-2:]] == ["19", "19"]


def test_the_best_engines_untried_slices_come_before_any_of_the_losers():
    ranking, _ = auditioned(lambda o: higher_is_better(o) + 0.2 * (o.origin.engine == "b"), 12, engines="ab")
    assert "".join(origin.engine for origin in ranking.origins) == "b" * 20 + "a" * 20


def test_an_engine_that_mumbles_still_beats_one_whose_takes_all_break():
    def similarity(order):
        return None if order.origin.engine == "a" else 0.5

    ranking, _ = auditioned(similarity, 12, engines="ab", weight=1, transcript=lambda order: "hmm")
    assert {origin.engine for origin in ranking.origins[:20]} == {"b"}


@pytest.mark.parametrize(("size", "compares"), [(0, False), (2, False), (3, True)])
def test_an_audition_too_small_for_every_engine_leaves_the_lines_to_compare_them(size, compares):
    assert auditioned(higher_is_better, size, engines="abcd")[0].compares_engines is compares


@pytest.mark.parametrize("language", SENTENCES)
def test_every_language_has_a_sentence_for_each_round(language):
    assert [count for _, count in audition_rounds(language, 24, origins=64)] == [32, 16, 8, 4]


@pytest.mark.parametrize(
    ("size", "origins", "counts"),
    [
        (12, 64, [16, 8, 4, 2]),
        (24, 14, [14, 10, 5, 3]),
        (24, 2, [2, 2]),
        (24, 1, []),
        (1, 64, []),
        (0, 64, []),
    ],
)
def test_a_small_size_or_few_origins_shorten_the_audition(size, origins, counts):
    assert [count for _, count in audition_rounds("en", size, origins)] == counts


@pytest.mark.slow
def test_on_real_voices_four_takes_beat_eight_from_random_slices():
    voices = replay.read_voices(tuning=False, rotate=False)
    ours, chance = (replay.replay(policy, voices) for policy in (replay.besttake, replay.at_random))
    assert (replay.shares(ours, 4).mean(axis=0) > replay.shares(chance, 8).mean(axis=0)).all()
    assert (replay.shares(ours, 8).mean(axis=0) > 0.75).all()


@pytest.mark.parametrize(("own_quality", "chosen"), [(3.9, "own"), (2.0, "clean")])
def test_a_variant_gains_nothing_by_being_cleaner_than_a_real_recording(own_quality, chosen):
    figures = {"own": (0.85, own_quality), "clean": (0.83, 4.9)}

    def answer(query):
        if isinstance(query, Synthesise):
            return [Take(order.variant, order, None, "audio", 2.0) for order in query.items]
        if isinstance(query, Compare):
            return [figures[clip.takes[0].key][0] for clip in query.items]
        return [figures[take.key][1] if isinstance(query, Rate) else ["Go home."] for take in query.items]

    search = choose_variant(Origin("e", "s"), list(figures), ["Go home."], "en", ScoreWeights(0.5, 0.2))
    assert play(search, answer) == chosen
