"""The level surfaces that things can stand on."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from hise_ros.objects.survey import Survey
from hise_ros.vision.graph import overlap_table
from hise_ros.vision.truth import Kind

FLOOR, SUPPORT = "floor", "support"
# A support shows at least this share of the image bare, and this share of its own pixels.
MIN_BARE, MIN_BARE_PART = 0.003, 0.25
# In metres. A bare surface narrower than this is a rim or a ledge. The top of one object is a
# support too, such as a cabinet's, if it is as wide as the second.
MIN_WIDTH, FURNITURE_WIDTH = 0.05, 0.35
# A support under everything is the floor if the network says so, or if it is this much lower
# than another, in metres.
FLOOR_DROP = 0.3
# Only a support's top is seen, so its box is given this thickness, in metres.
THICKNESS = 0.01
EVERY_OTHER = np.s_[::2, ::2]


@dataclass(frozen=True, eq=False)
class Support:
    """A level surface, in the frame of the objects' 3D boxes.

    normal: (3,), pointing up.
    outline: (m, 3) on the plane, anticlockwise from above: the convex hull of what is in view.
    class_id: "floor", or "support" for a table, a shelf or the bottom of a bin.
    """

    normal: np.ndarray
    outline: np.ndarray
    class_id: str

    def moved(self, pose: np.ndarray) -> Support:
        turn, shift = pose[:3, :3], pose[:3, 3]
        return Support(turn @ self.normal, self.outline @ turn.T + shift, self.class_id)

    def slab(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The centre, size and rotation of the smallest thin box whose top holds the outline."""
        sides = np.roll(self.outline, -1, axis=0) - self.outline
        sides /= np.linalg.norm(sides, axis=1, keepdims=True)
        frames = np.dstack(
            [sides, np.cross(self.normal, sides), np.tile(self.normal, (len(sides), 1))]
        )
        local = self.outline @ frames
        low, high = local.min(axis=1) - (0, 0, THICKNESS), local.max(axis=1)
        best = (high - low).prod(axis=1).argmin()
        return frames[best] @ (low + high)[best] / 2, (high - low)[best], frames[best]

    def height_at(self, points: np.ndarray) -> np.ndarray:
        """In a frame with z up, the plane's z under (..., 3) points."""
        return points[..., 2] - (points - self.outline[0]) @ self.normal / self.normal[2]

    def covers(self, points: np.ndarray, margins: np.ndarray) -> np.ndarray:
        """In a frame with z up, whether (n, 3) points are over it, or within a margin of that."""
        corners = self.outline[:, :2]
        sides = np.roll(corners, -1, axis=0) - corners
        inward = sides[:, ::-1] * (-1, 1) / np.linalg.norm(sides, axis=1, keepdims=True)
        inside = points[:, :2] @ inward.T - (corners * inward).sum(axis=1)
        return (inside.min(axis=1) > -margins) | (self.class_id == FLOOR)


def find_supports(survey: Survey, things: np.ndarray, count: int) -> dict[int, Support]:
    """By their plane's label, largest first, in the survey's level frame.

    things: labels from 0 to `count` on the depth grid, where 0 is bare.
    """
    if survey.up is None or not survey.is_level.any():
        return {}
    planes, things = survey.planes.labels[EVERY_OTHER], things[EVERY_OTHER]
    shared = overlap_table(things, count + 1, planes)
    supports = {}
    for label in np.flatnonzero(survey.is_level[: shared.shape[1]]).tolist():
        areas = shared[:, label]
        bare = areas[0] > max(MIN_BARE * planes.size, MIN_BARE_PART * areas.sum())
        if bare or areas.max() > max(MIN_BARE * planes.size, areas.sum() / 2):
            outline = _outline(
                survey, planes == label, label, MIN_WIDTH if bare else FURNITURE_WIDTH
            )
            if outline is not None:
                normal = survey.planes.normals[label - 1] @ survey.levelling
                supports[label] = Support(normal, outline, SUPPORT)
    heights = {label: each.outline[:, 2].mean() for label, each in supports.items()}
    if heights:
        lowest = min(heights, key=heights.__getitem__)
        kinds, under = survey.kinds_of_plane(lowest), max(heights.values()) - heights[lowest]
        likely = kinds.argmax() == Kind.STRUCTURE or (
            under > FLOOR_DROP and kinds.argmax() != Kind.SUPPORT
        )
        if likely and survey.planes.is_outermost[lowest - 1]:
            supports[lowest] = Support(supports[lowest].normal, supports[lowest].outline, FLOOR)
    return supports


def _outline(survey: Survey, mask: np.ndarray, label: int, least_width: float) -> np.ndarray | None:
    # The plane also cuts a thin line through whatever stands beside it.
    solid = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
    contours = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not contours:
        return None
    columns, rows = 2 * cv2.convexHull(np.vstack(contours))[:, 0].T
    rays, plane = survey.grid.rays((rows, columns)), label - 1
    slopes = -rays @ survey.planes.normals[plane]
    points = (rays * (survey.planes.distances[plane] / slopes)[:, None])[
        slopes > 0
    ] @ survey.levelling
    plan = points[:, :2].astype(np.float32)
    if len(plan) < 3 or min(cv2.minAreaRect(plan)[1]) < least_width:
        return None
    return points[cv2.convexHull(plan, returnPoints=False)[:, 0]]
