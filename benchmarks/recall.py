"""Recall of each preset on the test frames, under poorer depth, and on table tops."""

import cv2
import numpy as np
from common import frames, matches_of, over_split, parser, table_top_test

from hise_ros import Frame, Proposer
from hise_ros.evaluation.metrics import Matches, match_proposals
from hise_ros.evaluation.report import by_size, markdown
from hise_ros.training.augment import add_clutter
from hise_ros.vision.boxes import iou_table
from hise_ros.vision.frame import is_measured, resize_nearest

SHADOW_WIDTH = 8
PASTED = (10, 25)


def row(name, matches):
    objects = matches.under("objects")
    return [
        name,
        *map(objects.average_recall, (10, 100, 1000)),
        *map(objects.coverage, (100, 1000)),
    ]


def with_holes(sample, holes):
    """The holes of a kinect_sequence frame, and a shadow beside every step in depth."""
    frame = sample.frame
    missing = (
        resize_nearest(holes[sample.stamp // 10**9 % len(holes)], frame.width, frame.height) > 0
    )
    missing |= frame.depth > 1.05 * cv2.erode(
        frame.depth, np.ones((1, SHADOW_WIDTH)), anchor=(0, 0)
    )
    return Frame(frame.color, np.where(missing, 0, frame.depth), frame.camera)


def calibration_rows(scores, ious):
    for tenth in range(10):
        inside = np.minimum((scores * 10).astype(int), 9) == tenth
        if inside.any():
            yield [
                f"{tenth / 10:.1f} to {tenth / 10 + 0.1:.1f}",
                inside.sum(),
                float(scores[inside].mean()),
                float(ious[inside].mean()),
            ]


def table_top_rows(data, propose):
    plain = [(each.frame, each.truth) for each in table_top_test(data)]
    scenes, rng = {"table tops": plain}, np.random.default_rng(0)
    for count in PASTED:
        pasted = [add_clutter(each, plain, count, rng) for each in plain]
        scenes[f"table tops, {count} more pasted in"] = pasted
    for name, examples in scenes.items():
        matches = (match_proposals(truth, propose(frame)) for frame, truth in examples)
        yield row(f"default, {name}", Matches.pooled(matches))


def main(data, model):
    nyu, default = data / "nyu", Proposer("default", model, threads=1)
    holes = [(~is_measured(each.depth)).view(np.uint8) for each in frames(data / "kinect_sequence")]

    def scored(sample):
        found = default(sample.frame)
        ious = iou_table(found.boxes, sample.truth.boxes(objects_only=True)[1])
        return match_proposals(sample.truth, found), found.scores, ious.max(axis=1, initial=0)

    def holed(sample):
        return match_proposals(sample.truth, default(with_holes(sample, holes)))

    matches, scores, ious = zip(*over_split(nyu, scored, "default"), strict=True)
    matches = Matches.pooled(matches)
    rows = [
        row("default", matches),
        *(row(name, matches_of(nyu, Proposer(name, model, 1), name)) for name in ("fast", "paper")),
        row("default, holes and shadows", Matches.pooled(over_split(nyu, holed, "holes"))),
        row("default, no depth", matches_of(nyu, lambda it: default(Frame(it.color)), "no depth")),
        *table_top_rows(data, default),
        *(row(f"default, {name} px", part) for name, part in by_size(matches).items()),
    ]
    print(markdown(["", "AR@10", "AR@100", "AR@1000", "Coverage@100", "Coverage@1000"], rows))
    calibration = calibration_rows(np.concatenate(scores), np.concatenate(ious))
    print(markdown(["Scores", "Proposals", "Mean score", "Mean IoU"], calibration))


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--model")
    main(**vars(options.parse_args()))
