"""Colour, depth and instance images of a scene, drawn by MuJoCo."""

from __future__ import annotations

import atexit
import threading
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from hise_ros.errors import InputError
from hise_ros.training.rendering.physics import quaternion
from hise_ros.training.rendering.scene import Item
from hise_ros.training.rendering.simulator import NO_OPENGL, mujoco
from hise_ros.vision.frame import Camera

_OVERSAMPLING = 2
_NEAR, _FAR = 0.04, 20.0
_SHOWN, _HIDDEN = 0, 5  # MuJoCo's groups of geoms.
# Specular strength, shininess and opacity.
_FINISHES = {
    "matt": (0.04, 0.1, 1),
    "glossy": (0.3, 0.4, 1),
    "shiny": (0.9, 0.25, 1),
    "clear": (1, 0.4, 0.4),
}


class Lens(NamedTuple):
    """`pose` takes the optical frame to the world, and `size` is (W, H)."""

    pose: np.ndarray
    camera: Camera
    size: tuple[int, int]


class Light(NamedTuple):
    towards: np.ndarray
    strength: float


@cache
def _gl_context(thread: int) -> mujoco.GLContext:
    """Kept, since a new context takes 0.1 s to compile its shaders."""
    context = mujoco.GLContext(1, 1)
    atexit.register(context.free)
    return context


class Rasteriser:
    """Holds the items' meshes. Their poses are read again at every `show`."""

    def __init__(self, items: Iterable[Item], size: tuple[int, int]) -> None:
        self.items = list(items)
        self._model = _compile(self.items, _OVERSAMPLING * max(size))
        self._data = mujoco.MjData(self._model)
        self._scene = mujoco.MjvScene(self._model, len(self.items) + 1)
        for flag in ("SHADOW", "REFLECTION", "SKYBOX", "HAZE"):
            self._scene.flags[getattr(mujoco.mjtRndFlag, f"mjRND_{flag}")] = False
        try:
            self._gl = _gl_context(threading.get_ident())
            self._gl.make_current()
            self._context = mujoco.MjrContext(self._model, mujoco.mjtFontScale.mjFONTSCALE_50)
        except (mujoco.FatalError, RuntimeError, ImportError) as error:
            raise InputError(f"{NO_OPENGL} ({error})") from error
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._ids = np.zeros(1, np.uint16)

    def close(self) -> None:
        self._gl.make_current()
        self._context.free()

    def show(self, items: Iterable[Item]) -> None:
        """Choose what the next images hold."""
        shown = set(items)
        self._model.geom_group[:] = [_SHOWN if each in shown else _HIDDEN for each in self.items]
        self._data.mocap_pos[:] = [item.centre for item in self.items]
        self._data.mocap_quat[:] = quaternion(np.array([item.rotation for item in self.items]))
        mujoco.mj_kinematics(self._model, self._data)
        viewer = mujoco.MjvOption(), None, mujoco.MjvCamera(), mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(self._model, self._data, *viewer, self._scene)
        self._ids = np.array([0, *(each.id for each in self.items if each in shown)], np.uint16)

    def geometry(self, lens: Lens) -> tuple[np.ndarray, np.ndarray]:
        """The instance and the depth at each pixel's centre. Both are 0 where there is nothing."""
        code, buffer = self._draw(lens, lens.size, labels=True)
        instances = self._ids.take(code[..., 0] + (code[..., 1].astype(np.uint16) << 8))
        depth = _NEAR / (1 - buffer * np.float32(1 - _NEAR / _FAR))
        depth[instances == 0] = 0
        return instances, depth

    def colour(self, lens: Lens, ambient: float, lights: Sequence[Light]) -> np.ndarray:
        self._scene.nlight = len(lights)
        for light, lamp in zip(lights, self._scene.lights, strict=False):
            lamp.type, lamp.headlight = mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, False
            lamp.dir[:], lamp.castshadow = -light.towards, False
            lamp.ambient[:] = ambient / len(lights)
            lamp.diffuse[:] = lamp.specular[:] = light.strength
        width, height = (_OVERSAMPLING * side for side in lens.size)
        image = self._draw(lens, (width, height), labels=False)[0]
        return cv2.resize(image, lens.size, interpolation=cv2.INTER_AREA)

    def _draw(
        self, lens: Lens, size: tuple[int, int], labels: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        pose, camera, (width, height) = lens
        for eye in self._scene.camera:
            eye.pos[:], eye.forward[:], eye.up[:] = pose[:3, 3], pose[:3, 2], -pose[:3, 1]
            eye.frustum_near, eye.frustum_far = _NEAR, _FAR
            eye.frustum_top = _NEAR * (camera.cy + 0.5) / camera.fy
            eye.frustum_bottom = eye.frustum_top - _NEAR * height / camera.fy
            eye.frustum_width = _NEAR * width / 2 / camera.fx
            eye.frustum_center = _NEAR * (width / 2 - camera.cx - 0.5) / camera.fx
        self._scene.flags[mujoco.mjtRndFlag.mjRND_SEGMENT] = labels
        self._scene.flags[mujoco.mjtRndFlag.mjRND_IDCOLOR] = labels
        image, buffer = np.empty((*size[::-1], 3), np.uint8), np.empty(size[::-1], np.float32)
        viewport = mujoco.MjrRect(0, 0, *size)
        self._gl.make_current()
        mujoco.mjr_render(viewport, self._scene, self._context)
        mujoco.mjr_readPixels(image, buffer if labels else None, viewport, self._context)
        return image[::-1], buffer[::-1]


def _compile(items: Sequence[Item], side: int) -> mujoco.MjModel:
    spec = mujoco.MjSpec()
    spec.visual.global_.offwidth = spec.visual.global_.offheight = side
    spec.visual.quality.offsamples = spec.visual.quality.shadowsize = 0
    spec.visual.quality.numslices = spec.visual.quality.numstacks = 4
    spec.compiler.usethread = False
    names = {shape: f"shape{n}" for n, shape in enumerate(dict.fromkeys(i.shape for i in items))}
    for shape, name in names.items():
        mesh = spec.add_mesh(name=name, inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL)
        mesh.uservert, mesh.userface = shape.mesh.points.ravel(), shape.mesh.faces.ravel()
        mesh.usernormal, mesh.usertexcoord = shape.mesh.normals.ravel(), shape.mesh.uv.ravel()
        height, width = shape.mesh.look.shape[:2]
        texture = spec.add_texture(name=name, type=mujoco.mjtTexture.mjTEXTURE_2D, nchannel=3)
        texture.width, texture.height, texture.data = width, height, shape.mesh.look.tobytes()
        material = spec.add_material(name=name)
        material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
        material.specular, material.shininess, material.rgba[3] = _FINISHES[shape.finish]
    for item in items:
        name = names[item.shape]
        spec.worldbody.add_body(mocap=True).add_geom(
            type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name, material=name, contype=0, conaffinity=0
        )
    return spec.compile()
