"""Graphs that compute in 8 bits.

Weights take only 7: without VNNI, x86 adds pairs of products in 16 bits, which 8 would overflow.
"""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime.quantization import (
    CalibrationDataReader,
    QuantFormat,
    QuantType,
    quantize_dynamic,
    quantize_static,
)

# Boxes, kinds and the embedding have ranges too unlike to share one scale.
FLOAT_HEAD = "/cues/Conv"
# The encoder has a few activations here that are hundreds of times the usual size.
FLOAT_OUTLIERS = (
    "/blocks.2/blocks.2.5/pw_proj/conv/Conv",
    "/blocks.2/blocks.2.5/Add",
    "/blocks.3/blocks.3.0/dw_start/conv/Conv",
    "/rises.0/skipped/Conv",
)


class _Examples(CalibrationDataReader):
    def __init__(self, inputs: Iterable[dict[str, np.ndarray]]) -> None:
        self._inputs = iter(inputs)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._inputs, None)


def quantised_network(graph: bytes, inputs: Iterable[dict[str, np.ndarray]]) -> bytes:
    """An activation's range is the mean of its ranges on `inputs`, so outliers cost little."""
    quantise = partial(
        quantize_static,
        calibration_data_reader=_Examples(inputs),
        quant_format=QuantFormat.QOperator,
        op_types_to_quantize=["Conv", "Relu", "Add", "Resize"],
        nodes_to_exclude=[FLOAT_HEAD, *FLOAT_OUTLIERS],
        activation_type=QuantType.QUInt8,
        extra_options={"CalibMovingAverage": True},
    )
    return _with_quick_doubling(_through_files(quantise, graph))


def _with_quick_doubling(graph: bytes) -> bytes:
    """onnxruntime's 8-bit Resize moves single bytes. With channels last, doubling is two copies."""
    model = onnx.load_from_string(graph)
    model.graph.initializer.append(numpy_helper.from_array(np.array([1, 2, 2, 1]), "doubling"))
    nodes, make = [], helper.make_node
    for node in model.graph.node:
        if node.op_type != "Resize":
            nodes.append(node)
            continue
        pixels, wide, tall, size, new_size, doubled = (f"{node.name}/{step}" for step in range(6))
        nodes += [
            make("Transpose", node.input[:1], [pixels], perm=[0, 2, 3, 1]),
            make("Concat", [pixels, pixels], [wide], axis=3),
            make("Concat", [wide, wide], [tall], axis=2),
            make("Shape", [pixels], [size]),
            make("Mul", [size, "doubling"], [new_size]),
            make("Reshape", [tall, new_size], [doubled]),
            make("Transpose", [doubled], node.output, perm=[0, 3, 1, 2]),
        ]
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    return model.SerializeToString()


def quantised_transformer(graph: bytes) -> bytes:
    """Its activations vary too much for fixed ranges, so they are measured as it runs."""
    return _through_files(partial(quantize_dynamic, op_types_to_quantize=["MatMul"]), graph)


def _through_files(quantise: Callable[..., None], graph: bytes) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        before, after = Path(folder, "float.onnx"), Path(folder, "8bit.onnx")
        before.write_bytes(graph)
        quantise(before, after, per_channel=True, reduce_range=True)
        return after.read_bytes()
