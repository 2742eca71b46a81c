"""Labelled RGB-D frames of made-up scenes. Only this package imports MuJoCo."""

from hise_ros.training.rendering.catalogue import make_scene
from hise_ros.training.rendering.physics import rests_on, settle
from hise_ros.training.rendering.scene import Item, Scene
from hise_ros.training.rendering.studio import Studio, View
from hise_ros.training.rendering.viewpoints import camera_path, look_at

__all__ = [
    "Item",
    "Scene",
    "Studio",
    "View",
    "camera_path",
    "look_at",
    "make_scene",
    "rests_on",
    "settle",
]
