"""Ways to arrange things: spread out, packed, stacked and piled."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import product

import cv2
import numpy as np

from hise_ros.training.rendering.chance import Dice
from hise_ros.training.rendering.meshes import QUARTER, Shape, Vector, turn
from hise_ros.training.rendering.physics import settle
from hise_ros.training.rendering.scene import Item, Scene

_CELLS = 200
_TRIES = 12
_MOST_PACKED = 110
# A box can lie on any of three faces, either way round.
LYING = [turn(*angles) for angles in product((0, QUARTER), repeat=3)]
_FLIPS = [turn(), turn(z=math.pi), turn(math.pi), turn(y=math.pi)]


class Area:
    """A level rectangle that remembers how high things reach on it."""

    def __init__(self, scene: Scene, dice: Dice, centre: Vector, size: Vector) -> None:
        self.scene, self.dice = scene, dice
        self.centre, self.size = np.array(centre, float), np.array(size[:2], float)
        self._heights = np.zeros((_CELLS, _CELLS), np.float32)
        self.crowding = 1.0  # Below 1, scattered things keep nearer the centre.

    def is_free(self, shape: Shape, spot: Vector, rotation: np.ndarray) -> bool:
        return not self._heights[self._cover(self._outline(shape, rotation) + spot)].any()

    def scatter(
        self,
        shape: Shape,
        rotation: np.ndarray,
        climb: float = 0.002,
        gap: float = 0.0,
        class_name: str = "object",
    ) -> Item | None:
        """Stand a shape at a free spot, on nothing higher than `climb`, if there is one."""
        outline = self._outline(shape, rotation)
        for _ in range(_TRIES):
            spot = self._spot(outline)
            under = self._heights[self._cover(outline * (1 + gap) + spot)].max(initial=0)
            if under <= climb:
                return self.put(shape, spot, rotation, class_name)
        return None

    def put(
        self, shape: Shape, spot: Vector, rotation: np.ndarray, class_name: str = "object"
    ) -> Item:
        """Stand a shape on whatever is at this offset from the centre."""
        cover = self._cover(self._outline(shape, rotation) + spot)
        on = self.centre + np.array([*spot, self._heights[cover].max(initial=0)])
        item = self.scene.stand(shape, on, rotation, class_name)
        self._heights[cover] = item.top - self.centre[2]
        return item

    def reserve(self, centre: Vector, size: Vector, height: float = np.inf) -> None:
        corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * size[:2] / 2
        self._heights[self._cover(corners + centre[:2] - self.centre[:2])] = height

    def pile(self, shapes: Sequence[Shape], tumble: float) -> None:
        """Drop shapes, tilted by up to `tumble`, each from just above the lowest of a few spots."""
        dice, loose = self.dice, []
        for shape in shapes:
            lying = dice.pick(LYING) if dice.chance(tumble / 2) else dice.pick(_FLIPS)
            rotation = turn(dice.about(tumble), dice.about(tumble) / 2, dice.angle()) @ lying
            outline = self._outline(shape, rotation)
            spots = [self._spot(outline) for _ in range(4)]
            under = [self._heights[self._cover(outline + spot)].max(initial=0) for spot in spots]
            loose.append(self.put(shape, spots[np.argmin(under)], rotation))
        settle(self.scene, loose)

    def pack(self, shape: Shape, lying: np.ndarray, layers: int = 1) -> None:
        """Fill the area with rows of one shape. Only the top layer is incomplete."""
        dice, extent = self.dice, np.abs(lying) @ shape.size
        gap = dice.pick([0.0003, dice.between(0, 0.002), dice.between(0, 0.005), 0.004])
        pitch, untidy = extent[:2] + gap, dice.pick([0.2, 0.5, 1, 1, 2.5])
        counts = np.maximum((self.size + gap + 1e-6) // pitch, 1).astype(int)
        while counts.prod() * layers > _MOST_PACKED:
            counts[counts.argmax()] -= 1
        flips = _FLIPS[: dice.pick([1, 1, 2, 2, 4])]
        stagger, ordered = dice.pick([0, 0, 0.1, 0.5]), dice.chance(0.5)
        slack = np.maximum(self.size - counts * pitch, 0)
        start = (pitch - self.size) / 2 + slack * (0, dice.between(0, 1))
        shifts = np.minimum(slack[0], dice.rng.random(counts[1]) * stagger * pitch[0])
        cells = list(product(range(counts[0]), range(counts[1])))
        for layer in range(layers):
            if layer == layers - 1:
                share = dice.between(0.2, 0.9) if layer else dice.pick([1, 1, 0.9, 0.75])
                order = np.arange(len(cells)) if ordered else dice.rng.permutation(len(cells))
                cells = [cells[i] for i in order[: math.ceil(share * len(cells))]]
            for cell in cells:
                wobble = dice.rng.normal(0, untidy, 6)
                spot = start + pitch * cell + (shifts[cell[1]], 0) + wobble[:2] * gap / 4
                rotation = turn(*wobble[2:5] * 0.009) @ dice.pick(flips) @ lying
                lift = (layer + 0.5) * extent[2] + abs(wobble[5]) * 0.001
                item = self.scene.add(shape, self.centre + np.array([*spot, lift]), rotation)
                self.reserve(item.centre, extent, item.top - self.centre[2])

    def stack(self, shapes: Sequence[Shape], nested: bool = False) -> None:
        """One on another, at a free spot."""
        dice = self.dice
        yaw, untidy = dice.angle(), dice.pick([0.01, 0.05, 0.15, 0.4])
        below = self.scatter(shapes[0], turn(z=yaw), gap=0.1)
        if below is None:
            return
        for shape in shapes[1:]:
            shift = dice.rng.normal(0, 0.001 if nested else 0.002 + 0.03 * untidy, 2)
            level = below.top - (max(below.size[2] - 0.012, 0) if nested else 0)
            rotation = turn(z=yaw + dice.about(untidy) + math.pi * dice.chance(0.3))
            below = self.scene.stand(shape, (*below.centre[:2] + shift, level), rotation)
            outline = self._outline(shape, rotation) + below.centre[:2] - self.centre[:2]
            self._heights[self._cover(outline)] = below.top - self.centre[2]

    @staticmethod
    def _outline(shape: Shape, rotation: np.ndarray) -> np.ndarray:
        return cv2.convexHull((shape.mesh.points @ rotation[:2].T).astype(np.float32))[:, 0]

    def _spot(self, outline: np.ndarray) -> np.ndarray:
        room = np.maximum(self.size / 2 - np.abs(outline).max(0), 0)
        return self.dice.rng.uniform(-room, room) * self.crowding

    def _cover(self, outline: np.ndarray) -> np.ndarray:
        corners = ((outline / self.size + 0.5) * _CELLS).astype(np.int32)
        return cv2.fillConvexPoly(np.zeros((_CELLS, _CELLS), np.uint8), corners, 1).view(bool)
