"""Replay search policies on the matrices that record_matrix.py wrote. It needs no model, and takes seconds.

A line's gain is the kept take's similarity less that of its mean take. A policy's share is its gain over that
of the exhaustive search, both summed over lines. Takes are always chosen by the selection crops.
"""

import random
import sys
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated

sys.path.insert(0, str(Path(__file__).parents[2]))

import numpy as np
import typer

from besttake.job import Job
from besttake.search.asks import Compare, Speak
from besttake.search.audition import audition, audition_rounds
from besttake.search.line import ROUND, search_line
from besttake.search.promise import SliceFacts, first_forecast, promises
from besttake.search.selection import Contest, Script
from besttake.search.sentences import SENTENCES
from besttake.takes import Take
from besttake.text.chunks import Chunk
from tests.support.stand_ins import play

MATRICES = Path(__file__).with_name("matrices")
TUNING = ("arctic-bdl", "librispeech-19")
MOST_TAKES = 16
AUDITION = SENTENCES["en"]


@dataclass(frozen=True)
class Matrix:
    """One voice with one draw of crops. The arrays are sentences × slices, the audition's sentences first."""

    facts: list
    selection: np.ndarray
    heldout: np.ndarray

    @property
    def lines(self):
        return range(len(AUDITION), len(self.selection))

    @cached_property
    def forecast(self):
        return self.audition(Job().audition)

    def audition(self, slices):
        return play(
            audition(first_forecast(self.facts, ["kokoro"]), audition_rounds("en", slices), "en", 0),
            self.answer,
        )

    def answer(self, ask):
        if isinstance(ask, Speak):
            return [Take(repr(order), order, None) for order in ask.items]
        if isinstance(ask, Compare):
            orders = [clip.takes[0].order for clip in ask.items]
            rows = [AUDITION.index(o.spoken) if o.spoken in AUDITION else int(o.spoken) for o in orders]
            return self.selection[rows, [int(order.origin.slice_key) for order in orders]].tolist()
        return [[take.order.spoken] for take in ask.items]


def read_matrices(tuning):
    for path in sorted(MATRICES.glob("*.npz")):
        if (path.stem in TUNING) == tuning:
            with np.load(path) as arrays:
                assert tuple(arrays["audition"]) == AUDITION, "The sentences have changed. Record again."
                # Any vectors with the recorded cosines between them will do for the slices' embeddings.
                values, vectors = np.linalg.eigh(arrays["between_slices"].astype(float))
                described = zip(vectors * np.sqrt(values.clip(0)), arrays["handicaps"], strict=True)
                facts = [SliceFacts(str(index), *each) for index, each in enumerate(described)]
                yield from map(partial(Matrix, facts), arrays["selection"], arrays["heldout"])


# A policy gives, for each of a matrix's lines, the slices in the order that it would try them.


def besttake(matrix, slices=None):
    forecast = matrix.forecast if slices is None else matrix.audition(slices)
    for line in matrix.lines:
        contest = Contest(Script(str(line), "en", (Chunk(str(line), str(line), True),), ()), 0, 1)
        play(search_line(contest, forecast, MOST_TAKES, 0), matrix.answer)
        yield line, [int(reading[0].order.origin.slice_key) for reading in contest.readings]


def by_forecast_alone(matrix):
    order = [int(matrix.forecast.origins[index].slice_key) for index in np.argsort(-matrix.forecast.mean)]
    return ((line, order) for line in matrix.lines)


def by_audition_mean(matrix, counts):
    """No model: each sentence is said by the `counts` slices that have done best so far."""
    order, totals = np.array([*map(int, promises(matrix.facts))]), np.zeros(len(matrix.facts))
    for row, count in enumerate(counts):
        totals[order[:count]] += matrix.selection[row, order[:count]]
        order[:count] = order[:count][np.argsort(-totals[order[:count]])]
    return ((line, order.tolist()) for line in matrix.lines)


def by_every_other_sentence(matrix):
    """About the best that any audition could do."""
    return (
        (line, np.argsort(-np.delete(matrix.selection, line, 0).mean(0)).tolist()) for line in matrix.lines
    )


def by_promise(matrix):
    return by_audition_mean(matrix, counts=())


def at_random(matrix):
    draw, slices = random.Random(0), range(len(matrix.facts))
    return ((line, draw.sample(slices, MOST_TAKES)) for line in matrix.lines for _ in range(300))


def stopping_early(matrix, excellent):
    """Up to 16 takes, until one stands `excellent` standard deviations above the line's estimated level."""
    forecast = matrix.forecast
    expected = dict(zip((int(each.slice_key) for each in forecast.origins), forecast.mean, strict=True))
    for line, order in besttake(matrix):
        for count in range(ROUND, MOST_TAKES + 1, ROUND):
            found = matrix.selection[line, order[:count]] / forecast.unit
            if found.max() - np.mean(found - [expected[each] for each in order[:count]]) > excellent:
                break
        yield line, order[:count]


def replay(policy, matrices):
    return [(matrix, line, order) for matrix in matrices for line, order in policy(matrix)]


