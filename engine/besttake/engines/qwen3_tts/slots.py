"""What the device holds for a rolling batch, and the two things that it does: a prefill and a frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import linear

from besttake.engines.qwen3_tts.packing import Block
from besttake.engines.qwen3_tts.prompts import SPEAKER_POSITION, Codes, Prompt
from besttake.engines.qwen3_tts.sampling import penalise, sample, samplers
from besttake.engines.qwen3_tts.sizing import CacheShape
from besttake.engines.qwen3_tts.talker import CONTROL_CODES, NO_CODE, Talker
from besttake.engines.qwen3_tts.transformer import Kernels, KeysValues
from besttake.models import cuda

FEWEST_FRAMES = 2


@dataclass(eq=False)
class Generation:
    """A take, as far as it has come."""

    key: str
    prompt: Prompt
    uniforms: NDArray[np.float32]
    """A row for each frame up to its cap."""
    codes: Codes
    has_ended: bool = False

    def __len__(self) -> int:
        return len(self.prompt) + len(self.codes)

    @property
    def cap(self) -> int:
        """In positions, as its length is."""
        return len(self.prompt) + len(self.uniforms)


def slot_bytes(talker: Talker, positions: int) -> int:
    position = talker.transformer.position_bytes + 8 + 4 * talker.groups
    state = (
        talker.config.vocab_size + talker.config.hidden_size * talker.dtype.itemsize + 8 * talker.groups + 25
    )
    return positions * position + talker.groups * talker.predictor.position_bytes + state


def embed_prompts(talker: Talker, takes: Sequence[Generation], block: Block) -> Tensor:
    """Each prompt with the frames that its take already has."""
    tokens = block.pack([take.prompt.text_track(len(take)) for take in takes])
    x = talker.embed(tokens, block.pack([take.prompt.code_track(take.codes) for take in takes]))
    speakers = torch.stack([take.prompt.slice.speaker for take in takes]).to(x.dtype)
    x[cuda.upload(block.starts + SPEAKER_POSITION, x.device)] += speakers
    return x


class Slots:
    """Every tensor here is made once and then written in place, since a CUDA graph holds its address."""

    def __init__(self, talker: Talker, shape: CacheShape, compiler: cuda.Compiler) -> None:
        self.shape, self._talker = shape, talker
        self._kernels, self._sample = Kernels(compiler), compiler(sample)
        self._attend = cuda.cached_attention(talker.device, talker.dtype)
        self._first_sampler, self._later_sampler = samplers(talker.generation)
        self._cache = talker.transformer.new_cache(shape.slots, shape.positions)
        self._predictor_cache = talker.predictor.new_cache(shape.slots, talker.groups)

        def zeros(*size: int, dtype: torch.dtype = torch.long) -> Tensor:
            return torch.zeros(shape.slots, *size, dtype=dtype, device=talker.device)

        self.hidden = zeros(talker.config.hidden_size, dtype=talker.dtype)
        self.codes = zeros(talker.groups)
        """The last frame's, or `NO_CODE` where a slot made none."""
        self._is_live, self._position = zeros(dtype=torch.bool), zeros()
        self._may_end_from, self._limit = zeros(), zeros()
        self._tokens = zeros(shape.positions)
        self._uniforms = zeros(shape.positions, talker.groups, dtype=torch.float32)
        self._is_repeat = zeros(talker.config.vocab_size, dtype=torch.bool)
        vocabulary = torch.arange(talker.config.vocab_size, device=talker.device)
        self._is_end = vocabulary == talker.config.codec_eos_token_id
        self._is_barred = (vocabulary >= talker.config.vocab_size - CONTROL_CODES) & ~self._is_end

    def prefill(self, takes: Sequence[Generation], slots: Sequence[int]) -> None:
        talker, device = self._talker, self._talker.device
        block = Block([len(take) for take in takes], self.shape.prefill_tokens, device)
        positions, filled = block.positions(), block.filled
        places = cuda.upload(np.repeat(slots, block.lengths), device), positions[:filled]

        def store(layer: int, keys: Tensor, values: Tensor) -> None:
            self._cache[layer][0][places], self._cache[layer][1][places] = keys[:filled], values[:filled]

        attend = cuda.packed_attention(block.sequences, None, device, talker.dtype)
        # A prompt that needs a larger block is too rare to compile for.
        kernels = self._kernels if len(positions) == block.block_tokens else Kernels()
        x = embed_prompts(talker, takes, block)
        hidden = talker.transformer.forward(x, positions, attend, kernels, store)
        rows = cuda.upload(np.array(slots), device)
        self.hidden[rows] = hidden[cuda.upload(block.starts + block.lengths - 1, device)]
        self._begin(takes, rows)

    def frame(self, slots: int, positions: int) -> None:
        """One frame for the first `slots`, none of which has reached `positions`.

        No shape depends on the data, and the host is never waited for. An idle slot computes at position 0.
        """
        talker, rows = self._talker, torch.arange(slots, device=self._talker.device)
        is_live, position, hidden = self._is_live[:slots], self._position[:slots], self.hidden[:slots]
        at = position * is_live
        uniforms = self._uniforms[rows, at].T.contiguous()
        first = self._draw_first_code(hidden, at, uniforms[0])
        codes = self._predict_codes(hidden, first, uniforms)
        x, cache = talker.embed(self._tokens[rows, at], codes), _cache_view(self._cache, slots, positions)
        hidden.copy_(talker.transformer.step(x, at, cache, self._attend, self._kernels))
        is_live &= first != talker.config.codec_eos_token_id
        self.codes[:slots] = codes.masked_fill(~is_live[:, None], NO_CODE)
        position += is_live
        is_live &= position < self._limit[:slots]

    def _draw_first_code(self, hidden: Tensor, position: Tensor, uniform: Tensor) -> Tensor:
        is_repeat, penalty = self._is_repeat[: len(hidden)], self._talker.generation.repetition_penalty
        logits = penalise(linear(hidden, self._talker.head).float(), is_repeat, penalty)
        is_early = position < self._may_end_from[: len(hidden)]
        logits = logits.masked_fill(self._is_barred | (self._is_end & is_early[:, None]), -torch.inf)
        code = self._sample(logits, uniform, self._first_sampler)
        is_repeat.scatter_(1, code[:, None], True)
        return code

    def _predict_codes(self, hidden: Tensor, first: Tensor, uniforms: Tensor) -> Tensor:
        """The code predictor reads the talker's state, and then each code of the frame to draw the next."""
        talker, cache = self._talker, _cache_view(self._predictor_cache, len(first), self._talker.groups)

        def step(x: Tensor, position: int) -> Tensor:
            at = torch.full_like(first, position)
            return talker.predictor.step(talker.to_predictor(x), at, cache, self._attend, self._kernels)

        step(hidden, 0)
        codes = [first]
        for group, head in enumerate(talker.predictor_heads, 1):
            state = step(talker.embed_code(codes[-1], group - 1), group)
            codes.append(self._sample(linear(state, head), uniforms[group], self._later_sampler))
        return torch.stack(codes, 1)

    def _begin(self, takes: Sequence[Generation], rows: Tensor) -> None:
        positions = self.shape.positions
        uniforms = np.ones((len(takes), positions, self._talker.groups), np.float32)
        is_repeat = np.zeros((len(takes), self._talker.config.vocab_size), bool)
        for row, take in enumerate(takes):
            uniforms[row, len(take.prompt) : take.cap] = take.uniforms[: positions - len(take.prompt)]
            is_repeat[row, take.codes[:, 0]] = True
        for state, values in (
            (self._uniforms, uniforms),
            (self._is_repeat, is_repeat),
            (self._tokens, [take.prompt.text_track(positions) for take in takes]),
            (self._position, [len(take) for take in takes]),
            (self._may_end_from, [len(take.prompt) + FEWEST_FRAMES for take in takes]),
            (self._limit, [min(take.cap, positions) for take in takes]),
            (self._is_live, [True] * len(takes)),
        ):
            state[rows] = cuda.upload(np.asarray(values), rows.device)


def _cache_view(cache: Sequence[KeysValues], slots: int, positions: int) -> Sequence[KeysValues]:
    if cache[0][0].shape[:2] == (slots, positions):
        return cache
    return [(keys[:slots, :positions], values[:slots, :positions]) for keys, values in cache]
