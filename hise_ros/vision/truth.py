"""Labelled instances, for training and scoring."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

import numpy as np


class Kind(IntEnum):
    """What the network tells apart, whatever the object's class."""

    THING = 0
    SUPPORT = 1
    STRUCTURE = 2


STRUCTURE_NAMES = frozenset({"wall", "floor", "ceiling"})
SUPPORT_NAMES = frozenset(
    {"table", "desk", "counter", "coffee table", "dining table", "night stand", "tv stand", "bin"}
)


@dataclass(frozen=True, eq=False)
class Truth:
    """instances: int (H, W), where 0 is unlabelled. class_names: by instance id, where known.

    merged: the instances that are really several touching objects. Scoring counts them as one.
    """

    instances: np.ndarray
    class_names: Mapping[int, str] = field(default_factory=dict)
    merged: frozenset[int] = frozenset()

    def kind(self, instance: int) -> Kind:
        name = self.class_names.get(instance, "").strip().lower().replace("_", " ")
        if name in STRUCTURE_NAMES:
            return Kind.STRUCTURE
        return Kind.SUPPORT if name in SUPPORT_NAMES else Kind.THING

    def boxes(self, objects_only: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Instance ids (N,) and their boxes (N, 4), as x0, y0, x1, y1 on pixel edges.

        `objects_only` leaves out walls, floors and ceilings.
        """
        table = self._extents
        if objects_only:
            table = table[[self.kind(instance) is not Kind.STRUCTURE for instance in table[:, 0]]]
        return table[:, 0], table[:, 1:].astype(np.float64)

    @cached_property
    def compact(self) -> Truth:
        """The same with ids 1 to N, in order, so that a table by id is no wider than it must be."""
        ids = self._extents[:, 0]
        numbers = np.zeros(ids.max(initial=0) + 1, np.uint16)
        numbers[ids] = np.arange(1, len(ids) + 1)
        names = {new: self.class_names.get(old, "") for new, old in enumerate(ids, start=1)}
        merged = frozenset(new for new, old in enumerate(ids, start=1) if old in self.merged)
        return Truth(numbers.take(self.instances), names, merged)

    @cached_property
    def _extents(self) -> np.ndarray:
        from scipy import ndimage  # Nodes need only `Kind`, and this takes 6 MB.

        rows = [
            (instance, extent[1].start, extent[0].start, extent[1].stop, extent[0].stop)
            for instance, extent in enumerate(ndimage.find_objects(self.instances), start=1)
            if extent
        ]
        return np.array(rows, dtype=np.int64).reshape(-1, 5)
