"""Frames of one scene."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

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


class Studio:
    """Renders a scene from any pose. Use it in a `with` block, on one thread."""

    def __init__(self, scene: Scene, size: tuple[int, int] = (512, 384), seed: int = 0) -> None:
        self.scene, self.size, self.camera = scene, size, camera_for(size)
        hand = furniture.gripper(Painter((), seed))
        self._gripper = Item(_GRIPPER_ID, "gripper", hand, np.zeros(3), np.eye(3))
        self._rasteriser = Rasteriser([*scene.items.values(), self._gripper], size)

    def __enter__(self) -> Studio:
        return self

    def __exit__(self, *_: object) -> None:
        self._rasteriser.close()

    def random_view(self, dice: Dice, sensor: str) -> View:
        """From a new place, under new lights, and sometimes past a gripper."""
        items = list(self.scene.items.values())
        with_gripper = self.scene.focus.distance[0] < 1 and dice.chance(0.1)
        for _ in range(_POSE_TRIES):
            lens = Lens(random_pose(self.scene, dice), self.camera, self.size)
            shown = [*items, self._held(dice, lens.pose)] if with_gripper else items
            self._rasteriser.show(shown)
            instances, depth = self._rasteriser.geometry(lens)
            if self._is_open(instances, depth):
                break
        lighting = Lighting.random(dice, self.scene.focus.swing)
        return self._finish(dice, lens, shown, instances, depth, lighting, sensor)

    def _is_open(self, instances: np.ndarray, depth: np.ndarray) -> bool:
        """Whether the camera stands clear of the furniture, and sees a few things."""
        instances, depth = instances[::8, ::8], depth[::8, ::8]
        blocked = (depth < 0.45 * self.scene.focus.distance[0]) & (instances != _GRIPPER_ID)
        return blocked.mean() < 0.03 and len(np.unique(instances)) > 5

    def _held(self, dice: Dice, pose: np.ndarray) -> Item:
        side = turn(z=dice.pick([0, 0, dice.angle()]))
        offset = side @ (dice.about(0.02), dice.between(0.06, 0.09), dice.between(0.06, 0.13))
        self._gripper.centre = pose[:3, :3] @ offset + pose[:3, 3]
        self._gripper.rotation = pose[:3, :3] @ side @ turn(dice.between(0, 0.25))
        return self._gripper

    def _finish(
        self,
        dice: Dice,
        lens: Lens,
        shown: list[Item],
        instances: np.ndarray,
        depth: np.ndarray,
        lighting: Lighting,
        sensor: str,
    ) -> View:
        def where(items: list[Item]) -> np.ndarray:
            chosen = np.zeros(max(item.id for item in shown) + 1, bool)
            chosen[[item.id for item in items]] = True
            return chosen.take(instances)

        image = self._rasteriser.colour(lens, lighting.ambient, lighting.lights)
        objects = instances * where([item for item in shown if item.class_name == "object"])
        patchy = np.clip(1 + 0.6 * dice.noise(depth.shape, 25), 0, 1.6)
        gain = 1 - lighting.seams * patchy * shading.seams(objects, depth)
        gain /= 1 + 1.5 * lighting.crevices * shading.occlusion(depth, lens.camera)
        opaque = [item for item in shown if item.shape.finish != "clear"]
        shadows = self._shadows(lens, depth, opaque, lighting.lights[0])
        gain *= 1 - lighting.shadow * shading.blur(shadows, lighting.softness)
        shine = np.zeros_like(gain)
        if dice.chance(lighting.glare):
            matt = where([item for item in shown if item.shape.finish == "matt"])
            gloss = np.where(matt, np.float32(0.15), np.float32(1)) * dice.scale(50, 260)
            shine = shading.glare(dice, depth, lens.camera) * gloss * gain * gain
        colour = shading.photograph(dice, image, gain, shine)

        if sensor != "perfect":
            clear = ~where(opaque)
            if clear.any():
                self._rasteriser.show(opaque)
                depth = self._rasteriser.geometry(lens)[1]
            shiny = where([item for item in shown if item.shape.finish == "shiny"])
            depth = measure(dice, sensor, depth, lens.camera.fx, shiny, clear)
        truth = Truth(instances, {item.id: item.class_name for item in shown})
        return View(Frame(colour, depth, lens.camera), truth, lens.pose)

    def _shadows(
        self, lens: Lens, depth: np.ndarray, items: list[Item], light: Light
    ) -> np.ndarray:
        distance = max(float(np.median(depth[::8, ::8])), 0.2)
        target = lens.pose[:3, 3] + distance * lens.pose[:3, 2]
        side = min(self.size)
        focal = side * _LAMP_DISTANCE / (2.4 * distance)
        pose = look_at(target + _LAMP_DISTANCE * unit(light.towards), target)
        lamp = Lens(pose, Camera(focal, focal, side / 2, side / 2), (side, side))
        self._rasteriser.show(i for i in items if i.class_name not in (*STRUCTURE, "gripper"))
        return shading.in_shadow(lens, depth, lamp, self._rasteriser.geometry(lamp)[1])
