"""The learned RGB-D network: edges, and what each pixel believes about its object."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hise_ros.runtime.sessions import open_session
from hise_ros.vision.grid import Grid

# The channels of the cue map.
EXTENT = slice(0, 4)  # log distance to the left, top, right and bottom of the pixel's object
CONFIDENCE = 4  # logit of the IoU that this box is expected to have
KIND = slice(5, 8)  # logits of each `Kind`
EMBEDDING = slice(8, 16)  # close together for pixels of one object
CUE_CHANNELS = 16
KINDS, EMBEDDING_LENGTH = KIND.stop - KIND.start, EMBEDDING.stop - EMBEDDING.start
# An extent of 0 stands for this many grid pixels.
EXTENT_UNIT = 12.0


@dataclass(frozen=True, eq=False)
class Cues:
    """edges: float32 (h, w) in [0, 1], on the grid. maps: float32 (16, h/2, w/2)."""

    edges: np.ndarray
    maps: np.ndarray

    def kinds(self) -> np.ndarray:
        """The probability of each `Kind`, float32 (3, h/2, w/2)."""
        odds = np.exp(np.clip(self.maps[KIND], -30, 30))
        return odds / odds.sum(axis=0)


class CueDetector:
    """Runs a model's ONNX network on the CPU."""

    def __init__(self, network: bytes, threads: int) -> None:
        self._session = open_session(network, threads)

    def __call__(self, grid: Grid) -> Cues:
        inputs = {"color": grid.detail[None], "geometry": grid.geometry_input[None]}
        logits, maps = self._session.run(["edges", "cues"], inputs)
        return Cues(sigmoid(logits[0, 0]), maps[0])


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)
