"""Recall of each preset on the test frames, under poorer depth, and on table tops."""

import cv2
import numpy as np
from common import frames, matches_of, over_split, parser, table_top_test

from hise_ros import Frame, Proposer
from hise_ros.evaluation.metrics import Matches, match_proposals
from hise_ros.evaluation.report import by_size, markdown
from hise_ros.hise.training.augment import add_clutter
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


def main(data, model):
    nyu, default = data / "nyu", Proposer("default", model, threads=1)

    def job(sample):
        found = default(sample.frame)
        ious = iou_table(found.boxes, sample.truth.boxes(True)[1]).max(axis=1, initial=0)
        return match_proposals(sample.truth, found), found.scores, ious

    matches, scores, ious = zip(*over_split(nyu, job, "default"), strict=True)
    matches = Matches.pooled(matches)
    rows = [row("default", matches)]
    rows += [
        row(preset, matches_of(nyu, Proposer(preset, model, 1), preset))
        for preset in ("fast", "paper")
    ]

    holes = [
        (~is_measured(frame.depth)).view(np.uint8) for frame in frames(data / "kinect_sequence")
    ]
    holed = over_split(
        nyu, lambda each: match_proposals(each.truth, default(with_holes(each, holes))), "holes"
    )
    rows.append(row("default, holes and shadows", Matches.pooled(holed)))
    rows.append(
        row(
            "default, no depth",
            matches_of(nyu, lambda frame: default(Frame(frame.color)), "no depth"),
        )
    )

    plain, rng = (
        [(each.frame, each.truth) for each in table_top_test(data)],
        np.random.default_rng(0),
    )
    scenes = {"table tops": plain}
    for count in PASTED:
        pasted = [add_clutter(each, plain, count, rng) for each in plain]
        scenes[f"table tops, {count} more pasted in"] = pasted
    for name, examples in scenes.items():
        rows.append(
            row(
                f"default, {name}",
                Matches.pooled(match_proposals(truth, default(frame)) for frame, truth in examples),
            )
        )
    rows += [row(f"default, {name} px", part) for name, part in by_size(matches).items()]
    print(markdown(["", "AR@10", "AR@100", "AR@1000", "Coverage@100", "Coverage@1000"], rows))
    print(
        markdown(
            ["Scores", "Proposals", "Mean score", "Mean IoU"],
            calibration_rows(np.concatenate(scores), np.concatenate(ious)),
        )
    )


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--model")
    main(**vars(options.parse_args()))
