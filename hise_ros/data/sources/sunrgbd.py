"""SUN RGB-D's own tree, or any part of it down to one frame's folder."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from hise_ros.camera.pixels import read_color, read_image, to_metres
from hise_ros.data.sources.base import Dataset, Loaded
from hise_ros.data.sources.calibration import camera_from_matrix
from hise_ros.data.sources.folder import Images
from hise_ros.data.sources.splits import find_beside, read_variable
from hise_ros.errors import InputError
from hise_ros.runtime.files import read_text, reading
from hise_ros.settings.camera import Reading
from hise_ros.vision.frame import Frame
from hise_ros.vision.truth import Truth

SENSORS = ("kv1", "kv2", "realsense", "xtion")
SPLIT_FILES = ("allsplit.mat", "SUNRGBDtoolbox/traintestSUNRGBD/allsplit.mat")
# The deepest official frames lie 6 folders below the top.
MAX_NESTING = 8


class SunRgbd(Dataset):
    options = ("split", "splits_file", "sensor", "raw_depth")

    @staticmethod
    def recognises(path: Path) -> bool:
        return any(_frame_folders(path))

    def __init__(self, path: Path, options: Reading) -> None:
        path = Path(os.path.abspath(path))
        folders = list(_frame_folders(path))
        if options.sensor:
            folders = [
                each for each in folders if _official_name(each).startswith(options.sensor + "/")
            ]
        if options.split:
            splits = find_beside(path, options.splits_file, *SPLIT_FILES)
            listed = {
                _official_name(Path(str(each)))
                for each in read_variable(splits, f"all{options.split}")
            } - {""}
            folders = [each for each in folders if _official_name(each) in listed]
        self._folders = {
            each.relative_to(path).as_posix() if each != path else each.name: each
            for each in folders
        }
        self._raw_depth, self.names = options.raw_depth, list(self._folders)

    def load(self, name: str) -> Loaded:
        folder = self._folders[name]
        color = read_color(_only_image(folder / "image"))
        filled = not self._raw_depth and (folder / "depth_bfx").is_dir()
        depth_path = _only_image(folder / ("depth_bfx" if filled else "depth"))
        stored, text = read_image(depth_path), read_text(folder / "intrinsics.txt")
        with reading(folder / "intrinsics.txt"):
            words = re.findall(r"[^\s,;\[\]\"]+", re.sub(r"[#%].*", "", text))
            camera = camera_from_matrix([float(word) for word in words])
        with reading(depth_path):
            rotated = (stored >> 3) | (stored << 13) if stored.dtype == np.uint16 else stored
            frame = Frame(color, to_metres(rotated), camera)
        annotation = folder / "annotation2Dfinal" / "index.json"
        return frame, _read_polygons(annotation, color.shape[:2]) if annotation.exists() else None


def _frame_folders(path: Path, nesting: int = 0) -> Iterator[Path]:
    if (path / "image").is_dir() and (
        (path / "intrinsics.txt").exists() or (path / "depth").is_dir()
    ):
        yield path
    elif path.is_dir() and nesting < MAX_NESTING:
        for folder in sorted(path.iterdir()):
            if not folder.name.startswith((".", "__MACOSX")):
                yield from _frame_folders(folder, nesting + 1)


def _official_name(folder: Path) -> str:
    """The path from the sensor's folder down, which is the same on every machine."""
    starts = [index for index, part in enumerate(folder.parts) if part in SENSORS]
    return "/".join(folder.parts[starts[-1] :]) if starts else ""


def _only_image(folder: Path) -> Path:
    images = Images(folder)
    if len(images.files) != 1:
        raise InputError(f"{folder}: expected one image, but found {len(images.files)}")
    return images[next(iter(images.files))]


def _read_polygons(path: Path, shape: tuple[int, ...]) -> Truth:
    """Each polygon is an instance. They overlap, so small ones are painted over large ones."""
    text, polygons = read_text(path), []
    with reading(path):
        try:
            annotation = json.loads(text)
            for polygon in annotation["frames"][0]["polygon"]:
                # The vertices are MATLAB's, counted from 1.
                corners = np.column_stack([polygon["x"], polygon["y"]]).astype(float) - 1
                if len(corners) >= 3 and (described := annotation["objects"][polygon["object"]]):
                    polygons.append(
                        (corners.round().clip(-1e5, 1e5).astype(np.int32), str(described["name"]))
                    )
        except (ValueError, LookupError, TypeError) as error:
            raise InputError(
                f"the annotation is broken ({type(error).__name__}: {error})"
            ) from error
    polygons.sort(key=lambda polygon: -cv2.contourArea(polygon[0]))
    instances = np.zeros(shape, np.uint16)
    for instance, (corners, _) in enumerate(polygons, start=1):
        cv2.fillPoly(instances, [corners], (instance,))
    return Truth(instances, {i: name for i, (_, name) in enumerate(polygons, start=1)})
