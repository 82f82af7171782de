"""Kokoro's decoder (StyleTTS 2's, with an iSTFTNet generator) in PyTorch, on the published ONNX weights.

Tensors are 1 x channels x 1 x time with the channels last in memory, the layout that oneDNN and cuDNN want.
"""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import conv2d, conv_transpose2d, leaky_relu, pad

from besttake.models.cuda import varying_shapes

ISTFT_SIZE, ISTFT_HOP = 20, 5
VOICED_HZ = 55
"""Kokoro's predicted pitch is below this only in pauses and voiceless sounds."""
FRAME_BLOCKS = "encode.", "decode."
"""The start of the names of the layers before the waveform generator."""
LAST_CONV = "generator.conv_post"
"""It gives log magnitudes and phases, whose rounding to bf16 costs up to half a point of MOS."""

Adapter = Mapping[str, Tensor]
"""What a voice adds to the weights, by layer: an offset to a norm's gain and shift, or for a convolution the
low-rank pair `NAME.down` and `NAME.up`."""


@dataclass(frozen=True)
class Conv:
    weight: Tensor
    bias: Tensor | None
    stride: int
    padding: int
    dilation: int
    groups: int
    is_transposed: bool


@dataclass(frozen=True)
class Frames:
    """The decoder's input."""

    text: Tensor
    """A column of phoneme features for every 25 ms."""
    pitch: Tensor
    """F0 in Hz for every 12.5 ms. It is near 0 in pauses."""
    energy: Tensor
    """Kokoro's own measure of loudness, for every 12.5 ms."""

    def __len__(self) -> int:
        return self.text.shape[1]

    def __getitem__(self, span: slice) -> "Frames":
        fine = slice(2 * span.start, 2 * span.stop)
        return Frames(self.text[:, span], self.pitch[fine], self.energy[fine])


