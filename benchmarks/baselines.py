"""Recall against time, beside Selective Search and EdgeBoxes. Also draws a plot."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import cv2
import numpy as np
from common import corners, frames, parser, seconds, selective_search
from matplotlib.figure import Figure

from hise_ros import Proposer, Reading, open_source
from hise_ros.evaluation.metrics import Matches, match
from hise_ros.evaluation.report import markdown
from hise_ros.hise.edge_boxes import thin_edges
from hise_ros.settings.method import PRESETS
from hise_ros.vision.boxes import scale_boxes
from hise_ros.vision.detector import load_detector
from hise_ros.vision.grid import make_grid


def edge_boxes(detector, frame):
    """OpenCV's search, on our learned RGB-D edges at 320x240."""
    edges = detector(make_grid(frame, 640 * 480)).edges
    thin, across = thin_edges(edges)
    search = cv2.ximgproc.createEdgeBoxes(maxBoxes=1000, minBoxArea=100)
    boxes = search.getBoundingBoxes(edges * thin, across % np.float32(np.pi))[0]
    return scale_boxes(corners(boxes) - 1, edges.shape[::-1], (frame.width, frame.height))


def hise(proposer, frame):
    return proposer(frame).boxes


def milliseconds(propose, sequence):
    """Slow methods get every tenth frame. Fast ones get all, so that warming up does not count."""
    propose(sequence[0])
    step = 10 if seconds(propose, sequence[0]) > 0.5 else 1
    return round(1000 * np.median([seconds(propose, frame) for frame in sequence[::step]]))


def plot(rows):
    figure = Figure((9, 3.6), constrained_layout=True)
    for axes, column, count in zip(figure.subplots(1, 2), (3, 4), (100, 1000), strict=True):
        for row in rows:
            axes.semilogx(
                row[1], row[column], "o" if row[0].startswith("HISE") else "s", label=row[0]
            )
        axes.set(xlabel="Milliseconds for a 640x480 frame", ylabel=f"AR@{count}", ylim=(0, 0.7))
        axes.grid(alpha=0.3)
    axes.legend(loc="lower left", fontsize=8)
    figure.savefig("recall_against_time.png", dpi=90)


def main(data, every):
    methods = {f"HISE, {preset}": partial(hise, Proposer(preset)) for preset in PRESETS}
    methods["EdgeBoxes"] = partial(edge_boxes, load_detector(None, 2))
    methods["Selective Search, fast"] = selective_search
    methods["Selective Search, quality"] = partial(selective_search, quality=True)
    samples = [
        entry.sample() for entry in list(open_source(data / "nyu", Reading(split="test")))[::every]
    ]
    timed, rows = frames(data / "kinect_sequence"), []
    times = {name: milliseconds(propose, timed) for name, propose in methods.items()}
    for name, propose in methods.items():
        with ThreadPoolExecutor(2) as pool:
            boxes = pool.map(propose, [each.frame for each in samples])
            matches = Matches.pooled(map(match, [each.truth for each in samples], boxes))
        recalls = map(matches.under("objects").average_recall, (10, 100, 1000))
        rows.append([name, times[name], *recalls])
    print(
        f"{len(samples)} test frames\n"
        + markdown(["Method", "ms", "AR@10", "AR@100", "AR@1000"], rows)
    )
    plot(rows)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--every", type=int, default=4, help="score every n-th test frame")
    main(**vars(options.parse_args()))
