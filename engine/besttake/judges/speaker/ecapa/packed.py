"""SpeechBrain's ECAPA-TDNN (Desplanques et al., 2020) on clips that are packed end to end, with no padding.

Activations are [frames, channels]. Every convolution is a matrix product, which needs no plan for a new
length, and every statistic is taken over one clip's frames, so that no clip can touch another.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear

from besttake.audio.sound import Samples
from besttake.judges.speaker.ecapa.checkpoint import Modules

# An FFT is planned anew for each number of frames, so that number is rounded up.
_STFT_FRAMES = 512


def can_pack(modules: Modules, shortest_samples: int) -> bool:
    """Whether `embed_packed` computes what these modules do."""
    from speechbrain.lobes.features import Fbank
    from speechbrain.lobes.models.ECAPA_TDNN import ECAPA_TDNN
    from speechbrain.processing.features import InputNormalization

    if tuple(map(type, modules)) != (Fbank, InputNormalization, ECAPA_TDNN):
        return False
    features, norm, network = modules
    shortest = shortest_samples // features.compute_STFT.hop_length
    convolutions = [each for each in network.modules() if isinstance(each, torch.nn.Conv1d)]
    return (
        not (features.deltas or features.context or norm.std_norm)
        and norm.norm_type == "sentence"
        and all(conv.groups == 1 for conv in convolutions)
        and all(conv.kernel_size[0] // 2 * conv.dilation[0] <= shortest for conv in convolutions)
    )


def embed_packed(modules: Modules, waves: Sequence[Samples], device: str) -> Tensor:
    """[clips, width], not yet of unit length."""
    features, _, network = modules
    packing = _Packing([1 + len(wave) // features.compute_STFT.hop_length for wave in waves], device)
    x = _tdnn(network.blocks[0], _fbank(features, waves, packing), packing)
    x = _tdnn(network.mfa, _se_res2net_outputs(network.blocks[1:], x, packing), packing)
    return _pointwise(network.fc, network.asp_bn.norm(_attentive_statistics(network.asp, x, packing)))


class _Packing:
    """Which frames are whose."""

    def __init__(self, lengths: list[int], device: str) -> None:
        self.lengths, self.device = lengths, device
        self.clip = torch.from_numpy(np.repeat(np.arange(len(lengths)), lengths)).to(device)
        counts = torch.tensor(lengths, device=device)
        self._start, self._last = (counts.cumsum(0) - counts)[self.clip], (counts - 1)[self.clip]
        self.position = torch.arange(sum(lengths), device=device) - self._start
        self._windows: dict[tuple[int, int], Tensor] = {}

    def split(self, x: Tensor) -> Sequence[Tensor]:
        return x.split(self.lengths)

    def means(self, x: Tensor) -> Tensor:
        return torch.stack([frames.mean(0) for frames in self.split(x)])

    def windows(self, size: int, dilation: int) -> Tensor:
        """The frames under a kernel, as [frames, size], reflected at the ends of each clip."""
        if (size, dilation) not in self._windows:
            offsets = (torch.arange(size, device=self.device) - size // 2) * dilation
            from_end = (self._last - (self.position + offsets[:, None]).abs()).abs()
            self._windows[size, dilation] = (self._start + self._last - from_end).T.contiguous()
        return self._windows[size, dilation]


def _fbank(features: Any, waves: Sequence[Samples], packing: _Packing) -> Tensor:
    """Log mel energies, less each clip's mean."""
    stft, filterbank = features.compute_STFT, features.compute_fbanks
    # The zeros between clips are those that the STFT would pad each one with.
    gap = -(-stft.n_fft // (2 * stft.hop_length))
    starts = np.cumsum([0, *(length + gap for length in packing.lengths)])
    joined = np.zeros(-(-starts[-1] // _STFT_FRAMES) * _STFT_FRAMES * stft.hop_length, np.float32)
    for start, wave in zip(starts[:-1] * stft.hop_length, waves, strict=True):
        joined[start : start + len(wave)] = wave
    frames = torch.from_numpy(starts).to(packing.device)[packing.clip] + packing.position
    power = stft(torch.from_numpy(joined).to(packing.device)[None])[0, frames].square().sum(-1)
    # The filterbank floors each row at `top_db` under its peak. A frame's floor is never above its clip's.
    x = filterbank(power[:, None])[:, 0]
    peaks = torch.stack([clip.amax() for clip in packing.split(x)])
    x = x.maximum(peaks[packing.clip, None] - filterbank.top_db)
    return x - packing.means(x)[packing.clip]


def _pointwise(layer: Any, x: Tensor) -> Tensor:
    return linear(x, layer.conv.weight[:, :, 0], layer.conv.bias)


def _tdnn(block: Any, x: Tensor, packing: _Packing) -> Tensor:
    conv = block.conv.conv
    if conv.kernel_size[0] > 1:
        x = x[packing.windows(conv.kernel_size[0], conv.dilation[0])].flatten(1)
    x = block.activation(linear(x, conv.weight.transpose(1, 2).flatten(1), conv.bias))
    return block.norm.norm(x)


def _se_res2net_outputs(blocks: Any, x: Tensor, packing: _Packing) -> Tensor:
    """Of every block, side by side."""
    outputs = []
    for block in blocks:
        y = _res2net(block.res2net_block, _tdnn(block.tdnn1, x, packing), packing)
        y = _tdnn(block.tdnn2, y, packing)
        squeezed = _pointwise(block.se_block.conv1, packing.means(y)).relu()
        gates = _pointwise(block.se_block.conv2, squeezed).sigmoid()
        x = torch.addcmul(_pointwise(block.shortcut, x) if block.shortcut else x, y, gates[packing.clip])
        outputs.append(x)
    return torch.cat(outputs, 1)


def _res2net(block: Any, x: Tensor, packing: _Packing) -> Tensor:
    groups = list(x.chunk(block.scale, 1))
    for index, tdnn in enumerate(block.blocks, 1):
        groups[index] = _tdnn(tdnn, groups[index] + groups[index - 1] if index > 1 else groups[1], packing)
    return torch.cat(groups, 1)


def _attentive_statistics(pooling: Any, x: Tensor, packing: _Packing) -> Tensor:
    conv, clips = pooling.tdnn.conv.conv, packing.split(x)
    of_frame, of_clip = conv.weight[:, :, 0].tensor_split([x.shape[1]], 1)
    hidden = linear(x, of_frame, conv.bias)
    if pooling.global_context:
        # The context is the same for all of a clip's frames, so it is projected once.
        context = torch.stack([_mean_and_std(clip, 1 / len(clip), pooling.eps) for clip in clips])
        hidden += linear(context, of_clip)[packing.clip]
    scores = _pointwise(pooling.conv, pooling.tdnn.norm.norm(pooling.tdnn.activation(hidden)).tanh())
    pairs = zip(clips, packing.split(scores), strict=True)
    return torch.stack([_mean_and_std(clip, score.softmax(0), pooling.eps) for clip, score in pairs])


def _mean_and_std(x: Tensor, weights: Tensor | float, least_variance: float) -> Tensor:
    mean = (x * weights).sum(0)
    variance = (x - mean).square_().mul_(weights).sum(0)
    return torch.cat([mean, variance.clamp(least_variance).sqrt()])
