"""A line's search on its own, replayed against made-up verdicts."""

import random

import pytest

from besttake.keys import content_key
from besttake.metrics.phoneme_errors import phoneme_errors
from besttake.metrics.score import ScoreWeights
from besttake.search.audition import OriginRanking
from besttake.search.candidates import Candidates, PreparedLine
from besttake.search.consistency import Consistency
from besttake.search.line import search_exhaustively, search_line, search_steadily
from besttake.search.queries import Compare, Rate, Synthesise, Transcribe
from besttake.takes import Flag, Order, Origin, Take
from besttake.text.chunks import Chunk
from tests.support.stand_ins import play

SENTENCES = ("the bus is late again today", "we walked home in the rain", "nobody had brought a coat")
ORIGINS = [Origin(engine, f"slice {index}") for index in range(3) for engine in ("one engine", "another")]
RANKING = OriginRanking(ORIGINS)
WEIGHTS = ScoreWeights(0.5, quality=0.2)


def prepared(chunks):
    sentences = SENTENCES[:chunks]
    parts = tuple(Chunk(text, text, ends_sentence=True) for text in sentences)
    return PreparedLine(" ".join(sentences), "en", parts, (0.4,) * (chunks - 1))


class World:
    """Every verdict is a function of the seed and the take alone. Similarities are coarse, so they tie."""

    def __init__(self, seed):
        self.seed = seed
        self.transcribed = 0

    def answer(self, request):
        match request:
            case Synthesise(orders):
                flags = [None] * 6 + [Flag.SILENT, Flag.ABRUPT_END]
                keys = [content_key(self.seed, repr(order)) for order in orders]
                return [
                    Take(k, order, random.Random(k).choice(flags))
                    for k, order in zip(keys, orders, strict=True)
                ]
            case Compare(clips):
                return [random.Random(repr(clip)).randrange(10, 20) / 20 for clip in clips]
            case Rate(takes):
                return [random.Random(take.key + "quality").randrange(6, 11) / 2 for take in takes]
            case Transcribe(takes):
                self.transcribed += len(takes)
                return [[self.transcript(take)] for take in takes]

    def transcript(self, take):
        said = take.order.spoken
        slips = [said.replace("a", "o"), said.rpartition(" ")[0], f"purple elephants {said}", "hmm", said * 3]
        slips += [f"so {said}", said.replace("rain", "reign").replace("coat", "cote").replace("bus", "buss")]
        return random.Random(take.key + "transcript").choice([said] * 7 + slips)


class Thorough(Candidates):
    def choose(self):
        for candidate in self.made:
            yield from self.transcribe(candidate)
        return (yield from super().choose())


@pytest.mark.parametrize("weights", [(0.0, 0.2), (0.1, 0), (0.5, 0.2), (1.0, 0), (0.5, 1.0)])
@pytest.mark.parametrize("chunks", [1, pytest.param(3, marks=pytest.mark.slow)])
def test_skipping_the_recogniser_never_changes_a_winner(weights, chunks):
    transcribed = {Candidates: 0, Thorough: 0}
    for seed in range(100):
        outcomes = []
        for kind in transcribed:
            world, candidates = World(seed), kind(prepared(chunks), ScoreWeights(*weights), max_cer=0.2)
            winners = play(search_line(candidates, RANKING, takes=8, extra_takes=4), world.answer)
            outcomes.append((winners, candidates.made))
            transcribed[kind] += world.transcribed
        assert outcomes[0] == outcomes[1]
    assert transcribed[Candidates] < 0.85 * transcribed[Thorough]


def test_the_winner_has_the_best_score_among_the_clean_candidates():
    for seed in range(100):
        candidates = Thorough(prepared(1), WEIGHTS, max_cer=10)
        winner = play(search_line(candidates, RANKING, takes=20, extra_takes=0), World(seed).answer)
        clean = [candidate for candidate in candidates.made if not candidates.faults(candidate)]
        rates = {c: phoneme_errors(SENTENCES[0], candidates.votes[c].transcript, "en").rate for c in clean}
        scores = {
            c: 0.4 * (1 - rates[c] + candidates.similarity(c)) + 0.05 * candidates.quality(c) for c in clean
        }
        assert scores[winner] == pytest.approx(max(scores.values()))


