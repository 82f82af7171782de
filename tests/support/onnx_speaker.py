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
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=8), path)
    return str(path)
