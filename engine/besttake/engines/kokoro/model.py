"""The bare Kokoro model: phonemes and a style vector in, speech out.

The published ONNX file is split in two. The half that predicts durations, pitch and energy stays in ONNX
Runtime. The decoder, which takes nine tenths of the time, runs in PyTorch, where it can use bf16 or a GPU and
can be trained.
"""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from numpy.typing import NDArray
from onnx.numpy_helper import to_array
from onnx.utils import Extractor
from torch import Tensor

from besttake.audio.sound import Audio
from besttake.engines.kokoro.decoder import Adapter, Conv, Decoder, Frames
from besttake.models.cuda import has_native_bf16
from besttake.models.onnx_runtime import cpu_session

RATE = 24_000
HOP = 300
"""Samples for each value of pitch and energy."""
MAX_PHONEMES = 510

_DECODER = "/decoder/decoder/"
_TEXT, _DURATIONS = "/encoder/text_encoder/Transpose_2_output_0", "/encoder/Clip_output_0"
_PITCH, _ENERGY = "/encoder/Reshape_output_0", "/encoder/Reshape_1_output_0"
_SOURCE = f"{_DECODER}generator/Concat_3_output_0"

Style = NDArray[np.float32]
"""256 numbers: the first half sets the timbre and accent, the second the pitch and rhythm."""


class KokoroModel:
    def __init__(self, weights: Path, tokenizer: Path, device: str = "cpu") -> None:
        model = onnx.load(weights)
        inner = {_TEXT, _DURATIONS, _PITCH, _ENERGY, _SOURCE}
        if inner - {name for node in model.graph.node for name in node.output}:
            raise ValueError("it is not the full-precision ONNX export of Kokoro v1.0")
        for name in sorted(inner - {each.name for each in model.graph.value_info}):
            model.graph.value_info.append(
                onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)
            )
        extractor = Extractor(model)
        self._predictor = _session(
            extractor, ["input_ids", "style", "speed"], [_TEXT, _DURATIONS, _PITCH, _ENERGY]
        )
        self._source = _session(extractor, [_PITCH], [_SOURCE])
        self.decoder = _decoder(
            model.graph, device, torch.bfloat16 if has_native_bf16(device) else torch.float32
        )
        self._ids: dict[str, int] = json.loads(tokenizer.read_bytes())["model"]["vocab"]

    def tokens(self, phonemes: str) -> list[int]:
        return [self._ids[symbol] for symbol in phonemes if symbol in self._ids]

    @torch.inference_mode()
    def synthesise(self, phonemes: str, style: Style) -> Audio:
        """Plain Kokoro, with nothing learnt."""
        frames, _ = self.predict(self.tokens(phonemes), style)
        return Audio(self.decode(frames, style, {}).cpu().numpy(), RATE)

    def predict(self, tokens: Sequence[int], style: Style, speed: float = 1.0) -> tuple[Frames, Tensor]:
        """The decoder's input, and each token's length in frames, with one more token at each end."""
        inputs = {
            "input_ids": np.array([[0, *tokens, 0]], np.int64),
            "style": style[None].astype(np.float32),
            "speed": np.array([speed], np.float32),
        }
        text, durations, pitch, energy = (
            torch.from_numpy(each[0]) for each in self._predictor.run(None, inputs)
        )
        return Frames(text.repeat_interleave(durations.long(), 1), pitch, energy), durations.long()

    def decode(self, frames: Frames, style: Style, adapter: Adapter, accent: Tensor | float = 0.0) -> Tensor:
        """The same input always gives the same samples."""
        source = torch.from_numpy(self._source.run(None, {_PITCH: frames.pitch[None].numpy()})[0][0])
        return self.decoder(frames, source, torch.from_numpy(style[:128]), adapter, accent)


def _session(extractor: Extractor, inputs: list[str], outputs: list[str]) -> onnxruntime.InferenceSession:
    return cpu_session(extractor.extract_model(inputs, outputs).SerializeToString(), torch.get_num_threads())


def _decoder(graph: onnx.GraphProto, device: str, dtype: torch.dtype) -> Decoder:
    """A convolution's weights are found by its node, since the export has dropped their names."""
    tensors = {
        each.name: torch.from_numpy(to_array(each).copy())
        for each in graph.initializer
        if "decoder" in each.name
    }
    convs = {}
    for node in graph.node:
        if (
            node.op_type in ("Conv", "ConvTranspose")
            and node.name.startswith(_DECODER)
            and "istft" not in node.name
        ):
            given = {each.name: each.ints[0] if each.ints else each.i for each in node.attribute}
            weight, *bias = (tensors[name] for name in node.input[1:])
            stride, padding, dilation, groups = (given[n] for n in ("strides", "pads", "dilations", "group"))
            name = node.name.removeprefix(_DECODER).rpartition("/")[0].replace("/", ".")
            convs[name] = Conv(
                weight, next(iter(bias), None), stride, padding, dilation, groups, node.op_type != "Conv"
            )
    others = {
        name.removeprefix("decoder.decoder."): each
        for name, each in tensors.items()
        if ".fc." in name or ".alpha" in name
    }
    return Decoder(convs, others, device, dtype)
