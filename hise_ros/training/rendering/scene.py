"""A scene: shapes at poses, in a world with z up and the floor at z = 0."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from hise_ros.training.rendering.meshes import Shape, Vector

CLASSES = ("floor", "wall", "ceiling", "table", "bin", "gripper", "object")
STRUCTURE = CLASSES[:3]


@dataclass(eq=False)
class Item:
    """One instance. Its true box has this `centre` and `size`, along the columns of `rotation`."""

    id: int
    class_name: str
    shape: Shape = field(repr=False)
    centre: np.ndarray
    rotation: np.ndarray

    @property
    def size(self) -> np.ndarray:
        return self.shape.size

    @property
    def reach(self) -> np.ndarray:
        """Half of the box's extent along the world's axes."""
        return np.abs(self.rotation) @ self.size / 2

    @property
    def bottom(self) -> float:
        return self.centre[2] - self.reach[2]

    @property
    def top(self) -> float:
        return self.centre[2] + self.reach[2]


@dataclass(frozen=True)
class Focus:
    """Where cameras look, and from how far, how high and how far round from -y, in radians."""

    centre: Vector
    spread: float
    distance: tuple[float, float]
    elevation: tuple[float, float]
    swing: float = np.pi


@dataclass(eq=False)
class Scene:
    """`room` is the room's size. Its floor is centred on the origin. `items` is by id."""

    room: np.ndarray
    items: dict[int, Item] = field(default_factory=dict)
    focus: Focus = Focus((0, 0, 0), 0, (1, 1), (1, 1))
    last_id: int = 0

    @property
    def objects(self) -> list[Item]:
        return [item for item in self.items.values() if item.class_name == "object"]

    def add(
        self,
        shape: Shape,
        centre: Vector,
        rotation: np.ndarray | None = None,
        class_name: str = "object",
    ) -> Item:
        rotation = np.eye(3) if rotation is None else rotation
        self.last_id = number = self.last_id + 1
        self.items[number] = Item(number, class_name, shape, np.array(centre, float), rotation)
        return self.items[number]

    def stand(
        self,
        shape: Shape,
        on: Vector,
        rotation: np.ndarray | None = None,
        class_name: str = "object",
    ) -> Item:
        """Add a shape with its lowest point level with `on`, and its centre above it."""
        item = self.add(shape, on, rotation, class_name)
        item.centre[2] -= (shape.mesh.points @ item.rotation[2]).min()
        return item
