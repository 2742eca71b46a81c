"""The map against the true boxes of rendered rooms, with noisy depth and poses."""

from argparse import ArgumentParser
from collections import Counter
from itertools import permutations

import numpy as np
from scipy.spatial.transform import Rotation

from hise_ros import ObjectFinder, ObjectMap, Proposals, Proposer
from hise_ros.evaluation.report import markdown
from hise_ros.training.rendering import Studio, camera_path, make_scene
from hise_ros.vision.frame import resize_nearest
from hise_ros.vision.truth import Truth

# A thing counts as seen if it shows this many pixels in this many views.
SEEN_PIXELS, SEEN_VIEWS = 400, 5
# An entry belongs to the smallest thing that holds this share of its points, within this margin.
HELD, MARGIN = 0.6, 0.03
GRID, MIN_GRID_PIXELS = (320, 240), 40
PERIOD, REMOVED = 0.2, 3


def noisy(pose, rng):
    """1 cm and 0.5 degrees, as standard deviations along and about each axis."""
    shaken, turn = pose.copy(), Rotation.from_rotvec(rng.normal(0, 0.5, 3), degrees=True)
    shaken[:3, :3] = turn.as_matrix() @ pose[:3, :3]
    shaken[:3, 3] += rng.normal(0, 0.01, 3)
    return shaken


def true_proposals(instances, things):
    on_grid = resize_nearest(instances.astype(np.uint16), *GRID)
    kept = np.bincount(on_grid.ravel(), minlength=max(things) + 1) >= MIN_GRID_PIXELS
    kept &= np.isin(np.arange(len(kept)), list(things))
    labels, count = (np.cumsum(kept) * kept)[on_grid].astype(np.int32), kept.sum()
    membership = np.eye(count + 1, dtype=bool)[1:]
    found = Proposals(Truth(labels).boxes()[1], np.full(count, 0.9), membership, labels, GRID)
    return found.at_size(instances.shape[::-1])


def owners(known, things):
    """Each entry's thing, or 0."""
    found = np.zeros(len(known), int)
    for index in range(len(known)):
        points = known.points(index)
        for number, thing in sorted(things.items(), key=lambda each: -each[1].size.prod()):
            local = np.abs((points - thing.centre) @ thing.rotation)
            if (local < thing.size / 2 + MARGIN).all(axis=1).mean() > HELD:
                found[index] = number
    return found


def score(known, things, seen):
    own = owners(known, things)
    counts = Counter(seen=len(seen), entries=len(known), false=int((own == 0).sum()))
    for number in seen:
        rows, thing = np.flatnonzero(own == number), things[number]
        if len(rows) == 1:
            placed = np.linalg.norm(known.centres[rows[0]] - thing.centre) < 0.02
            errors = np.abs(np.array(list(permutations(known.sizes[rows[0]]))) - thing.size)
            sized, roughly = (
                (errors < np.maximum(0.1 * thing.size, least)).all(axis=1).any()
                for least in (0, 0.01)
            )
            counts.update(once=1, placed=int(placed), sized=int(placed and sized))
            counts.update(roughly=int(placed and roughly))
    return counts


def tour(seed, views, find, maps):
    """Go round once and score. Then take things away, and count the views until they go."""
    scene, rng = make_scene("rooms", seed=seed), np.random.default_rng(seed)
    things = {n: item for n, item in scene.items.items() if item.class_name == "object"}
    poses = camera_path(scene, views, seed=seed)
    shown = np.zeros((views, max(scene.items) + 1), bool)

    def look(studio, step):
        view = studio.view(poses[step % views], "structured_light", moment=step)
        pose = noisy(view.pose, rng)
        for masks, known in maps.items():
            given = true_proposals(view.truth.instances, things) if masks == "True" else None
            objects = find.select(view.frame, world_pose=pose, proposals=given)
            known.update(view.frame, objects, pose, PERIOD * step)
        return np.bincount(view.truth.instances.ravel(), minlength=shown.shape[1]) >= SEEN_PIXELS

    with Studio(scene, size=(640, 480)) as studio:
        for step in range(views):
            shown[step] = look(studio, step)
        seen = [number for number in things if shown[:, number].sum() >= SEEN_VIEWS]
        scores = {masks: score(known, things, seen) for masks, known in maps.items()}

        often = [number for number in seen if shown[:, number].sum() > 10]
        removed = rng.permutation(often)[:REMOVED]
        ghosts = {
            (masks, number): known.ids[owners(known, things) == number]
            for masks, known in maps.items()
            for number in removed
        }
        lasted = Counter()
        for number in removed:
            del scene.items[number]
        for step in range(views):
            look(studio, views + step)
            for (masks, number), ids in ghosts.items():
                lasted[masks, number] += shown[step, number] and np.isin(ids, maps[masks].ids).any()
    for (masks, number), ids in ghosts.items():
        scores[masks].update(removed=int(len(ids) > 0))
        scores[masks].update(gone=int(len(ids) > 0 and lasted[masks, number] < 10))
    return scores


if __name__ == "__main__":
    arguments = ArgumentParser(description=__doc__)
    arguments.add_argument("--rooms", type=int, default=4)
    arguments.add_argument("--views", type=int, default=120)
    arguments.add_argument("--model", default="")
    options = arguments.parse_args()
    find = ObjectFinder(Proposer(model=options.model))
    totals = {"True": Counter(), "The model's": Counter()}
    for seed in range(10, 10 + options.rooms):
        maps = {masks: ObjectMap() for masks in totals}
        for masks, counts in tour(seed, options.views, find, maps).items():
            totals[masks].update(counts)
    columns = {
        "seen": "Things seen",
        "once": "In the map once",
        "placed": "And within 2 cm",
        "sized": "And 10%",
        "roughly": "And 10% or 1 cm",
        "entries": "Entries",
        "false": "False",
        "removed": "Removed",
        "gone": "Gone in 10 views",
    }
    rows = [[masks, *(counts[name] for name in columns)] for masks, counts in totals.items()]
    print(markdown(["Masks", *columns.values()], rows))
