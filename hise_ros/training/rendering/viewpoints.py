"""Where cameras stand. A pose is a 4x4 matrix from the optical frame to the world."""

from __future__ import annotations

import math

import numpy as np

from hise_ros.training.rendering.chance import Dice
from hise_ros.training.rendering.meshes import Vector, turn, unit
from hise_ros.training.rendering.scene import Scene

_WALL_CLEARANCE = 0.15


def look_at(eye: Vector, target: Vector, roll: float = 0.0) -> np.ndarray:
    """The pose of a camera at `eye`. With no roll, the world's up is up in its image."""
    forward = unit(np.subtract(target, eye, dtype=float))
    right = unit(np.cross(forward, (0, 1e-9, 1)))
    pose = np.eye(4)
    pose[:3, :3] = np.c_[right, np.cross(forward, right), forward] @ turn(z=roll)
    pose[:3, 3] = eye
    return pose


def direction(bearing: float, elevation: float) -> np.ndarray:
    """A unit vector. Bearing 0 is along -y."""
    return turn(-elevation, 0, bearing) @ (0, -1, 0)


def inside_room(scene: Scene, point: np.ndarray) -> np.ndarray:
    high = scene.room * (0.5, 0.5, 1) - _WALL_CLEARANCE
    return np.clip(point, (-high[0], -high[1], _WALL_CLEARANCE), high)


def random_pose(scene: Scene, dice: Dice) -> np.ndarray:
    focus = scene.focus
    target = focus.centre + dice.rng.uniform(-1, 1, 3) * focus.spread * (1, 1, 0.3)
    bearing = dice.about(focus.swing)
    if focus.swing == math.pi and dice.chance(0.5):  # Fixed cameras are mounted square to the work.
        bearing = dice.count(0, 3) * math.pi / 2 + dice.about(0.08)
    away = direction(bearing, dice.between(*focus.elevation)) * dice.scale(*focus.distance)
    roll = dice.angle() if dice.chance(0.2) else dice.about(0.08)
    return look_at(inside_room(scene, target + away), target, roll)
