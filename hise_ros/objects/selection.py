"""From proposals to disjoint objects with 3D boxes."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from hise_ros.objects.background import Background
from hise_ros.objects.checks import Placement, check_pair, mask_copy
from hise_ros.objects.choosing import Chooser, Chosen, mask_scores
from hise_ros.objects.cuboids import Cuboids
from hise_ros.objects.labels import looked_up, without
from hise_ros.objects.objects import OBJECT, Objects, Origin
from hise_ros.objects.solids import Solids
from hise_ros.objects.supports import SUPPORT
from hise_ros.objects.survey import Survey
from hise_ros.settings.method import Selection
from hise_ros.settings.objects import ObjectChoice
from hise_ros.vision.filtering import depth_votes, has_depth_range
from hise_ros.vision.frame import Frame
from hise_ros.vision.proposals import Proposals


def select_objects(
    frame: Frame,
    proposals: Proposals,
    choice: ObjectChoice | None = None,
    *,
    ignore: np.ndarray | None = None,
    pose: np.ndarray | None = None,
    up: np.ndarray | None = None,
    world_pose: np.ndarray | None = None,
    depth_range: Selection | None = None,
) -> Objects:
    """Each object once, without walls, floors, ceilings or bare pieces of a table.

    choice: the threshold, and the limits on size and workspace.
    ignore: bool (H, W), true where no object may be.
    pose: 4x4, from the camera's optical frame to the frame for the 3D results and the workspace.
    up: the vertical in the camera's frame. Without it, it is the z of `world_pose` or of `pose`
    where the scene agrees, and is otherwise read from the scene.
    depth_range: its `min_depth` and `max_depth` keep objects that lie mostly between them.
    """
    check_pair("select_objects", frame, proposals)
    choice, ignore = choice or ObjectChoice(), mask_copy("ignore", ignore)
    placement = Placement(pose, world_pose, up)
    survey = None if frame.depth is None else Survey(frame, proposals, placement)
    chosen, solids = choose_and_measure(survey, proposals, choice, ignore)
    count = len(chosen.rows)
    boxes = solids.boxes.moved(solids.survey.to_results) if solids else Cuboids.unknown(count)

    wanted = _within_limits(boxes, choice)
    if depth_range and has_depth_range(frame, depth_range):
        votes = depth_votes(frame, proposals.grid_labels, depth_range)
        wanted &= np.bincount(chosen.owners[: len(votes)], votes, count + 1)[1:] > 0
    scores = mask_scores(proposals)[chosen.rows].astype(np.float64)
    rows = np.lexsort([-scores, np.isnan(boxes.centres[:, 0])])
    rows = rows[wanted[rows]]
    ids, numbers = np.arange(1, len(rows) + 1), np.zeros(count + 1, np.uint16)
    numbers[rows + 1] = ids
    owners = numbers.take(chosen.owners)
    light = replace(proposals, evidence=None)
    return Objects(
        without(ignore, looked_up(owners, proposals.grid_labels)),
        proposals.size,
        scores[rows],
        tuple(SUPPORT if is_support else OBJECT for is_support in chosen.is_support[rows]),
        *boxes.take(rows),
        ids,
        placement.pose,
        Origin(frame.color.copy(), light, owners, ignore, solids, rows),
    )


def choose_and_measure(
    survey: Survey | None, proposals: Proposals, choice: ObjectChoice, ignore: np.ndarray | None
) -> tuple[Chosen, Solids | None]:
    def measure(chosen: Chosen) -> Solids:
        assert survey
        labels = without(ignore, looked_up(chosen.owners, survey.superpixels))
        return Solids(survey, labels, chosen.is_support)

    allowed = None if ignore is None else without(ignore, np.ones(proposals.grid_labels.shape))
    background = Background(survey, proposals) if survey else None
    chooser = Chooser(proposals, background, choice.object_threshold, allowed)
    chosen = chooser.choose()
    if survey is None:
        return chosen, None
    solids = measure(chosen)
    too_large = solids.boxes.sizes.max(axis=1) > (choice.max_size or np.inf)
    if too_large.any() and (uncovered := chooser.uncover(chosen, too_large)):
        return uncovered, measure(uncovered)
    return chosen, solids


def _within_limits(boxes: Cuboids, choice: ObjectChoice) -> np.ndarray:
    """An object with no 3D box meets no limit, and passes only if there are none."""
    within, longest = np.ones(len(boxes.sizes), bool), boxes.sizes.max(axis=1)
    if choice.min_size:
        within &= longest >= choice.min_size
    if choice.max_size:
        within &= longest <= choice.max_size
    if len(choice.workspace):
        low, high = np.reshape(choice.workspace, (2, 3))
        within &= ((low <= boxes.centres) & (boxes.centres <= high)).all(axis=1)
    return within