def test_the_winner_does_not_depend_on_the_order_of_the_slices():
    for seed in range(50):
        forwards, backwards = (
            play(search_exhaustively(Candidates(prepared(1), WEIGHTS, 0.2), order, 0), World(seed).answer)
            for order in (ORIGINS, ORIGINS[::-1])
        )
        assert forwards == backwards


@pytest.mark.parametrize("chunks", [1, 3])
def test_a_larger_budget_only_adds_candidates_and_uses_every_origin_before_any_again(chunks):
    for seed in range(20):
        earlier = []
        for takes in range(1, 15):
            candidates = Candidates(prepared(chunks), WEIGHTS, 0.2)
            play(search_line(candidates, RANKING, takes, extra_takes=0), World(seed).answer)
            attempts = list(dict.fromkeys((c[0].order.origin, c[0].order.attempt) for c in candidates.made))
            assert (len(attempts), attempts[:-1]) == (takes, earlier)
            assert [attempt for _, attempt in attempts] == [index // len(ORIGINS) for index in range(takes)]
            earlier = attempts


def origins_tried(ranking, takes, similarity):
    def answer(request):
        if isinstance(request, Synthesise):
            return [Take(repr(order), order, None) for order in request.items]
        if isinstance(request, Compare):
            return [similarity(clip.takes[0].order.origin) for clip in request.items]
        if isinstance(request, Rate):
            return [None] * len(request.items)
        return [[take.order.spoken] for take in request.items]

    candidates = Candidates(prepared(1), WEIGHTS, 0.2)
    play(search_line(candidates, ranking, takes, extra_takes=0), answer)
    return [candidate[0].order.origin for candidate in candidates.made]


def test_engines_that_have_not_auditioned_each_get_a_take_and_then_the_best_gets_the_rest():
    origins = [Origin(engine, key) for engine in "abcde" for key in ("1", "2", "3", "4", "outlier")]
    tried = origins_tried(OriginRanking(origins, {"outlier"}), 9, lambda origin: 0.1 + (origin.engine == "c"))
    assert " ".join(map("".join, tried)) == "a1 b1 c1 d1 e1 c2 c3 c4 a2"


def test_a_line_does_not_overrule_an_audition_which_has_also_weighed_intelligibility():
    origins = [Origin(engine, key) for key in "12345" for engine in ("clear", "mumbler")]
    ranking = OriginRanking(origins, compares_engines=True)
    assert origins_tried(ranking, 8, lambda origin: 0.1 + (origin.engine == "mumbler")) == origins[:8]


NARRATOR = Consistency(1.0, (Take("anchor", Order("a", ORIGINS[0]), None, "", 3.0),), (0.9,), (4.4,))
SOUND = {"heard": SENTENCES[0], "similarity": 0.9, "quality": 4.4, "seconds": 3.0, "flag": None}
MISHEARD, SLIP = {"heard": "purple elephants"}, {"heard": "the bus is late again to die"}


def steadily(
    *verdicts, takes=3, extra_takes=4, at_least=0, weights=WEIGHTS, ranking=RANKING, narrator=NARRATOR
):
    """Each candidate's origin, by its index. `verdicts` say how each is unlike `SOUND`; the last repeats."""
    found = {}

    def make(order):
        found[order] = SOUND | verdicts[min(len(found), len(verdicts) - 1)]
        return Take(repr(order), order, found[order]["flag"], "", found[order]["seconds"])

    def answer(request):
        match request:
            case Synthesise(orders):
                return list(map(make, orders))
            case Compare(clips):
                return [found[clip.takes[0].order]["similarity"] for clip in clips]
            case Rate(takes):
                return [found[take.order]["quality"] for take in takes]
            case Transcribe(takes):
                return [[found[take.order]["heard"]] for take in takes]

    candidates = Candidates(prepared(1), weights, 0.2, narrator)
    play(search_steadily(candidates, ranking, takes, extra_takes, at_least), answer)
    assert len(found) == len(candidates.made)
    return [ORIGINS.index(order.origin) for order in found]


@pytest.mark.parametrize(
    "verdict", [{}, {"similarity": 0.89}, {"quality": 4.3}, {"heard": "the buss is late again today"}]
)
def test_a_narrators_sound_take_is_the_only_one(verdict):
    assert steadily(verdict) == [0]


@pytest.mark.parametrize("weakness", [SLIP, {"similarity": 0.85}, {"quality": 4.0}])
def test_the_narrator_tries_a_weak_line_again_until_it_is_sound_or_the_budget_is_spent(weakness):
    assert steadily(weakness, {}) == [0, 0]
    assert steadily(weakness, takes=2) == [0, 0]
    assert steadily(weakness, takes=1) == [0]


@pytest.mark.parametrize(
    ("mild", "grave"), [({"similarity": 0.85}, {"similarity": 0.6}), ({"quality": 4.0}, {"quality": 2.5})]
)
def test_less_is_asked_of_a_short_line(mild, grave):
    assert steadily(mild | {"seconds": 0.7}, takes=2) == [0]
    assert steadily(grave | {"seconds": 0.7}, takes=2) == [0, 0]


def test_a_judge_that_has_no_weight_or_no_audition_to_go_by_asks_for_no_take():
    assert steadily(SLIP, weights=ScoreWeights(0)) == [0]
    assert steadily({"similarity": 0.5}, weights=ScoreWeights(1)) == [0]
    assert steadily({"similarity": 0.5, "quality": 2}, narrator=Consistency()) == [0]


@pytest.mark.parametrize("fault", [MISHEARD, {"flag": Flag.ABRUPT_END}, {"flag": Flag.SILENT}])
def test_a_flagged_line_goes_to_the_other_slices_at_once(fault):
    assert steadily(fault, {}) == [0, 1]
    assert steadily(fault) == [0, 1, 2, 3, 4, 5, 1]
    assert steadily(fault, takes=1, extra_takes=2) == [0, 1, 2]


def test_a_flagged_line_gets_new_seeds_sooner_than_an_outlier():
    ranking = OriginRanking(ORIGINS[::2], outliers={"slice 1"})
    assert steadily(MISHEARD, extra_takes=0, ranking=ranking) == [0, 4, 4]
    ranking = OriginRanking(ORIGINS[:4:2], outliers={"slice 1"})
    assert steadily(MISHEARD, extra_takes=0, ranking=ranking) == [0, 0, 0]


def test_a_retake_adds_what_it_promises_from_the_other_slices():
    assert steadily({}, at_least=7) == [0, 1, 2, 3, 4, 5, 1]
    assert steadily(SLIP, {}, at_least=4) == [0, 0, 1, 2]


@pytest.mark.parametrize("chunks", [1, 3])
def test_with_a_narrator_too_a_larger_budget_only_adds_and_skipping_the_recogniser_changes_nothing(chunks):
    sizes = set()
    for seed in range(20):
        earlier = []
        for takes in range(1, 5):
            lazy, thorough = (
                kind(prepared(chunks), WEIGHTS, 0.2, NARRATOR) for kind in (Candidates, Thorough)
            )
            winners = [
                play(search_steadily(each, RANKING, takes, 1), World(seed).answer)
                for each in (lazy, thorough)
            ]
            assert (winners[0], lazy.made) == (winners[1], thorough.made)
            assert lazy.made[: len(earlier)] == earlier
            earlier = lazy.made
            sizes.add(lazy.budget_used)
    assert len(sizes) > 2
