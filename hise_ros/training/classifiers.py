"""Fitting the merge tree (the paper's algorithm 2)."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize
from scipy.special import expit
from tqdm import tqdm

from hise_ros.hise.features import (
    AREA,
    BINS,
    FEATURE_SETS,
    FEATURES,
    Regions,
    features_from_terms,
    pair_costs,
    pair_terms,
    term_weights,
)
from hise_ros.hise.recipe import Recipe
from hise_ros.hise.scene import Scene
from hise_ros.hise.tree import Merges, MergeTree, merge_greedily, regions_to_keep
from hise_ros.training.targets import close_gaps
from hise_ros.vision.frame import resize_nearest
from hise_ros.vision.graph import overlap_table
from hise_ros.vision.truth import Truth

PAIRS_PER_NODE = 30_000
RIDGE = 3e-3
# Size and fill barely vary among small regions. Scaled up by their own spread, they would get
# weights that let the first large region swallow the image.
MIN_SPREAD = 0.1
# Orthogonal weights can still merge alike, because features are correlated. So siblings also lean
# opposite ways on one of these cues, which change from stage to stage.
CONTRAST_CUES = ("vote_overlap", "contact", "color", "contact")

Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]


def labelled_root(scene: Scene, truth: Truth) -> Regions:
    """The scene's superpixels with one more column for each instance: the area that it covers."""
    labels = scene.evidence.superpixels.labels
    instances = resize_nearest(close_gaps(truth.instances), labels.shape[1], labels.shape[0])
    instances[np.isin(instances, [*truth.merged])] = 0
    overlaps = overlap_table(labels, len(scene.evidence.superpixels), instances)[:, 1:]
    return scene.root._replace(sums=np.hstack([scene.root.sums, overlaps.astype(np.float32)]))


def fit_tree(roots: Sequence[Regions], recipe: Recipe, rng: Generator) -> MergeTree:
    """Fit each node's children on the pairs that the node itself leaves."""
    stages: list[list[np.ndarray]] = [[] for _ in recipe.degrees]
    progress = tqdm(total=int(np.cumprod(recipe.degrees).sum()), desc="merge tree")

    def fit_below(frames: Sequence[Regions], stage: int) -> None:
        siblings = fit_siblings(*_pairs(frames, recipe, rng), recipe.degrees[stage], recipe, rng)
        if len(siblings) > 1:
            cue = FEATURES.index(CONTRAST_CUES[stage % len(CONTRAST_CUES)])
            siblings[:, cue] += recipe.contrast * np.linspace(-1, 1, len(siblings))
        stages[stage].extend(siblings)
        progress.update(len(siblings))
        if stage + 1 < len(recipe.degrees):
            for weights in term_weights(siblings):
                fit_below(
                    [_merged(regions, weights, recipe, stage) for regions in frames], stage + 1
                )

    with progress:
        fit_below(roots, 0)
    return MergeTree(recipe.degrees, recipe.pace, np.vstack([*stages]).astype(np.float32))


def _merged(regions: Regions, weights: np.ndarray, recipe: Recipe, stage: int) -> Regions:
    keep = regions_to_keep(len(regions.ids), recipe.pace, stage, recipe.degrees)
    costs, merges = pair_costs(regions, weights[None])[0], Merges.blank(len(regions.ids) - keep)
    return merge_greedily(regions, weights, costs, merges, 1.0)


def _pairs(
    frames: Sequence[Regions], recipe: Recipe, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Features and labels of a sample of the pairs that touch an instance."""
    rows, labels = [], []
    for regions in frames:
        pairs = regions.graph.pairs
        shares = regions.sums[:, BINS + regions.bin_count :] / regions.sums[:, AREA, None]
        usable = np.flatnonzero(shares.sum(axis=1)[pairs].max(axis=1) > 0.5)
        chosen = rng.permutation(usable)[: PAIRS_PER_NODE // len(frames) + 1]
        rows.append(features_from_terms(pair_terms(regions, chosen)))
        if recipe.loss != "soft" and shares.size:
            shares = (shares == shares.max(axis=1, keepdims=True)) & (shares > 0)
        labels.append((shares[pairs[chosen, 0]] * shares[pairs[chosen, 1]]).sum(axis=1).clip(0, 1))
    return np.vstack(rows).astype(np.float64), np.concatenate(labels).astype(np.float64)


def fit_siblings(
    features: np.ndarray, labels: np.ndarray, degree: int, recipe: Recipe, rng: Generator
) -> np.ndarray:
    """Minimise equation 3, or 2 for the hinge loss. Returns (degree, features + 1)."""
    weights = np.zeros((degree, len(FEATURES) + 1))
    if len(labels) < 2:
        return weights
    used = [FEATURES.index(name) for name in FEATURE_SETS[recipe.features]]
    mean = features[:, used].mean(axis=0)
    spread = np.maximum(features[:, used].std(axis=0), MIN_SPREAD)
    inputs = np.column_stack([(features[:, used] - mean) / spread, np.ones(len(labels))])

    def solve(start: np.ndarray, diversity: float, alpha: float) -> np.ndarray:
        objective = sibling_objective(inputs, labels, recipe.loss == "hinge", diversity, alpha)
        result = minimize(
            objective, start.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 80}
        )
        return result.x.reshape(start.shape)

    single = solve(np.zeros((1, inputs.shape[1])), 0, 1)
    alpha = max(np.square(single[0, :-1]).sum(), 1e-3)
    # Identical starts would stay identical.
    start = single + rng.normal(0, np.sqrt(alpha / len(used)), (degree, inputs.shape[1]))
    fitted = single if degree == 1 else solve(start, recipe.diversity, alpha)
    weights[:, used] = fitted[:, :-1] / spread
    weights[:, -1] = fitted[:, -1] - weights[:, used] @ mean
    weights[:, FEATURES.index("larger")] -= recipe.size_prior
    return weights


def sibling_objective(
    inputs: np.ndarray, labels: np.ndarray, hinge: bool, diversity: float, alpha: float
) -> Objective:
    """Mean losses + diversity / alpha^2 * |W'W - alpha I|^2 + RIDGE * |W|^2, and its gradient."""
    signs, strength = 2 * labels - 1, diversity / alpha**2
    columns = np.ascontiguousarray(inputs.T)

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(-1, len(columns))
        logits = weights @ columns
        if hinge:
            losses = np.maximum(1 - signs * logits, 0)
            slopes = -signs * (losses > 0)
        else:
            losses = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits))) - labels * logits
            slopes = expit(logits) - labels
        directions = weights[:, :-1]
        excess = directions @ directions.T - alpha * np.eye(len(weights))
        gradient = slopes @ inputs / len(labels)
        gradient[:, :-1] += 4 * strength * excess @ directions + 2 * RIDGE * directions
        penalty = strength * np.square(excess).sum() + RIDGE * np.square(directions).sum()
        return losses.sum() / len(labels) + penalty, gradient.ravel()

    return objective
