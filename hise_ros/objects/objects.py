"""What `select_objects` returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from hise_ros.objects import stacking
from hise_ros.objects.cleaning import COLUMNS, LABEL, RGB
from hise_ros.objects.labels import at_the_edge, bounds, crop, looked_up, without
from hise_ros.objects.solids import Solids
from hise_ros.objects.supports import SUPPORT, Support
from hise_ros.vision.boxes import scale_boxes
from hise_ros.vision.proposals import Proposals

OBJECT = "object"
# PCL packs 0x00RRGGBB into the bytes of a float.
COLOR_SHIFTS = np.array([16, 8, 0], np.uint32)


class Cloud(NamedTuple):
    """records: float32 (n, 5), laid out as PCL's x, y, z, rgb and label, as a rule the row + 1."""

    records: np.ndarray

    @classmethod
    def empty(cls) -> Cloud:
        return cls(np.empty((0, COLUMNS), np.float32))

    @classmethod
    def of(cls, points: np.ndarray, colors: np.ndarray, rows: np.ndarray) -> Cloud:
        records = np.empty((len(points), COLUMNS), np.float32)
        records[:, :3], bits = points, records.view(np.uint32)
        bits[:, RGB], bits[:, LABEL] = colors @ (1 << COLOR_SHIFTS), rows + 1
        return cls(records)

    @property
    def points(self) -> np.ndarray:
        return self.records[:, :3]

    @property
    def colors(self) -> np.ndarray:
        """uint8 (n, 3), RGB."""
        packed = self.records.view(np.uint32)[:, RGB, None]
        return (packed >> COLOR_SHIFTS).astype(np.uint8)

    @property
    def rows(self) -> np.ndarray:
        return self.records.view(np.int32)[:, LABEL] - 1


@dataclass(frozen=True, eq=False)
class Origin:
    """What objects were made from. It makes on demand whatever not every caller reads.

    owners: uint16, 0 or k for each superpixel of the k-th object. ignore: bool, at any size.
    solids: also holds what a limit left out. rows: each object's row there.
    """

    color: np.ndarray
    proposals: Proposals
    owners: np.ndarray
    ignore: np.ndarray | None
    solids: Solids | None
    rows: np.ndarray

    @cached_property
    def labels(self) -> np.ndarray:
        return without(self.ignore, looked_up(self.owners, self.proposals.labels))

    @cached_property
    def boxes(self) -> np.ndarray:
        return bounds(self.labels, len(self.rows))

    @cached_property
    def cloud(self) -> Cloud:
        return self.cloud_labelled(np.arange(1, len(self.rows) + 1))

    def cloud_labelled(self, names: np.ndarray) -> Cloud:
        if self.solids is None:
            return Cloud.empty()
        return Cloud(self.solids.cloud(self.color, self.labels, self.rows, names))

    @cached_property
    def rests_on(self) -> np.ndarray:
        """With a row for everything in `solids`, since what was left out still has weight."""
        assert self.solids
        return stacking.rests_on(self.solids)[:, self.rows]


