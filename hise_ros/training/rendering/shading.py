"""What the rasteriser leaves out: soft shadows, dark crevices and a real camera's faults."""

from __future__ import annotations

import cv2
import numpy as np

from hise_ros.training.rendering.chance import Dice
from hise_ros.training.rendering.meshes import unit
from hise_ros.training.rendering.rasteriser import Lens
from hise_ros.vision.frame import Camera

_TOUCHING = 0.008  # Metres of depth between neighbours that have a seam.
SQUARE = np.ones((3, 3), np.uint8)


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    if sigma < 3:
        return cv2.GaussianBlur(image, (0, 0), sigma)
    side = 2 * int(1.2 * sigma) + 1
    return cv2.blur(cv2.blur(image, (side, side)), (side, side))


def points_of(depth: np.ndarray, camera: Camera) -> np.ndarray:
    x = (np.arange(depth.shape[1], dtype=np.float32) - camera.cx) / camera.fx
    y = (np.arange(depth.shape[0], dtype=np.float32) - camera.cy) / camera.fy
    return cv2.merge([depth * x, depth * y[:, None], depth])


def in_shadow(lens: Lens, depth: np.ndarray, lamp: Lens, lamp_depth: np.ndarray) -> np.ndarray:
    """1 where something stands between a pixel and the lamp."""
    to_lamp = lamp.camera.matrix @ (np.linalg.inv(lamp.pose) @ lens.pose)[:3]
    u, v, z = cv2.split(cv2.transform(points_of(depth, lens.camera), to_lamp))
    z = np.maximum(z, 1e-3)
    # The furthest of each neighbourhood, so that a slope does not shade itself.
    furthest = cv2.dilate(np.where(lamp_depth > 0, lamp_depth, np.float32(99)), SQUARE)
    blocker = cv2.remap(furthest, u / z, v / z, cv2.INTER_NEAREST, borderValue=99)
    return np.clip((z - blocker - 0.002) * 200, 0, 1)


def occlusion(depth: np.ndarray, camera: Camera) -> np.ndarray:
    """From 0 in the open to about 1 in a crevice. Inverse depth is linear on planes."""
    nearness = 1 / np.maximum(depth, 0.05)
    total = np.zeros_like(depth)
    for sigma in (1.5, 5, 14):
        sunk = (blur(nearness, sigma) - nearness) * depth * (camera.fx / sigma)
        window = np.ones((int(4 * sigma) | 1,) * 2, np.uint8)
        # Far behind an edge is not a crevice.
        drop = (cv2.dilate(nearness, window) * depth - 1) * (camera.fx / (9 * sigma))
        total += np.clip(sunk, 0, 1) * blur(1 / (1 + drop * drop), sigma)
    return total / 2


def glare(dice: Dice, depth: np.ndarray, camera: Camera) -> np.ndarray:
    """The reflection of a lamp, which is put where it shows."""
    points = points_of(cv2.resize(depth, None, fx=0.5, fy=0.5), camera.scaled(0.5, 0.5))
    down, right = np.gradient(points, axis=(0, 1))
    normals, rays = unit(np.cross(down, right)), unit(points)
    mirrored = rays - 2 * (rays * normals).sum(-1, keepdims=True) * normals
    y, x = (int(side * dice.between(0.2, 0.8)) for side in points.shape[:2])
    aim = mirrored @ mirrored[y, x] - 1
    spot = np.exp(np.maximum(aim * dice.scale(25, 400), -20))
    spot *= np.maximum(1 + 0.2 * dice.noise(spot.shape, dice.scale(2, 12)), 0)
    return cv2.resize(blur(spot, 0.8), depth.shape[::-1])


def seams(objects: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """1 beside the line where two objects touch, a gap too thin for the rasteriser."""
    found = np.zeros_like(depth)
    for a, b in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
        meet = (objects[a] != objects[b]) & (np.minimum(objects[a], objects[b]) > 0)
        meet &= np.abs(depth[a] - depth[b]) < _TOUCHING
        found[a][meet] = found[b][meet] = 1
    return found


def photograph(dice: Dice, image: np.ndarray, gain: np.ndarray, shine: np.ndarray) -> np.ndarray:
    """Light the image unevenly, then expose, blur, sharpen and add noise as a camera does."""
    size = gain.shape
    gain = gain * (1 + dice.between(0.02, 0.14) * dice.noise(size, dice.between(0.4, 1) * size[1]))
    lit = image.astype(np.float32) * cv2.merge([gain] * 3)
    exposure = np.clip(dice.between(85, 175) / (lit[::8, ::8].mean() + 1), 0.85, 2.4) ** 0.8
    lit += cv2.merge([shine] * 3)
    balance = exposure * np.exp(
        dice.about(0.1) * np.array([1, 0, -1]) + dice.rng.normal(0, 0.035, 3)
    )
    faded = dice.between(0, 0.3)
    mixing = np.diag(balance) @ ((1 - faded) * np.eye(3) + faded / 3)
    lit = blur(
        cv2.transform(lit, np.c_[mixing, np.full(3, dice.between(0, 14))]), dice.scale(0.35, 0.95)
    )
    if dice.chance(0.35):
        lit += dice.between(0.3, 1) * (lit - blur(lit, 1.3))
    lit += dice.scale(0.6, 4) * dice.noise(lit.shape)
    return cv2.convertScaleAbs(np.maximum(lit, 0))
