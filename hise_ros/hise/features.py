"""What a merge classifier knows about a pair of regions: the paper's 15 features, and more."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hise_ros.hise.histograms import BIN_COUNT, DEPTH_HISTOGRAMS, FIRST_BINS, HISTOGRAMS
from hise_ros.runtime.compiled import inlined, kernel
from hise_ros.vision import cues
from hise_ros.vision.boxes import ONE, TINY, ZERO, Box, area, enclosing, intersection, iou, row_box
from hise_ros.vision.graph import LENGTH, STRENGTH, Graph

# The columns of `Regions.sums`. All of them add when regions merge.
AREA, VOTE_WEIGHT, VOTE = 0, 1, 2
COLOR = VOTE + 4
NORMAL = COLOR + 3
KIND = NORMAL + 3
EMBEDDING = KIND + cues.KINDS
BINS = EMBEDDING + cues.EMBEDDING_LENGTH  # The histograms, if a recipe has them
VOTE_COLUMNS, KIND_COLUMNS = slice(VOTE, COLOR), slice(KIND, EMBEDDING)
COLOR_COLUMNS, NORMAL_COLUMNS = slice(COLOR, NORMAL), slice(NORMAL, KIND)
EMBEDDING_COLUMNS = slice(EMBEDDING, BINS)

PAPER_FEATURES = (*HISTOGRAMS, "size", "fill", "edge")
CUE_FEATURES = (
    *("embedding", "vote_overlap", "vote_cover", "kind"),
    *("smaller", "larger", "contact", "edge_root"),
    *("color", "normal", "least_whole", "most_whole", "whole_together"),
)
FEATURES = PAPER_FEATURES + CUE_FEATURES
FEATURE_SETS = {
    "all": FEATURES,
    "cues": FEATURES[len(HISTOGRAMS) :],
    "paper": PAPER_FEATURES,
    "color": tuple(name for name in PAPER_FEATURES if name not in DEPTH_HISTOGRAMS),
}

# A chi-squared feature is a sum of one term for each bin, so a linear classifier can weigh the
# terms directly, in one vectorised loop. Every other feature is a single term.
TERM_COUNT = BIN_COUNT + len(FEATURES) - len(HISTOGRAMS)
FIRST_TERMS = np.concatenate([FIRST_BINS, np.arange(BIN_COUNT, TERM_COUNT)])


class Regions(NamedTuple):
    """A segmentation, at one node of the tree.

    sums: float32 (R, columns), with `bin_count` bins from BINS on. boxes: float32 (R, 4).
    ids: int32 (R,). Superpixels keep their label, and each merge on the way here took the next id.
    """

    sums: np.ndarray
    boxes: np.ndarray
    ids: np.ndarray
    graph: Graph
    superpixel_count: int
    image_area: float
    bin_count: int


def features_from_terms(terms: np.ndarray) -> np.ndarray:
    """(..., TERM_COUNT) to (..., len(FEATURES))."""
    return np.add.reduceat(terms, FIRST_TERMS, axis=-1)


def term_weights(feature_weights: np.ndarray) -> np.ndarray:
    """Classifiers over features, with their bias last, as classifiers over terms."""
    repeats = np.diff([*FIRST_TERMS, TERM_COUNT, TERM_COUNT + 1])
    return np.ascontiguousarray(np.repeat(feature_weights, repeats, axis=-1), np.float32)


@inlined
def _vote(sums: np.ndarray, a: int, b: int) -> Box:
    """The mean vote of two regions together, or of one that is named twice."""
    share = ONE / (sums[a, VOTE_WEIGHT] + sums[b, VOTE_WEIGHT])
    return (
        share * (sums[a, VOTE] + sums[b, VOTE]),
        share * (sums[a, VOTE + 1] + sums[b, VOTE + 1]),
        share * (sums[a, VOTE + 2] + sums[b, VOTE + 2]),
        share * (sums[a, VOTE + 3] + sums[b, VOTE + 3]),
    )


@inlined
def _distance(sums: np.ndarray, a: int, b: int, start: int, stop: int) -> float:
    """The Euclidean distance between two regions' means of these columns."""
    per_a, per_b, total = ONE / sums[a, AREA], ONE / sums[b, AREA], ZERO
    for column in range(start, stop):
        total += (sums[a, column] * per_a - sums[b, column] * per_b) ** 2
    return np.sqrt(total)


