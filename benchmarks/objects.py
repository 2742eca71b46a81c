"""Object F1, boundary F, prompts, the baseline of planes and clusters, and how well ids last."""

from functools import cache
from itertools import pairwise, product

import cv2
import numpy as np
from common import frames, over_split, parser, table_top_test
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from hise_ros import (
    Frame,
    ObjectChoice,
    Proposer,
    Reading,
    Tracker,
    objects_at,
    open_source,
    select_objects,
)
from hise_ros.evaluation.boundaries import boundary_scores
from hise_ros.evaluation.metrics import Tally, tally_objects
from hise_ros.evaluation.report import markdown
from hise_ros.objects import choosing
from hise_ros.vision.frame import resize_nearest
from hise_ros.vision.geometry import organised_cloud
from hise_ros.vision.graph import overlap_ious, overlap_table
from hise_ros.vision.truth import Kind

OTHER_SETS = ("table_top", "unseen/thin_things", "unseen/packed_bins")
STEP = 4
# The baseline's settings: a plane's least share of the points, its thickness, the cluster
# tolerance, and a cluster's fewest points.
BASELINE_GRID = list(product((0.03, 0.1), (0.02, 0.04), (0.025, 0.05), (40, 150)))


def planes_and_clusters(frame, plane_share, thickness, tolerance, min_points):
    small, rng = frame.resized(frame.width // STEP, frame.height // STEP), np.random.default_rng(0)
    points = organised_cloud(small)[0].reshape(3, -1).T
    left = np.flatnonzero(np.isfinite(points[:, 2]))
    while len(left) > plane_share * len(points):
        a, b, c = points[rng.choice(left, (3, 100))]
        normals = np.cross(b - a, c - a)
        normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
        near = np.abs(points[left] @ normals.T - (a * normals).sum(axis=1)) < thickness
        near &= normals.any(axis=1)
        plane = near[:, near.sum(axis=0).argmax()]
        if plane.sum() < plane_share * len(points):
            break
        left = left[~plane]
    pairs = cKDTree(points[left]).query_pairs(tolerance, output_type="ndarray")
    clusters = connected_components(coo_matrix((np.ones(len(pairs)), pairs.T), (len(left),) * 2))[1]
    large = np.bincount(clusters) >= min_points
    labels = np.zeros(len(points), np.int32)
    labels[left] = (large.cumsum() * large)[clusters]
    return resize_nearest(labels.reshape(small.height, small.width), frame.width, frame.height)


def labelled_sets(data, options):
    """Each set's samples, one at a time. Tuning reads NYU's training frames alone."""
    if options.tuning:
        sources = {"NYU training frames": open_source(data / "nyu", Reading(split="train"))}
    else:
        sources = {"NYU test frames": open_source(data / "nyu", Reading(split="test"))}
        sources |= {name: open_source(data / name) for name in OTHER_SETS}
    for name, source in sources.items():
        stride = options.stride if name.startswith("NYU") else 1
        yield name, (entry.sample() for entry in list(source)[::stride])
    if not options.tuning:
        yield "table_top, held out", table_top_test(data)


def on_structure(truth, labels):
    """For each object, whether it lies mostly on wall, floor or ceiling."""
    structure = [n for n in truth.boxes()[0] if truth.kind(n) is Kind.STRUCTURE]
    shared = overlap_table(labels, int(labels.max()) + 1, truth.instances)[1:]
    return 2 * shared[:, structure].sum(axis=1) > shared.sum(axis=1)


def quality(data, proposer, options):
    settings = list(product(options.threshold, options.penalty))
    rows = []
    for name, samples in labelled_sets(data, options):
        scores = {setting: [] for setting in settings}
        for sample in samples:
            proposals, truth = proposer(sample.frame, 100), sample.truth
            for threshold, penalty in settings:
                choosing.STRUCTURE_PENALTY = penalty
                labels = select_objects(sample.frame, proposals, ObjectChoice(threshold)).labels
                measures = tally_objects, boundary_scores, on_structure
                scores[threshold, penalty].append([each(truth, labels) for each in measures])
        for setting, frames_scores in scores.items():
            tallies, *shares = zip(*frames_scores, strict=True)
            means = (float(np.concatenate(each).mean()) for each in shares)
            rows.append([name, *setting, Tally.pooled(tallies).f1, *means])
    titles = "Threshold", "Penalty", "Object F1", "Boundary F", "On wall, floor or ceiling"
    print(markdown(["Objects", *titles], rows))


def prompts(data, proposer, options):
    def innermost(mask):
        depths = cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]
        return np.unravel_index(depths.argmax(), depths.shape)[::-1]

    rows = []
    for name, samples in labelled_sets(data, options):
        ious = []
        for sample in samples:
            ids, boxes = sample.truth.boxes(objects_only=True)
            masks = [sample.truth.instances == each for each in ids]
            points, proposals = list(map(innermost, masks)), proposer(sample.frame, 100)
            asked = objects_at(sample.frame, proposals, points=points, boxes=boxes)
            for row, true in enumerate(masks):
                both = asked.mask(len(masks) + row), asked.mask(row)
                ious.append(
                    [np.count_nonzero(each & true) / np.count_nonzero(each | true) for each in both]
                )
        rows.append([name, len(ious), *np.mean(ious, axis=0).tolist()])
    print(markdown(["Mean mask IoU", "Objects", "From the box", "From the innermost pixel"], rows))


