"""A frame from the files of its colour, depth and labels."""

from __future__ import annotations

import os
from collections import defaultdict
from pathlib import Path

import numpy as np

from hise_ros.camera.agreement import CLEARLY, ColorEdges, depth_outline, label_outline
from hise_ros.camera.calibration import Calibration, color_camera
from hise_ros.camera.pixels import as_displayed, read_color, read_orientation, read_stored_depth
from hise_ros.camera.units import check_depth_type, to_metres
from hise_ros.data.sources.base import Loaded
from hise_ros.errors import InputError
from hise_ros.runtime.files import reading
from hise_ros.settings.camera import CameraFacts
from hise_ros.vision.frame import Frame

IMAGE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".webp"),
    *(".exr", ".npy", ".pfm"),
)
# Any other file is taken for an image, so that none is passed over in silence.
SIDECARS = (".txt", ".json", ".yaml", ".yml", ".xml", ".xmp", ".csv", ".md", ".db", ".ini", ".log")
HIDDEN = (".", "__MACOSX", "@eaDir")


class Images:
    """The images in a folder and below it, each named by its path there without the suffix."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.present = folder, folder.is_dir()
        self.files: dict[str, list[Path]] = defaultdict(list)
        visited = set()
        for home, folders, files in os.walk(folder, followlinks=True):
            if (real := os.path.realpath(home)) in visited:
                folders.clear()
                continue
            visited.add(real)
            folders[:] = sorted(each for each in folders if not each.startswith(HIDDEN))
            prefix = "".join(f"{part}/" for part in Path(home).relative_to(folder).parts)
            for file in sorted(files):
                stem, suffix = os.path.splitext(file)
                if not file.startswith(HIDDEN) and suffix.lower() not in SIDECARS:
                    self.files[prefix + stem].append(Path(home, file))

    def __getitem__(self, name: str) -> Path:
        found = self.files.get(name, [])
        found = [path for path in found if path.suffix.lower() in IMAGE_SUFFIXES] or found
        if not found:
            raise InputError(f"{self.folder / name}.png: there is no such image")
        if len(found) > 1:
            raise InputError(f"{found[0]} and {found[1].name} are both frame {name}: remove one")
        return found[0]


def load_frame(
    color_path: Path,
    depth_path: Path | None,
    calibration: Calibration | None,
    facts: CameraFacts,
    labels: np.ndarray | None = None,
) -> Loaded:
    """A file that cannot be read raises InputError. One that disagrees only costs the depth."""
    stored = None
    if depth_path:
        stored = read_stored_depth(depth_path)
        with reading(depth_path):
            check_depth_type(stored)
    color = _upright(color_path, stored, labels)
    if stored is None or depth_path is None:
        return Loaded(Frame(color))
    if stored.shape != color.shape[:2]:
        raise InputError(
            f"{depth_path}: depth has shape {stored.shape}, but colour has {color.shape[:2]}"
        )
    try:
        part = "calibration"
        camera, remark = color_camera(calibration, tuple(facts.intrinsics), color.shape[1::-1])
        part = "depth image"
        frame = Frame(color, to_metres(stored, facts.depth_scale), camera)
    except InputError as error:
        return Loaded(Frame(color), refusal=f"{part}: {error}")
    return Loaded(frame, remarks=(remark,) if remark else ())


def _upright(path: Path, depth: np.ndarray | None, labels: np.ndarray | None) -> np.ndarray:
    """Colour as stored or as its EXIF tag turns it, whichever goes with its depth or labels."""
    stored, other = read_color(path), labels if depth is None else depth
    if other is None or (orientation := read_orientation(path)) == 1:
        return stored
    turned = as_displayed(stored, orientation)
    fitting = [color for color in (stored, turned) if color.shape[:2] == other.shape]
    if len(fitting) < 2:
        return fitting[0] if fitting else stored
    outline = None if depth is None else depth_outline(depth.astype(np.float32))
    if outline := outline or (None if labels is None else label_outline(labels)):
        stored_fit, turned_fit = (ColorEdges(color).fit(outline) for color in fitting)
        if max(stored_fit, turned_fit) > CLEARLY * min(stored_fit, turned_fit):
            return stored if stored_fit > turned_fit else turned
    raise InputError(
        f"{path}: its EXIF tag turns it, and its edges do not show whether its depth or labels "
        "are turned too: save it without the tag, the same way up as they are"
    )
