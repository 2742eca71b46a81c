"""What an arm needs: clean points, boxes, what is free, supports, the vertical, and their cost."""

import time
from collections import defaultdict
from dataclasses import replace
from itertools import permutations, product

import cv2
import numpy as np
from common import frames, parser

from hise_ros import Camera, Frame, Proposer, Reading, objects_at, open_source, select_objects
from hise_ros.evaluation.report import markdown
from hise_ros.objects.tracking import Tracker
from hise_ros.results.object_topics import OBJECT_TOPICS, ObjectResult
from hise_ros.results.serialising import Header
from hise_ros.vision.geometry import organised_cloud
from hise_ros.vision.graph import overlap_ious, overlap_table

SHIFT, STRAY = 2, 0.015
CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))


def degrees(cosine):
    return float(np.degrees(np.arccos(np.clip(cosine, -1, 1))))


def rendered_views(kind, count):
    """With Kinect-like depth, SHIFT pixels off colour. Needs MuJoCo."""
    from hise_ros.training.rendering import Studio, make_scene, rests_on
    from hise_ros.training.rendering.chance import Dice
    from hise_ros.training.rendering.viewpoints import random_pose

    for number in range(count):
        scene = make_scene(kind, 4242, number)
        with Studio(scene, (640, 480), number) as studio:
            view = studio.view(random_pose(scene, Dice(4242, number)), "structured_light")
        frame = Frame(view.frame.color, np.roll(view.frame.depth, SHIFT, 1), view.frame.camera)
        bearers = rests_on(scene)
        yield (
            scene,
            replace(view, frame=frame),
            set().union(*(bearers[each.id] for each in scene.objects)),
        )


def is_leaning_carton_in_full_view(item, view):
    corners = (CORNERS * item.size) @ item.rotation.T + item.centre
    seen = (corners - view.pose[:3, 3]) @ view.pose[:3, :3] @ view.frame.camera.matrix.T
    outline = cv2.contourArea(cv2.convexHull(np.float32(seen[:, :2] / seen[:, 2:])))
    whole = np.count_nonzero(view.truth.instances == item.id) > 0.9 * outline
    carton = [solid.form for solid in item.shape.solids] == ["box"]
    return carton and whole and degrees(np.abs(item.rotation[2]).max()) > 10


def piles(_, proposer, options):
    """Over the objects that are found, at a mask IoU above 0.5. Glass has no true points."""
    rows = []
    for kind in ("piles", "dumped", "stacks"):
        points, free, leaning = [], [], []
        for scene, view, bearing in rendered_views(kind, options.scenes):
            objects = select_objects(view.frame, proposer(view.frame, 100), pose=view.pose)
            shared = overlap_table(objects.labels, len(objects) + 1, view.truth.instances)
            for row, number in np.argwhere(overlap_ious(shared, shared.sum(axis=0))[1:] > 0.5):
                item = scene.items.get(number)
                if not item or item.class_name != "object" or item.shape.finish == "clear":
                    continue
                free.append(objects.is_free[row] == (number not in bearing))
                local = np.abs((objects.points(row) - item.centre) @ item.rotation)
                stray = np.linalg.norm(np.maximum(local - item.size / 2, 0), axis=1) > STRAY
                true = (np.roll(view.truth.instances, SHIFT, 1) == number) & (view.frame.depth > 0)
                points.append((stray.sum(), len(stray), true.sum()))
                if row < objects.located and is_leaning_carton_in_full_view(item, view):
                    cosines = np.abs(objects.rotations[row].T @ item.rotation)
                    order = list(
                        max(permutations(range(3)), key=lambda way: cosines[range(3), way].sum())
                    )
                    errors = np.abs(objects.sizes[row] / item.size[order] - 1)
                    leaning.append(
                        (degrees(cosines[range(3), order].min()) < 10, errors.max() < 0.1)
                    )
        strays, kept, true = np.array(points).T
        shares = 100 * strays.sum() / kept.sum(), np.mean(strays <= 0.002 * kept)
        shares += np.minimum(kept - strays, true).sum() / true.sum(), np.mean(free)
        fits = np.mean(leaning, axis=0).tolist() if leaning else ["", ""]
        rows.append([kind, len(free), *map(float, shares), len(leaning), *fits])
    titles = "Objects", "Strays, %", "Objects under 0.2%", "True points kept", "is_free right"
    print(markdown(["Rendered", *titles, "Leaning boxes", "Within 10°", "Within 10%"], rows))


def rolled(frame, quarters):
    """The frame, and the rotation from its camera back to the original's."""
    color, depth, camera = frame.color, frame.depth, frame.camera
    for _ in range(quarters):
        camera = Camera(camera.fy, camera.fx, camera.cy, color.shape[1] - 1 - camera.cx)
        color, depth = np.rot90(color), np.rot90(depth)
    quarter = np.array([(0, -1, 0), (1, 0, 0), (0, 0, 1)])
    return Frame(color, depth, camera), np.linalg.matrix_power(quarter, quarters)