def clusters(data, *_):
    def baseline(sample, settings):
        return tally_objects(sample.truth, planes_and_clusters(sample.frame, *settings))

    tuning = [
        entry.sample() for entry in list(open_source(data / "nyu", Reading(split="train")))[::20]
    ]
    best = max(
        BASELINE_GRID,
        key=lambda settings: Tally.pooled(baseline(each, settings) for each in tuning).f1,
    )
    tables = table_top_test(data)
    rows = [
        [
            f"Planes and clusters {best}",
            Tally.pooled(
                over_split(data / "nyu", lambda each: baseline(each, best), "baseline")
            ).f1,
            Tally.pooled(baseline(each, best) for each in tables).f1,
        ],
    ]
    print(markdown(["Object F1", "NYU", "Table tops"], rows))


def supports(data, proposer, _):
    def classes(sample):
        objects = select_objects(sample.frame, proposer(sample.frame, 100))
        shared = overlap_table(objects.labels, len(objects) + 1, sample.truth.instances)[1:]
        found = zip(shared.argmax(axis=1), objects.class_ids, strict=True)
        return [
            (sample.truth.kind(instance), name == "support") for instance, name in found if instance
        ]

    kinds, called = np.vstack(
        [each for each in over_split(data / "nyu", classes, "supports") if each]
    ).T
    print(
        markdown(
            ["Lies on a", "Objects", "Called support"],
            [
                [kind.name.lower(), (kinds == kind).sum(), float(called[kinds == kind].mean())]
                for kind in Kind
            ],
        )
    )


def kept_ids(first, second, step):
    """For masks that overlap by IoU above 0.5 under the recorded motion: same id or not."""
    (frame, before), (_, after) = first, second
    points = organised_cloud(frame, step)[0].reshape(3, -1)
    x, y, z = frame.camera.matrix @ points
    x, y = np.rint(x / z), np.rint(y / z)
    seen = (x >= 0) & (x < frame.width) & (y >= 0) & (y < frame.height)
    shared = overlap_table(
        before.labels.ravel()[seen],
        len(before) + 1,
        after.labels[y[seen].astype(int), x[seen].astype(int)],
    )
    ious = overlap_ious(shared, shared.sum(axis=0))
    return [before.ids[i] == after.ids[j] for i, j in np.argwhere(ious[1:, 1:] > 0.5)]


def blanked(frame, half):
    color, depth = frame.color.copy(), frame.depth.copy()
    color[half], depth[half] = 0, 0
    return Frame(color, depth, frame.camera)


def identities(data, proposer, _):
    sequence = frames(data / "kinect_sequence")
    poses = [np.loadtxt(path) for path in sorted((data / "kinect_sequence/poses").iterdir())]
    detect = cache(lambda frame: select_objects(frame, proposer(frame, 100)))

    def kept(inputs, compared):
        tracker = Tracker()
        tracked = {
            number: (frame, tracker(frame, detect(frame))) for number, frame in inputs.items()
        }
        return [
            same
            for a, b in compared
            for same in kept_ids(tracked[a], tracked[b], np.linalg.inv(poses[b]) @ poses[a])
        ]

    results = {}
    for name, stride in (("Every frame", 1), ("Every fifth frame", 5)):
        runs = (range(start, len(sequence), stride) for start in range(stride))
        results[name] = [
            same for run in runs for same in kept({n: sequence[n] for n in run}, pairwise(run))
        ]
    gaps = range(5, len(sequence) - 4, 8)
    results["Across three half-blank frames"] = [
        same
        for half in (np.s_[:, :320], np.s_[:, 320:], np.s_[:240], np.s_[240:])
        for same in kept(
            {
                n: blanked(frame, half) if any(0 < n - gap < 4 for gap in gaps) else frame
                for n, frame in enumerate(sequence)
            },
            [(gap, gap + 4) for gap in gaps],
        )
    ]
    print(
        markdown(
            ["Ids", "Matches", "Kept"],
            [[name, len(each), float(np.mean(each))] for name, each in results.items()],
        )
    )


if __name__ == "__main__":
    parts = {each.__name__: each for each in (quality, prompts, supports, identities, clusters)}
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments.add_argument("--preset", default="default")
    arguments.add_argument("--model")
    arguments.add_argument("--tuning", action="store_true", help="on NYU's training frames")
    arguments.add_argument("--stride", type=int, default=1, help="every so many NYU frames")
    for name, usual in (
        ("threshold", ObjectChoice.object_threshold),
        ("penalty", choosing.STRUCTURE_PENALTY),
    ):
        arguments.add_argument(f"--{name}", type=float, nargs="+", default=[usual])
    options = arguments.parse_args()
    proposer = Proposer(options.preset, options.model, threads=1)
    for part in options.only:
        parts[part](options.data, proposer, options)
