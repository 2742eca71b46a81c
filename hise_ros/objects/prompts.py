"""The object at a pixel, or in a box from another detector."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from hise_ros.errors import InputError
from hise_ros.objects.background import SURE_THING
from hise_ros.objects.checks import Placement, check_pair
from hise_ros.objects.cuboids import Cuboids
from hise_ros.objects.labels import at_the_edge, crop
from hise_ros.objects.objects import Cloud, quaternions_of
from hise_ros.objects.prompted_masks import at_point, in_box
from hise_ros.objects.selection import choose_and_measure
from hise_ros.objects.solids import Solids
from hise_ros.objects.supports import Support, find_supports
from hise_ros.objects.survey import Survey
from hise_ros.settings.objects import ObjectChoice
from hise_ros.vision.frame import Frame
from hise_ros.vision.proposals import Proposals
from hise_ros.vision.truth import Kind

MAX_PROMPTS = 1000
# An answer's geometry takes 0.4 MB, so past this many it is worked out again when needed.
MAX_REMEMBERED = 50
OUTSIDE, EMPTY, NOT_FINITE = "outside the image", "empty", "not finite"
NO_DEPTH = "no depth"


def objects_at(
    frame: Frame,
    proposals: Proposals,
    *,
    points: ArrayLike | None = None,
    boxes: ArrayLike | None = None,
    pose: np.ndarray | None = None,
    up: np.ndarray | None = None,
    world_pose: np.ndarray | None = None,
) -> Answers:
    """One answer for each prompt, in order, and for points before boxes.

    points: (n, 2), x and y in pixels. boxes: (n, 4), x0, y0, x1, y1 on pixel edges.
    The rest is as for `select_objects`. A prompt with no answer says why in `problems`.
    """
    check_pair("objects_at", frame, proposals)
    if points is None and boxes is None:
        raise InputError("objects_at needs points=[(x, y), ...] or boxes=[(x0, y0, x1, y1), ...]")
    prompts = [*_rows("points", points, 2), *_rows("boxes", boxes, 4)]
    # A copy, since the 3D results are made on demand, and the caller may use its buffers again.
    depth = None if frame.depth is None else frame.depth.copy()
    frame = Frame(frame.color.copy(), depth, frame.camera)
    return Prompter(frame, proposals, Placement(pose, world_pose, up)).ask(prompts)


def _rows(name: str, values: ArrayLike | None, columns: int) -> np.ndarray:
    try:
        rows = np.array(() if values is None else values, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be rows of {columns} numbers: {error}") from None
    if rows.size and not (rows.ndim in (1, 2) and rows.shape[-1] == columns):
        raise InputError(f"{name} must be rows of {columns} numbers, not of shape {rows.shape}")
    return rows.reshape(-1, columns)


class Region(NamedTuple):
    """The superpixels that answer a prompt, within its box, in pixels."""

    members: np.ndarray
    box: np.ndarray
    problem: str = ""

    def mask(self, superpixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """On superpixels of any size, for an image whose (W, H) is `size`."""
        scale = np.divide(superpixels.shape[::-1], size)
        x0, y0 = np.floor(self.box[:2] * scale + 1e-6).astype(int)
        x1, y1 = np.ceil(self.box[2:] * scale - 1e-6).astype(int)
        mask = np.zeros(superpixels.shape, bool)
        mask[y0:y1, x0:x1] = self.members.take(superpixels[y0:y1, x0:x1])
        return mask


class Prompter:
    """Answers prompts about one frame. Its geometry is worked out once, when first needed."""

    def __init__(self, frame: Frame, proposals: Proposals, placement: Placement) -> None:
        self.frame, self.proposals, self.placement = frame, proposals, placement

    def ask(self, prompts: Sequence[np.ndarray]) -> Answers:
        """Each prompt is an (x, y) or an (x0, y0, x1, y1)."""
        if len(prompts) > MAX_PROMPTS:
            raise InputError(f"{len(prompts)} prompts are too many: the limit is {MAX_PROMPTS}")
        return Answers(self, [self._region(prompt) for prompt in prompts])

    def _region(self, prompt: np.ndarray) -> Region:
        proposals, size = self.proposals, np.array(self.proposals.size)
        if not np.isfinite(prompt).all():
            return self._refusal(NOT_FINITE)
        if len(prompt) == 2:
            if not ((prompt >= 0) & (prompt < size)).all():
                return self._refusal(OUTSIDE)
            members = at_point(proposals, self._superpixel_at(prompt))
            return Region(members, np.append((0, 0), size))
        if not (prompt[2:] > prompt[:2]).all():
            return self._refusal(EMPTY)
        box = np.clip(prompt, 0, np.tile(size, 2))
        if not (box[2:] > box[:2]).all():
            return self._refusal(OUTSIDE)
        return Region(in_box(proposals, box), box)

    def _superpixel_at(self, point: np.ndarray) -> int:
        """From the grid, unless borders are near that full-size labels may have moved."""
        grid, (x, y) = self.proposals.grid_labels, point.astype(int)
        column, row = (point * grid.shape[::-1] / self.proposals.size).astype(int)
        around = grid[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
        return int(self.proposals.labels[y, x] if np.ptp(around) else grid[row, column])

    def _refusal(self, problem: str) -> Region:
        return Region(np.zeros(self.proposals.membership.shape[1], bool), np.zeros(4), problem)

    def measure(self, region: Region) -> Solids | None:
        if region.problem or self.frame.depth is None:
            return None
        labels = region.mask(self._survey.superpixels, self.proposals.size).astype(np.uint16)
        return Solids(self._survey, labels, np.zeros(1, bool), self._supports, self._surroundings)

    @cached_property
    def _survey(self) -> Survey:
        return Survey(self.frame, self.proposals, self.placement)

    @cached_property
    def _supports(self) -> dict[int, Support]:
        """Each superpixel that is surely a thing counts as one, so no thing's top is a support."""
        survey, evidence = self._survey, self.proposals.evidence
        is_thing = np.zeros(self.proposals.membership.shape[1], bool)
        if evidence is not None:
            is_thing = evidence.beliefs.kinds[:, Kind.THING] > SURE_THING
        numbers = (np.cumsum(is_thing) * is_thing).astype(np.uint16)
        return find_supports(survey, numbers.take(survey.superpixels), int(is_thing.sum()))

    def _surroundings(self) -> Solids:
        return self._objects

    @cached_property
    def _objects(self) -> Solids:
        solids = choose_and_measure(self._survey, self.proposals, ObjectChoice(), None)[1]
        assert solids
        return solids