@inlined
def write_terms(
    regions: Regions, a: int, b: int, length: float, strength: float, terms: np.ndarray
) -> None:
    """Fill `terms` for the regions a and b, given their border."""
    sums, image = regions.sums, np.float32(regions.image_area)
    area_a, area_b = sums[a, AREA], sums[b, AREA]
    per_a, per_b = ONE / area_a, ONE / area_b
    if regions.bin_count:
        for term in range(BIN_COUNT):  # Equation 4
            p, q = sums[a, BINS + term] * per_a, sums[b, BINS + term] * per_b
            terms[term] = np.float32(0.5) * (p - q) * (p - q) / (p + q + TINY)

    box_a, box_b = row_box(regions.boxes, a), row_box(regions.boxes, b)
    both, vote_a, vote_b = enclosing(box_a, box_b), _vote(sums, a, a), _vote(sums, b, b)
    # A region is whole when its bounds are the box that it votes for.
    whole_a, whole_b = iou(box_a, vote_a), iou(box_b, vote_b)
    smaller, larger = np.sqrt(min(area_a, area_b)), np.sqrt(max(area_a, area_b))
    values = (
        ONE - (area_a + area_b) / image,  # Equation 5
        ONE - (area(both) - area_a - area_b) / image,  # Equation 6
        strength / length,  # Equation 7
        _distance(sums, a, b, EMBEDDING, BINS),
        iou(vote_a, vote_b),
        min(intersection(both, vote_a), intersection(both, vote_b)) / area(both),
        _distance(sums, a, b, KIND, EMBEDDING),
        np.sqrt(smaller),
        np.sqrt(larger),
        length / (length + smaller),
        np.sqrt(strength / length),
        np.sqrt(_distance(sums, a, b, COLOR, NORMAL)),
        _distance(sums, a, b, NORMAL, KIND),
        min(whole_a, whole_b),
        max(whole_a, whole_b),
        iou(both, _vote(sums, a, b)),
    )
    for index in range(len(values)):
        terms[BIN_COUNT + index] = values[index]


@inlined
def merge_cost(regions: Regions, terms: np.ndarray, weights: np.ndarray) -> float:
    """Minus the classifier's log-odds that the pair is one object."""
    total = weights[TERM_COUNT]
    if regions.bin_count:
        for term in range(BIN_COUNT):
            total += weights[term] * terms[term]
    for term in range(BIN_COUNT, TERM_COUNT):
        total += weights[term] * terms[term]
    return -total


@inlined
def _write_pair_terms(regions: Regions, pair: int, terms: np.ndarray) -> None:
    pairs, borders = regions.graph
    length, strength = borders[pair, LENGTH], borders[pair, STRENGTH]
    write_terms(regions, pairs[pair, 0], pairs[pair, 1], length, strength, terms)


@kernel
def pair_terms(regions: Regions, chosen: np.ndarray) -> np.ndarray:
    """The terms of the chosen pairs, float32 (len(chosen), TERM_COUNT)."""
    terms = np.zeros((len(chosen), TERM_COUNT), np.float32)
    for row in range(len(chosen)):
        _write_pair_terms(regions, chosen[row], terms[row])
    return terms


@kernel
def pair_costs(regions: Regions, siblings: np.ndarray) -> np.ndarray:
    """Every pair's cost under each of the sibling classifiers, which share its terms: (K, E)."""
    costs = np.empty((len(siblings), len(regions.graph.pairs)), np.float32)
    terms = np.empty(TERM_COUNT, np.float32)
    for pair in range(costs.shape[1]):
        _write_pair_terms(regions, pair, terms)
        for sibling in range(len(siblings)):
            costs[sibling, pair] = merge_cost(regions, terms, siblings[sibling])
    return costs
