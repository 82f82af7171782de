"""Replay search policies on the matrices that record_matrix.py wrote. It needs no model.

A line's gain is the kept take's similarity less that of its mean take. A policy's share, for one voice, is
its gain over that of the exhaustive search, both summed over lines. The selection crops choose every take.
"""

import random
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

sys.path.insert(0, str(Path(__file__).parents[2]))

import numpy as np
import typer
from numpy.typing import NDArray
from scipy import stats

from besttake.job import Job
from besttake.metrics.score import ScoreWeights
from besttake.search.audition import OriginRanking, audition, audition_rounds
from besttake.search.candidates import Candidates, PreparedLine
from besttake.search.line import search_line
from besttake.search.prior import SliceFeatures, prior_scores
from besttake.search.queries import Compare, Query, Rate, Synthesise
from besttake.search.sentences import SENTENCES
from besttake.takes import Take
from besttake.text.chunks import Chunk
from tests.support.stand_ins import play

MATRICES = Path(__file__).with_name("matrices")
TUNING = ("arctic-bdl", "librispeech-19")
MOST_TAKES = 16
AUDITION = SENTENCES["en"]
DEFAULT_AUDITION = Job().audition

Numbers = NDArray[np.float64]


@dataclass(frozen=True)
class Matrix:
    """One voice with one draw of crops. The arrays are sentences × slices, and the first rows audition."""

    slices: list[SliceFeatures]
    selection: Numbers
    heldout: Numbers

    @property
    def lines(self) -> range:
        return range(len(AUDITION), len(self.selection))

    def answer(self, request: Query) -> list[Any]:
        if isinstance(request, Synthesise):
            return [Take(repr(order), order, None) for order in request.items]
        if isinstance(request, Compare):
            orders = [clip.takes[0].order for clip in request.items]
            rows = [AUDITION.index(o.spoken) if o.spoken in AUDITION else int(o.spoken) for o in orders]
            return self.selection[rows, [int(order.origin.slice_key) for order in orders]].tolist()
        if isinstance(request, Rate):
            return [None] * len(request.items)
        return [[take.order.spoken] for take in request.items]


def read_voice(path: Path, rotate: bool) -> list[Matrix]:
    """One for each draw of crops and, with `rotate`, for each four sentences in a row as the audition."""
    with np.load(path) as arrays:
        assert tuple(arrays["audition"]) == AUDITION, "The sentences have changed. Record again."
        # Any vectors with the recorded cosines between them will do for the slices' embeddings.
        values, vectors = np.linalg.eigh(arrays["between_slices"].astype(float))
        features = zip(vectors * np.sqrt(values.clip(0)), arrays["handicaps"], strict=True)
        slices = [SliceFeatures(str(index), *each) for index, each in enumerate(features)]
        return [
            Matrix(slices, np.roll(selection, -shift, axis=0), np.roll(heldout, -shift, axis=0))
            for selection, heldout in zip(arrays["selection"], arrays["heldout"], strict=True)
            for shift in range(len(selection) if rotate else 1)
        ]


def read_voices(tuning: bool, rotate: bool = True) -> dict[str, list[Matrix]]:
    paths = [path for path in sorted(MATRICES.glob("*.npz")) if (path.stem in TUNING) == tuning]
    return {path.stem: read_voice(path, rotate) for path in paths}


Tries = Iterator[tuple[int, Sequence[int]]]
Policy = Callable[[Matrix], Tries]
"""It gives each of a matrix's lines, with the slices in the order that it would try them."""


def besttake(matrix: Matrix, size: int = DEFAULT_AUDITION) -> Tries:
    prior = OriginRanking.from_prior(matrix.slices, ["kokoro"])
    rounds = audition_rounds("en", size, len(matrix.slices))
    ranking = play(audition(prior, rounds, "en", ScoreWeights(0)), matrix.answer)
    for line in matrix.lines:
        candidates = Candidates(
            PreparedLine(str(line), "en", (Chunk(str(line), str(line), True),), ()), ScoreWeights(0), 1
        )
        play(search_line(candidates, ranking, MOST_TAKES, 0), matrix.answer)
        yield line, [int(candidate[0].order.origin.slice_key) for candidate in candidates.made]


