"""Moving networks between torch and the ONNX that a model file holds."""

from __future__ import annotations

import copy
import io
import warnings

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from hise_ros.errors import InputError
from hise_ros.hise.appraisal import FEATURE_COUNT
from hise_ros.training.architecture import COLOR_CHANNELS, CueNetwork
from hise_ros.training.ranker import Ranker
from hise_ros.vision.grid import GEOMETRY_CHANNELS

HALF_SUFFIX = ":half"


def to_onnx(
    module: torch.nn.Module,
    example: dict[str, torch.Tensor],
    free_axes: dict[str, list[int]],
    outputs: list[str],
) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        # The newer exporter cannot write opset 13, and Humble's onnxruntime reads no later than 17.
        torch.onnx.export(
            module.eval(),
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
    return _with_every_weight(onnx.load_from_string(buffer.getvalue())).SerializeToString()


def _with_every_weight(model: onnx.ModelProto) -> onnx.ModelProto:
    """torch stores equal weights once, but quantising and fine-tuning look each up by its name."""
    weights = {weight.name: weight for weight in model.graph.initializer}
    for node in list(model.graph.node):
        if node.op_type == "Identity" and node.input[0] in weights:
            values = numpy_helper.to_array(weights[node.input[0]])
            model.graph.initializer.append(numpy_helper.from_array(values, node.output[0]))
            model.graph.node.remove(node)
    return model


def ranker_to_onnx(ranker: Ranker) -> bytes:
    example = {"features": torch.zeros(len(ranker.mean), 2), "anchors": torch.zeros(3, 4, 2)}
    outputs = ["boxes", "merits", "mask_scores"]
    return to_onnx(ranker, example, {"features": [1], "anchors": [2]}, outputs)


def network_to_onnx(network: CueNetwork) -> bytes:
    """The network for any input size."""
    example = {
        "color": torch.zeros(1, 64, 64, COLOR_CHANNELS, dtype=torch.uint8),
        "geometry": torch.zeros(1, GEOMETRY_CHANNELS, 32, 32),
    }
    free_axes = {"color": [1, 2], "geometry": [2, 3]}
    if network.context:
        example["context"], free_axes["context"] = (
            torch.zeros(1, 4, 4, network.context_channels),
            [1, 2],
        )
    return to_onnx(copy.deepcopy(network).fold(), example, free_axes, ["edges", "cues"])


def halved(graph: bytes) -> bytes:
    """The graph with its float matrices and filters stored at half precision."""
    model = onnx.load_from_string(graph)
    for weight in model.graph.initializer:
        if weight.data_type == onnx.TensorProto.FLOAT and len(weight.dims) > 1:
            name, stored = weight.name, weight.name + HALF_SUFFIX
            half = numpy_helper.to_array(weight).astype(np.float16)
            weight.CopyFrom(numpy_helper.from_array(half, stored))
            model.graph.node.insert(
                0, helper.make_node("Cast", [stored], [name], to=onnx.TensorProto.FLOAT)
            )
    return model.SerializeToString()


def network_from_onnx(network: bytes, context_channels: int = 0) -> CueNetwork:
    """A trainable network with the weights that `network_to_onnx` stored. What it lacks is new."""
    weights = _weights(network)
    if "stem.conv.weight" not in weights:
        raise InputError("the model to start from is damaged: its network is not a cue network")
    return CueNetwork(context_channels).fold().adopt(weights)


def ranker_from_onnx(ranker: bytes) -> Ranker | None:
    """None for a ranker of another shape, as format 1 has, which is fitted anew."""
    weights = _weights(ranker)
    restored = Ranker(torch.zeros(FEATURE_COUNT), torch.ones(FEATURE_COUNT))
    for name, own in restored.state_dict().items():
        if name not in weights or weights[name].shape != own.shape:
            return None
    restored.load_state_dict(weights, strict=False)
    return restored


def _weights(graph: bytes) -> dict[str, torch.Tensor]:
    return {
        weight.name.removesuffix(HALF_SUFFIX): torch.tensor(numpy_helper.to_array(weight))
        for weight in onnx.load_from_string(graph).graph.initializer
    }
