"""The TUM RGB-D layout: rgb.txt, depth.txt and, with poses, groundtruth.txt."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal, InvalidOperation
from pathlib import Path

import numpy as np

from hise_ros.camera.calibration import Calibration
from hise_ros.camera.pairing import Pairer
from hise_ros.camera.shots import COLOR, DEPTH, Shot
from hise_ros.camera.stamps import NANOSECONDS
from hise_ros.camera.transforms import Link, TransformError, TransformTree
from hise_ros.data.sources.base import OPTICAL_FRAME, WORLD_FRAME, Dataset, Loaded
from hise_ros.data.sources.calibration import read_calibration
from hise_ros.data.sources.image_files import load_frame
from hise_ros.data.sources.poses import rows_of
from hise_ros.errors import InputError
from hise_ros.runtime.files import child
from hise_ros.settings.camera import Placing, Reading

DEPTH_SCALE = 5000.0
# No file gives the intrinsics. The folder's name tells which of three cameras it was.
CAMERAS = {
    "1": (517.3, 516.5, 318.6, 255.3),
    "2": (520.9, 521.0, 325.1, 249.7),
    "3": (535.4, 539.2, 320.1, 247.6),
}
SIZE = (640, 480)
POSE_NUMBERS = 7


class Tum(Dataset):
    options = ("slop", "depth_scale", "intrinsics")

    @staticmethod
    def recognises(path: Path) -> bool:
        return all(child(path, name).is_file() for name in ("rgb.txt", "depth.txt"))

    def __init__(self, path: Path, options: Reading, placing: Placing) -> None:
        super().__init__(path, placing)
        self._calibration, stated_scale = None, 0.0
        if child(path, "camera.yaml").exists():
            self._calibration, stated_scale = read_calibration(child(path, "camera.yaml"))
        elif named := re.search(r"(?:freiburg|fr)_?([123])", path.resolve().name.lower()):
            self._calibration = Calibration(CAMERAS[named[1]], SIZE)
        self._facts = replace(
            options, depth_scale=options.depth_scale or stated_scale or DEPTH_SCALE
        )
        shots = [
            (stream, Shot(path / words[0].replace("\\", "/"), stamp, stamp))
            for stream, name in ((COLOR, "rgb.txt"), (DEPTH, "depth.txt"))
            for stamp, words in dict(_timed_rows(child(path, name), 1)).items()
        ]
        shots.sort(key=lambda each: each[1].stamp)
        pairer = Pairer(options.slop)
        pairs = [pair for each in shots for pair in pairer.add(*each)] + pairer.finish()
        self._pairs = {pair.color.message.stem: pair for pair in pairs}
        if len(self._pairs) < len(pairs):
            raise InputError(f"{child(path, 'rgb.txt')}: it lists two images of one name")
        self.names, self._times = list(self._pairs), [pair.color.stamp for pair in pairs]
        self._poses = _poses_at(self._times, child(path, "groundtruth.txt"))

    def times(self) -> Sequence[int]:
        return self._times

    def load(self, name: str) -> Loaded:
        color, depth, problem, *_ = self._pairs[name]
        depth_path = depth.message if depth else None
        loaded = load_frame(color.message, depth_path, self._calibration, self._facts)
        return loaded._replace(pose=self._poses.get(color.stamp), refusal=problem or loaded.refusal)


def _timed_rows(path: Path, count: int) -> Iterator[tuple[int, list[str]]]:
    """Each line's stamp in nanoseconds, and the `count` words after it."""
    for position, (number, (first, *words)) in enumerate(rows_of(path)):
        try:
            stamp = int(Decimal(first) * NANOSECONDS)
        except (InvalidOperation, ValueError, OverflowError):
            if position == 0:
                continue  # A line of column names.
            stamp = -1
        if stamp < 0 or len(words) != count:
            wanted = "a file" if count == 1 else "tx ty tz qx qy qz qw"
            raise InputError(f"{path}: line {number} is not a time in seconds and {wanted}")
        yield stamp, words


def _poses_at(times: Sequence[int], path: Path) -> dict[int, np.ndarray]:
    """The pose at each of these times that the motion capture covers."""
    try:
        rows = _timed_rows(path, POSE_NUMBERS) if path.exists() else ()
        # The stamp 0 would stand for a static link.
        samples = sorted((max(stamp, 1), tuple(map(float, words))) for stamp, words in rows)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error
    tree, poses, coming = TransformTree(), {}, iter(samples)
    for time in times:
        while tree.newest <= time and (sample := next(coming, None)):
            tree.add([Link(WORLD_FRAME, OPTICAL_FRAME, *sample)])
        try:
            poses[time] = tree.find(WORLD_FRAME, OPTICAL_FRAME, max(time, 1))
        except TransformError:
            continue
    return poses