def gains(runs, takes, audition_weight=0.0):
    """Runs × (selection, held out) × (this policy's gain, the exhaustive search's)."""
    found = []
    for matrix, line, order in runs:
        chosen_by = matrix.selection[line, order[:takes]]
        if audition_weight:
            places = [matrix.forecast.origins.index(("kokoro", str(each))) for each in order[:takes]]
            chosen_by = chosen_by + audition_weight * matrix.forecast.unit * matrix.forecast.mean[places]
        kept = [order[chosen_by.argmax()], matrix.selection[line].argmax()]
        found.append([crops[line, kept] - crops[line].mean() for crops in (matrix.selection, matrix.heldout)])
    return np.array(found)


def shares(runs, takes, **options):
    ours, exhaustive = gains(runs, takes, **options).sum(axis=0).T
    return ours / exhaustive


def standard_error(runs, takes):
    """Of the share on the selection crops, by resampling lines. A line's draws of crops stay together."""
    by_line = {}
    for (matrix, line, _), gain in zip(runs, gains(runs, takes), strict=True):
        by_line.setdefault((id(matrix.facts), line), []).append(gain[0])
    sums = np.array([np.sum(each, axis=0) for each in by_line.values()])
    drawn = np.random.default_rng(0).choice(sums, (2000, len(sums))).sum(axis=1)
    return np.std(drawn[:, 0] / drawn[:, 1])


def plot(curves, path):
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    figure, takes = Figure(figsize=(9, 3.6), layout="constrained"), range(1, MOST_TAKES + 1)
    panels = figure.subplots(1, 2, sharey=True)
    for name, runs in curves.items():
        for panel, curve in zip(panels, np.transpose([shares(runs, count) for count in takes]), strict=True):
            panel.plot(takes, curve, marker=".", label=name)
    for panel, title in zip(panels, ("Selection crops", "Held-out crops"), strict=True):
        panel.set(title=title, xlabel="Takes of each line", xticks=[1, 2, 4, 8, 12, 16], ylim=(-0.15, 1.02))
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("Share of the exhaustive gain")
    panels[0].yaxis.set_major_formatter(PercentFormatter(1))
    panels[1].legend(loc="lower right")
    figure.savefig(path, dpi=110)


def main(
    tuning: Annotated[bool, typer.Option(help="Use the voices that the search was tuned on.")] = False,
    figure: Annotated[Path | None, typer.Option(help="Where to draw the plot.")] = None,
):
    matrices = list(read_matrices(tuning))
    sizes = {slices: sum(count for _, count in audition_rounds("en", slices)) for slices in (12, 24, 48)}
    policies = {
        "besttake": (besttake, sizes[Job().audition]),
        "besttake, no audition": (partial(besttake, slices=0), 0),
        "besttake, `audition = 12`": (partial(besttake, slices=12), sizes[12]),
        "besttake, `audition = 48`": (partial(besttake, slices=48), sizes[48]),
        "The forecast's best, not looking at the line's takes": (by_forecast_alone, sizes[Job().audition]),
        "Successive halving, no model": (partial(by_audition_mean, counts=(32, 16, 8, 4)), 60),
        "12 slices on two sentences, no model": (partial(by_audition_mean, counts=(12, 12)), 24),
        "Every slice on the nine other sentences, no model": (by_every_other_sentence, "about 510"),
        "Slices most like the whole voice": (by_promise, 0),
        "Random slices": (at_random, 0),
    }
    runs = {name: replay(policy, matrices) for name, (policy, _) in policies.items()}

    def row(*cells):
        print("|", " | ".join(map(str, cells)), "|")

    def cell(*arguments, **options):
        return "{:.0%} / {:.0%}".format(*shares(*arguments, **options))

    row("Selection / held out", "Audition's takes", "1 take", "4 takes", "8 takes")
    for name, (_, size) in policies.items():
        row(name, size, *(cell(runs[name], takes) for takes in (1, 4, 8)))
    weighed = (cell(runs["besttake"], takes, audition_weight=0.5) for takes in (1, 4, 8))
    row("besttake, adding half the slice's forecast to a take's similarity", sizes[Job().audition], *weighed)

    for excellent in (1.5, 2.0):
        stopped = replay(partial(stopping_early, excellent=excellent), matrices)
        takes = np.mean([len(order) for *_, order in stopped])
        fixed = np.interp(takes, range(1, 17), [shares(runs["besttake"], n)[0] for n in range(1, 17)])
        print(
            f"Stopping at {excellent}: {takes:.1f} takes, {cell(stopped, None)}; as many for all, {fixed:.0%}"
        )
    for takes in (4, 8):
        print(f"Standard error at {takes} takes: {standard_error(runs['besttake'], takes):.1%}")
    for name, takes in (("besttake", 8), ("Slices most like the whole voice", 1)):
        (ours, exhaustive), (heldout, _) = gains(runs[name], takes).mean(axis=0)
        print(f"Gain in cosine, {name}, {takes}: {ours:.4f} of {exhaustive:.4f}; held out, {heldout:.4f}")
    pairs = [np.corrcoef(m.selection[m.lines])[np.triu_indices(len(m.lines), 1)] for m in matrices]
    print(f"Variance explained by the slice: {np.mean(pairs):.0%}")
    if figure:
        drawn = ("besttake", "besttake, no audition", "Slices most like the whole voice", "Random slices")
        plot({name: runs[name] for name in drawn}, figure)


if __name__ == "__main__":
    typer.run(main)
