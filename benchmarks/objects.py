"""Object F1 beside plane removal with Euclidean clustering, and how well ids last."""

from functools import cache
from itertools import pairwise, product

import numpy as np
from common import frames, over_split, parser, table_top_test
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from hise_ros import Frame, Proposer, Reading, Tracker, open_source, select_objects
from hise_ros.evaluation.metrics import Tally, tally_objects
from hise_ros.evaluation.report import markdown
from hise_ros.vision.frame import resize_nearest
from hise_ros.vision.geometry import organised_cloud
from hise_ros.vision.graph import overlap_ious, overlap_table
from hise_ros.vision.truth import Kind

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


def object_f1(data, proposer):
    def ours(sample, keep=("object", "support")):
        objects = select_objects(sample.frame, proposer(sample.frame, 100))
        wanted = np.array([False, *(name in keep for name in objects.class_ids)])
        return tally_objects(sample.truth, objects.labels * wanted[objects.labels])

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
            "select_objects",
            Tally.pooled(over_split(data / "nyu", ours, "objects")).f1,
            Tally.pooled(ours(each, ("object",)) for each in tables).f1,
        ],
        [
            f"Planes and clusters {best}",
            Tally.pooled(
                over_split(data / "nyu", lambda each: baseline(each, best), "baseline")
            ).f1,
            Tally.pooled(baseline(each, best) for each in tables).f1,
        ],
    ]
    print(markdown(["Object F1", "NYU", "Table tops"], rows))


def supports(data, proposer):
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


def identities(data, proposer):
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
    data, proposer = parser(__doc__).parse_args().data, Proposer(threads=1)
    identities(data, proposer)
    object_f1(data, proposer)
    supports(data, proposer)
