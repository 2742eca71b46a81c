"""Choosing disjoint objects from overlapping proposals."""

from __future__ import annotations

import numpy as np

from hise_ros.errors import InputError
from hise_ros.objects.checks import finite_copy
from hise_ros.objects.cuboids import Cuboids, fit_cuboids, surface_points
from hise_ros.objects.objects import OBJECT, SUPPORT, Objects
from hise_ros.objects.vertical import find_vertical
from hise_ros.settings.objects import ObjectChoice
from hise_ros.vision.boxes import scale_boxes
from hise_ros.vision.filtering import CANDIDATES
from hise_ros.vision.frame import Frame, resize_nearest
from hise_ros.vision.graph import region_boxes
from hise_ros.vision.proposals import Proposals
from hise_ros.vision.truth import Kind

# A mask of which more than this is already taken, or ignored, is not another object.
MAX_TAKEN = 0.3
MAX_STRUCTURE, MIN_SUPPORT = 0.5, 0.3
MAX_ROUNDS = 3
# A level slab at least this wide, in metres, and this flat is a supporting surface.
SLAB_WIDTH, SLAB_FLATNESS = 0.45, 0.12


def select_objects(
    frame: Frame,
    proposals: Proposals,
    choice: ObjectChoice | None = None,
    *,
    ignore: np.ndarray | None = None,
    pose: np.ndarray | None = None,
    up: np.ndarray | None = None,
) -> Objects:
    """Each object once, without walls, floors and ceilings.

    choice: the threshold, and the limits on size and workspace.
    ignore: bool (H, W), true where no object may be.
    pose: 4x4, from the camera's optical frame to the frame for the 3D boxes and the workspace.
    up: the vertical in the camera's frame. Without it, it is read from the floor or a table.
    """
    choice = choice or ObjectChoice()
    if not (isinstance(frame, Frame) and isinstance(proposals, Proposals)):
        raise InputError("select_objects takes a Frame and the Proposals for it")
    pose, up = finite_copy("pose", pose, 4, 4), finite_copy("up", up, 3)
    scores = _mask_scores(proposals)[:CANDIDATES]
    eligible = scores >= choice.object_threshold
    if proposals.kinds is not None:
        eligible &= proposals.kinds[:CANDIDATES, Kind.STRUCTURE] < MAX_STRUCTURE
    up = find_vertical(frame) if up is None else up
    # A tray that is too large must not hide the things on it, so it goes and the choice repeats.
    for _ in range(MAX_ROUNDS):
        chosen, labels = _disjoint_masks(proposals, eligible, ignore)
        cuboids = fit_cuboids(surface_points(frame, labels, len(chosen)), up)
        too_large = cuboids.sizes.max(axis=1) > (choice.max_size or np.inf)
        if not too_large.any():
            break
        eligible[chosen[too_large]] = False
    supports = _is_slab(cuboids) & (up is not None)
    if proposals.kinds is not None:
        supports |= proposals.kinds[chosen, Kind.SUPPORT] > MIN_SUPPORT
    if pose is not None:
        cuboids = cuboids.moved(pose)

    kept = np.flatnonzero(_within_limits(cuboids, choice))
    kept = kept[np.argsort(np.isnan(cuboids.centres[kept, 0]), kind="stable")]
    ids = np.arange(1, len(kept) + 1)
    renumbered = np.zeros(len(chosen) + 1, np.uint16)
    renumbered[kept + 1] = ids
    boxes = region_boxes(labels, len(chosen) + 1)[kept + 1]
    return Objects(
        renumbered.take(labels),
        proposals.size,
        scale_boxes(boxes, labels.shape[::-1], proposals.size),
        _mask_scores(proposals)[chosen[kept]].astype(np.float64),
        tuple(SUPPORT if support else OBJECT for support in supports[kept]),
        cuboids.centres[kept],
        cuboids.sizes[kept],
        cuboids.rotations[kept],
        ids,
        frame,
        pose,
    )


def _mask_scores(proposals: Proposals) -> np.ndarray:
    return proposals.scores if proposals.mask_scores is None else proposals.mask_scores


def _disjoint_masks(
    proposals: Proposals, eligible: np.ndarray, ignore: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The proposals taken, best first, and int32 labels on the grid that count them from 1."""
    superpixels, count = proposals.grid_labels, proposals.membership.shape[1]
    scores = _mask_scores(proposals)[:CANDIDATES]
    areas = free_areas = np.bincount(superpixels.ravel(), minlength=count).astype(np.float32)
    if ignore is not None:
        if np.ndim(ignore) != 2:
            raise InputError(f"the ignore mask must be (H, W), not {np.shape(ignore)}")
        allowed = resize_nearest(np.equal(ignore, 0).view(np.uint8), *superpixels.shape[::-1])
        free_areas = np.bincount(superpixels.ravel(), allowed.ravel(), count).astype(np.float32)

    owner, chosen = np.zeros(count, np.int32), []
    for index in np.flatnonzero(eligible)[np.argsort(-scores[eligible], kind="stable")]:
        members = proposals.membership[index]
        free = members & (owner == 0)
        if free_areas @ free >= (1 - MAX_TAKEN) * (areas @ members):
            chosen.append(index)
            owner[free] = len(chosen)
    labels = owner.take(superpixels)
    return np.array(chosen, int), labels if ignore is None else labels * allowed


def _is_slab(cuboids: Cuboids) -> np.ndarray:
    width = cuboids.sizes[:, :2].min(axis=1)
    return (width > SLAB_WIDTH) & (cuboids.sizes[:, 2] < SLAB_FLATNESS * width)


def _within_limits(cuboids: Cuboids, choice: ObjectChoice) -> np.ndarray:
    """An object with no 3D box meets no limit, and passes only if there are none."""
    within, longest = np.ones(len(cuboids.sizes), bool), cuboids.sizes.max(axis=1)
    if choice.min_size:
        within &= longest >= choice.min_size
    if choice.max_size:
        within &= longest <= choice.max_size
    if len(choice.workspace):
        low, high = np.reshape(choice.workspace, (2, 3))
        within &= ((low <= cuboids.centres) & (cuboids.centres <= high)).all(axis=1)
    return within