@dataclass(frozen=True, eq=False)
class Objects:
    """Disjoint objects, best first. Those with no 3D box come last, with NaN for it.

    grid_labels: uint16 at working size. size: the image's (W, H).
    scores: (N,), each mask's expected IoU.
    class_ids: "object", or "support" for a table, a bin or the like.
    centres, sizes: (N, 3) in metres. rotations: (N, 3, 3), whose columns are the box's axes:
    z is the one nearest to up, and x is the longer of the other two.
    ids: (N,), counted from 1, until a `Tracker` makes them last from frame to frame.
    pose: 4x4, from the camera to the frame of the 3D results, or None if that is the camera's.
    """

    grid_labels: np.ndarray
    size: tuple[int, int]
    scores: np.ndarray
    class_ids: tuple[str, ...]
    centres: np.ndarray
    sizes: np.ndarray
    rotations: np.ndarray
    ids: np.ndarray
    pose: np.ndarray | None
    _origin: Origin = field(repr=False)

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def color(self) -> np.ndarray:
        """The frame's colour image."""
        return self._origin.color

    @property
    def labels(self) -> np.ndarray:
        """uint16 (H, W): 0 is no object, and k is the k-th."""
        return self._origin.labels

    @property
    def boxes(self) -> np.ndarray:
        """(N, 4) around each mask, on pixel edges."""
        return self._origin.boxes

    @cached_property
    def rough_boxes(self) -> np.ndarray:
        """`boxes` to within a pixel or two, without the cost of full-size labels."""
        grid_size = self.grid_labels.shape[::-1]
        return scale_boxes(bounds(self.grid_labels, len(self)), grid_size, self.size)

    @cached_property
    def located(self) -> int:
        """How many objects have a 3D box."""
        return int(np.isfinite(self.centres[:, 0]).sum())

    @cached_property
    def quaternions(self) -> np.ndarray:
        """x, y, z, w for each located object."""
        return quaternions_of(self.rotations[: self.located])

    @property
    def up(self) -> np.ndarray | None:
        """The vertical in the frame of the 3D results, or None if nothing tells it."""
        solids = self._origin.solids
        return None if not solids or solids.survey.up is None else solids.survey.to_results[:3, 2]

    @cached_property
    def supports(self) -> list[Support]:
        """The level surfaces in view, largest first."""
        if not (solids := self._origin.solids):
            return []
        return [each.moved(solids.survey.to_results) for each in solids.supports.values()]

    @cached_property
    def stands_on(self) -> np.ndarray:
        """(N,): the index in `supports` of the one that each object touches, or -1."""
        if not (solids := self._origin.solids):
            return np.full(len(self), -1)
        return stacking.stands_on(solids)[self._origin.rows]

    @cached_property
    def rests_on(self) -> np.ndarray:
        """bool (N, N), true where the row's object rests on the column's."""
        if not self.located:
            return np.zeros((len(self), len(self)), bool)
        return self._origin.rests_on[self._origin.rows]

    @cached_property
    def is_free(self) -> np.ndarray:
        """bool (N,): nothing rests on it. False for a support, and where that cannot be told."""
        if not self.located or self.up is None:
            return np.zeros(len(self), bool)
        pickable = np.array([name != SUPPORT for name in self.class_ids])
        return pickable & np.isfinite(self.centres[:, 0]) & ~self._origin.rests_on.any(axis=0)

    @cached_property
    def free_rows(self) -> np.ndarray:
        """The objects that are free, by the height of their top, highest first."""
        rows, up = np.flatnonzero(self.is_free), self.up
        if up is None:
            return rows
        tops = self.centres @ up + (np.abs(up @ self.rotations) * self.sizes).sum(axis=1) / 2
        return rows[np.argsort(-tops[rows], kind="stable")]

    @cached_property
    def is_cut_off(self) -> np.ndarray:
        """bool (N,): it runs out of the image, so its box may be short."""
        return at_the_edge(self.rough_boxes, self.size)

    def mask(self, index: int) -> np.ndarray:
        """One object's pixels, bool (H, W)."""
        return self.labels == range(len(self))[index] + 1

    def points(self, index: int) -> np.ndarray:
        """One object's cleaned points, float32 (n, 3), in the frame of its 3D box."""
        return self.cloud().points[self._cloud_rows == range(len(self))[index]]

    def cloud(self) -> Cloud:
        """Every object's cleaned points, with their colours."""
        return self._origin.cloud

    def cloud_with_ids(self) -> Cloud:
        """The same, but each point's label is its object's id."""
        return self._origin.cloud_labelled(self.ids)

    def crop(self, index: int, masked: bool = False) -> np.ndarray:
        """The colour image within one object's box. `masked` blacks out what is not the object."""
        return crop(self._origin.color, self.mask(index), masked)

    @cached_property
    def _cloud_rows(self) -> np.ndarray:
        return self.cloud().rows


def quaternions_of(rotations: np.ndarray) -> np.ndarray:
    return Rotation.from_matrix(rotations).as_quat() if len(rotations) else np.empty((0, 4))
