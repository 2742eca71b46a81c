"""The faults of three kinds of depth sensor."""

from __future__ import annotations

from collections.abc import Callable

import cv2
import numpy as np

from hise_ros.training.rendering.chance import Dice
from hise_ros.training.rendering.shading import SQUARE, blur

_NEAREST = 0.1


def structured_light(dice: Dice, depth: np.ndarray, focal: float) -> np.ndarray:
    """Ragged edges, the projector's shadows and steps of disparity."""
    depth = _ragged(dice, cv2.medianBlur(depth, dice.pick([3, 5, 5])), dice.between(0.4, 1.3), 3)
    lost = _unlit(dice, depth, focal * dice.between(0.02, 0.075))
    lost |= _steepness(depth) * (1 + 0.5 * dice.noise(depth.shape, 4)) > dice.scale(0.04, 0.3)
    steps_per_dioptre = dice.between(300, 700)
    disparity = steps_per_dioptre / depth + dice.between(0.15, 0.4) * dice.noise(depth.shape, 3)
    return np.where(lost, 0, steps_per_dioptre / np.maximum(np.rint(disparity), 1))


def active_stereo(dice: Dice, depth: np.ndarray, focal: float) -> np.ndarray:
    """Near things grow and close narrow gaps, edges melt, and flat things ripple."""
    window = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (dice.pick([3, 5, 7, 9, 11]),) * 2)
    nearness = cv2.morphologyEx(1 / depth, cv2.MORPH_CLOSE, window)
    nearness = cv2.dilate(cv2.medianBlur(nearness, 5), SQUARE, iterations=dice.count(0, 2))
    nearness = _ragged(dice, nearness, dice.between(0.6, 2.2), dice.between(6, 14))
    smooth = blur(nearness, dice.between(1, 4))
    lost = _unlit(dice, 1 / nearness, focal * dice.between(0.005, 0.05))
    nearness = np.where(
        np.abs(smooth - nearness) < dice.scale(0.02, 0.1) * nearness, smooth, nearness
    )
    ripple = dice.noise(depth.shape, dice.between(6, 14)) + 0.7 * dice.noise(depth.shape, 30)
    return np.where(lost, 0, 1 / np.maximum(nearness + dice.scale(0.001, 0.006) * ripple, 0.05))


def time_of_flight(dice: Dice, depth: np.ndarray, focal: float) -> np.ndarray:
    """Pixels that fly between surfaces, and corners rounded by light that bounced twice."""
    mixed = blur(depth, dice.between(0.5, 1.2))
    hollow = np.clip(depth - blur(depth, focal / 40), 0, 0.03)
    mixed += dice.between(0.1, 0.6) * blur(hollow, 5)
    mixed += dice.scale(0.0006, 0.003) * (0.5 + depth / 2) * dice.noise(depth.shape)
    return np.where(_steepness(depth) > dice.scale(0.04, 1), 0, mixed)


SENSORS: dict[str, Callable[[Dice, np.ndarray, float], np.ndarray]] = {
    "structured_light": structured_light,
    "active_stereo": active_stereo,
    "time_of_flight": time_of_flight,
}


def measure(
    dice: Dice, sensor: str, depth: np.ndarray, focal: float, shiny: np.ndarray, clear: np.ndarray
) -> np.ndarray:
    """What the sensor reports. At `clear` pixels, `depth` is that of whatever lies behind."""
    found = SENSORS[sensor](dice, np.maximum(depth, _NEAREST), focal).astype(np.float32)
    if shiny.any() or clear.any():
        patches = dice.noise(depth.shape, dice.between(5, 16))
        found[shiny & (patches < -1.6)] *= 1 + dice.about(0.12)
        found[shiny & (patches > dice.between(0, 1.8))] = 0
        found[clear & (patches > dice.between(-1.5, 1))] = 0
    found[depth < _NEAREST] = 0
    return found


def _ragged(dice: Dice, image: np.ndarray, pixels: float, grain: float) -> np.ndarray:
    y, x = np.indices(image.shape, np.float32)
    x, y = (axis + pixels * dice.noise(image.shape, grain) for axis in (x, y))
    return cv2.remap(image, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)


def _steepness(depth: np.ndarray) -> np.ndarray:
    return cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, SQUARE) / depth


def _unlit(dice: Dice, depth: np.ndarray, focal_baseline: float) -> np.ndarray:
    """Pixels that are hidden from a second viewpoint, to the left or the right."""
    sideways = np.s_[:, :: dice.pick([1, -1])]
    column = np.arange(depth.shape[1], dtype=np.float32) + focal_baseline / depth[sideways]
    return (np.maximum.accumulate(column, axis=1) > column + 1)[sideways]
