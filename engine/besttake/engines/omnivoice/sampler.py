"""Unmask a batch of takes' codes, the most certain first. No take depends on the rest of its batch.

Each take is two sequences, and all of them lie end to end with no padding: its prompt and its codes, and,
for guidance, its codes alone. Nothing here waits for the device.
"""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from besttake.engines.layers.transformer import Kernels
from besttake.engines.omnivoice.backbone import Backbone
from besttake.engines.omnivoice.config import Options
from besttake.engines.omnivoice.prompts import Prompt
from besttake.keys import content_key, seed_from
from besttake.models import cuda

TIME_SHIFT = 0.1
"""Under 1, it leaves most codes to the last steps."""
CODEBOOK_PENALTY = 5.0
"""So that coarse codebooks are filled in before fine ones."""
ORDER_TEMPERATURE = 5.0
TOP_SHARE = 0.1
"""Of the codes, that may be drawn at a temperature."""


class PackedBatch:
    """Where each take's sequences lie, and the backbone's input for them."""

    def __init__(self, backbone: Backbone, prompts: Sequence[Prompt], is_guided: bool) -> None:
        def upload(arrays: Sequence[NDArray[np.integer]]) -> Tensor:
            return cuda.upload(np.concatenate(arrays).astype(np.int64), backbone.device)

        def rows(starts: NDArray[np.int64], counts: Sequence[int]) -> Tensor:
            return upload([start + np.arange(count) for start, count in zip(starts, counts, strict=True)])

        self.frames, branches = [each.frames for each in prompts], 1 + is_guided
        self.lengths = [len(each) + each.frames for each in prompts] + self.frames * is_guided
        ends = np.cumsum(self.lengths)
        starts, tokens = (ends - self.lengths)[: len(prompts)], [len(each.tokens) for each in prompts]
        self.positions = rows(0 * ends, self.lengths)
        self.take_rows = rows(ends - self.frames * branches, self.frames * branches).view(branches, -1)
        self.grid_rows = rows(max(self.frames) * np.arange(len(prompts)), self.frames)
        """Each frame's place, if every take were as long as the longest."""

        text = backbone.embed_text(upload([each.tokens for each in prompts]))
        slices = [each.slice.codes for each in prompts]
        self.x = text.new_zeros(int(ends[-1]), text.shape[1])
        self.x[rows(starts, tokens)] = text
        self.x[rows(starts + tokens, [*map(len, slices)])] = backbone.embed_codes(upload(slices))


