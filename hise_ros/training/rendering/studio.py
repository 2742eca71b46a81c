"""Frames of one scene."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from hise_ros.errors import InputError
from hise_ros.settings.rendering import SENSOR_NAMES, check_sides
from hise_ros.training.rendering import furniture, shading
from hise_ros.training.rendering.chance import Dice
from hise_ros.training.rendering.meshes import turn, unit
from hise_ros.training.rendering.painting import Painter
from hise_ros.training.rendering.rasteriser import Lens, Light, Rasteriser
from hise_ros.training.rendering.scene import STRUCTURE, Item, Scene
from hise_ros.training.rendering.sensors import measure
from hise_ros.training.rendering.viewpoints import direction, look_at, random_pose
from hise_ros.vision.frame import Camera, Frame
from hise_ros.vision.truth import Truth

_FOCAL_WIDTHS = 0.9
_GRIPPER_ID = 1000
_LAMP_DISTANCE = 5.0
_POSE_TRIES = 8


def camera_for(size: tuple[int, int]) -> Camera:
    """A field of view of 58 degrees along the longer side."""
    focal = _FOCAL_WIDTHS * max(size)
    return Camera(focal, focal, (size[0] - 1) / 2, (size[1] - 1) / 2)


@dataclass(frozen=True, eq=False)
class View:
    """A frame with its truth. The ids in `truth` are those of the scene's items."""

    frame: Frame
    truth: Truth
    pose: np.ndarray


@dataclass(frozen=True)
class Lighting:
    """The first light casts the shadows."""

    ambient: float
    lights: list[Light]
    shadow: float
    softness: float
    crevices: float
    seams: float
    glare: float = 0.45  # The share of frames that have some.

    @classmethod
    def random(cls, dice: Dice, swing: float) -> Lighting:
        key = Light(direction(dice.about(swing), dice.between(0.6, 1.5)), dice.between(0.2, 0.55))
        fill = Light(direction(dice.angle(), dice.between(0, 0.9)), dice.between(0.05, 0.3))
        shadow = key.strength * dice.between(0.2, 1.1)
        seams = dice.pick([0, 0, dice.between(0, 0.25), dice.between(0.1, 0.45)])
        softness, crevices = dice.scale(1, 7), dice.between(0.15, 0.7)
        return cls(dice.between(0.3, 0.55), [key, fill], shadow, softness, crevices, seams)


@dataclass(frozen=True, eq=False)
class _Shot:
    lens: Lens
    items: list[Item]
    instances: np.ndarray
    depth: np.ndarray

    def pixels_of(self, wanted: Callable[[Item], bool]) -> np.ndarray:
        chosen = np.zeros(max(item.id for item in self.items) + 1, bool)
        chosen[[item.id for item in self.items if wanted(item)]] = True
        return chosen.take(self.instances)

    def finished(self, finish: str) -> np.ndarray:
        return self.pixels_of(lambda item: item.shape.finish == finish)

    @property
    def opaque(self) -> list[Item]:
        return [item for item in self.items if item.shape.finish != "clear"]

    def view(self, colour: np.ndarray, depth: np.ndarray) -> View:
        truth = Truth(self.instances, {item.id: item.class_name for item in self.items})
        return View(Frame(colour, depth, self.lens.camera), truth, self.lens.pose)


