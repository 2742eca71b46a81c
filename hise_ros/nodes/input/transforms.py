"""TF, which costs nothing until a transform is first needed."""

from __future__ import annotations

import numpy as np
from rclpy.node import Node
from rclpy.time import Time
from tf2_ros import Buffer, TransformException, TransformListener

from hise_ros.camera.assembly import NANOSECONDS, stamp_of, transform_matrix

# The newest transform stands in for one that has not come yet, if it is no older than this.
MAX_LAG = NANOSECONDS // 10


class Transforms:
    def __init__(self, node: Node) -> None:
        self._node, self._buffer = node, Buffer()
        self._listener: TransformListener | None = None

    def listen(self) -> None:
        """Call this from the executor's thread."""
        if self._listener is None:
            self._listener = TransformListener(self._buffer, self._node)

    def forget(self) -> None:
        """After time jumps back, TF would reject every new transform as old."""
        self._buffer.clear()

    def find(self, target: str, source: str, stamp: int | None = None) -> np.ndarray | None:
        """4x4 from `source` to `target` at a stamp, or the newest one. None if TF has none."""
        target, source = target.lstrip("/"), source.lstrip("/")
        if not (target and source):
            return None
        if target == source:
            return np.eye(4)
        for when in (stamp, 0) if stamp else (0,):
            try:
                found = self._buffer.lookup_transform(
                    target, source, Time(nanoseconds=max(when, 0))
                )
            except TransformException:
                continue
            # A static transform has the stamp 0.
            if not stamp or not stamp_of(found) or abs(stamp_of(found) - stamp) <= MAX_LAG:
                return transform_matrix(found.transform)
        return None