class Answers:
    """A row for each prompt. Masks may overlap. The 3D results are made when first read."""

    def __init__(self, prompter: Prompter, regions: list[Region]) -> None:
        self._prompter, self._regions, self.size = prompter, regions, prompter.proposals.size
        self._measured: dict[int, Solids | None] = {}

    def __len__(self) -> int:
        return len(self._regions)

    @property
    def ids(self) -> np.ndarray:
        """Counted from 1."""
        return np.arange(1, len(self) + 1)

    def mask(self, index: int) -> np.ndarray:
        """bool (H, W), all false for a prompt that has no answer."""
        return self._regions[index].mask(self._prompter.proposals.labels, self.size)

    def crop(self, index: int, masked: bool = False) -> np.ndarray:
        return crop(self._prompter.frame.color, self.mask(index), masked)

    def points(self, index: int) -> np.ndarray:
        """The cleaned points, float32 (n, 3), in the frame of the 3D box."""
        return self._cloud_of(range(len(self))[index]).points.copy()

    def cloud(self) -> Cloud:
        parts = [Cloud.empty(), *map(self._cloud_of, range(len(self)))]
        return Cloud(np.vstack([part.records for part in parts]))

    @cached_property
    def problems(self) -> tuple[str, ...]:
        """Why each prompt has no 3D box, or "". With "no depth" it still has a mask."""
        located = np.isfinite(self.centres[:, 0])
        rows = zip(self._regions, located, strict=True)
        return tuple(region.problem or ("" if has_box else NO_DEPTH) for region, has_box in rows)

    @cached_property
    def labels(self) -> np.ndarray:
        """uint16 (H, W): 0, or k for the k-th answer. Small masks lie over large ones."""
        labels = np.zeros(self.size[::-1], np.uint16)
        grid = self._prompter.proposals.grid_labels
        areas = [np.count_nonzero(each.mask(grid, self.size)) for each in self._regions]
        for row in np.argsort(np.negative(areas), kind="stable"):
            labels[self.mask(row)] = row + 1
        return labels

    @cached_property
    def boxes(self) -> np.ndarray:
        """(N, 4) around each mask, on pixel edges."""
        found = [cv2.boundingRect(self.mask(row).view(np.uint8)) for row in range(len(self))]
        corners, sides = np.hsplit(np.array(found, float).reshape(-1, 4), 2)
        return np.hstack([corners, corners + sides])

    @property
    def is_cut_off(self) -> np.ndarray:
        return at_the_edge(self.boxes, self.size)

    @property
    def centres(self) -> np.ndarray:
        return self._cuboids.centres

    @property
    def sizes(self) -> np.ndarray:
        return self._cuboids.sizes

    @property
    def rotations(self) -> np.ndarray:
        return self._cuboids.rotations

    @cached_property
    def quaternions(self) -> np.ndarray:
        """x, y, z, w, and NaN where there is no box."""
        turns, located = np.full((len(self), 4), np.nan), np.isfinite(self.centres[:, 0])
        turns[located] = quaternions_of(self.rotations[located])
        return turns

    def _measure(self, row: int) -> Solids | None:
        if row in self._measured:
            return self._measured[row]
        solids = self._prompter.measure(self._regions[row])
        if len(self._measured) < MAX_REMEMBERED:
            self._measured[row] = solids
        return solids

    @cached_property
    def _cuboids(self) -> Cuboids:
        boxes = Cuboids.unknown(len(self))
        for row in range(len(self)):
            if solids := self._measure(row):
                boxes.put(row, solids.boxes.moved(solids.survey.to_results).take(0))
        return boxes

    def _cloud_of(self, row: int) -> Cloud:
        if not (solids := self._measure(row)):
            return Cloud.empty()
        labels = self.mask(row).astype(np.uint16)
        color = self._prompter.frame.color
        return Cloud(solids.cloud(color, labels, np.zeros(1, int), np.array([row + 1])))
