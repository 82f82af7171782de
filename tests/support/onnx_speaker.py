"""A small speaker model in ONNX, with the input and the output of 3D-Speaker's and WeSpeaker's."""

from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper, save

PROJECTION = np.random.default_rng(0).normal(size=(80, 24)).astype(np.float32)


def write_onnx_speaker(path, input_name="feature", shape=("batch", "frames", 80)):
    nodes = [
        helper.make_node("MatMul", [input_name, "projection"], ["frames"]),
        helper.make_node("Relu", ["frames"], ["active"]),
        helper.make_node("ReduceMean", ["active"], ["embedding"], axes=[1], keepdims=0),
    ]
    graph = helper.make_graph(
        nodes,
        "speaker",
        [helper.make_tensor_value_info(input_name, TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("embedding", TensorProto.FLOAT, ["batch", 24])],
        [numpy_helper.from_array(PROJECTION, "projection")],
    )
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    save(_model(graph), path)
    return str(path)


def segment_pooling(has_pad):
    """CAM++'s mean over each 100 frames. It is exported with an empty `Pad`, or `count_include_pad`."""
    pooling = {"kernel_shape": [100], "strides": [100], "ceil_mode": 1, "count_include_pad": int(not has_pad)}
    nodes = [
        helper.make_node("Pad", ["frames", "pads"], ["padded"]),
        helper.make_node("AveragePool", ["padded" if has_pad else "frames"], ["means"], **pooling),
    ]
    graph = helper.make_graph(
        nodes if has_pad else nodes[1:],
        "pooling",
        [helper.make_tensor_value_info("frames", TensorProto.FLOAT, [1, 1, "frames"])],
        [helper.make_tensor_value_info("means", TensorProto.FLOAT, [1, 1, "segments"])],
        [numpy_helper.from_array(np.zeros(6, np.int64), "pads")],
    )
    return _model(graph).SerializeToString()


def _model(graph):
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=8)