class Sampler:
    def __init__(self, backbone: Backbone, options: Options, compiler: cuda.Compiler) -> None:
        self._backbone, self._options = backbone, options
        self._kernels, self._best_codes = Kernels(compiler), compiler(best_codes)
        even = torch.linspace(0, 1, options.steps + 1)
        self._shares = np.diff((TIME_SHIFT * even / (1 + (TIME_SHIFT - 1) * even)).tolist())

    def tokens(self, prompt: Prompt) -> int:
        return len(prompt) + prompt.frames * (2 if self._options.guidance else 1)

    def sample(self, prompts: Sequence[Prompt]) -> Tensor:
        """The takes' codes end to end, as [frames, codebooks]."""
        backbone, batch = self._backbone, PackedBatch(self._backbone, prompts, bool(self._options.guidance))
        attend = cuda.bidirectional_attention(batch.lengths, backbone.device, backbone.dtype)
        codes = torch.full((sum(batch.frames), backbone.codebooks), backbone.mask, device=backbone.device)
        penalties = CODEBOOK_PENALTY * torch.arange(backbone.codebooks, device=backbone.device)
        for step, counts in enumerate(cuda.upload(self._schedule(batch.frames), backbone.device), 1):
            logits = backbone.logits(self._guided_hidden(batch, codes, attend, self._kernels))
            generators = [self._generator(each.seed, step) for each in prompts]
            guesses, certainty = self._best_codes(logits, backbone.mask)
            if self._options.temperature:
                guesses = self._draw_codes(logits, batch.frames, generators)
            order = (certainty - penalties) / ORDER_TEMPERATURE + self._gumbel(batch.frames, generators)
            order = order.masked_fill(codes != backbone.mask, -torch.inf)
            codes = torch.where(_is_among_best(order, counts, batch), guesses, codes)
        return codes

    def fast_path_error(self, prompts: Sequence[Prompt]) -> float:
        backbone, batch = self._backbone, PackedBatch(self._backbone, prompts, bool(self._options.guidance))
        codes = torch.full((sum(batch.frames), backbone.codebooks), backbone.mask, device=backbone.device)
        attend = cuda.bidirectional_attention(batch.lengths, backbone.device, backbone.dtype)
        plain = self._guided_hidden(batch, codes, partial(cuda.attend_each_whole, batch.lengths), Kernels())
        return cuda.relative_error(self._guided_hidden(batch, codes, attend, self._kernels), plain)

    def _guided_hidden(
        self, batch: PackedBatch, codes: Tensor, attend: cuda.AttendPacked, kernels: Kernels
    ) -> Tensor:
        """The head is linear, so guiding its input is guiding its logits, at half the cost."""
        batch.x[batch.take_rows] = self._backbone.embed_codes(codes)
        wanted = batch.take_rows.flatten()
        hidden = self._backbone.transformer.forward(batch.x, batch.positions, attend, kernels, wanted=wanted)
        if not self._options.guidance:
            return hidden
        conditional, unconditional = hidden.float().chunk(2)
        return torch.lerp(conditional, unconditional, -self._options.guidance)

    def _schedule(self, frames: Sequence[int]) -> NDArray[np.int64]:
        """How many codes of each take are unmasked at each step, as [steps, takes]."""
        totals = self._backbone.codebooks * np.array(frames)
        done = np.minimum(np.ceil(self._shares[:, None] * totals).cumsum(0), totals)
        done[-1] = totals
        return np.diff(done, axis=0, prepend=0).astype(np.int64)

    def _draw_codes(
        self, logits: Tensor, frames: Sequence[int], generators: Sequence[torch.Generator]
    ) -> Tensor:
        scores, vocabulary = logits.float(), logits.shape[-1]
        scores[..., self._backbone.mask] = -torch.inf
        best, codes = scores.topk(math.ceil(TOP_SHARE * vocabulary))
        noisy = best / self._options.temperature + self._gumbel(frames, generators, vocabulary).gather(
            2, codes
        )
        return codes.gather(2, noisy.argmax(2, keepdim=True))[..., 0]

    def _generator(self, seed: int, step: int) -> torch.Generator:
        return torch.Generator(self._backbone.device).manual_seed(seed_from(content_key(seed, step)))

    def _gumbel(self, frames: Sequence[int], generators: Sequence[torch.Generator], *more: int) -> Tensor:
        """[frames, codebooks, ...], with each take's from its own generator and in the makers' order."""
        uniforms = [
            torch.rand(self._backbone.codebooks, count, *more, generator=each, device=each.device)
            for count, each in zip(frames, generators, strict=True)
        ]
        return -(1e-10 - (torch.cat(uniforms, 1).transpose(0, 1) + 1e-10).log()).log()


def best_codes(logits: Tensor, mask: int) -> tuple[Tensor, Tensor]:
    """The likeliest code of each place, other than the mask, and its log probability."""
    logits = logits.float()
    is_mask = torch.arange(logits.shape[-1], device=logits.device) == mask
    best, codes = logits.masked_fill(is_mask, -torch.inf).max(-1)
    return codes, best - logits.logsumexp(-1)


def _is_among_best(order: Tensor, counts: Tensor, batch: PackedBatch) -> Tensor:
    """Whether a place is among the first `counts` of its own take."""
    grid = order.new_full((len(counts) * max(batch.frames), order.shape[1]), -torch.inf)
    grid[batch.grid_rows] = order
    ranked = grid.view(len(counts), -1).argsort(dim=1, descending=True, stable=True)
    is_first = torch.arange(ranked.shape[1], device=order.device) < counts[:, None]
    return torch.empty_like(is_first).scatter_(1, ranked, is_first).view(grid.shape)[batch.grid_rows]
