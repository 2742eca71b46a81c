"""The features, the tree and the pool, each against a plain computation from pixels."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from skimage.measure import label

from hise_ros.hise import features
from hise_ros.hise.appraisal import FEATURE_COUNT, appraise
from hise_ros.hise.bridges import with_bridges
from hise_ros.hise.consensus import AGREEMENT, consensus
from hise_ros.hise.histograms import HISTOGRAMS, bin_maps
from hise_ros.hise.model import Model
from hise_ros.hise.pool import PATH_SHARE, gather
from hise_ros.hise.recipe import Recipe
from hise_ros.hise.scene import analyse
from hise_ros.hise.texture import nearest_words
from hise_ros.hise.tree import Merges, MergeTree, merge_greedily
from hise_ros.runtime.stopwatch import Stopwatch
from hise_ros.runtime.workers import start_workers
from hise_ros.vision import cues
from hise_ros.vision.boxes import iou_table
from hise_ros.vision.dendrogram import memberships
from hise_ros.vision.detector import CueDetector
from hise_ros.vision.evidence import Beliefs
from hise_ros.vision.graph import Graph, adjacency
from hise_ros.vision.grid import make_grid

pytestmark = pytest.mark.kernels
COUNT = 60


@pytest.fixture(scope="module")
def model():
    return Model.load(only="paper")


@pytest.fixture(scope="module")
def scene(frame, model):
    recipe, grid = Recipe(160 * 128, COUNT, (2,)), make_grid(frame, 160 * 128)
    return analyse(
        grid,
        CueDetector(model.networks, 1)(grid),
        recipe,
        model.codebooks,
        start_workers(1),
        Stopwatch(),
    )


def test_the_fifteen_features_follow_equations_4_to_7(scene, model):
    labels, bins = scene.evidence.superpixels.labels, bin_maps(scene.evidence.grid, model.codebooks)
    assert len(features.PAPER_FEATURES) == 15
    assert all(len(np.unique(plane)) > 4 for plane in bins)
    found = features.features_from_terms(features.pair_terms(scene.root, np.arange(20)))
    for row, (a, b), (length, strength) in zip(found, *scene.root.graph, strict=False):
        expected = []
        for plane, size in zip(bins, HISTOGRAMS.values(), strict=True):
            p, q = (
                np.bincount(plane[labels == i], minlength=size) / (labels == i).sum()
                for i in (a, b)
            )
            expected.append(0.5 * ((p - q) ** 2 / np.maximum(p + q, 1e-12)).sum())
        y, x = np.nonzero((labels == a) | (labels == b))
        hull = (np.ptp(x) + 1) * (np.ptp(y) + 1)
        expected += [1 - len(x) / labels.size, 1 - (hull - len(x)) / labels.size, strength / length]
        assert np.allclose(row[:15], expected, atol=1e-3)


def test_the_other_features_keep_their_meaning(scene):
    """Stored models weigh them by position."""
    labels, boxes = scene.evidence.superpixels.labels, scene.evidence.superpixels.boxes
    grid = scene.evidence.grid
    assert features.FEATURES[15:] == (
        *("embedding", "vote_overlap", "vote_cover", "kind"),
        *("smaller", "larger", "contact", "edge_root"),
        *("color", "normal", "least_whole", "most_whole", "whole_together"),
    )
    found = features.features_from_terms(features.pair_terms(scene.root, np.arange(20)))
    for row, pair, (length, strength) in zip(found, *scene.root.graph, strict=False):
        areas = np.array([(labels == i).sum() for i in pair])
        means, votes = scene.root.sums[pair] / areas[:, None], scene.votes.boxes[pair]
        low, high = boxes[pair, :2].min(axis=0), boxes[pair, 2:].max(axis=0)
        covered = (np.minimum(votes[:, 2:], high) - np.maximum(votes[:, :2], low)).clip(0)
        expected = [
            np.linalg.norm(np.subtract(*means[:, features.EMBEDDING_COLUMNS])),
            iou_table(votes, votes)[0, 1],
            covered.prod(axis=1).min() / (high - low).prod(),
            np.linalg.norm(np.subtract(*means[:, features.KIND_COLUMNS])),
            *np.sort(areas) ** 0.25,
            length / (length + np.sqrt(areas.min())),
            np.sqrt(strength / length),
            np.linalg.norm(np.subtract(*(grid.color[labels == i].mean(0) / 64 for i in pair)))
            ** 0.5,
            np.linalg.norm(np.subtract(*(grid.normals[:, labels == i].mean(1) for i in pair))),
            *np.sort(iou_table(boxes[pair], votes).diagonal()),
            iou_table([[*low, *high]], [np.average(votes, 0, scene.votes.weights[pair])])[0, 0],
        ]
        assert np.allclose(row[15:], expected, atol=1e-3)


def test_a_superpixel_s_vote_is_the_mean_of_the_guesses_like_its_surest(scene):
    labels, edges, maps = (
        scene.evidence.superpixels.labels,
        scene.evidence.cues.edges,
        scene.evidence.cues.maps,
    )
    reach = np.exp(maps[cues.EXTENT].clip(-4, 5)) * cues.EXTENT_UNIT
    for region in range(0, COUNT, 7):
        y, x = np.nonzero(labels == region)
        centres = np.column_stack([x | 1, y | 1] * 2)
        guesses = centres + reach[:, y // 2, x // 2].T * (-1, -1, 1, 1)
        guesses = guesses.clip(0, labels.shape[::-1] * 2)
        confidence = cues.sigmoid(maps[cues.CONFIDENCE])[y // 2, x // 2]
        surest = guesses[[(confidence * (1 - edges[y, x])).argmax()]]
        weights = confidence * iou_table(guesses, surest)[:, 0]
        assert np.allclose(scene.votes.boxes[region], np.average(guesses, 0, weights), atol=0.05)
        assert scene.votes.weights[region] == pytest.approx(weights.sum(), rel=1e-3)


def test_merging_by_edge_strength_always_takes_the_weakest_border(scene):
    weights = np.zeros((1, len(features.FEATURES) + 1))
    weights[0, features.FEATURES.index("edge")] = -1
    weights = features.term_weights(weights)
    costs, merges = features.pair_costs(scene.root, weights)[0], Merges.blank(COUNT - 5)
    left = merge_greedily(scene.root, weights[0], costs, merges, 1.0)
    labels = scene.evidence.superpixels.labels.copy()
    for parent, *children in merges.ids:
        pairs, borders = adjacency(labels, parent, scene.evidence.cues.edges)
        assert sorted(children) == pairs[(borders[:, 1] / borders[:, 0]).argmin()].tolist()
        labels[np.isin(labels, children)] = parent
    assert left.sums[:, features.AREA].tolist() == [(labels == i).sum() for i in left.ids]


def test_the_pool_holds_each_connected_region_once(scene):
    weights = np.random.default_rng(0).normal(size=(3 + 6 + 12, len(features.FEATURES) + 1))
    nodes = MergeTree((3, 2, 2), 0.4, weights).merge(scene.root)
    assert [len(branch.ids) for branch in nodes] == [36 + 2 * 14 + 4 * 9] * 3
    sets, made = {i: frozenset([i]) for i in range(COUNT)}, set()
    for parent, first, second in np.vstack([node.ids for node in nodes]):
        sets[parent] = sets[first] | sets[second]
        made.add(sets[parent])

    pool = gather(nodes, scene.evidence.superpixels.areas)
    members = memberships(np.arange(COUNT, len(pool.history)), COUNT, pool.children)
    assert len(members) == len(made) and {frozenset(np.flatnonzero(row)) for row in members} == made
    assert all(
        label(row[scene.evidence.superpixels.labels], connectivity=1).max() == 1 for row in members
    )
    assert pool.history[COUNT + members.sum(axis=1).argmax(), PATH_SHARE] == pytest.approx(1)


def test_words_are_the_nearest_centres():
    rng = np.random.default_rng(0)
    planes, codebook = rng.random((5, 7, 9), np.float32), rng.random((32, 5), np.float32)
    assert (
        nearest_words(planes, codebook).ravel()
        == cdist(planes.reshape(5, -1).T, codebook).argmin(axis=1)
    ).all()


def test_consensus_is_the_weighted_mean_of_similar_votes(scene):
    votes = scene.votes
    means, support = consensus(votes.boxes, votes)
    shares = votes.weights / ((votes.boxes[:, 2:] - votes.boxes[:, :2]).prod(axis=1) + 1)
    weights = shares * np.maximum(
        iou_table(votes.boxes, votes.boxes) - AGREEMENT, 0
    ) ** 2 + 1e-4 * np.eye(COUNT)
    assert np.allclose(support, weights.sum(axis=1), atol=1e-4)
    assert np.allclose(means, weights @ votes.boxes / weights.sum(axis=1, keepdims=True), atol=0.01)


def test_the_pieces_of_a_cut_object_are_bridged_once():
    """In a row: two superpixels of a bar, what lies across it, the rest of the bar, and a wall."""
    bar, across = (0, 0, 40, 5), (20, -20, 30, 20)
    boxes = np.array([bar, bar, across, bar, bar], np.float32)
    kinds = np.eye(3, dtype=np.float32)[[0, 0, 0, 0, 2]]
    embedding = np.zeros((5, 8), np.float32)
    graph = Graph(np.array([(0, 1), (1, 2), (2, 3), (2, 4)], np.int32), np.ones((4, 2), np.float32))
    beliefs, areas = Beliefs(boxes, np.ones(5), kinds, embedding), np.array([9, 1, 1, 1, 1])
    assert with_bridges(graph, beliefs, areas).pairs[4:].tolist() == [[0, 3]]
    embedding[3] = 1
    assert len(with_bridges(graph, beliefs, areas).pairs) == 4


def test_the_ranker_has_as_many_features_as_it_is_built_for(scene, model):
    pool = gather(model.presets["paper"].tree.merge(scene.root), scene.evidence.superpixels.areas)
    found = appraise(scene, pool, start_workers(1)).features
    assert found.shape == (FEATURE_COUNT, len(pool.history)) and np.isfinite(found).all()
