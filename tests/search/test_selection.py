"""The search on its own, replayed against made-up verdicts."""

import random

import numpy as np
import pytest

from besttake.keys import content_key
from besttake.metrics.phoneme_errors import phoneme_errors
from besttake.search.asks import Compare, Hear, Speak
from besttake.search.forecast import Forecast
from besttake.search.line import search_exhaustively, search_line
from besttake.search.selection import Contest, Script
from besttake.takes import Flag, Take
from besttake.text.chunks import Chunk
from tests.support.stand_ins import play

SENTENCES = ("the bus is late again today", "we walked home in the rain", "nobody had brought a coat")
EMBEDDINGS = {f"slice {index}": row for index, row in enumerate(np.random.default_rng(0).normal(size=(3, 3)))}
FORECAST = Forecast.before_any_take(EMBEDDINGS, ["one engine", "another"])
ORIGINS = FORECAST.origins


def script(chunks):
    sentences = SENTENCES[:chunks]
    parts = tuple(Chunk(text, text, ends_sentence=True) for text in sentences)
    return Script(" ".join(sentences), "en", parts, (0.4,) * (chunks - 1))


class World:
    """Every verdict is a function of the seed and the take alone. Similarities are coarse, so they tie."""

    def __init__(self, seed):
        self.seed = seed
        self.heard = 0

    def answer(self, ask):
        match ask:
            case Speak(orders):
                flags = [None] * 6 + [Flag.SILENT, Flag.ABRUPT_END]
                keys = [content_key(self.seed, repr(order)) for order in orders]
                return [
                    Take(k, order, random.Random(k).choice(flags))
                    for k, order in zip(keys, orders, strict=True)
                ]
            case Compare(clips):
                return [random.Random(repr(clip)).randrange(10, 20) / 20 for clip in clips]
            case Hear(takes):
                self.heard += len(takes)
                return [[self.transcript(take)] for take in takes]

    def transcript(self, take):
        said = take.order.spoken
        slips = [said.replace("a", "o"), said.rpartition(" ")[0], f"purple elephants {said}", "hmm", said * 3]
        slips += [f"so {said}", said.replace("rain", "reign").replace("coat", "cote").replace("bus", "buss")]
        return random.Random(take.key + "heard").choice([said] * 7 + slips)


class Thorough(Contest):
    def choose(self):
        for reading in self.readings:
            yield from self.hear(reading)
        return (yield from super().choose())


@pytest.mark.parametrize("weight", [0.0, 0.1, 0.5, 1.0])
@pytest.mark.parametrize("chunks", [1, 3])
def test_skipping_the_recogniser_never_changes_a_winner(weight, chunks):
    heard = {Contest: 0, Thorough: 0}
    for seed in range(100):
        outcomes = []
        for kind in heard:
            world, contest = World(seed), kind(script(chunks), weight, max_cer=0.2)
            winners = play(search_line(contest, FORECAST, takes=8, extra_takes=4), world.answer)
            outcomes.append((winners, contest.readings))
            heard[kind] += world.heard
        assert outcomes[0] == outcomes[1]
    assert heard[Contest] < 0.85 * heard[Thorough]


def test_the_winner_has_the_best_score_among_the_clean_readings():
    for seed in range(100):
        contest = Thorough(script(1), weight=0.5, max_cer=10)
        winner = play(search_line(contest, FORECAST, takes=20, extra_takes=0), World(seed).answer)
        clean = [reading for reading in contest.readings if not contest.faults(reading)]
        rates = {r: phoneme_errors(SENTENCES[0], contest.hearings[r].transcript, "en").rate for r in clean}
        scores = {r: 0.5 * (1 - rates[r]) + 0.5 * contest.similarity(r) for r in clean}
        assert scores[winner] == max(scores.values())


def test_the_winner_does_not_depend_on_the_order_of_the_slices():
    for seed in range(50):
        forwards, backwards = (
            play(search_exhaustively(Contest(script(1), 0.5, 0.2), order, 0), World(seed).answer)
            for order in (ORIGINS, ORIGINS[::-1])
        )
        assert forwards == backwards


@pytest.mark.parametrize("chunks", [1, 3])
def test_a_larger_budget_only_adds_readings_and_uses_every_origin_before_any_again(chunks):
    for seed in range(20):
        earlier = []
        for takes in range(1, 15):
            contest = Contest(script(chunks), 0.5, 0.2)
            play(search_line(contest, FORECAST, takes, extra_takes=0), World(seed).answer)
            turns = list(dict.fromkeys((r[0].order.origin, r[0].order.attempt) for r in contest.readings))
            assert (len(turns), turns[:-1]) == (takes, earlier)
            assert [attempt for _, attempt in turns] == [index // len(ORIGINS) for index in range(takes)]
            earlier = turns