def by_every_other_sentence(matrix: Matrix) -> Tries:
    """About the best that any audition could do."""
    for line in matrix.lines:
        yield line, np.argsort(-np.delete(matrix.selection, line, 0).mean(0)).tolist()


def by_prior_score(matrix: Matrix) -> Tries:
    order = [int(key) for key in prior_scores(matrix.slices)]
    return ((line, order) for line in matrix.lines)


def at_random(matrix: Matrix) -> Tries:
    draw, slices = random.Random(0), range(len(matrix.slices))
    return ((line, draw.sample(slices, MOST_TAKES)) for line in matrix.lines for _ in range(300))


def mean_gains(policy: Policy, matrices: Sequence[Matrix]) -> Numbers:
    """(Selection, held out) × (1 to `MOST_TAKES` takes, and then every slice)."""
    found = []
    for matrix in matrices:
        for line, order in policy(matrix):
            both = np.array([matrix.selection[line], matrix.heldout[line]])
            tried = both[0, order[:MOST_TAKES]]
            kept = [order[tried[:takes].argmax()] for takes in range(1, MOST_TAKES + 1)]
            found.append(both[:, [*kept, both[0].argmax()]] - both.mean(axis=1, keepdims=True))
    return np.mean(found, axis=0)


def replay(policy: Policy, voices: dict[str, list[Matrix]]) -> Numbers:
    """Each voice's mean gains."""
    return np.array([mean_gains(policy, matrices) for matrices in voices.values()])


def shares(gains: Numbers, takes: int) -> Numbers:
    """Voices × (selection, held out)."""
    return gains[..., takes - 1] / gains[..., -1]


def interval(by_voice: Numbers) -> str:
    """The mean in percent, with Student's 95% interval."""
    low, high = 100 * np.array(stats.ttest_1samp(by_voice, 0).confidence_interval())
    return f"{100 * by_voice.mean():.1f} ({low:.1f} to {high:.1f})"


def main(
    tuning: Annotated[bool, typer.Option(help="Use the voices that the search was tuned on.")] = False,
) -> None:
    voices = read_voices(tuning)
    policies: dict[str, Policy] = {
        "besttake": besttake,
        **{f"besttake, audition = {size}": partial(besttake, size=size) for size in (0, 6, 12, 48)},
        "Every slice ranked on all other sentences": by_every_other_sentence,
        "Slices most like the whole voice": by_prior_score,
        "Random slices": at_random,
    }
    gains = {name: replay(policy, voices) for name, policy in policies.items()}

    def row(name: str, gains: Numbers) -> None:
        cells = ("{:.0f}, {:.0f}".format(*100 * shares(gains, takes).mean(axis=0)) for takes in (1, 4, 8))
        print("|", " | ".join([name, *cells]), "|")

    print("| Selection, held out | 1 take | 4 takes | 8 takes |")
    for name, each in gains.items():
        row(name, each)
    ours, chance = gains["besttake"], gains["Random slices"]
    for (name, matrices), each in zip(voices.items(), ours, strict=True):
        row(f"besttake on {name}, {len(matrices[0].slices)} slices", each[None])
    for takes in (1, 4, 8):
        share, lead = shares(ours, takes)[:, 1], (shares(ours, takes) - shares(chance, takes))[:, 1]
        print(f"Held out, {takes} takes: {interval(share)}; above random slices by {interval(lead)}")
    for crops, each in zip(("selection", "held-out"), ours.mean(axis=0), strict=True):
        print(f"Gain in cosine at 8 takes, on the {crops} crops: {each[7]:.4f} of {each[-1]:.4f}")
    by_sentence = [np.corrcoef(matrices[0].selection) for matrices in voices.values()]
    correlation = np.mean([each[np.triu_indices(len(each), 1)].mean() for each in by_sentence])
    print(f"Variance explained by the slice: {correlation:.0%}")


if __name__ == "__main__":
    typer.run(main)
