"""Letting things fall, and finding what rests on what."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from hise_ros.training.rendering.scene import STRUCTURE, Item, Scene
from hise_ros.training.rendering.simulator import mujoco

_STEP_SECONDS, _STEPS = 0.005, 130
_NEARBY = 0.25
_THINNEST = 0.004
_HULL_POINTS = 40
_MEMORY = 1 << 26
_TOUCHING = 0.004
_LEAST_LIFT = 0.5  # The upward share of a contact's normal, for it to bear weight.


def quaternion(rotation: np.ndarray) -> np.ndarray:
    """In MuJoCo's order: w, x, y, z."""
    return np.roll(Rotation.from_matrix(rotation).as_quat(), 1, axis=-1)


@contextmanager
def _quietly() -> Iterator[None]:
    """MuJoCo restarts a fall that blows up, and would say so in a file in the working directory."""
    former = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(logging.getLogger(__name__).debug)
    try:
        yield
    finally:
        mujoco.set_mju_user_warning(former)


@_quietly()
def settle(scene: Scene, loose: Sequence[Item]) -> None:
    """Drop these items onto the rest, which stay still."""
    if not loose:
        return
    low = np.min([item.centre - item.reach for item in loose], axis=0) - _NEARBY
    high = np.max([item.centre + item.reach for item in loose], axis=0) + _NEARBY
    spec = mujoco.MjSpec()
    spec.option.timestep, spec.option.iterations, spec.option.tolerance = _STEP_SECONDS, 12, 1e-4
    spec.option.solver = mujoco.mjtSolver.mjSOL_CG
    spec.memory = _MEMORY
    for item in loose:
        _add_body(spec, item).add_freejoint()
    for item in scene.items.values():
        near = (item.centre + item.reach > low).all() and (item.centre - item.reach < high).all()
        if near and item not in loose:
            _add_body(spec, item)
    model = spec.compile()
    data = mujoco.MjData(model)
    for _ in range(_STEPS // 5):
        mujoco.mj_step(model, data, 5)
        data.qvel *= 0.85  # Or round things would roll for ever, and fast ones pass through walls.
    for item, pose in zip(loose, data.qpos.reshape(-1, 7), strict=True):
        item.centre = pose[:3].copy()
        item.rotation = Rotation.from_quat(np.roll(pose[3:], -1)).as_matrix()


def rests_on(scene: Scene) -> dict[int, set[int]]:
    """For each item's id, the ids of those that bear it. Things touch by their `solids`."""
    items, spec = list(scene.items.values()), mujoco.MjSpec()
    spec.memory, spec.default.geom.margin = _MEMORY, _TOUCHING / 2
    for item in items:
        body = _add_body(spec, item)
        if item.class_name not in STRUCTURE:
            body.add_freejoint()
    model = spec.compile()
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    mujoco.mj_collision(model, data)
    bearers: dict[int, set[int]] = {item.id: set() for item in items}
    pairs, contacts = model.geom_bodyid[data.contact.geom] - 1, data.contact
    for pair, lift, gap in zip(pairs, contacts.frame[:, 2], contacts.dist, strict=True):
        lower, upper = (items[index] for index in pair[:: 1 if lift > 0 else -1])
        # The boxes of two flat things that lie side by side can overlap.
        level = gap < -_TOUCHING / 2 and upper.bottom < lower.bottom + _TOUCHING
        if abs(lift) > _LEAST_LIFT and not level:
            bearers[upper.id].add(lower.id)
    return bearers


def _is_flat(points: np.ndarray) -> bool:
    return np.linalg.eigvalsh(np.cov(points.T))[0] < (_THINNEST / 10) ** 2


def _add_body(spec: mujoco.MjSpec, item: Item) -> mujoco.MjsBody:
    body = spec.worldbody.add_body(pos=item.centre, quat=quaternion(item.rotation))
    for form, size, centre in item.shape.solids:
        geom = body.add_geom(pos=centre, solref=(2 * _STEP_SECONDS, 1), friction=(0.6, 0, 0))
        half = np.maximum(size, _THINNEST) / 2
        if form == "mesh" and _is_flat(item.shape.mesh.points):
            form = "box"
        elif form == "mesh":
            geom.meshname = name = str(id(item.shape))
            if spec.mesh(name) is None:
                hull = item.shape.mesh.points[
                    ConvexHull(item.shape.mesh.points, qhull_options="QJ").vertices
                ]
                spec.add_mesh(name=name, uservert=hull.ravel(), maxhullvert=_HULL_POINTS)
        geom.type = getattr(mujoco.mjtGeom, f"mjGEOM_{form.upper()}")
        geom.size = (half[0], half[2], 0) if form == "cylinder" else half
    return body
