"""Repeat the HISE paper's experiments under the `all` protocol, beside its own figures."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial
from itertools import zip_longest

import numpy as np
from common import over_split, parser

from hise_ros import Frame, Reading, open_source
from hise_ros.evaluation.metrics import Matches, match
from hise_ros.evaluation.report import markdown
from hise_ros.hise.model import Model
from hise_ros.hise.paper_ranking import rank_as_in_paper
from hise_ros.hise.pool import gather
from hise_ros.hise.recipe import RECIPES
from hise_ros.hise.scene import analyse
from hise_ros.hise.tree import SHARE, Merges
from hise_ros.runtime.stopwatch import Stopwatch
from hise_ros.runtime.workers import start_workers
from hise_ros.settings.method import usable_cores
from hise_ros.training.classifiers import fit_tree, labelled_root
from hise_ros.vision.boxes import scale_boxes
from hise_ros.vision.detector import CueDetector
from hise_ros.vision.grid import make_grid

TRAINING_FRAMES = 60
PAPER = RECIPES["paper"]
# Table II uses a binary tree of seven stages, which keeps more regions at each.
BINARY = replace(PAPER, degrees=(2,) * 6, pace=0.55)
VARIANTS = {
    "RGB-D": PAPER,
    "RGB": replace(PAPER, features="color"),
    "soft": BINARY,
    "hard": replace(BINARY, loss="hard"),
    "hinge": replace(BINARY, loss="hinge"),
    "T3K3": replace(PAPER, degrees=(3, 3)),
    "T4K2": replace(PAPER, degrees=(2, 2, 2)),
    "T4K3": replace(PAPER, degrees=(3, 3, 3)),
    "no orthogonality": replace(PAPER, diversity=0),
}
LONG = (500, 1000, 1500, 2000)
# For each table: the score, the counts, and each variant's figures in the paper.
TABLES = {
    "Table I": (
        "AR",
        (10, 100, 1000),
        {"RGB-D": (0.058, 0.246, 0.529), "RGB": (0.043, 0.209, 0.452)},
    ),
    "Table II": (
        "AR",
        LONG,
        {"soft": (0.443, 0.516, 0.541, 0.553), "hard": (0.439, 0.489, 0.503, 0.526), "hinge": ()},
    ),
    "Table III": (
        "Recall at IoU 0.7",
        LONG,
        {
            "T3K3": (0.510, 0.590, 0.605),
            "T4K2": (0.493, 0.586, 0.592),
            "T4K3": (0.527, 0.605, 0.639),
            "RGB-D": (0.592, 0.665, 0.701, 0.728),
        },
    ),
    "Table VI": (
        "AR",
        LONG,
        {"RGB-D": (0.474, 0.529, 0.556, 0.573), "no orthogonality": (0.352, 0.405, 0.409)},
    ),
    "Figures 5 and 6": (
        "Recall at IoU 0.7",
        LONG,
        dict.fromkeys(
            (
                *(f"stages 1 to {n}" for n in (2, 3, 4)),
                *(f"branch {n}" for n in (1, 2, 3, 4)),
                "RGB-D",
            ),
            (),
        ),
    ),
}


def down_to(merges, stages):
    """A branch's merges in its first stages, which each merge's share of the paths tells."""
    rows = merges.notes[:, SHARE] > 0.99 / math.prod(PAPER.degrees[:stages])
    return Merges(merges.ids[rows], merges.notes[rows])


def main(data, every, model):
    model, workers = Model.load(model, "paper"), start_workers(1)
    detector = CueDetector(model.networks, 1)

    def scenes_of(frame):
        rgbd, rgb = (
            analyse(grid, detector(grid), PAPER, model.codebooks, workers, Stopwatch())
            for grid in (make_grid(each, PAPER.pixels) for each in (frame, Frame(frame.color)))
        )
        return {name: rgb if name == "RGB" else rgbd for name in VARIANTS}

    entries = list(open_source(data / "nyu", Reading(split="train")))
    roots = {name: [] for name in VARIANTS}
    for sample in (entry.sample() for entry in entries[:: len(entries) // TRAINING_FRAMES]):
        labelled = cache(partial(labelled_root, truth=sample.truth))
        for name, scene in scenes_of(sample.frame).items():
            roots[name].append(labelled(scene))
    with ThreadPoolExecutor(usable_cores()) as pool:
        fitted = pool.map(
            lambda name: fit_tree(roots[name], VARIANTS[name], np.random.default_rng(0)), VARIANTS
        )
        trees = dict(zip(VARIANTS, fitted, strict=True))

    def score(sample):
        if sample.stamp // 10**9 % every:
            return None
        scenes = scenes_of(sample.frame)
        merges = {name: trees[name].merge(scene.root) for name, scene in scenes.items()}
        full = merges["RGB-D"]
        for last in (2, 3, 4):
            merges[f"stages 1 to {last}"] = [down_to(branch, last - 1) for branch in full]
        merges |= {f"branch {n}": [branch] for n, branch in enumerate(full, start=1)}
        found = {}
        for name, nodes in merges.items():
            scene = scenes.get(name, scenes["RGB-D"])
            ranked = rank_as_in_paper(
                scene, gather(nodes, scene.evidence.superpixels.areas), LONG[-1], workers
            )
            found[name] = match(
                sample.truth,
                scale_boxes(
                    ranked.boxes,
                    scene.evidence.superpixels.labels.shape[::-1],
                    sample.truth.instances.shape[::-1],
                ),
            )
        return found

    scored = [each for each in over_split(data / "nyu", score, "test") if each]
    print(
        f"{len(scored)} test frames. The paper's figures are in brackets. "
        "Its instances differ from ours, so they are context and no comparison."
    )
    for title, (score_name, counts, variants) in TABLES.items():
        rows = []
        for name, published in variants.items():
            matches = Matches.pooled(each[name] for each in scored)
            ours = [
                matches.average_recall(n) if score_name == "AR" else matches.recall(n, 0.7)
                for n in counts
            ]
            rows.append(
                [
                    name,
                    *(
                        f"{a:.3f}" + (f" ({b:.3f})" if b else "")
                        for a, b in zip_longest(ours, published)
                    ),
                ]
            )
        print(f"\n{title}\n\n" + markdown([score_name, *map(str, counts)], rows))


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--every", type=int, default=1, help="score every n-th test frame")
    options.add_argument("--model")
    main(**vars(options.parse_args()))
