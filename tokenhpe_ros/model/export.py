"""ONNX export. The graph takes uint8 crops and carries the checkpoint's record."""

from __future__ import annotations

import logging
import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime import quantization
from torch import Tensor, nn

from tokenhpe_ros.files import digest, written_atomically
from tokenhpe_ros.model.checkpoint import Network, load_network
from tokenhpe_ros.spec import PRECISION_KEY, SOURCE_KEY, to_metadata

_WEIGHT_STEPS = 64  # each side of zero, with `reduce_range`


class _Deployed(nn.Module):
    def __init__(self, model: Network) -> None:
        super().__init__()
        self.model = model

    def forward(self, crops: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.model.predict(crops).values())


class _Crops(quantization.CalibrationDataReader):
    def __init__(self, crops: np.ndarray) -> None:
        self._batches = iter(crops[:, None])

    def get_next(self) -> dict[str, np.ndarray] | None:
        batch = next(self._batches, None)
        return None if batch is None else {"crops": batch}


def export_onnx(checkpoint: Path, path: Path, calibration_crops: np.ndarray | None = None) -> None:
    """Writes a float32 graph or, given typical uint8 crops (N, H, W, C), one with an int8 CNN."""
    model = load_network(checkpoint)
    least, most = model.spec.input_shapes
    free_axes = [axis for axis in range(4) if least[axis] < most[axis]]
    example = torch.zeros(most, dtype=torch.uint8)[:2]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # torch warns of its own internals
        program = torch.onnx.export(
            _Deployed(model).eval(),
            (example,),
            input_names=["crops"],
            output_names=list(model.predict(example)),
            dynamic_shapes=(dict.fromkeys(free_axes, torch.export.Dim.DYNAMIC),),
            opset_version=18,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    graph = program.model_proto
    # The exporter's notes hold stack traces, and so the paths of the exporting machine.
    for part in (graph.graph, *graph.graph.node, *graph.graph.value_info):
        del part.metadata_props[:]
    if calibration_crops is not None:
        graph = _quantised(graph, calibration_crops)
    graph.ir_version = 8  # opset 18's own; the exporter's default shuts out older runtimes
    origin = {
        SOURCE_KEY: digest(checkpoint),
        PRECISION_KEY: "float32" if calibration_crops is None else "int8",
    }
    onnx.helper.set_model_props(graph, to_metadata(model.spec) | origin)
    with written_atomically(path) as partial:
        partial.write_bytes(graph.SerializeToString())


def _diffused(filters: np.ndarray) -> np.ndarray:
    """On the int8 grid, with each rounding error carried to the next weight of its filter.

    Neighbouring activations are alike and never negative, so plain rounding biases the pose.
    """
    rows = filters.reshape(len(filters), -1).astype(float)
    step = np.abs(rows).max(1, keepdims=True).clip(min=1e-30) / _WEIGHT_STEPS
    steps = np.diff(np.floor((rows / step).cumsum(1) + 0.5), prepend=0)
    return (steps * step).reshape(filters.shape).astype(filters.dtype)


def _quantised(graph: onnx.ModelProto, crops: np.ndarray) -> onnx.ModelProto:
    """Everything from the first convolution to the last in int8; the transformer stays float."""
    nodes = list(graph.graph.node)
    convolutions = [index for index, node in enumerate(nodes) if node.op_type == "Conv"]
    names = {nodes[index].input[1] for index in convolutions}
    for tensor in (tensor for tensor in graph.graph.initializer if tensor.name in names):
        tensor.raw_data = _diffused(onnx.numpy_helper.to_array(tensor)).tobytes()
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        onnx.save(graph, source)
        logging.disable(logging.WARNING)  # it advises an optimisation that the exporter has done
        try:
            quantization.quantize_static(
                source,
                result,
                _Crops(crops),
                nodes_to_quantize=[n.name for n in nodes[convolutions[0] : convolutions[-1] + 1]],
                activation_type=quantization.QuantType.QUInt8,
                per_channel=True,
                reduce_range=True,  # 8-bit weights overflow on x86 CPUs without VNNI
            )
        finally:
            logging.disable(logging.NOTSET)
        return onnx.load(result)
