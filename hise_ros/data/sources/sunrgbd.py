"""SUN RGB-D's own tree, or any part of it down to one frame's folder."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from hise_ros.camera.pixels import read_color, read_image
from hise_ros.camera.units import MILLIMETRES_PER_METRE, to_metres
from hise_ros.data.sources.base import Dataset, Loaded
from hise_ros.data.sources.calibration import calibration_from_matrix
from hise_ros.data.sources.image_files import Images
from hise_ros.data.sources.poses import read_numbers
from hise_ros.data.sources.splits import find_beside, read_variable
from hise_ros.errors import InputError
from hise_ros.runtime.files import reading
from hise_ros.settings.camera import Placing, Reading
from hise_ros.vision.frame import Camera, Frame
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

    def __init__(self, path: Path, options: Reading, placing: Placing) -> None:
        super().__init__(path, placing)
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
        stored, numbers = read_image(depth_path), read_numbers(folder / "intrinsics.txt")
        with reading(folder / "intrinsics.txt"):
            camera = Camera(*calibration_from_matrix(numbers).matrix)
        with reading(depth_path):
            rotated = (stored >> 3) | (stored << 13) if stored.dtype == np.uint16 else stored
            frame = Frame(color, to_metres(rotated, MILLIMETRES_PER_METRE), camera)
        annotation = folder / "annotation2Dfinal" / "index.json"
        truth = _read_polygons(annotation, color.shape[:2]) if annotation.exists() else None
        return Loaded(frame, truth)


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
    with reading(path):
        # The official files have stray backslashes and bytes, and no name needs either.
        text = path.read_text(encoding="utf-8-sig", errors="replace").replace("\\", "")
        try:
            polygons = list(_named_polygons(json.loads(text, strict=False)))
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise InputError(
                f"the annotation is broken ({type(error).__name__}: {error})"
            ) from error
    polygons.sort(key=lambda polygon: -cv2.contourArea(polygon[0]))
    instances = np.zeros(shape, np.uint16)
    for instance, (corners, _) in enumerate(polygons, start=1):
        cv2.fillPoly(instances, [corners], (instance,))
    return Truth(instances, {i: name for i, (_, name) in enumerate(polygons, start=1)})


def _named_polygons(annotation: Any) -> Iterator[tuple[np.ndarray, str]]:
    """Some official polygons have no object, or too few corners."""
    objects = dict(enumerate(annotation["objects"]))
    for polygon in annotation["frames"][0]["polygon"]:
        described = objects.get(polygon["object"])
        if described and np.size(polygon["x"]) == np.size(polygon["y"]) >= 3:
            # The vertices are MATLAB's, counted from 1.
            corners = np.column_stack([polygon["x"], polygon["y"]]).astype(float) - 1
            # Labellers numbered things, as in wall1.
            name = re.sub(r"[\s_]*\d+$", "", str(described["name"]))
            yield corners.round().clip(-1e5, 1e5).astype(np.int32), name
