"""Recall of each preset on the test frames, rolled, under poorer depth, and in unseen places."""

import cv2
import numpy as np
from common import frames, over_split, parser, table_top_test

from hise_ros import Camera, Frame, Proposer, select_objects
from hise_ros.evaluation.boundaries import boundary_scores
from hise_ros.evaluation.metrics import Matches, Tally, match_proposals, tally_objects
from hise_ros.evaluation.report import by_size, markdown
from hise_ros.settings.method import PRESETS
from hise_ros.vision.boxes import iou_table
from hise_ros.vision.frame import is_measured, resize_nearest
from hise_ros.vision.truth import Truth

SHADOW_WIDTH = 8
COLUMNS = ["AR@10", "AR@100", "AR@1000", "Coverage@100", "Object F1", "Boundary F"]


def recalls(matches):
    objects = matches.under("objects")
    return [*map(objects.average_recall, (10, 100, 1000)), objects.coverage(100)]


def as_it_is(sample):
    return sample.frame, sample.truth


def colour_alone(sample):
    return Frame(sample.frame.color), sample.truth


def with_holes(holes):
    """The holes of a kinect_sequence frame, and a shadow beside every step in depth."""

    def change(sample):
        frame, pattern = sample.frame, holes[sample.stamp // 10**9 % len(holes)]
        missing = resize_nearest(pattern, frame.width, frame.height) > 0
        beside = cv2.erode(frame.depth, np.ones((1, SHADOW_WIDTH)), anchor=(0, 0))
        depth = np.where(missing | (frame.depth > 1.05 * beside), 0, frame.depth)
        return Frame(frame.color, depth, frame.camera), sample.truth

    return change


def rolled(quarters):
    def change(sample):
        frame, instances = sample.frame, sample.truth.instances
        for _ in range(quarters):
            camera = frame.camera
            camera = Camera(camera.fy, camera.fx, camera.cy, frame.width - 1 - camera.cx)
            frame, instances = (
                Frame(np.rot90(frame.color), np.rot90(frame.depth), camera),
                np.rot90(instances),
            )
        return frame, Truth(instances.copy(), sample.truth.class_names)

    return change


def measure(proposer, frame, truth):
    found = proposer(frame)
    labels = select_objects(frame, found).labels
    ious = iou_table(found.boxes, truth.boxes(objects_only=True)[1]).max(axis=1, initial=0)
    tally, outlines = tally_objects(truth, labels), boundary_scores(truth, labels)
    return match_proposals(truth, found), tally, outlines, np.stack([found.scores, ious])


def calibration(pairs):
    """By tenth of the score: the mean score less the mean IoU, and the number of proposals."""
    scores, ious = np.hstack(pairs)
    tenths = np.minimum(scores * 10, 9).astype(int)
    return [
        f"{(scores - ious)[inside].mean():+.2f} ({inside.sum()})" if inside.any() else ""
        for inside in (tenths == tenth for tenth in range(10))
    ]


def main(data, model, presets):
    holes = [(~is_measured(each.depth)).view(np.uint8) for each in frames(data / "kinect_sequence")]
    rows, score_rows = [], []

    def report(name, outcomes):
        matches, tallies, outlines, pairs = zip(*outcomes, strict=True)
        matches = Matches.pooled(matches)
        rows.append(
            [
                name,
                *recalls(matches),
                Tally.pooled(tallies).f1,
                float(np.concatenate(outlines).mean()),
            ]
        )
        score_rows.append([name, *calibration(pairs)])
        return matches

    for preset in presets:
        proposer = Proposer(preset, model, threads=1)

        def run(name, folder, change=as_it_is, split="", proposer=proposer):
            return report(
                name,
                over_split(data / folder, lambda it: measure(proposer, *change(it)), name, split),
            )

        upright = run(f"{preset}, NYU", "nyu", split="test")
        if preset == "paper":
            continue
        run(f"{preset}, packed bins", "unseen/packed_bins")
        run(f"{preset}, thin things", "unseen/thin_things")
        report(
            f"{preset}, table tops",
            [measure(proposer, *as_it_is(each)) for each in table_top_test(data)],
        )
        changes = {} if preset == "fast" else {"rolled 90°": rolled(1), "rolled 180°": rolled(2)}
        if preset == "default":
            changes |= {"holes and shadows": with_holes(holes), "no depth": colour_alone}
            rows += [
                [f"{preset}, NYU, {name} px", *recalls(part), "", ""]
                for name, part in by_size(upright).items()
            ]
        for name, change in changes.items():
            run(f"{preset}, NYU, {name}", "nyu", change, "test")
    print(markdown(["", *COLUMNS], rows), end="\n\n")
    print(markdown(["Score less IoU, from", *(f"{tenth / 10}" for tenth in range(10))], score_rows))


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--model")
    options.add_argument("--presets", nargs="+", default=PRESETS)
    main(**vars(options.parse_args()))
