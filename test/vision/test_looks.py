"""Turning, mirroring and fusing what the network says."""

import numpy as np
import pytest

from hise_ros import Camera, Frame
from hise_ros.vision import cues
from hise_ros.vision.cues import Cues, fused
from hise_ros.vision.grid import make_grid
from hise_ros.vision.turning import Turn

every_turn = pytest.mark.parametrize(
    "turn", [Turn(n, m) for n in range(4) for m in (False, True)], ids=str
)


def perfect_cues(mask, confidence=3.0):
    """Every cell names the mask's box."""
    (y0, x0), (y1, x1) = np.argwhere(mask).min(axis=0), np.argwhere(mask).max(axis=0) + 1
    y, x = np.mgrid[1 : mask.shape[0] : 2, 1 : mask.shape[1] : 2]
    maps = np.zeros((cues.CUE_CHANNELS, *x.shape), np.float32)
    maps[cues.EXTENT] = np.log(np.maximum([x - x0, y - y0, x1 - x, y1 - y], 0.5) / cues.EXTENT_UNIT)
    maps[cues.CONFIDENCE] = confidence
    return Cues(mask.astype(np.float32), maps)


def rectangle(scale=1, right=20):
    mask = np.zeros((24 * scale, 32 * scale), np.uint8)
    mask[4 * scale : 14 * scale, 2 * scale : right * scale] = 1
    return mask


@every_turn
def test_a_turned_answer_is_turned_back(turn):
    expected, found = perfect_cues(rectangle()), turn.undone(perfect_cues(turn.color(rectangle())))
    assert np.array_equal(found.edges, expected.edges) and np.allclose(found.maps, expected.maps)


@every_turn
def test_turned_geometry_is_that_of_the_turned_frame(turn):
    def geometry(depth):
        height, width = depth.shape
        camera = Camera(100, 100, (width - 1) / 2, (height - 1) / 2)
        return make_grid(
            Frame(np.zeros((height, width, 3), np.uint8), depth, camera), 128 * 192
        ).geometry_input

    y, x = np.mgrid[:64, :96]
    depth = (1 / (1 + 0.004 * x + 0.002 * y)).astype(np.float32)
    assert np.allclose(turn.geometry(geometry(depth)), geometry(turn.color(depth)), atol=1e-2)


def test_fused_looks_give_the_surer_box_on_the_last_grid():
    sure, unsure = perfect_cues(rectangle()), perfect_cues(rectangle(2, right=30), confidence=-3)
    assert np.allclose(fused([sure, unsure], (1, 1)).boxes[:, 8, 8], (4, 8, 40, 28), atol=0.1)
