"""The user's own meshes and photographs."""

from __future__ import annotations

import logging
from collections.abc import Collection
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hise_ros.errors import InputError
from hise_ros.runtime.files import child, reading
from hise_ros.settings.rendering import METRES_IN
from hise_ros.training.rendering.meshes import Look, Part, Patch, Shape, moved, shape, unit
from hise_ros.training.rendering.painting import Painter

if TYPE_CHECKING:
    from trimesh import Trimesh

PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff")
MESH_SUFFIXES = (".stl", ".obj", ".ply", ".glb")
MOST_MESHES, MOST_BYTES = 2000, 200 * 2**20
SHORTEST, LONGEST = 0.005, 0.6  # Metres, along a part's longest side.
MOST_TRIANGLES = 4000  # Finer meshes are simplified.
_TEXTURE_SIDE = 256
_UNPAINTED = np.zeros(3, np.uint8)


@dataclass(frozen=True, eq=False)
class OwnPart:
    """Makes shapes of a mesh. Where its file gives no colour, each scene draws one."""

    patches: Part
    unpainted: tuple[bool, ...]

    def __call__(self, p: Painter) -> Shape:
        metal = all(self.unpainted) and p.chance(0.4)
        colour = p.neutral() if metal else p.colour()
        patches = [
            replace(patch, look=colour) if bare else patch
            for patch, bare in zip(self.patches, self.unpainted, strict=True)
        ]
        return shape(patches, "shiny" if metal else p.pick(["matt", "glossy"]), "mesh")


def photo_files(folder: Path) -> list[Path]:
    """Of a frame folder, only the colour images."""
    colour = child(folder, "color")
    return _files(colour if colour.is_dir() else folder, PHOTO_SUFFIXES)


def mesh_files(folder: Path) -> list[Path]:
    files = _files(folder, MESH_SUFFIXES)
    if len(files) > MOST_MESHES:
        raise InputError(f"{folder} holds {len(files)} meshes, and the limit is {MOST_MESHES}")
    return files


def read_part(path: Path, mesh_unit: str = "m") -> OwnPart:
    """One file is one object, however many pieces it holds."""
    with reading(path):
        pieces = _load(path)
        low = np.min([piece.bounds[0] for piece in pieces], axis=0)
        extent = np.max([piece.bounds[1] for piece in pieces], axis=0) - low
        _check_length(extent.max(), mesh_unit)
    scale, patches = METRES_IN[mesh_unit], [_patch(piece, low) for piece in pieces]
    patches = _simplified(patches, extent.max())
    # Longest side along x and shortest along z, as the generated things lie.
    lying = np.eye(3)[np.argsort(-extent, kind="stable")]
    lying[2] *= np.linalg.det(lying)
    patches = moved([replace(each, points=each.points * scale) for each in patches], rotation=lying)
    millimetres = " x ".join(f"{side:.0f}" for side in extent * scale * 1000)
    logging.getLogger(__name__).info("%s measures %s mm", path.name, millimetres)
    return OwnPart(patches, tuple(patch.look is _UNPAINTED for patch in patches))


def _files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    if not folder.is_dir():
        raise InputError(f"{folder}: there is no such folder")
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in suffixes and not path.name.startswith(".") and path.is_file()
    ]
    if not files:
        raise InputError(f"{folder} holds no file that ends in {', '.join(suffixes)}")
    return files


def _load(path: Path) -> list[Trimesh]:
    try:
        import trimesh
    except ModuleNotFoundError as error:
        raise InputError("meshes need trimesh: run pip install '.[render]'") from error
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"it is over the limit of {MOST_BYTES >> 20} MB: export it more coarsely")
    kind, beside = path.suffix.lower()[1:], trimesh.resolvers.FilePathResolver(str(path))
    data = BytesIO(_tidied(path.read_bytes(), kind))
    try:
        found = trimesh.load_scene(data, kind, beside, process=False).dump()
    except Exception as error:  # Its readers share no narrower base.
        raise InputError(f"it is damaged, or not a mesh ({error})") from error
    pieces = [each for each in found if isinstance(each, trimesh.Trimesh) and len(each.faces)]
    if not all(each.faces.max() < len(each.vertices) for each in pieces):
        raise InputError("its faces name points that it lacks")
    if not all(np.isfinite(each.vertices).all() for each in pieces):
        raise InputError("some of its points are not numbers")
    if not sum(each.area for each in pieces):
        raise InputError("it holds no triangles: it is damaged, empty or a point cloud")
    return pieces


