"""NYU Depth v2's nyu_depth_v2_labeled.mat, cut to its usual 560x425."""

from __future__ import annotations

from pathlib import Path

import h5py
import numpy as np

from hise_ros.data.sources.base import Dataset, Loaded
from hise_ros.data.sources.splits import find_beside, read_variable
from hise_ros.errors import InputError
from hise_ros.runtime.files import child, reading, starts_with
from hise_ros.settings.camera import Placing, Reading
from hise_ros.vision.frame import Camera, Frame
from hise_ros.vision.truth import Truth

FILE_NAME = "nyu_depth_v2_labeled.mat"
ROWS, COLUMNS = slice(45, 470), slice(40, 600)
CAMERA = Camera(518.8579, 519.4696, 325.5824 - COLUMNS.start, 253.7362 - ROWS.start)
# Enough for scoring, should a file have no list of names.
STRUCTURE_LABELS = {4: "ceiling", 11: "floor", 21: "wall"}


class Nyu(Dataset):
    options = ("split", "splits_file", "raw_depth")

    @staticmethod
    def recognises(path: Path) -> bool:
        return starts_with(path, b"MATLAB 7.3", b"\x89HDF") or child(path, FILE_NAME).is_file()

    def __init__(self, path: Path, options: Reading, placing: Placing) -> None:
        super().__init__(child(path, FILE_NAME) if path.is_dir() else path, placing)
        self._depths = "rawDepths" if options.raw_depth else "depths"
        with reading(self._path), h5py.File(self._path) as file:
            for key in ("images", self._depths):
                if key not in file or file[key].shape[-2:] != (640, 480):
                    raise InputError(f"it has no {key!r} of 640x480, so it is not {FILE_NAME}")
            numbers = np.arange(1, len(file["images"]) + 1)
            references = np.ravel(file.get("names", []))
            names = ("".join(map(chr, np.ravel(file[each]))) for each in references)
            self._class_names = STRUCTURE_LABELS | dict(enumerate(names, start=1))
        if options.split:
            splits = find_beside(self._path, options.splits_file, "splits.mat")
            numbers = np.intersect1d(numbers, read_variable(splits, f"{options.split}Ndxs"))
        self.names = [f"{int(number):04d}" for number in numbers]

    def load(self, name: str) -> Loaded:
        with reading(self._path), h5py.File(self._path) as file:

            def crop(key: str) -> np.ndarray:
                return file[key][int(name) - 1].T[ROWS, COLUMNS]

            frame = Frame(crop("images"), crop(self._depths), CAMERA)
            if "labels" not in file or "instances" not in file:
                return Loaded(frame)
            labels = crop("labels").astype(np.int64)
            # Instance numbers start again for each class.
            keys = np.where(labels > 0, (labels << 16) + crop("instances"), 0)
        objects = np.union1d(keys, [0])
        classes = {
            i: self._class_names.get(key >> 16, str(key >> 16))
            for i, key in enumerate(objects)
            if i
        }
        return Loaded(frame, Truth(np.searchsorted(objects, keys).astype(np.uint16), classes))