class Decoder:
    def __init__(
        self, convs: Mapping[str, Conv], tensors: Mapping[str, Tensor], device: str, dtype: torch.dtype
    ) -> None:
        """`tensors` are the norms' linear layers and the Snake activations' frequencies."""
        self.device = device
        dtypes = {name: torch.float32 if name == LAST_CONV else dtype for name in convs}
        self.convs = {
            name: replace(
                conv,
                weight=self._channels_last(conv.weight[:, :, None].to(dtypes[name])),
                bias=None if conv.bias is None else conv.bias.to(device, dtypes[name]),
            )
            for name, conv in convs.items()
        }
        self._tensors = {name: each.to(device) for name, each in tensors.items()}
        self.norm_sizes = {
            name.removesuffix(".fc.bias"): len(each) for name, each in tensors.items() if ".fc.bias" in name
        }

    def __call__(
        self, frames: Frames, source: Tensor, timbre: Tensor, adapter: Adapter, accent: Tensor | float = 0.0
    ) -> Tensor:
        """The waveform. `source` is the spectrum of the harmonics of the pitch.

        `accent` shifts the timbre in the frame-level blocks alone, which shape the phones. In the generator
        it would change the speaker, and make no word clearer.
        """
        timbre, accented = timbre.to(self.device), (timbre + accent).to(self.device)
        # Each adaptive norm's gain and shift join the adapter's low-rank pairs.
        voice = dict(adapter) | {
            name: self._tensors[f"{name}.fc.weight"] @ (accented if name.startswith(FRAME_BLOCKS) else timbre)
            + self._tensors[f"{name}.fc.bias"]
            + adapter.get(name, 0)
            for name in self.norm_sizes
        }
        text, pitch, energy, source = (
            self._channels_last(each.reshape(1, -1, 1, each.shape[-1]))
            for each in (frames.text, frames.pitch, frames.energy, source)
        )
        # Every take has a new length. Learning a voice repeats one, so there cuDNN's plans repay their time.
        with nullcontext() if torch.is_grad_enabled() else varying_shapes():
            prosody = self._conv("F0_conv", pitch, voice), self._conv("N_conv", energy, voice)
            residual = self._conv("asr_res.asr_res.0", text, voice)
            x = self._frame_block("encode", self._joined(text, *prosody), voice)
            for index in range(4):
                x = self._frame_block(f"decode.{index}", self._joined(x, residual, *prosody), voice)
            return self._generate(x, source, voice)

    def _generate(self, x: Tensor, source: Tensor, voice: Adapter) -> Tensor:
        for level in range(2):
            x = self._conv(f"generator.ups.{level}", leaky_relu(x, 0.1), voice)
            x = self._channels_last(pad(x, (level, 0, 0, 0), "reflect"))
            harmonics = self._conv(f"generator.noise_convs.{level}", source, voice)
            x = x + self._snake_block(f"generator.noise_res.{level}", harmonics.to(x.dtype), voice)
            a, b, c = (self._snake_block(f"generator.resblocks.{3 * level + i}", x, voice) for i in range(3))
            x = (a + b + c) / 3
        log_magnitude, phase = self._conv(LAST_CONV, leaky_relu(x), voice)[0, :, 0].chunk(2)
        window = torch.hann_window(ISTFT_SIZE, device=x.device)
        return torch.istft(
            torch.polar(log_magnitude.exp(), phase.sin()), ISTFT_SIZE, ISTFT_HOP, window=window
        )

    def _frame_block(self, name: str, x: Tensor, voice: Adapter) -> Tensor:
        y = leaky_relu(_adaptive_norm(x, voice[f"{name}.norm1"]), 0.2)
        if f"{name}.pool" in self.convs:
            x, y = x.repeat_interleave(2, -1), self._conv(f"{name}.pool", y, voice)
        y = leaky_relu(_adaptive_norm(self._conv(f"{name}.conv1", y, voice), voice[f"{name}.norm2"]), 0.2)
        return (self._conv(f"{name}.conv2", y, voice) + self._conv(f"{name}.conv1x1", x, voice)) * 0.5**0.5

    def _snake_block(self, name: str, x: Tensor, voice: Adapter) -> Tensor:
        for index in range(3):
            y = x
            for half in (1, 2):
                y = _adaptive_norm(y, voice[f"{name}.adain{half}.{index}"])
                alpha = self._tensors[f"{name}.alpha{half}.{index}"][..., None].to(y.dtype)
                snake = y.addcmul_((alpha * y).sin_().square_(), 1 / alpha)
                y = self._conv(f"{name}.convs{half}.{index}", snake, voice)
            x = x + y
        return x

    def _conv(self, name: str, x: Tensor, voice: Adapter) -> Tensor:
        conv = self.convs[name]
        x, shape = x.to(conv.weight.dtype), ((1, conv.stride), (0, conv.padding))
        if conv.is_transposed:
            return conv_transpose2d(x, conv.weight, conv.bias, *shape, (0, int(conv.groups > 1)), conv.groups)
        y = conv2d(x, conv.weight, conv.bias, *shape, (1, conv.dilation))
        if f"{name}.down" in voice:
            down, up = (voice[f"{name}.{side}"].to(y.dtype) for side in ("down", "up"))
            y = y + conv2d(conv2d(x, down, None, *shape, (1, conv.dilation)), up)
        return y

    def _joined(self, *parts: Tensor) -> Tensor:
        return self._channels_last(torch.cat([each.to(parts[0].dtype) for each in parts], 1))

    def _channels_last(self, x: Tensor) -> Tensor:
        return x.to(self.device).contiguous(memory_format=torch.channels_last)


def _adaptive_norm(x: Tensor, gain_and_shift: Tensor) -> Tensor:
    """Instance normalisation, which for a batch of one is batch normalisation's faster kernel."""
    gain, shift = gain_and_shift.chunk(2)
    return torch.batch_norm(x, 1 + gain, shift, None, None, True, 0.0, 1e-5, False)
