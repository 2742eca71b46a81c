"""The frame folder: color/, depth/ and camera.yaml, with optional labels, poses and splits."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from hise_ros.camera.pixels import read_labels
from hise_ros.data.sources.base import Dataset, Loaded, NoSplitError
from hise_ros.data.sources.calibration import read_calibration
from hise_ros.data.sources.image_files import IMAGE_SUFFIXES, Images, load_frame
from hise_ros.data.sources.poses import read_pose
from hise_ros.errors import InputError
from hise_ros.runtime.files import child, natural_order, read_text
from hise_ros.settings.camera import Placing, Reading
from hise_ros.vision.graph import overlap_table
from hise_ros.vision.truth import Truth


class Folder(Dataset):
    options = ("split", "depth_scale", "intrinsics")

    @staticmethod
    def recognises(path: Path) -> bool:
        return child(path, "color").is_dir()

    def __init__(self, path: Path, options: Reading, placing: Placing) -> None:
        super().__init__(path, placing)
        self._color, self._depth, self._instances, self._classes = (
            Images(child(path, name)) for name in ("color", "depth", "instances", "classes")
        )
        self._calibration, self._facts = None, options
        self.has_depth = self._depth.present
        calibration_file = child(path, "camera.yaml")
        if self.has_depth and (calibration_file.exists() or not options.intrinsics):
            self._calibration, stated_scale = read_calibration(calibration_file)
            self._facts = replace(options, depth_scale=options.depth_scale or stated_scale)
        self._poses = child(path, "poses")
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
                word = word.strip(" \"'\u00a0").replace("\\", "/")
                if word not in known and word.lower().endswith(IMAGE_SUFFIXES):
                    word = word.rpartition(".")[0]
                while "/" in word and word not in known and word.lower() not in known:
                    word = word.partition("/")[2]
                if word:
                    names.append(known.get(word) or known.get(word.lower(), word))
        return list(dict.fromkeys(names))

    def load(self, name: str) -> Loaded:
        labelled = name in self._instances.files
        instances = read_labels(self._instances[name]) if labelled else None
        color_path, depth_path = self._color[name], self._depth[name] if self.has_depth else None
        loaded = load_frame(color_path, depth_path, self._calibration, self._facts, instances)
        if instances is not None:
            _check_shape(self._instances[name], instances, loaded.frame.color.shape[:2])
            loaded = loaded._replace(truth=self._truth(name, instances))
        pose_file = self._poses / f"{name}.txt"
        return loaded._replace(pose=read_pose(pose_file)) if pose_file.exists() else loaded

    def _truth(self, name: str, instances: np.ndarray) -> Truth:
        if not self._classes.present:
            return Truth(instances)
        classes = read_labels(self._classes[name])
        _check_shape(self._classes[name], classes, instances.shape)
        if classes.max() >= len(self._class_names):
            raise InputError(
                f"{self._classes[name]}: {self._class_list} has no line {classes.max()}"
            )
        truth = Truth(instances)
        ids = truth.boxes()[0].tolist()
        commonest = overlap_table(truth.compact.instances, len(ids) + 1, classes)[1:].argmax(axis=1)
        names = {i: self._class_names[n] for i, n in zip(ids, commonest, strict=True) if n}
        return Truth(instances, names)


def _check_shape(path: Path, labels: np.ndarray, shape: tuple[int, ...]) -> None:
    if labels.shape != shape:
        raise InputError(f"{path}: labels have shape {labels.shape}, but colour has {shape}")
