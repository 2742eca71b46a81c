"""Textured shapes, built from grids of points. Lengths are in metres, and z is up."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple, TypeAlias

import cv2
import numpy as np

Vector: TypeAlias = Sequence[float] | np.ndarray
Look: TypeAlias = np.ndarray  # uint8 RGB: a colour (3,) or a picture (H, W, 3)

QUARTER = math.pi / 2
_SWATCH = 4  # Columns that a plain colour takes in a shape's texture.


def turn(x: float = 0, y: float = 0, z: float = 0) -> np.ndarray:
    """The rotation about x, then y, then z."""
    cx, cy, cz, sx, sy, sz = (f(a) for f in (math.cos, math.sin) for a in (x, y, z))
    return np.array(
        [
            [cz * cy, cz * sy * sx - sz * cx, cz * sy * cx + sz * sx],
            [sz * cy, sz * sy * sx + cz * cx, sz * sy * cx - cz * sx],
            [-sy, cy * sx, cy * cx],
        ]
    )


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.sqrt((vectors * vectors).sum(-1, keepdims=True)) + 1e-30)


@dataclass(frozen=True, eq=False)
class Patch:
    """Triangles with one look. `uv` runs from 0 to 1 across the picture."""

    points: np.ndarray
    normals: np.ndarray
    uv: np.ndarray
    faces: np.ndarray
    look: Look


Part = list[Patch]


def moved(part: Part, at: Vector = (0, 0, 0), rotation: np.ndarray | None = None) -> Part:
    back = np.eye(3) if rotation is None else rotation.T
    return [replace(p, points=p.points @ back + at, normals=p.normals @ back) for p in part]


@cache
def _lattice(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    uv = np.stack(np.meshgrid(np.linspace(0, 1, columns), np.linspace(1, 0, rows)), -1)
    corner = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    faces = corner + np.array([0, 1, columns + 1, 0, columns + 1, columns])
    return uv.reshape(-1, 2), faces.reshape(-1, 3)


def sheet(grid: np.ndarray, look: Look) -> Part:
    """A smooth surface. Seen from outside, columns run to the right and rows run upwards."""
    up, right = np.gradient(grid, axis=(0, 1))
    normals = unit(np.cross(right, up)) + np.array([0, 0, 1e-3])  # Poles have none of their own.
    return [Patch(grid.reshape(-1, 3), normals.reshape(-1, 3), *_lattice(*grid.shape[:2]), look)]


# Right, up and outward axes of the faces +x, -x, +y, -y, +z and -z.
_FACES = np.array(
    [
        turn(QUARTER, 0, QUARTER).T,
        turn(QUARTER, 0, -QUARTER).T,
        turn(QUARTER, 0, math.pi).T,
        turn(QUARTER).T,
        turn().T,
        turn(math.pi).T,
    ]
).round()


def box(size: Vector, looks: Look | list[Look], at: Vector = (0, 0, 0), bevel: float = 0.0) -> Part:
    """`looks` may list the faces +x, -x, +y, -y, +z and -z. `bevel` rounds the edges."""
    half = np.asarray(size, float) / 2
    bevel = min(bevel, 0.9 * half.min())
    sides, inset = ([-1, -1, 1, 1], [0, 1, -1, 0]) if bevel else ([-1, 1], [0, 0])
    count = len(sides)
    reach = np.abs(_FACES) @ half
    steps = reach[:, :2, None] * sides + bevel * np.array(inset)
    flat = np.empty((6, count, count, 3))
    flat[..., 0], flat[..., 1] = steps[:, 0, None, :], steps[:, 1, :, None]
    flat[..., 2] = reach[:, 2, None, None]
    flat = flat.reshape(6, -1, 3)
    uv = 0.5 + flat[..., :2] / reach[:, None, :2] * (0.5, -0.5)
    points, normals = flat @ _FACES, np.repeat(_FACES[:, 2:], count * count, axis=1)
    if bevel:
        core = np.clip(points, bevel - half, half - bevel)
        normals = unit(points - core)
        points = core + bevel * normals
    faces = _lattice(count, count)[1]
    looks = looks if isinstance(looks, list) else [looks] * 6
    return [Patch(points[i] + at, normals[i], uv[i], faces, looks[i]) for i in range(6)]


def lathe(profile: Sequence[Vector] | np.ndarray, look: Look, sides: int = 16) -> Part:
    """A profile of (radius, height), drawn upwards on the outside, turned about z."""
    radius, height = np.asarray(profile, float).T[:, :, None]
    radius = np.maximum(radius, 1e-5)
    around = np.linspace(0, 2 * math.pi, sides + 1)
    rings = radius * np.cos(around), radius * np.sin(around), height + 0 * around
    return sheet(np.stack(rings, -1), look)


def disc(radius: float, height: float, look: Look, upward: bool = True) -> Part:
    """A lid that shows the middle of the picture."""
    (lid,) = lathe([(radius, height), (0, height)][:: 1 if upward else -1], look)
    return [replace(lid, uv=0.5 + lid.points[:, :2] / radius * (0.5, -0.5))]


def rod(radius: float, low: float, high: float, look: Look, ends: Look | None = None) -> Part:
    ends = look if ends is None else ends
    side = lathe([(radius, low), (radius, high)], look)
    return side + disc(radius, high, ends) + disc(radius, low, ends, upward=False)


def sweep(path: np.ndarray, width: Vector | float, height: Vector | float, look: Look) -> Part:
    """A closed tube along a mostly level path, with these half-widths and half-heights."""
    ahead = unit(np.gradient(path, axis=0))
    side = unit(np.cross([0, 0, 1], ahead))
    across = side * np.reshape(width, (-1, 1))
    upward = np.cross(ahead, side) * np.reshape(height, (-1, 1))
    around = np.linspace(-QUARTER, 3 * QUARTER, 7)[:, None] + math.pi / 6
    rings = path[:, None] + across[:, None] * np.cos(around) + upward[:, None] * np.sin(around)
    tips = path[[0, -1], None] + 0.01 * (rings[[0, -1]] - path[[0, -1], None])
    return sheet(np.concatenate([tips[:1], rings, tips[1:]]), look)


def line(xs: Vector, ys: Vector | float = 0.0, zs: Vector | float = 0.0) -> np.ndarray:
    return np.stack(np.broadcast_arrays(xs, ys, zs), -1).astype(float)


def arc(radius_x: float, radius_y: float, start: float, end: float, steps: int = 9) -> np.ndarray:
    angles = np.linspace(start, end, steps)
    return line(radius_x * np.cos(angles), radius_y * np.sin(angles))


class Solid(NamedTuple):
    """What a shape collides as: a box, cylinder, ellipsoid, or the hull of its mesh."""

    form: str
    size: np.ndarray
    centre: np.ndarray


@dataclass(frozen=True, eq=False)
class Shape:
    """One mesh, centred on its bounding box. `finish` is matt, glossy, shiny or clear."""

    mesh: Patch
    size: np.ndarray
    solids: tuple[Solid, ...]
    finish: str


def shape(part: Part, finish: str = "matt", form: str = "box") -> Shape:
    """Join patches into one mesh with one texture."""
    points = np.concatenate([patch.points for patch in part])
    low, high = points.min(0), points.max(0)
    texture, uv = _atlas(part)
    starts = np.cumsum([0, *(len(patch.points) for patch in part)])
    faces = np.concatenate([patch.faces + starts[i] for i, patch in enumerate(part)])
    normals = np.concatenate([patch.normals for patch in part])
    mesh = Patch(points - (low + high) / 2, normals, uv, faces, texture)
    return Shape(mesh, high - low, (Solid(form, high - low, np.zeros(3)),), finish)


def assembly(pieces: Sequence[Part], finish: str = "matt") -> Shape:
    """A hollow shape, which collides as the bounding boxes of its pieces."""
    corners = [np.concatenate([patch.points for patch in piece]) for piece in pieces]
    low, high = (np.array([end(each, 0) for each in corners]) for end in (np.min, np.max))
    centres = (low + high - low.min(0) - high.max(0)) / 2
    solids = tuple(Solid("box", *each) for each in zip(high - low, centres, strict=True))
    return replace(shape([patch for piece in pieces for patch in piece], finish), solids=solids)


def _atlas(part: Part) -> tuple[np.ndarray, np.ndarray]:
    """The looks side by side, and every point's place among them."""
    looks = {id(patch.look): patch.look for patch in part}
    height = max((len(look) for look in looks.values() if look.ndim == 3), default=_SWATCH)
    tiles, spans, left = [], {}, 0
    for key, look in looks.items():
        if look.ndim == 1:
            tiles.append(np.broadcast_to(look, (height, _SWATCH, 3)))
            spans[key] = (left + _SWATCH / 2, height / 2), (0, 0)
        else:
            tiles.append(cv2.resize(look, (look.shape[1], height)))
            spans[key] = (left + 1.5, 1.5), (look.shape[1] - 3, height - 3)
        left += tiles[-1].shape[1]
    uv = np.concatenate([p.uv * spans[id(p.look)][1] + spans[id(p.look)][0] for p in part])
    return np.ascontiguousarray(np.hstack(tiles)), uv / (left, height)
