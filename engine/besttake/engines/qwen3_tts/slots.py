"""The talker's and the code predictor's state for each slot, and a frame of codes from them."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from besttake.engines.continuous.sizing import CacheShape
from besttake.engines.continuous.slots import STATE_BYTES, Generation, Slots
from besttake.engines.layers.ops import linear
from besttake.engines.layers.packing import Block
from besttake.engines.layers.transformer import Kernels
from besttake.engines.qwen3_tts.prompts import SPEAKER_POSITION, Prompt
from besttake.engines.qwen3_tts.sampling import penalise, sample, samplers
from besttake.engines.qwen3_tts.talker import CONTROL_CODES, Talker
from besttake.models import cuda


def slot_bytes(talker: Talker, positions: int) -> int:
    position = talker.transformer.position_bytes + 8 + 4 * talker.groups
    state = talker.config.vocab_size + talker.config.hidden_size * talker.dtype.itemsize + 2 * talker.groups
    return positions * position + talker.groups * talker.predictor.position_bytes + state + STATE_BYTES


class TalkerSlots(Slots[Prompt]):
    fewest_frames = 2

    def __init__(self, talker: Talker, shape: CacheShape, compiler: cuda.Compiler) -> None:
        super().__init__(shape, talker.groups, talker.device, compiler)
        self._talker, self._sample = talker, compiler(sample)
        self._first_sampler, self._later_sampler = samplers(talker.generation)
        self._cache = self.new_cache(talker.transformer)
        self._predictor_cache = talker.predictor.new_cache(shape.slots, talker.groups)
        self.hidden = self.zeros(talker.config.hidden_size, dtype=talker.dtype)
        self.frames = self.zeros(talker.groups, dtype=torch.int16)
        self._tokens = self.zeros(shape.positions)
        self._is_repeat = self.zeros(talker.config.vocab_size, dtype=torch.bool)
        vocabulary = torch.arange(talker.config.vocab_size, device=talker.device)
        self._is_end = vocabulary == talker.config.codec_eos_token_id
        self._is_barred = (vocabulary >= talker.config.vocab_size - CONTROL_CODES) & ~self._is_end

    def reference_hidden(self, take: Generation[Prompt]) -> Tensor:
        block = Block([len(take)], len(take), self.device)
        x, attend = self._embed([take], block), partial(cuda.attend_each, block.sequences, None)
        return self._talker.transformer.forward(x, block.positions(), attend, Kernels())[-1]

    def _prefill(
        self, takes: Sequence[Generation[Prompt]], slots: Sequence[int], block: Block, kernels: Kernels
    ) -> None:
        hidden = self._talker.transformer.prefill(
            self._embed(takes, block), block, slots, self._cache, kernels
        )
        is_repeat = np.zeros((len(takes), self._talker.config.vocab_size), bool)
        for row, take in enumerate(takes):
            is_repeat[row, take.frames[:, 0]] = True
        self.assign(
            slots,
            (self.hidden, hidden[block.ends()]),
            (self._is_repeat, is_repeat),
            (self._tokens, [take.prompt.text_track(self.shape.positions) for take in takes]),
        )

    def _frame(self, at: Tensor, draws: Tensor, may_end: Tensor) -> tuple[Tensor, Tensor]:
        talker, slots = self._talker, len(at)
        hidden, uniforms = self.hidden[:slots], draws.T.contiguous()
        first = self._draw_first_code(hidden, may_end, uniforms[0])
        self.frames[:slots] = codes = self._predict_codes(hidden, first, uniforms)
        x = talker.embed(self._tokens[torch.arange(slots, device=self.device), at], codes)
        hidden.copy_(talker.transformer.step(x, at, self._cache, self.kernels))
        ends = first == talker.config.codec_eos_token_id
        return ~ends, ends

    def _embed(self, takes: Sequence[Generation[Prompt]], block: Block) -> Tensor:
        """Each prompt with the frames that its take already has."""
        tokens = block.pack([take.prompt.text_track(len(take)) for take in takes])
        x = self._talker.embed(tokens, block.pack([take.prompt.code_track(take.frames) for take in takes]))
        speakers = torch.stack([take.prompt.slice.speaker for take in takes]).to(x.dtype)
        x[cuda.upload(block.starts + SPEAKER_POSITION, x.device)] += speakers
        return x

    def _draw_first_code(self, hidden: Tensor, may_end: Tensor, uniform: Tensor) -> Tensor:
        is_repeat, penalty = self._is_repeat[: len(hidden)], self._talker.generation.repetition_penalty
        logits = penalise(linear(hidden, self._talker.head).float(), is_repeat, penalty)
        logits = logits.masked_fill(self._is_barred | (self._is_end & ~may_end[:, None]), -torch.inf)
        code = self._sample(logits, uniform, self._first_sampler)
        is_repeat.scatter_(1, code[:, None], True)
        return code

    def _predict_codes(self, hidden: Tensor, first: Tensor, uniforms: Tensor) -> Tensor:
        """The code predictor reads the talker's state, and then each code of the frame to draw the next."""
        talker = self._talker

        def step(x: Tensor, position: int) -> Tensor:
            at = torch.full_like(first, position)
            return talker.predictor.step(talker.to_predictor(x), at, self._predictor_cache, self.kernels)

        step(hidden, 0)
        codes = [first]
        for group, head in enumerate(talker.predictor_heads, 1):
            state = step(talker.embed_code(codes[-1], group - 1), group)
            codes.append(self._sample(linear(state, head), uniforms[group], self._later_sampler))
        return torch.stack(codes, 1)