def _tidied(data: bytes, kind: str) -> bytes:
    """trimesh skips a line that starts with a byte order mark or a space, and shifts the rest."""
    if kind != "obj" and not (data.startswith(b"solid") and b"endsolid" in data[-200:]):
        return data
    lines = data.decode("utf-8-sig", errors="replace").replace("\t", " ").splitlines()
    return "\n".join(map(str.strip, lines)).encode()


def _check_length(length: float, mesh_unit: str) -> None:
    fitting = [name for name, metres in METRES_IN.items() if SHORTEST <= length * metres <= LONGEST]
    if mesh_unit not in fitting:
        hint = f": set --mesh-unit to {' or '.join(fitting)}" if fitting else ""
        raise InputError(
            f"it is {length:g} {mesh_unit} long, and parts must be from "
            f"{SHORTEST * 1000:g} to {LONGEST * 1000:g} mm{hint}"
        )


def _patch(piece: Trimesh, origin: np.ndarray) -> Patch:
    """Three points for each triangle, so that machined edges stay sharp."""
    visual: Any = piece.visual  # Which attributes it has depends on its `kind`.
    corners, look = np.asarray(piece.triangles) - origin, _look(visual)
    uv = np.zeros((len(corners), 3, 2))
    if look.ndim == 3:
        uv = visual.uv[piece.faces] * (1, -1)
        uv = np.clip(uv - np.floor(uv.mean(axis=1, keepdims=True)), 0, 1)
    return _soup(corners, uv, look)


def _soup(corners: np.ndarray, uv: np.ndarray, look: Look) -> Patch:
    normals = unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    faces = np.arange(3 * len(corners)).reshape(-1, 3)
    return Patch(corners.reshape(-1, 3), normals.repeat(3, axis=0), uv.reshape(-1, 2), faces, look)


def _look(visual: Any) -> Look:
    if visual.kind in ("face", "vertex"):
        return np.array(visual.main_color[:3], np.uint8)
    if visual.kind != "texture":
        return _UNPAINTED
    material = visual.material
    image = getattr(material, "image", None) or getattr(material, "baseColorTexture", None)
    if image is None:
        return np.array(material.main_color[:3], np.uint8)
    if visual.uv is None or max(image.size) <= 2:  # trimesh's stand-in for a missing picture.
        return _UNPAINTED
    return np.array(image.convert("RGB").resize((_TEXTURE_SIDE,) * 2))


def _simplified(patches: Part, length: float) -> Part:
    """Snap points to ever coarser grids until few triangles are left, then give each two sides.

    Exported meshes often face inwards in places, and the back of a triangle is not drawn.
    """
    cells = 512.0
    while sum(len(patch.faces) for patch in patches) > MOST_TRIANGLES:
        patches, cells = [_snapped(patch, length / cells) for patch in patches], cells / 1.3
    two_sided = []
    for patch in patches:
        corners, uv = patch.points[patch.faces], patch.uv[patch.faces]
        both = np.r_[corners, corners[:, ::-1]], np.r_[uv, uv[:, ::-1]]
        two_sided.append(_soup(*both, patch.look))
    return two_sided


def _snapped(patch: Patch, step: float) -> Patch:
    keys = (patch.points // step).astype(np.int64) @ (1, 1 << 12, 1 << 24)
    _, cell, counts = np.unique(keys, return_inverse=True, return_counts=True)
    means = np.stack([np.bincount(cell, axis) / counts for axis in patch.points.T], -1)
    triangles = cell.reshape(-1, 3)
    kept = (triangles != np.roll(triangles, 1, axis=1)).all(axis=1)
    return _soup(means[triangles[kept]], patch.uv[patch.faces[kept]], patch.look)
