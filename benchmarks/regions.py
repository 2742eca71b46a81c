"""Candidate regions: their coverage under the `all` protocol, and their processor time."""

import time
from dataclasses import replace

import cv2
import numpy as np
from common import frames, matches_of, over_split, parser, selective_search
from skimage.segmentation import felzenszwalb

from hise_ros import Proposer, RegionProposer
from hise_ros.evaluation.report import markdown
from hise_ros.regions.proposer import RECIPES, regions_from
from hise_ros.vision.graph import overlap_ious, overlap_table

COUNT = 750
VARIANTS = {
    "As shipped": {},
    "Best first, in place of PageRank": {"use_pagerank": False},
    "The last merges, in place of entropy gain": {"use_entropy": False},
    "One segment": {"max_parts": 1},
    "Up to two segments": {"max_parts": 2},
}
# The scale, and the least size in pixels, from coarse to fine.
FELZENSZWALB = ((1200, 400), (600, 200), (300, 150), (150, 100), (75, 100))


def felzenszwalb_ious(sample):
    """Each instance's best IoU among the first 100 and 750 segments, coarse scales first."""
    truth, ious = sample.truth, []
    for scale, size in FELZENSZWALB:
        labels = felzenszwalb(sample.frame.color, scale, min_size=size)
        shared = overlap_table(labels, labels.max() + 1, truth.instances)
        ious.append(overlap_ious(shared, shared.sum(axis=0))[:, truth.boxes()[0]])
    ious = np.vstack(ious)
    return np.stack([ious[:100].max(axis=0), ious[:COUNT].max(axis=0)]), min(len(ious), COUNT)


def processor_ms(function, arguments):
    times = []
    for argument in arguments:
        start = time.process_time()
        function(argument)
        times.append(time.process_time() - start)
    return 1000 * np.median(times)


def speed(data, model):
    """On one thread, against fast Selective Search."""
    cv2.setNumThreads(1)
    sequence, propose = frames(data / "kinect_sequence"), Proposer(model=model, threads=1)
    reference = processor_ms(selective_search, sequence[::17])
    alone = processor_ms(RegionProposer(model=model, threads=1), sequence)
    shared = processor_ms(regions_from, map(propose, sequence))
    print(f"Alone: {alone:.1f} ms, {reference / alone:.0f} times Selective Search's rate")
    print(f"From a proposer's result: {shared:.1f} ms")


def coverage(data, model):
    matches = matches_of(data / "nyu", RegionProposer(model=model, threads=1), "default")
    print(f"Coverage at 100 and {COUNT}: {matches.coverage(100):.3f} {matches.coverage(COUNT):.3f}")


def ingredients(data, model):
    rows = []
    for name, changes in VARIANTS.items():
        rows.append([name])
        for preset, recipe in RECIPES.items():
            matches = matches_of(
                data / "nyu", RegionProposer(replace(recipe, **changes), model, threads=1), preset
            )
            rows[-1] += [matches.coverage(100), matches.coverage(COUNT)]
    print(
        markdown(
            ["Coverage", *(f"`{preset}`, {count}" for preset in RECIPES for count in (100, COUNT))],
            rows,
        )
    )
    ious, counts = zip(*over_split(data / "nyu", felzenszwalb_ious, "Felzenszwalb"), strict=True)
    print(
        f"Felzenszwalb at 100 and {COUNT} (a mean of {np.mean(counts):.0f} segments):",
        np.hstack(ious).mean(axis=1).round(3),
    )


if __name__ == "__main__":
    parts = {each.__name__: each for each in (speed, coverage, ingredients)}
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options.add_argument("--model")
    arguments = options.parse_args()
    for name in arguments.parts:
        parts[name](arguments.data, arguments.model)
