"""Greedy decoding of many clips at once, with caches of fixed size, so that a step can be one graph."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from besttake.errors import OnWarning
from besttake.judges.asr.whisper.prompt import Prompt
from besttake.models.cuda import cached_attention, captured, is_cuda

# A graph is launched well ahead of the device, and asking whether all have ended gives up that lead.
GRAPH_STEPS_PER_CHECK = 4


def slot_bytes(model: Any) -> int:
    """Of the keys and values for one clip."""
    config = model.config
    positions = config.max_source_positions + config.max_target_positions
    return 2 * config.decoder_layers * positions * config.d_model * _cache_dtype(model).itemsize


def _cache_dtype(model: Any) -> torch.dtype:
    """On a CPU, attention from a single query is several times faster in fp32 than in bf16."""
    return model.dtype if is_cuda(model.device) else torch.float32


class GreedyDecoder:
    """Runs the layers of a transformers Whisper. All slots are at the same position."""

    @torch.inference_mode()
    def __init__(self, model: Any, slots: int, warn: OnWarning) -> None:
        config, generation = model.config, model.generation_config
        self.slots, self._decoder, self._head = slots, model.model.decoder, model.proj_out
        self._heads = (config.decoder_attention_heads, config.d_model // config.decoder_attention_heads)
        self._attend = cached_attention(model.device, model.dtype)
        zeros = partial(torch.zeros, device=model.device, dtype=_cache_dtype(model))

        def cache(positions: int) -> Tensor:
            outer, (heads, width) = (config.decoder_layers, 2, slots), self._heads
            if is_cuda(model.device):
                return zeros(*outer, positions, heads, width)
            # A CPU reads a head's keys faster when they lie together.
            return zeros(*outer, heads, positions, width).transpose(3, 4)

        self._self_cache = cache(config.max_target_positions)
        self._cross_cache = cache(config.max_source_positions)
        self.logits = zeros(slots, config.vocab_size)
        self._tokens = zeros(slots, config.max_target_positions, dtype=torch.long)
        self._position = zeros(1, dtype=torch.long)
        # Of each slot's last token: where its cap falls, until it has ended earlier.
        self._last_position = zeros(slots, dtype=torch.long)
        self._end_tokens = torch.tensor(generation.eos_token_id, device=model.device).reshape(-1)
        self._always_suppressed = list(generation.suppress_tokens or ())
        self._first_suppressed = list(generation.begin_suppress_tokens or ())
        self._suppressed = zeros(config.max_target_positions, config.vocab_size, dtype=torch.bool)
        self._prompt: Prompt = []
        step = partial(self.step, slots)
        graph = captured(step, model.device, warn)
        self._graph: Callable[[], None] | None = None if graph is step else graph

    @torch.inference_mode()
    def decode(self, encoded: Iterable[Tensor], prompt: Prompt, caps: Sequence[int]) -> list[list[int]]:
        """Each clip's tokens after the prompt, up to its cap, with the end token if it came to one.

        `encoded` is the encoder's output, a few clips at a time.
        """
        self._cache_encoded(encoded)
        self._set_prompt(prompt)
        last = [min(len(prompt) + cap, self._tokens.shape[1]) - 1 for cap in caps]
        self._last_position.copy_(torch.tensor(last + [0] * (self.slots - len(last))))
        self._tokens[:, 0] = prompt[0][0]
        self._position.zero_()
        # A mask does not hide the NaN that an earlier clip may have left.
        self._self_cache[:, :, : len(caps)].zero_()
        position = 0
        while position < max(last):
            if self._graph:
                steps = min(GRAPH_STEPS_PER_CHECK, max(last) - position)
                for _ in range(steps):
                    self._graph()
                position += steps
            else:
                self.step(1 + max(slot for slot, end in enumerate(last) if end > position))
                position += 1
            last = self._last_position[: len(caps)].tolist()
        rows = self._tokens[: len(caps), : position + 1].tolist()
        return [row[len(prompt) : end + 1] for row, end in zip(rows, last, strict=True)]

    def step(self, slots: int) -> None:
        """One more token in each of the first `slots`. It never waits for the host."""
        position, last = self._position, self._last_position[:slots]
        is_running = position < last
        # An empty or finished slot attends to a single key, which saves reading its cache.
        self_lengths = torch.where(is_running, position + 1, 1).int()
        cross_lengths = torch.where(is_running, self._cross_cache.shape[3], 1).int()
        x = self._decoder.embed_tokens(self._tokens[:slots, position][:, 0])
        x = x + self._decoder.embed_positions.weight[position]
        caches = zip(self._self_cache[:, :, :slots], self._cross_cache[:, :, :slots], strict=True)
        for layer, (self_cache, cross_cache) in zip(self._decoder.layers, caches, strict=True):
            y = layer.self_attn_layer_norm(x)
            for cache, new in zip(self_cache, self._keys_and_values(layer.self_attn, y), strict=True):
                cache.index_copy_(1, position, new[:, None].to(cache.dtype))
            x = x + self._attention(layer.self_attn, y, self_cache, self_lengths)
            y = layer.encoder_attn_layer_norm(x)
            x = x + self._attention(layer.encoder_attn, y, cross_cache, cross_lengths)
            x = x + layer.fc2(layer.activation_fn(layer.fc1(layer.final_layer_norm(x))))
        logits = self.logits[:slots].copy_(self._head(self._decoder.layer_norm(x)))
        position += 1
        tokens = logits.masked_fill(self._suppressed[position], -torch.inf).argmax(1, keepdim=True)
        self._tokens[:slots].index_copy_(1, position, tokens)
        last.copy_(torch.where(is_running & (tokens == self._end_tokens).any(1), position, last))

    def _attention(self, attention: Any, x: Tensor, cache: Tensor, lengths: Tensor) -> Tensor:
        queries = attention.q_proj(x).unflatten(-1, self._heads).to(cache.dtype)
        return attention.out_proj(self._attend(queries, cache[0], cache[1], lengths).to(x.dtype))

    def _keys_and_values(self, attention: Any, x: Tensor) -> list[Tensor]:
        return [project(x).unflatten(-1, self._heads) for project in (attention.k_proj, attention.v_proj)]

    def _cache_encoded(self, encoded: Iterable[Tensor]) -> None:
        start = 0
        for states in encoded:
            for layer, caches in zip(self._decoder.layers, self._cross_cache, strict=True):
                for cache, new in zip(caches, self._keys_and_values(layer.encoder_attn, states), strict=True):
                    cache[start : start + len(states)] = new
            start += len(states)

    def _set_prompt(self, prompt: Prompt) -> None:
        """A prompt is forced, and a language detected, by suppressing every other token at that position."""
        if prompt == self._prompt:
            return
        vocabulary = torch.arange(self._suppressed.shape[1])

        def among(tokens: list[int]) -> Tensor:
            return torch.isin(vocabulary, torch.tensor(tokens, dtype=torch.long))

        rows = [~among(allowed) for allowed in prompt]
        rows += [among(self._always_suppressed + self._first_suppressed), among(self._always_suppressed)]
        masks = torch.stack(rows).to(self._suppressed.device)
        self._suppressed[: len(masks)], self._suppressed[len(masks) :] = masks, masks[-1]
        self._prompt = prompt
