"""The map and the ids on real sequences, played again and again. Writes pictures to look at."""

import resource
from itertools import cycle, islice, pairwise, product
from pathlib import Path

import cv2
import numpy as np
from common import frames, parser

from hise_ros import ObjectFinder, ObjectMap, Proposer, Tracker, open_source
from hise_ros.evaluation.report import markdown
from hise_ros.vision.drawing import steady_color

CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
EDGES = [(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit]
CAMERA_RATE = 30


def detected(path, find):
    samples = (entry.sample() for entry in open_source(path))
    return [
        (each.frame, find.select(each.frame, world_pose=each.world_pose), each.world_pose)
        for each in samples
        if each.world_pose is not None
    ]


def replay(passes, period):
    """The map, and the figures: its sizes, the share of ids kept, and how far centres move."""
    known, stamp, before, moves, ids = ObjectMap(), 0.0, {}, [], []
    for views in passes:
        for view in views:
            stamp += period
            known.update(*view, stamp)
            now = dict(zip(known.ids, known.centres, strict=True))
            seen = [each for each in known.ids[known.last_seen == stamp] if each in before]
            moves += [np.linalg.norm(now[each] - before[each]) for each in seen]
            before = now
        ids.append(set(known.ids))
    kept = len(ids[0] & ids[-1]) / len(ids[0])
    return known, [len(ids[0]), len(ids[-1]), kept, float(1000 * np.percentile(moves, 90))]


def picture(known, frame, pose):
    drawn = frame.color.copy()
    for number, centre, size, turn in zip(
        known.ids, known.centres, known.sizes, known.rotations, strict=True
    ):
        corners = ((CORNERS * size) @ turn.T + centre - pose[:3, 3]) @ pose[:3, :3]
        if corners[:, 2].min() > 0.2:
            pixels = (corners / corners[:, 2:] @ frame.camera.matrix.T)[:, :2].astype(np.int32)
            cv2.polylines(drawn, list(pixels[np.array(EDGES)]), False, steady_color(number), 2)
    return drawn[..., ::-1]


def passed_ids(path, find):
    """Crops of each two objects of unrelated frames that are given one id, one above the other."""
    crops = []
    for views in pairwise((frame, find.select(frame)) for frame in frames(path)):
        track = Tracker()
        first, second = (track(*view) for view in views)
        for rows in np.argwhere(first.ids[:, None] == second.ids):
            pair = []
            for (frame, objects), row in zip(views, rows, strict=True):
                left, top, right, bottom = objects.boxes[row].astype(int)
                pair.append(cv2.resize(frame.color[top:bottom, left:right, ::-1], (96, 96)))
            crops.append(np.vstack(pair))
    return crops


def memory(views, minutes):
    """Resident megabytes after each fifth of so many minutes of stamps, run as fast as they go."""
    known, track, rows = ObjectMap(), Tracker(), []
    steps = enumerate(cycle(views + views[::-1]))
    for _ in range(5):
        for step, (frame, objects, pose) in islice(steps, round(minutes * 60 * CAMERA_RATE / 5)):
            stamp = step / CAMERA_RATE
            known.update(frame, track(frame, objects, stamp, world_pose=pose), pose, stamp)
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        rows.append([stamp / 60, len(known), pages * resource.getpagesize() / 1e6])
    return rows


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--model", default="")
    arguments.add_argument("--minutes", type=float, default=30, help="of the memory loop")
    arguments.add_argument("--out", type=Path, default=Path("out"), help="for the pictures")
    options = arguments.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    find = ObjectFinder(Proposer(model=options.model))
    kinect = detected(options.data / "kinect_sequence", find)
    tum = detected(options.data / "rgbd_dataset_freiburg1_rpy", find)

    rows = []
    for name, passes, period in (
        ("kinect", [kinect, kinect[::-1]] * 5, 1 / CAMERA_RATE),
        ("tum", [tum] * 3, 6 / CAMERA_RATE),
    ):
        known, figures = replay(passes, period)
        rows.append([name, *figures])
        shown = passes[0][:: len(passes[0]) // 4][:4]
        tiles = [picture(known, frame, pose) for frame, _, pose in shown]
        sheet = np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])])
        cv2.imwrite(str(options.out / f"map_{name}.png"), sheet)
    print(markdown(["Sequence", "After one pass", "At the end", "Ids kept", "Move (mm)"], rows))

    crops = passed_ids(options.data / "unseen/thin_things", find)
    print(f"\nIds passed between unrelated frames: {len(crops)}\n")
    if crops:
        crops += [np.zeros_like(crops[0])] * (-len(crops) % 12)
        lines = [np.hstack(crops[first : first + 12]) for first in range(0, len(crops), 12)]
        cv2.imwrite(str(options.out / "passed_ids.png"), np.vstack(lines))
    print(markdown(["Minutes", "Objects", "Memory (MB)"], memory(kinect, options.minutes)))
