"""Turning and mirroring what the network sees, and turning back what it says."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from hise_ros.vision.cues import EXTENT, Cues
from hise_ros.vision.frame import resize_nearest
from hise_ros.vision.grid import LOG_DEPTH, MEASURED, NORMALS, Grid

THUMBNAIL_SIDE = 24


class Turn(NamedTuple):
    """Quarter turns anticlockwise, and then a mirroring from left to right."""

    quarters: int = 0
    mirrored: bool = False

    def color(self, image: np.ndarray) -> np.ndarray:
        """An (H, W, C) image."""
        if self.quarters:
            turns = cv2.ROTATE_90_COUNTERCLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_CLOCKWISE
            image = cv2.rotate(image, turns[self.quarters - 1])
        return cv2.flip(image, 1) if self.mirrored else image

    def geometry(self, planes: np.ndarray) -> np.ndarray:
        """(C, h, w) planes, of which the first two are a normal's x and y."""
        if not any(self):
            return planes
        planes = np.rot90(planes, self.quarters, (1, 2))
        planes = (planes[..., ::-1] if self.mirrored else planes).copy()
        for _ in range(self.quarters):
            planes[:2] = np.stack([planes[1], -planes[0]])
        if self.mirrored:
            planes[0] *= -1
        return planes

    def undone(self, cues: Cues) -> Cues:
        if not any(self):
            return cues
        edges, maps, sides = cues.edges, cues.maps, [0, 1, 2, 3]
        if self.mirrored:
            edges, maps, sides = edges[:, ::-1], maps[..., ::-1], [2, 1, 0, 3]
        maps = np.rot90(maps, -self.quarters, (1, 2)).copy()
        maps[EXTENT] = maps[np.roll(sides, self.quarters)]
        return Cues(np.rot90(edges, -self.quarters).copy(), maps)


def thumbnails(grid: Grid) -> np.ndarray:
    """Normals, depth and holes after each quarter turn, float32 (4, 5, 24, 24).

    They are square, since a camera on its side still sends a wide image.
    """
    side, planes = THUMBNAIL_SIDE, grid.geometry_input
    small = np.stack(
        [
            resize_nearest(each, side, side)
            for each in (*planes[NORMALS], planes[LOG_DEPTH], planes[MEASURED])
        ]
    )
    return np.stack([Turn(quarters).geometry(small) for quarters in range(4)])
