"""Any export as a graph that a GPU takes: in float, with its input cast before anything else."""

from __future__ import annotations

import numpy as np
import onnx
from onnx import helper, numpy_helper


def for_gpu(serialised: bytes) -> bytes:
    model = onnx.load_from_string(serialised)
    graph = model.graph
    # TensorRT takes uint8 only straight into a cast, and release 0.1's exports transpose it first.
    nodes = [helper.make_node("Cast", ["crops"], ["float_crops"], to=onnx.TensorProto.FLOAT)]
    values = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:
        node.input[:] = ["float_crops" if name == "crops" else name for name in node.input]
        if node.op_type not in ("QuantizeLinear", "DequantizeLinear"):
            nodes.append(node)
            continue
        source, (result,) = node.input[0], node.output
        scale, zero = values[node.input[1]], values[node.input[2]]
        if source in values:  # a weight, with a scale for each filter
            each = (-1, *[1] * (values[source].ndim - 1))
            steps = values[source].astype(np.float32) - zero.reshape(each)
            values[result] = (steps * scale.reshape(each)).astype(np.float32)
        else:  # the quantiser drops each ReLU, as a range that starts at zero does its work
            is_relu = node.op_type == "QuantizeLinear" and not zero
            nodes.append(helper.make_node("Relu" if is_relu else "Identity", [source], [result]))
    used = {name for node in nodes for name in node.input}
    weights = [numpy_helper.from_array(v, name) for name, v in values.items() if name in used]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, weights))
    return model.SerializeToString()
