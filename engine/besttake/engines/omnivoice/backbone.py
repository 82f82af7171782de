"""Qwen3's layers with no causal mask, between an embedding and a head for each codebook."""

import torch
from torch import Tensor
from torch.nn.functional import embedding, embedding_bag

from besttake.engines.layers.ops import linear, packed
from besttake.engines.layers.transformer import Transformer
from besttake.engines.omnivoice.config import ModelConfig
from besttake.models.checkpoint import Checkpoint


class Backbone:
    def __init__(self, checkpoint: Checkpoint, config: ModelConfig) -> None:
        self.codebooks, self.mask = config.num_audio_codebook, config.audio_mask_id
        width, rows = config.llm_config.hidden_size, self.codebooks * config.audio_vocab_size
        self.transformer = Transformer(checkpoint / "llm", config.llm_config)
        self._text_table = checkpoint.take("llm.embed_tokens.weight", config.llm_config.vocab_size, width)
        self._code_table = checkpoint.take("audio_embeddings.weight", rows, width)
        self._head = packed(checkpoint.take("audio_heads.weight", rows, width))
        self.device, self.dtype = self._code_table.device, checkpoint.dtype
        self._offsets = config.audio_vocab_size * torch.arange(self.codebooks, device=self.device)

    def embed_text(self, tokens: Tensor) -> Tensor:
        return embedding(tokens, self._text_table)

    def embed_codes(self, codes: Tensor) -> Tensor:
        return embedding_bag(codes + self._offsets, self._code_table, mode="sum")

    def logits(self, hidden: Tensor) -> Tensor:
        """[frames, codebooks, codes]"""
        return linear(hidden.to(self.dtype), self._head).unflatten(1, (self.codebooks, -1))
