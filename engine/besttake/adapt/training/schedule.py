"""Each step's batch and learning rate. They follow from the seed, so training can resume at any step."""

import math
import random
from collections.abc import Sequence
from functools import lru_cache

from besttake.engines.training import Recipe
from besttake.keys import content_key


def learning_rate(recipe: Recipe, step: int) -> float:
    """Steps count from 1, and none has a rate of 0."""
    warmup = math.ceil(recipe.warmup_share * recipe.steps)
    if step <= warmup:
        return recipe.learning_rate * (step / warmup)
    done = (step - warmup - 1) / (recipe.steps - warmup)
    shares = {"constant": 1, "linear": 1 - done, "cosine": (1 + math.cos(math.pi * done)) / 2}
    return recipe.learning_rate * shares[recipe.schedule]


def evaluation_steps(recipe: Recipe) -> set[int]:
    return {
        math.ceil(recipe.steps * count / recipe.evaluations) for count in range(1, recipe.evaluations + 1)
    }


def make_batches(lengths_s: Sequence[float], batch_s: float) -> list[list[int]]:
    """Indices of like lengths, filling `batch_s` with their padding. One that is longer still goes alone."""
    batches: list[list[int]] = []
    for index in sorted(range(len(lengths_s)), key=lengths_s.__getitem__):
        if batches and (len(batches[-1]) + 1) * lengths_s[index] <= batch_s:
            batches[-1].append(index)
        else:
            batches.append([index])
    return batches


def batch_at(position: int, count: int, seed: int) -> int:
    """Which of `count` batches comes at this place in an endless run of shuffled epochs."""
    return _shuffled(count, position // count, seed)[position % count]


@lru_cache(maxsize=2)
def _shuffled(count: int, epoch: int, seed: int) -> list[int]:
    return random.Random(content_key(seed, epoch)).sample(range(count), count)
