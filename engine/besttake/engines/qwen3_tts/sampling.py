"""Drawing codes by inverse CDF, from uniform numbers that belong to the take and not to its slot."""

import random
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from besttake.engines.qwen3_tts.config import GenerationConfig

SMALLEST_UNIFORM = 1e-9


class Sampler(NamedTuple):
    do_sample: bool
    temperature: float
    top_k: int | None
    top_p: float


def samplers(config: GenerationConfig) -> tuple[Sampler, Sampler]:
    """The talker's and the code predictor's."""
    return Sampler(config.do_sample, config.temperature, config.top_k, config.top_p), Sampler(
        config.subtalker_dosample,
        config.subtalker_temperature,
        config.subtalker_top_k,
        config.subtalker_top_p,
    )


def uniforms(seed: int, frames: int, groups: int, config: GenerationConfig) -> NDArray[np.float32]:
    """[frames, groups] of `random.Random(seed).uniform`, on which stored takes depend."""
    # A code that is chosen greedily uses up no number.
    is_drawn = np.array([config.do_sample, *[config.subtalker_dosample] * (groups - 1)])
    drawn = int(is_drawn.sum())
    words = np.frombuffer(random.Random(seed).randbytes(8 * frames * drawn), "<u4").reshape(frames, drawn, 2)
    # Python makes a float's 53 bits from the top 27 of one word and the top 26 of the next.
    unit = ((words[..., 0] >> 5) * 2.0**26 + (words[..., 1] >> 6)) / 2.0**53
    numbers = np.ones((frames, groups), np.float32)
    numbers[:, is_drawn] = SMALLEST_UNIFORM + (1 - SMALLEST_UNIFORM) * unit
    return numbers


def penalise(logits: Tensor, is_repeat: Tensor, penalty: float) -> Tensor:
    return torch.where(is_repeat, torch.where(logits < 0, logits * penalty, logits / penalty), logits)


def sample(logits: Tensor, uniform: Tensor, sampler: Sampler) -> Tensor:
    """From [slots, codes] and [slots] to one code a slot."""
    if not sampler.do_sample:
        return logits.argmax(-1)
    scores, codes = logits.float() / sampler.temperature, logits.shape[-1]
    best = scores.topk(min(sampler.top_k or codes, codes), sorted=sampler.top_p < 1).values
    if sampler.top_p < 1:
        tail = best.flip(-1).softmax(-1).cumsum(-1).flip(-1)
        best = torch.where(tail > 1 - sampler.top_p, best, best[:, :1])
    is_out = scores < best.amin(-1, keepdim=True)
    odds = scores.masked_fill(is_out, -torch.inf).softmax(-1)
    # A parallel sum rounds unevenly, so it could rise at a code that has no odds.
    totals = odds.cumsum(-1) * (odds > 0)
    return (totals >= uniform[:, None] * totals.amax(-1, keepdim=True)).int().argmax(-1)
