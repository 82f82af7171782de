"""The two language models. The talker steps once a frame, and the code predictor once for each code of it."""

from itertools import accumulate

import torch
from torch import Tensor
from torch.nn.functional import embedding, silu

from besttake.engines.layers.ops import linear, packed
from besttake.engines.layers.transformer import Transformer
from besttake.engines.qwen3_tts.config import GenerationConfig, TalkerConfig
from besttake.models.checkpoint import Checkpoint

NO_CODE = -1
"""Its embedding is zero."""
CONTROL_CODES = 1024
"""The last of the talker's vocabulary. Of these it may draw only the end of speech."""


class Talker:
    def __init__(self, checkpoint: Checkpoint, config: TalkerConfig, generation: GenerationConfig) -> None:
        self.config, self.generation, self.groups = config, generation, config.num_code_groups
        width, text_width, small = config.hidden_size, config.text_hidden_size, config.code_predictor_config
        self.transformer = Transformer(checkpoint / "model", config)
        self.head = packed(checkpoint.take("codec_head.weight", config.vocab_size, width))
        self.device, self.dtype = self.transformer.norm.device, checkpoint.dtype
        self._text_table = checkpoint.table("model.text_embedding.weight", config.text_vocab_size, text_width)
        self._text_in = checkpoint.affine("text_projection.linear_fc1", text_width, text_width)
        self._text_out = checkpoint.affine("text_projection.linear_fc2", width, text_width)

        predictor, later_groups = checkpoint / "code_predictor", range(self.groups - 1)
        self.predictor = Transformer(predictor / "model", small)
        self.predictor_heads = [
            packed(predictor.take(f"lm_head.{group}.weight", small.vocab_size, small.hidden_size))
            for group in later_groups
        ]
        self._projection = None
        if small.hidden_size != width:
            self._projection = predictor.affine("small_to_mtp_projection", small.hidden_size, width)

        tables = [
            self.transformer.norm.new_zeros(1, width),
            checkpoint.take("model.codec_embedding.weight", config.vocab_size, width),
            *(
                predictor.take(f"model.codec_embedding.{g}.weight", small.vocab_size, width)
                for g in later_groups
            ),
        ]
        self._code_table, self._starts = torch.cat(tables), list(accumulate(map(len, tables[:-1])))
        self._offsets = torch.tensor(self._starts, device=self.device)

    def embed(self, tokens: Tensor, codes: Tensor) -> Tensor:
        """Text runs beside audio: a position's input is the sum of a token and of a frame's codes."""
        text = embedding(tokens, self._text_table).to(self.dtype)
        text = linear(silu(linear(text, *self._text_in)), *self._text_out)
        return text + embedding((codes + self._offsets) * (codes != NO_CODE), self._code_table).sum(1)

    def embed_code(self, codes: Tensor, group: int) -> Tensor:
        return embedding(codes, self._code_table[self._starts[group] :])

    def to_predictor(self, x: Tensor) -> Tensor:
        """The 0.6B talker is as wide as its code predictor, and has no projection."""
        return linear(x, *self._projection) if self._projection else x
