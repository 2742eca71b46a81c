"""Coverage of candidate regions under the `all` protocol, and what each ingredient adds."""

from dataclasses import replace

import numpy as np
from common import matches_of, over_split, parser
from skimage.segmentation import felzenszwalb

from hise_ros import RegionProposer
from hise_ros.evaluation.report import markdown
from hise_ros.regions.proposer import RECIPES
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


def main(data):
    rows = []
    for name, changes in VARIANTS.items():
        rows.append([name])
        for preset, recipe in RECIPES.items():
            matches = matches_of(
                data / "nyu", RegionProposer(replace(recipe, **changes), threads=1), preset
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
    main(**vars(parser(__doc__).parse_args()))