class Studio:
    """Renders a scene from any pose. Use it in a `with` block, on one thread."""

    def __init__(self, scene: Scene, size: tuple[int, int] = (512, 384), seed: int = 0) -> None:
        check_sides(size)
        self.scene, self.size, self.camera = scene, size, camera_for(size)
        hand = furniture.gripper(Painter((), seed))
        self._gripper = Item(_GRIPPER_ID, "gripper", hand, np.zeros(3), np.eye(3))
        self._rasteriser = Rasteriser([*scene.items.values(), self._gripper], size)
        self._seed = seed

    def __enter__(self) -> Studio:
        return self

    def __exit__(self, *_: object) -> None:
        self._rasteriser.close()

    def view(self, pose: np.ndarray, sensor: str = "perfect", moment: int = 0) -> View:
        """The scene as it is now, always under the same lights. `moment` seeds the depth noise."""
        if sensor not in SENSOR_NAMES:
            raise InputError(f"sensor must be one of {', '.join(SENSOR_NAMES)}, not {sensor!r}")
        items = list(self.scene.items.values())
        if not set(items) <= set(self._rasteriser.items):
            self._rasteriser.close()
            self._rasteriser = Rasteriser([*items, self._gripper], self.size)
        self._rasteriser.show(items)
        lens, dice = Lens(np.asarray(pose, float), self.camera, self.size), Dice(self._seed)
        shot = _Shot(lens, items, *self._rasteriser.geometry(lens))
        lighting = replace(Lighting.random(dice, self.scene.focus.swing), glare=0)
        colour = self._colour(shot, lighting, dice)
        dice.with_noise_of(Dice(self._seed, moment))
        return shot.view(colour, self._depth(shot, sensor, dice))

    def random_view(self, dice: Dice, sensor: str) -> View:
        """From a new place, under new lights, and sometimes past a gripper."""
        items = list(self.scene.items.values())
        with_gripper = self.scene.focus.distance[0] < 1 and dice.chance(0.1)
        for _ in range(_POSE_TRIES):
            lens = Lens(random_pose(self.scene, dice), self.camera, self.size)
            shown = [*items, self._held(dice, lens.pose)] if with_gripper else items
            self._rasteriser.show(shown)
            shot = _Shot(lens, shown, *self._rasteriser.geometry(lens))
            if self._is_open(shot):
                break
        colour = self._colour(shot, Lighting.random(dice, self.scene.focus.swing), dice)
        return shot.view(colour, self._depth(shot, sensor, dice))

    def _is_open(self, shot: _Shot) -> bool:
        """Whether the camera stands clear of the furniture, and sees a few things."""
        instances, depth = shot.instances[::8, ::8], shot.depth[::8, ::8]
        blocked = (depth < 0.45 * self.scene.focus.distance[0]) & (instances != _GRIPPER_ID)
        return blocked.mean() < 0.03 and len(np.unique(instances)) > 5

    def _held(self, dice: Dice, pose: np.ndarray) -> Item:
        side = turn(z=dice.pick([0, 0, dice.angle()]))
        offset = side @ (dice.about(0.02), dice.between(0.06, 0.09), dice.between(0.06, 0.13))
        self._gripper.centre = pose[:3, :3] @ offset + pose[:3, 3]
        self._gripper.rotation = pose[:3, :3] @ side @ turn(dice.between(0, 0.25))
        return self._gripper

    def _colour(self, shot: _Shot, lighting: Lighting, dice: Dice) -> np.ndarray:
        depth, image = (
            shot.depth,
            self._rasteriser.colour(shot.lens, lighting.ambient, lighting.lights),
        )
        objects = shot.instances * shot.pixels_of(lambda item: item.class_name == "object")
        patchy = np.clip(1 + 0.6 * dice.noise(depth.shape, 25), 0, 1.6)
        gain = 1 - lighting.seams * patchy * shading.seams(objects, depth)
        gain /= 1 + 1.5 * lighting.crevices * shading.occlusion(depth, self.camera)
        shadows = self._shadows(shot, lighting.lights[0])
        gain *= 1 - lighting.shadow * shading.blur(shadows, lighting.softness)
        shine = np.zeros_like(gain)
        if dice.chance(lighting.glare):
            gloss = np.where(shot.finished("matt"), np.float32(0.15), np.float32(1))
            gloss *= dice.scale(50, 260)
            shine = shading.glare(dice, depth, self.camera) * gloss * gain * gain
        return shading.photograph(dice, image, gain, shine)

    def _depth(self, shot: _Shot, sensor: str, dice: Dice) -> np.ndarray:
        if sensor == "perfect":
            return shot.depth
        depth, clear = shot.depth, shot.finished("clear")
        if clear.any():
            self._rasteriser.show(shot.opaque)
            depth = self._rasteriser.geometry(shot.lens)[1]
        return measure(dice, sensor, depth, self.camera.fx, shot.finished("shiny"), clear)

    def _shadows(self, shot: _Shot, light: Light) -> np.ndarray:
        lens, depth, items = shot.lens, shot.depth, shot.opaque
        distance = max(float(np.median(depth[::8, ::8])), 0.2)
        target = lens.pose[:3, 3] + distance * lens.pose[:3, 2]
        side = min(self.size)
        focal = side * _LAMP_DISTANCE / (2.4 * distance)
        pose = look_at(target + _LAMP_DISTANCE * unit(light.towards), target)
        lamp = Lens(pose, Camera(focal, focal, side / 2, side / 2), (side, side))
        self._rasteriser.show(i for i in items if i.class_name not in (*STRUCTURE, "gripper"))
        return shading.in_shadow(lens, depth, lamp, self._rasteriser.geometry(lamp)[1])
