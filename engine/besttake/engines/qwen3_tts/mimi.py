"""The codec's encoder, which is Kyutai's Mimi.

transformers has one, but since version 5 it attends within 10 s, where the makers' package attends to the
whole slice. Longer slices would get other codes from it.
"""

import torch
from torch import Tensor
from torch.nn.functional import conv1d, elu, gelu, layer_norm, pad

from besttake.engines.layers.ops import Rotation, linear, rotate
from besttake.engines.layers.transformer import load_qkv, rope, rope_frequencies, with_layer_scale
from besttake.engines.qwen3_tts.config import MimiConfig
from besttake.models.checkpoint import Checkpoint
from besttake.models.cuda import attend_each


class MimiEncoder:
    def __init__(self, checkpoint: Checkpoint, config: MimiConfig, groups: int) -> None:
        width = config.hidden_size
        self._seanet = _Seanet(checkpoint / "encoder.layers", config)
        self._layers = [
            _Layer(checkpoint / "encoder_transformer.layers" / index, config)
            for index in range(config.num_hidden_layers)
        ]
        self._downsample = checkpoint.take("downsample.conv.weight", width, width, 4)
        self._frequencies = rope_frequencies(config.head_dim, config.rope_theta).to(self._downsample.device)
        self._quantisers = [
            _Quantiser(checkpoint / f"quantizer.{name}_residual_vector_quantizer", config, stored, used)
            for name, stored, used in (
                ("semantic", 1, 1),
                ("acoustic", config.num_quantizers - 1, groups - 1),
            )
        ]

    def encode(self, samples: Tensor) -> Tensor:
        """To [frames, groups]."""
        x = self._seanet(samples[None]).T
        rotation = rope(torch.arange(len(x), device=x.device), self._frequencies, x.dtype)
        for layer in self._layers:
            x = layer(x, rotation)
        x = _convolve(x.T, self._downsample, None, 2, "replicate").T
        return torch.stack([codes for quantiser in self._quantisers for codes in quantiser(x)], 1)


class _Seanet:
    """Strided convolutions, from [1, samples] to [width, 25 a second]."""

    def __init__(self, layers: Checkpoint, config: MimiConfig) -> None:
        width, strides = config.num_filters, config.upsampling_ratios[::-1]
        self._first, self._levels = layers.affine("0.conv", width, 1, config.kernel_size), []
        for level, stride in enumerate(strides):
            block, inner = layers / (3 * level + 1) / "block", width // config.compress
            narrow = block.affine("1.conv", inner, width, config.residual_kernel_size)
            widen = block.affine("3.conv", width, inner, 1)
            strided = layers.affine(f"{3 * level + 3}.conv", 2 * width, width, 2 * stride)
            self._levels.append((narrow, widen, strided, stride))
            width *= 2
        last = f"{3 * len(strides) + 2}.conv"
        self._last = layers.affine(last, config.hidden_size, width, config.last_kernel_size)

    def __call__(self, x: Tensor) -> Tensor:
        x = _convolve(x, *self._first)
        for narrow, widen, strided, stride in self._levels:
            x = x + _convolve(elu(_convolve(elu(x), *narrow)), *widen)
            x = _convolve(elu(x), *strided, stride)
        return _convolve(elu(x), *self._last)


class _Layer:
    def __init__(self, layer: Checkpoint, config: MimiConfig) -> None:
        width, inner, head_width = config.hidden_size, config.intermediate_size, config.head_dim
        self._heads = [config.num_attention_heads, *[config.num_key_value_heads] * 2]
        self._eps = config.norm_eps
        self._attention_norm = layer.affine("input_layernorm", width)
        self._qkv = load_qkv(layer / "self_attn", self._heads, head_width, width)
        output = layer.take("self_attn.o_proj.weight", width, self._heads[0] * head_width)
        self._output = with_layer_scale(layer, "self_attn", output)
        self._mlp_norm = layer.affine("post_attention_layernorm", width)
        self._up = layer.take("mlp.fc1.weight", inner, width)
        self._down = with_layer_scale(layer, "mlp", layer.take("mlp.fc2.weight", width, inner))

    def __call__(self, x: Tensor, rotation: Rotation) -> Tensor:
        fused = linear(layer_norm(x, x.shape[1:], *self._attention_norm, self._eps), self._qkv)
        queries, keys, values = fused.unflatten(1, (sum(self._heads), -1)).split(self._heads, 1)
        attended = attend_each([len(x)], None, rotate(queries, rotation), rotate(keys, rotation), values)
        x = x + linear(attended, self._output)
        inner = gelu(linear(layer_norm(x, x.shape[1:], *self._mlp_norm, self._eps), self._up))
        return x + linear(inner, self._down)


class _Quantiser:
    """Residual vector quantisation. The file has more codebooks than the talker knows, and a way back."""

    def __init__(self, quantiser: Checkpoint, config: MimiConfig, stored: int, used: int) -> None:
        size, width = config.codebook_size, config.codebook_dim
        self._projection = quantiser.take("input_proj.weight", width, config.hidden_size, 1)[..., 0]
        quantiser.take("output_proj.weight", config.hidden_size, width, 1)
        books = [quantiser / "layers" / index / "codebook" for index in range(stored)]
        self._codebooks = [book.codebook("embed_sum", size, width) for book in books][:used]
        for book in books:
            book.take("initialized", 1)

    def __call__(self, x: Tensor) -> list[Tensor]:
        residual, codes = linear(x, self._projection), []
        for codebook in self._codebooks:
            codes.append(torch.cdist(residual, codebook).argmin(-1))
            residual = residual - codebook[codes[-1]]
        return codes


def _convolve(
    x: Tensor, weight: Tensor, bias: Tensor | None, stride: int = 1, mode: str = "constant"
) -> Tensor:
    """Causal, over [channels, time], with the end padded to a whole stride."""
    return conv1d(pad(x, (weight.shape[2] - stride, -x.shape[1] % stride), mode), weight, bias, stride)
