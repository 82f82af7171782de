"""The two language models, and the encoder by which they read a patch.

The base model's output is quantised to what is said, and the residual model adds how it sounds.
"""

from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import embedding, silu

from besttake.engines.layers.ops import linear
from besttake.engines.layers.transformer import Kernels, Transformer
from besttake.engines.voxcpm.config import ModelConfig
from besttake.models import cuda
from besttake.models.checkpoint import Checkpoint


class LanguageModels:
    def __init__(self, checkpoint: Checkpoint, config: ModelConfig) -> None:
        self.width = width = config.lm_config.hidden_size
        levels, dit_width = config.scalar_quantization_latent_dim, config.dit_config.hidden_dim
        self.base = Transformer(checkpoint / "base_lm", config.lm_config)
        self.residual = Transformer(checkpoint / "residual_lm", config.residual_lm)
        self.device, self.dtype = self.base.norm.device, self.base.norm.dtype
        self._config = config
        self._text_table = checkpoint.take("base_lm.embed_tokens.weight", config.lm_config.vocab_size, width)
        self._to_levels = checkpoint.affine("fsq_layer.in_proj", levels, width)
        self._from_levels = checkpoint.affine("fsq_layer.out_proj", width, levels)
        self._fusion = checkpoint.affine("fusion_concat_proj", width, 2 * width)
        self._to_dit = [checkpoint.affine(f"{name}_to_dit_proj", dit_width, width) for name in ("lm", "res")]
        self._stop = checkpoint.affine("stop_proj", width, width)
        self._stop_head = checkpoint.take("stop_head.weight", 2, width)

    def embed_text(self, tokens: Tensor) -> Tensor:
        return embedding(tokens, self._text_table) * self._config.lm_config.embedding_scale

    def quantise(self, hidden: Tensor) -> Tensor:
        scale = self._config.scalar_quantization_scale
        return linear((linear(hidden, *self._to_levels).tanh() * scale).round() / scale, *self._from_levels)

    def residual_input(self, semantic: Tensor, embedded_patch: Tensor) -> Tensor:
        return linear(torch.cat([semantic, embedded_patch], 1), *self._fusion)

    def condition(self, semantic: Tensor, acoustic: Tensor) -> Tensor:
        """For the DiT: [slots, 2, its width]."""
        return torch.stack([linear(semantic, *self._to_dit[0]), linear(acoustic, *self._to_dit[1])], 1)

    def stops(self, semantic: Tensor) -> Tensor:
        """Whether the next patch is the last."""
        goes_on, stops = linear(silu(linear(semantic, *self._stop)), self._stop_head).unbind(1)
        return stops > goes_on


class PatchEncoder:
    def __init__(self, checkpoint: Checkpoint, config: ModelConfig) -> None:
        encoder, width = checkpoint / "feat_encoder", config.encoder_config.hidden_dim
        self._transformer = Transformer(
            encoder / "encoder", config.encoder_config.transformer(config.lm_config)
        )
        self._summary = encoder.take("special_token", 1, 1, 1, width)[0]
        self._input = encoder.affine("in_proj", width, config.feat_dim)
        self._output = checkpoint.affine("enc_to_lm_proj", config.lm_config.hidden_size, width)
        self._patch_size = config.patch_size

    def embed(self, patches: Tensor, kernels: Kernels) -> Tensor:
        """A patch is read at a token of its own, which goes before its latents."""
        latents = linear(patches.to(self._summary.dtype).unflatten(1, (self._patch_size, -1)), *self._input)
        x = torch.cat([self._summary.expand(len(patches), 1, -1), latents], 1)
        return linear(read_patches(self._transformer, x, slice(0, 1), kernels)[:, 0], *self._output)


def read_patches(transformer: Transformer, x: Tensor, wanted: slice, kernels: Kernels) -> Tensor:
    """Short bidirectional sequences, as [sequences, tokens, width]. Only the `wanted` tokens come back."""
    count, length, _ = x.shape
    rows = torch.arange(count * length, device=x.device)
    attend, kept = partial(cuda.attend_equal_lengths, length), rows.view(count, length)[:, wanted]
    hidden = transformer.forward(x.flatten(0, 1), rows % length, attend, kernels, wanted=kept.flatten())
    return hidden.unflatten(0, kept.shape)
