"""Where cameras stand. A pose is a 4x4 matrix from the optical frame to the world."""

from __future__ import annotations

import math

import numpy as np

from hise_ros.training.rendering.chance import Dice
from hise_ros.training.rendering.meshes import Vector, turn, unit
from hise_ros.training.rendering.scene import Scene

_WALL_CLEARANCE = 0.15
_BERTH = 0.9  # From the walls, so that a path misses the furniture along them.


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


def inside_room(scene: Scene, point: np.ndarray, clearance: float = _WALL_CLEARANCE) -> np.ndarray:
    high = scene.room * (0.5, 0.5, 1) - (clearance, clearance, _WALL_CLEARANCE)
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


def camera_path(scene: Scene, frames: int, seed: int = 0) -> list[np.ndarray]:
    """A smooth, closed, hand-held tour: round the focus, or to and fro in front of a shelf."""
    focus, dice = scene.focus, Dice(seed)
    phases = np.array([dice.angle() for _ in range(5)])
    berth = min(_BERTH, (scene.room[:2] / 2 - np.abs(focus.centre[:2])).min())
    # The gaze keeps within the loop, or the camera would spin as it passed over its target.
    spread = min(focus.spread, 0.4 * (scene.room[:2].min() / 2 - berth))
    poses = []
    for turned in np.arange(frames) * 2 * math.pi / frames:
        sway = np.sin(turned * np.array([3, 2, 1, 2, 3]) + phases)
        bearing = turned + phases[0] if focus.swing == math.pi else focus.swing * math.sin(turned)
        target = focus.centre + spread * np.array([*sway[:2], 0])
        elevation = np.interp(sway[2], (-3, 2), focus.elevation)
        distance = np.interp(sway[3], (-3, 2), focus.distance)
        eye = focus.centre + direction(bearing, elevation) * distance
        poses.append(look_at(inside_room(scene, eye, berth), target, 0.05 * sway[4]))
    return poses
