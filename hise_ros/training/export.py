"""Moving networks between torch and the ONNX that a model file holds."""

from __future__ import annotations

import copy
import io
import warnings

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from hise_ros.training.architecture import CueNetwork
from hise_ros.training.ranker import Ranker
from hise_ros.vision.grid import GEOMETRY_CHANNELS

HALF_SUFFIX = ":half"


def _export(
    module: torch.nn.Module,
    example: dict[str, torch.Tensor],
    free_axes: dict[str, list[int]],
    outputs: list[str],
) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            module,
            tuple(example.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(example),
            output_names=outputs,
            dynamic_axes={
                name: {axis: f"{name}{axis}" for axis in axes} for name, axes in free_axes.items()
            },
            opset_version=13,
            dynamo=False,
        )
    return buffer.getvalue()


def ranker_to_onnx(ranker: Ranker) -> bytes:
    example = {"features": torch.zeros(len(ranker.mean), 2), "anchors": torch.zeros(3, 4, 2)}
    outputs = ["boxes", "merits", "mask_scores"]
    return _export(ranker.eval(), example, {"features": [1], "anchors": [2]}, outputs)


def network_to_onnx(network: CueNetwork) -> bytes:
    """The network for any input size, with its weights stored at half precision."""
    example = {
        "color": torch.zeros(1, 64, 64, 3, dtype=torch.uint8),
        "geometry": torch.zeros(1, GEOMETRY_CHANNELS, 32, 32),
    }
    folded = copy.deepcopy(network).eval().fold()
    model = onnx.load_from_string(
        _export(folded, example, {"color": [1, 2], "geometry": [2, 3]}, ["edges", "cues"])
    )
    for weight in model.graph.initializer:
        name, stored = weight.name, weight.name + HALF_SUFFIX
        half = numpy_helper.to_array(weight).astype(np.float16)
        weight.CopyFrom(numpy_helper.from_array(half, stored))
        model.graph.node.insert(
            0, helper.make_node("Cast", [stored], [name], to=onnx.TensorProto.FLOAT)
        )
    return model.SerializeToString()


def network_from_onnx(network: bytes) -> CueNetwork:
    """The trainable network that `network_to_onnx` stored."""
    restored = CueNetwork().fold()
    restored.load_state_dict(_weights(network))
    return restored


def ranker_from_onnx(ranker: bytes) -> Ranker:
    weights = _weights(ranker)
    restored = Ranker(weights["mean"], weights["scale"])
    restored.load_state_dict(weights)
    return restored


def _weights(graph: bytes) -> dict[str, torch.Tensor]:
    return {
        weight.name.removesuffix(HALF_SUFFIX): torch.tensor(numpy_helper.to_array(weight))
        for weight in onnx.load_from_string(graph).graph.initializer
    }
