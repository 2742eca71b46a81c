"""The frame folder: color/, depth/ and camera.yaml, with optional labels and splits."""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path

from hise_ros.camera.pixels import read_color, read_depth, read_labels
from hise_ros.data.sources.base import Dataset, Loaded, NoSplitError
from hise_ros.data.sources.calibration import read_calibration
from hise_ros.errors import InputError
from hise_ros.runtime.files import child, read_text, reading
from hise_ros.settings.camera import Reading
from hise_ros.vision.frame import Frame, same_shape
from hise_ros.vision.graph import overlap_table
from hise_ros.vision.truth import Truth

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".webp")


class Images:
    """The image files of one subfolder, by name."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.present = folder, folder.is_dir()
        self.files: dict[str, list[Path]] = defaultdict(list)
        for path in sorted(folder.iterdir()) if self.present else ():
            if path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith("."):
                self.files[path.stem].append(path)

    def __getitem__(self, name: str) -> Path:
        found = self.files.get(name, [])
        if not found:
            raise InputError(f"{self.folder / name}.png: there is no such image")
        if len(found) > 1:
            raise InputError(f"{found[0]} and {found[1].name} are both frame {name}: remove one")
        return found[0]


class Folder(Dataset):
    options = ("split",)

    @staticmethod
    def recognises(path: Path) -> bool:
        return child(path, "color").is_dir()

    def __init__(self, path: Path, options: Reading) -> None:
        self._color, self._depth, self._instances, self._classes = (
            Images(child(path, name)) for name in ("color", "depth", "instances", "classes")
        )
        self._calibration = (
            read_calibration(child(path, "camera.yaml")) if self._depth.present else None
        )
        self.has_depth = self._depth.present
        self._class_list = child(path, "classes.txt")
        lines = read_text(self._class_list).splitlines() if self._classes.present else []
        self._class_names = ["", *(line.strip() for line in lines)]
        self.names = sorted(self._color.files, key=natural_order)
        if options.split:
            self.names = self._listed(child(path, f"{options.split}.txt"))

    def _listed(self, path: Path) -> list[str]:
        """People also list file names, in any case, with comments, quotes or commas."""
        if not path.exists():
            raise NoSplitError(f"{path}: there is no such split list")
        known = {name.lower(): name for name in self.names} | {name: name for name in self.names}
        names = []
        for line in read_text(path).splitlines():
            line = line.strip()
            for word in [line] if line in known else re.split(r"[,;\t]", line.partition("#")[0]):
                word = word.strip(" \"'\u00a0").replace("\\", "/").rpartition("/")[2]
                if word not in known and word.lower().endswith(IMAGE_SUFFIXES):
                    word = word.rpartition(".")[0]
                if word:
                    names.append(known.get(word) or known.get(word.lower(), word))
        return list(dict.fromkeys(names))

    def load(self, name: str) -> Loaded:
        color = read_color(self._color[name])
        height, width = color.shape[:2]
        frame = Frame(color)
        if self._calibration:
            camera, size = self._calibration
            if size != (width, height):
                if not same_shape((width, height), size):
                    raise InputError(
                        f"{self._color[name]}: it is {width}x{height}, but camera.yaml is for "
                        f"{size[0]}x{size[1]}"
                    )
                camera = camera.scaled(width / size[0], height / size[1])
            depth = read_depth(self._depth[name])
            with reading(self._depth[name]):
                frame = Frame(color, depth, camera)
        return frame, self._truth(name, (height, width)) if name in self._instances.files else None

    def _truth(self, name: str, shape: tuple[int, int]) -> Truth:
        instances = read_labels(self._instances[name], shape)
        if not self._classes.present:
            return Truth(instances)
        classes = read_labels(self._classes[name], shape)
        if classes.max() >= len(self._class_names):
            raise InputError(
                f"{self._classes[name]}: {self._class_list} has no line {classes.max()}"
            )
        truth = Truth(instances)
        ids = truth.boxes()[0].tolist()
        commonest = overlap_table(truth.compact.instances, len(ids) + 1, classes)[1:].argmax(axis=1)
        names = {i: self._class_names[n] for i, n in zip(ids, commonest, strict=True) if n}
        return Truth(instances, names)


def natural_order(name: str) -> list[str]:
    """So that frame2 comes before frame10."""
    return [part.zfill(24) if part.isdigit() else part for part in re.split(r"(\d+)", name)]
