"""Running a model's networks on a frame."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from hise_ros.runtime.model_file import blaming_graphs, open_model_file
from hise_ros.runtime.sessions import GraphError, Session, is_cpu, open_session
from hise_ros.vision.cues import CUE_CHANNELS, Cues, fused, sigmoid
from hise_ros.vision.grid import Grid, make_grid
from hise_ros.vision.turning import Turn, thumbnails

# The context encoder has one patch of this side for every 16 pixels that the network sees.
PATCH, CONTEXT_STRIDE = 14, 16
# Most cameras are upright, so a turn must be this much likelier, in log-odds.
TURN_MARGIN = 1.3
# The look with context, and the plain and mirrored ones without.
TRUST = 3.0, 1.0, 1.0


class Networks(NamedTuple):
    """ONNX graphs. A model may lack all but the first.

    network: the cue network at full precision. network_8bit: the same, for the CPU.
    upright: scores thumbnails by how upright they look.
    context_encoder, context_network: a large encoder, and a cue network that also reads it.
    """

    network: bytes
    network_8bit: bytes = b""
    upright: bytes = b""
    context_encoder: bytes = b""
    context_network: bytes = b""

    @classmethod
    def from_parts(cls, parts: Mapping[str, np.ndarray], with_context: bool) -> Networks:
        """The context graphs are most of a file, and are left unread unless they are wanted."""
        optional = [name for name in cls._fields[1:] if with_context or "context" not in name]
        graphs = {name: parts[name].tobytes() for name in optional if name in parts}
        return cls(parts["network"].tobytes(), **graphs)


class CueDetector:
    """Turns a frame upright, runs the cue network, and turns its answer back."""

    def __init__(
        self, networks: Networks, threads: int, device: str = "cpu", context_pixels: int = 0
    ) -> None:
        """With `context_pixels`, the network with context also looks, at that size."""

        def session(graph: bytes, *inputs: str) -> Session:
            return checked(open_session(graph, threads, device), inputs)

        graph = networks.network_8bit if is_cpu(device) else b""
        self._network = session(graph or networks.network, "color", "geometry")
        self._upright = (
            checked(open_session(networks.upright, 1), ["thumbnails"]) if networks.upright else None
        )
        self._context_pixels = context_pixels
        if context_pixels:
            self._encoder = session(networks.context_encoder, "patches")
            self._context_network = session(
                networks.context_network, "color", "geometry", "context"
            )

    def __call__(self, grid: Grid) -> Cues:
        turn = Turn(self._quarters_to_upright(grid))
        if not self._context_pixels:
            return self._look(self._network, grid, turn)
        looks = [
            self._look(self._context_network, make_grid(grid.frame, self._context_pixels), turn),
            self._look(self._network, grid, turn),
            self._look(self._network, grid, turn._replace(mirrored=True)),
        ]
        return fused(looks, TRUST)

    def _quarters_to_upright(self, grid: Grid) -> int:
        if self._upright is None or not grid.has_depth:
            return 0
        [scores] = self._upright.run(None, {"thumbnails": thumbnails(grid)})
        if scores.shape != (4,):
            raise GraphError("the model's upright graph does not score four turns")
        return int(np.add(scores, (TURN_MARGIN, 0, 0, 0)).argmax())

    def _look(self, network: Session, grid: Grid, turn: Turn) -> Cues:
        color, geometry = network_inputs(grid).values()
        color, geometry, shapes = turn.color(color), turn.geometry(geometry), network.inputs
        # Channels are only ever added at the end, and a network takes those that it knows.
        inputs = {
            "color": color[..., : shapes["color"][-1]],
            "geometry": geometry[: shapes["geometry"][1]],
        }
        if "context" in shapes:
            inputs["context"] = context_of(self._encoder, color)
        logits, maps = network.run(["edges", "cues"], {k: v[None] for k, v in inputs.items()})
        height, width = geometry.shape[1:]
        # The kernels check no bounds, so nothing of another shape may reach them.
        expected = (1, 1, height, width), (1, CUE_CHANNELS, height // 2, width // 2)
        if (logits.shape, maps.shape) != expected or not np.isfinite(logits.sum() + maps.sum()):
            raise GraphError("the model's network does not give edges and cues for this frame")
        return turn.undone(Cues(sigmoid(logits[0, 0]), maps[0]))


def checked(session: Session, inputs: Sequence[str]) -> Session:
    """Refuse a graph that was made for another job."""
    if set(session.inputs) != set(inputs):
        raise GraphError(
            f"a graph that should take {', '.join(inputs)} takes {', '.join(session.inputs)}"
        )
    return session


def load_detector(model: str | Path | None, threads: int, device: str = "cpu") -> CueDetector:
    """The cue network of a model file, or of the shipped one."""
    with open_model_file(model) as parts:
        networks = Networks.from_parts(parts, with_context=False)
    with blaming_graphs(model):
        return CueDetector(networks, threads, device)


def network_inputs(grid: Grid) -> dict[str, np.ndarray]:
    """Colour has a fourth channel, since 8-bit convolutions are slow on three."""
    return {"color": cv2.cvtColor(grid.detail, cv2.COLOR_RGB2RGBA), "geometry": grid.geometry_input}


def context_of(encoder: Session, color: np.ndarray) -> np.ndarray:
    """The context encoder's features of the network's colour input, float32 (H/16, W/16, C)."""
    rows, columns = (side // CONTEXT_STRIDE for side in color.shape[:2])
    image = cv2.cvtColor(cv2.resize(color, (columns * PATCH, rows * PATCH)), cv2.COLOR_RGBA2RGB)
    patches = image.reshape(rows, PATCH, columns, -1).swapaxes(1, 2).reshape(rows, columns, -1)
    return encoder.run(None, {"patches": patches})[0].reshape(rows, columns, -1)
