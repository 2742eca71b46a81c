"""Which way is up, at any roll of the camera.

Each large plane may be a floor, a wall or a ceiling, so each suggests verticals. So does a pose,
whose z axis is usually up. The suggestion with the most evidence wins.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hise_ros.objects.depth_grid import DepthGrid
from hise_ros.objects.planes import Planes
from hise_ros.vision.truth import Kind

# Cosines and sines of the angle between a plane's normal and the vertical.
LEVEL, TRULY_LEVEL = np.cos(np.radians([10, 4]))
TRULY_UPRIGHT, OVERHANGING = np.sin(np.radians([3.5, -15]))
AGREED = np.cos(np.radians(2))
SUGGESTING_PLANES = 8
IMAGE_UP, USUAL_ROLL = np.array([0.0, -1, 0]), 0.2
# A level, outermost plane with this share of the image overrules a pose that is a few degrees off.
SURE_GROUND = 0.05
# In metres: cameras are seldom higher over a surface, and a scene's depth from close-up to room.
USUAL_HEIGHT, CLOSE_UP, ROOM = 1.5, 1.0, 1.6
# Things stand on a plane if this share of the scene rises from it by this share of its depth.
MIN_STANDING, STANDING = 0.005, 0.03
# A plane fills the view if it takes this share of the image's edges.
FILLING, EDGES = 0.7, (np.s_[0], np.s_[-1], np.s_[:, 0], np.s_[:, -1])
SAMPLES = np.s_[4::8, 4::8]


class Signs(NamedTuple):
    """What speaks for or against each suggestion."""

    ground: np.ndarray | float  # how much is level and under everything else
    support: np.ndarray | float  # how much is level and looks like a table to the network
    nothing_level: np.ndarray | float
    square: np.ndarray | float  # the share of the planes that is level or upright
    overhang: np.ndarray | float  # the share that faces down
    high_camera: np.ndarray | float
    overhead_in_room: np.ndarray | float
    tallness: np.ndarray | float  # scenes spread out more than up
    walls_above_things: np.ndarray | float
    upright_camera: np.ndarray | float
    laid_out: np.ndarray | float  # whether things stand on a plane that fills the view


# Log odds, rounded from a logistic fit to upright and rolled training frames and rendered scenes.
WEIGHTS = Signs(4.1, 1.9, -1.9, 3.2, -8.9, -5.5, -7.2, -4.8, 4.2, 3.0, 7.5)
WORLD_POSE_ODDS, POSE_ODDS = 5.0, 3.5


def find_vertical(
    grid: DepthGrid,
    planes: Planes,
    kinds: np.ndarray,
    pose: np.ndarray | None = None,
    world_pose: np.ndarray | None = None,
) -> np.ndarray | None:
    """A unit vector in the camera's frame, or None with no plane and no pose.

    kinds: (..., 3), the probability of each `Kind` at the grid's SAMPLES.
    """
    posed = [(world_pose, WORLD_POSE_ODDS), (pose, POSE_ODDS)]
    claims = [(_unit(each[2, :3]), odds) for each, odds in posed if each is not None]
    measured = grid.depth[SAMPLES] > 0
    if not (len(planes.shares) and measured.sum() > 1):
        return claims[0][0] if claims else None
    points = grid.points(SAMPLES)[measured]
    grounds = planes.shares * planes.is_outermost

    ups = np.vstack([*(up for up, _ in claims), _suggestions(planes)])
    signs = _signs(ups, planes, grounds, points, kinds[measured], planes.labels[SAMPLES][measured])
    evidence = np.array(WEIGHTS) @ np.array(signs)
    evidence[: len(claims)] += [odds for _, odds in claims]
    up = ups[evidence.argmax()]

    level_grounds = grounds * (planes.normals @ up > LEVEL)
    if level_grounds.max() > SURE_GROUND:
        normal = planes.normals[level_grounds.argmax()]
        return up if evidence.argmax() < len(claims) and up @ normal > AGREED else normal
    return up


def _suggestions(planes: Planes) -> np.ndarray:
    """Floors and tables, ceilings, the corners of walls, and a wall that fills the view."""
    normals, largest = planes.normals[:SUGGESTING_PLANES], planes.normals[0]
    along = np.vstack([np.cross(largest, normals[1:4]), IMAGE_UP - (IMAGE_UP @ largest) * largest])
    along = _unit(along[np.linalg.norm(along, axis=1) > 0.5])
    return np.vstack([normals, -normals[:3], along, -along])


def _signs(
    ups: np.ndarray,
    planes: Planes,
    grounds: np.ndarray,
    points: np.ndarray,
    kinds: np.ndarray,
    labels: np.ndarray,
) -> Signs:
    cosines, shares = ups @ planes.normals.T, planes.shares
    level, parts = cosines > LEVEL, shares / shares.sum()
    supports = np.bincount(labels, kinds[:, Kind.SUPPORT], len(shares) + 1)[1:] / len(labels)
    in_room = np.interp(np.median(points[:, 2]), (CLOSE_UP, ROOM), (0, 1))
    standing = points @ planes.normals[0] + planes.distances[0] > STANDING * points[:, 2]
    on_largest = np.concatenate([planes.labels[SAMPLES][edge] for edge in EDGES]) == 1
    far_and_bare = np.interp(planes.distances[0], (CLOSE_UP, USUAL_HEIGHT), (0, -1))
    laid_out = 1 if standing.mean() > MIN_STANDING else far_and_bare
    points = points - points.mean(axis=0)
    heights = points @ ups.T
    spreads = heights.std(axis=0) + 1e-6
    structure = kinds[:, Kind.STRUCTURE] - kinds[:, Kind.STRUCTURE].mean()
    return Signs(
        ground=np.sqrt(level @ grounds),
        support=np.sqrt(level @ supports),
        nothing_level=~level.any(axis=1),
        square=((cosines > TRULY_LEVEL) | (np.abs(cosines) < TRULY_UPRIGHT)) @ parts,
        overhang=(cosines < OVERHANGING) @ parts,
        high_camera=np.sqrt(level @ (shares * np.clip(planes.distances - USUAL_HEIGHT, 0, 1))),
        overhead_in_room=in_room * np.maximum(-ups[:, 2] - 0.5, 0),
        tallness=spreads / np.sqrt(np.square(points).sum(axis=1).mean()),
        walls_above_things=structure @ heights / len(points) / spreads,
        upright_camera=np.exp(-np.square(ups[:, 0] / USUAL_ROLL)) * (ups[:, 1] < USUAL_ROLL),
        laid_out=(cosines[:, 0] > LEVEL) * laid_out * (on_largest.mean() > FILLING),
    )


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