def fitted_plane(points):
    """Least squares, less what lies far off, such as the floor beside a table."""
    near = np.ones(len(points), bool)
    for limit in (0.2, 0.1, 0.05, 0.02, 0.02):
        centre = points[near].mean(axis=0)
        normal = np.linalg.eigh(np.cov(points[near].T))[1][:, 0]
        near = np.abs((points - centre) @ normal) < limit
    return centre, normal * -np.sign(centre @ normal)


def tables(data, proposer, options):
    rows = []
    for name in ("table_top", "unseen/thin_things"):
        errors = defaultdict(list)
        for entry in list(open_source(data / name))[:: options.stride]:
            sample = entry.sample()
            points = organised_cloud(sample.frame)[0][:, sample.truth.instances == 0].T[::5]
            centre, normal = fitted_plane(points[np.isfinite(points[:, 2])])
            for quarters in range(3):
                frame, back = rolled(sample.frame, quarters)
                found = [(90.0, 1000.0)]
                for each in select_objects(frame, proposer(frame, 100)).supports[:1]:
                    up, corner = back @ each.normal, back @ each.outline[0]
                    found = [(degrees(up @ normal), 1000 * abs((centre - corner) @ up))]
                errors[quarters] += found
        for quarters, found in errors.items():
            right = int((np.array(found) < (2, 10)).all(axis=1).sum())
            rows.append([name, 90 * quarters, len(found), right, *np.max(found, axis=0).tolist()])
    titles = "Roll", "Frames", "Within 2° and 1 cm", "Worst, degrees", "Worst, mm"
    print(markdown(["The table", *titles], rows))


def floor(data, proposer, options):
    """Free floor is within 2 cm of the lowest support, and 7 pixels clear of anything else."""
    sequence, shares = frames(data / "kinect_sequence")[:: options.stride], []
    for frame in sequence:
        objects = select_objects(frame, proposer(frame, 100))
        ground = min(objects.supports, key=lambda each: each.outline[0] @ objects.up)
        points = np.moveaxis(organised_cloud(frame)[0], 0, -1)
        low = (np.abs((points - ground.outline[0]) @ ground.normal) < 0.02).view(np.uint8)
        free = cv2.erode(low, np.ones((15, 15), np.uint8)) > 0
        shares.append(np.bincount(objects.labels[free], minlength=2)[1:].max() / free.size)
    taking = int(np.count_nonzero(np.array(shares) > 0.002))
    rows = [["kinect_sequence", len(shares), taking, 100 * float(max(shares))]]
    print(markdown(["Floor in an object", "Frames", "Over 0.2% of the image", "Most, %"], rows))


def verticals(data, proposer, options):
    """NYU's camera is held upright, so a vertical over 45° from the image's is a wrong one."""
    wrong = defaultdict(list)
    for entry in list(open_source(data / "nyu", Reading(split="test")))[:: options.stride]:
        upright = entry.sample().frame
        for quarters in range(3):
            frame, back = rolled(upright, quarters)
            wrong[quarters].append(
                degrees(-(back @ select_objects(frame, proposer(frame, 100)).up)[1]) > 45
            )
    rows = [[90 * quarters, len(each), sum(each)] for quarters, each in wrong.items()]
    print(markdown(["NYU test frames, rolled", "Frames", "Wrong vertical"], rows))


def cost(data, proposer, options):
    """Median milliseconds of one thread."""
    cv2.setNumThreads(1)
    columns, header = {}, Header(1, "camera")
    for name in ("table_top", "unseen/thin_things", "kinect_sequence"):
        laps, track = defaultdict(list), Tracker()
        for frame in frames(data / name)[:: options.stride]:

            def timed(step, function, *arguments, laps=laps, share=1, **named):
                start = time.thread_time()
                outcome = function(*arguments, **named)
                laps[step].append(1000 * (time.thread_time() - start) / share)
                return outcome

            proposals = timed("(proposals)", proposer, frame, 100)
            timed("(proposals.labels)", getattr, proposals, "labels")
            objects = timed("select_objects", select_objects, frame, proposals)
            result = ObjectResult(header, header, timed("tracking", track, frame, objects))
            for topic in OBJECT_TOPICS:
                timed(topic.name, topic.build, result)
            steps = "select_objects", "tracking", *(topic.name for topic in OBJECT_TOPICS)
            laps["All object outputs"].append(sum(laps[step][-1] for step in steps))
            boxes = objects.boxes
            asked = timed(
                "A prompt's mask", objects_at, frame, proposals, boxes=boxes, share=len(boxes)
            )
            timed("Its 3D box", getattr, asked, "centres", share=len(boxes))
            timed("Its points", asked.cloud, share=len(boxes))
        columns[name] = {step: float(np.median(each)) for step, each in laps.items()}
    rows = [[step, *(each[step] for each in columns.values())] for step in columns[name]]
    print(markdown(["ms at 640x480", *columns], rows))


if __name__ == "__main__":
    parts = {each.__name__: each for each in (cost, piles, tables, floor, verticals)}
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments.add_argument("--preset", default="default")
    arguments.add_argument("--model")
    arguments.add_argument("--scenes", type=int, default=40, help="rendered scenes of each kind")
    arguments.add_argument("--stride", type=int, default=1, help="every so many real frames")
    options = arguments.parse_args()
    proposer = Proposer(options.preset, options.model, threads=1)
    for part in options.only:
        parts[part](options.data, proposer, options)
