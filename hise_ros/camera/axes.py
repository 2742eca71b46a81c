"""Whether an image's frame has optical axes (z ahead) or a body's (x ahead, z up): REP 103."""

from __future__ import annotations

import re

import numpy as np

from hise_ros.camera.transforms import TransformTree, is_valid, matrix_of
from hise_ros.vision.frame import Frame
from hise_ros.vision.geometry import depth_at, normal_planes

OPTICAL, BODY = "optical", "body"
OPTICAL_IN_BODY = (0.0, 0.0, 0.0, -0.5, 0.5, -0.5, 0.5)
OPTICAL_TO_BODY_AXES = matrix_of(OPTICAL_IN_BODY).round()
# In radians. People type a quarter turn as 1.57, and a camera may be tilted in its housing.
SAME_TURN, SLIGHT_TILT = 0.02, 0.2
# A URDF's link, or a Gazebo sensor under its model and link. An Azure Kinect's link is optical.
BODY_NAME = re.compile(r"(^|[_/])(?<!rgb_camera_)link\d*($|[_/])|::|[^/]+/[^/]+/[^/]+")

NORMALS_SIZE = (64, 48)
ALONG, ACROSS = np.cos(np.radians(10)), np.sin(np.radians(10))
# Shares of the scene: by which one reading must lead, and that it needs to count at all.
CLEAR_LEAD, SOME = 0.25, 0.3
# Components of the vertical in optical axes, for a camera that is not rolled or aimed at the sky.
MAX_ROLL, MAX_SKYWARD = 0.25, 0.8


def axes_by_tree(frame_id: str, tree: TransformTree) -> str:
    """What the frame's name or a static quarter turn beside it proves, or ""."""
    frame_id = frame_id.lstrip("/")
    if OPTICAL in frame_id.lower():
        return OPTICAL
    links = {link.child: link for link in tree.static_links() if is_valid(link.pose)}
    children = (each.pose for each in links.values() if each.parent == frame_id)
    if any(_turn_from_optical(matrix_of(pose)) < SAME_TURN for pose in children):
        return BODY
    to_ancestor = np.eye(4)
    while (link := links.pop(frame_id, None)) is not None:
        frame_id, to_ancestor = link.parent, matrix_of(link.pose) @ to_ancestor
        if _turn_from_optical(to_ancestor) < SLIGHT_TILT:
            return OPTICAL
    return ""


def between_optical_axes(to_color: np.ndarray, color_axes: str) -> np.ndarray:
    """A 4x4 between two cameras' frames, whichever axes they have. Both look the same way."""
    if color_axes == BODY:
        to_color = OPTICAL_TO_BODY_AXES.T @ to_color
    return max(to_color, to_color @ OPTICAL_TO_BODY_AXES, key=np.trace)


def axes_by_name(frame_id: str) -> str:
    return BODY if BODY_NAME.search(frame_id) else OPTICAL


def axes_by_scene(frame: Frame, to_level: np.ndarray) -> str:
    """The axes under which the scene's surfaces are level or upright, or "" if it cannot tell.

    to_level: 4x4 from the image's frame into one that should have z up.
    """
    normals = normal_planes(*depth_at(frame, *NORMALS_SIZE)).reshape(3, -1)
    normals = normals[:, normals.any(axis=0)]
    if not normals.size:
        return ""
    ups = {OPTICAL: to_level[2, :3], BODY: (to_level @ OPTICAL_TO_BODY_AXES)[2, :3]}
    level = {axes: (up @ normals > ALONG).mean() for axes, up in ups.items()}
    square = {axes: level[axes] + (abs(up @ normals) < ACROSS).mean() for axes, up in ups.items()}
    worse, better = sorted(ups, key=square.__getitem__)
    if square[better] - square[worse] > CLEAR_LEAD and level[better] > level[worse]:
        return better
    upright = [
        axes
        for axes, (x, y, z) in ups.items()
        if max(abs(x), y) < MAX_ROLL and z < MAX_SKYWARD and square[axes] > SOME
    ]
    return upright[0] if len(upright) == 1 else ""


def _turn_from_optical(matrix: np.ndarray) -> float:
    cosine = ((matrix * OPTICAL_TO_BODY_AXES)[:3, :3].sum() - 1) / 2
    return float(np.arccos(np.clip(cosine, -1, 1)))
