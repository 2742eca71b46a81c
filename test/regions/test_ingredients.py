import networkx
import numpy as np
import pytest
from scipy.special import digamma, gammaln

from hise_ros.regions.appearance import appearance_vectors, moments
from hise_ros.regions.combinations import (
    DUPLICATE_IOU,
    borders,
    combine,
    drop_near_duplicates,
    members,
)
from hise_ros.regions.entropy import entropy_gains, mean_log_radius
from hise_ros.regions.hierarchy import (
    Hierarchy,
    build_hierarchy,
    dissimilarities,
    neighbours,
    preferred_partners,
)
from hise_ros.regions.pagerank import pagerank
from hise_ros.regions.runs import segment_runs
from hise_ros.vision.dendrogram import memberships
from hise_ros.vision.superpixels import describe

pytestmark = pytest.mark.kernels


def tiles(rows, columns):
    labels = (
        np.arange(rows * columns, dtype=np.int32).reshape(rows, columns).repeat(4, 0).repeat(4, 1)
    )
    return describe(labels, np.full(labels.shape, 0.25, np.float32), labels.shape[::-1])


def test_pagerank_agrees_with_networkx():
    links = neighbours(tiles(5, 6).graph, 30, True)[0]
    weights = np.random.default_rng(0).uniform(0.1, 5, links.shape).astype(np.float32)
    graph = networkx.DiGraph()
    for (a, b), (forward, back) in zip(links, weights.tolist(), strict=True):
        graph.add_weighted_edges_from([(a, b, forward), (b, a, back)])
    expected = networkx.pagerank(graph, tol=1e-12, max_iter=500)
    assert np.allclose(
        pagerank(links, weights, 30, 1e-10), [expected[node] for node in range(30)], atol=1e-7
    )


def test_links_are_the_first_and_second_neighbours():
    links, terms = neighbours(tiles(4, 5).graph, 20, True)
    steps = {(a, b): abs(a // 5 - b // 5) + abs(a % 5 - b % 5) for b in range(20) for a in range(b)}
    expected = sorted((pair, 0.25 if n == 1 else 1.0) for pair, n in steps.items() if n <= 2)
    assert sorted(zip(map(tuple, links), terms, strict=True)) == expected


def test_dissimilarity_is_the_change_that_a_merge_makes_to_each_side():
    superpixels = describe(
        np.array([[0, 1, 1, 1]] * 2, np.int32), np.zeros((2, 4), np.float32), (4, 2)
    )
    values = np.random.default_rng(0).random((2, 4, 1), np.float32)
    sums = moments(superpixels, values)
    left, right, both = (
        [v.mean(), v.std(), x, 0.5, v.shape[1], 2]
        for v, x in ((values[:, :1], 0), (values[:, 1:], 2), (values, 1.5))
    )
    assert np.allclose(appearance_vectors(sums, superpixels.boxes, 1.0), [left, right], atol=1e-5)
    deltas = dissimilarities(*neighbours(superpixels.graph, 2, True), sums, superpixels.boxes, 1.0)
    assert np.allclose(deltas, np.linalg.norm(np.subtract([left, right], both), axis=1), atol=1e-5)


def entropy(samples, k):
    """Equation 1, around the one term that depends on distances."""
    count, dimensions = samples.shape
    log_unit_ball = dimensions / 2 * np.log(np.pi) - gammaln(dimensions / 2 + 1)
    log_radius = mean_log_radius(samples.astype(np.float32), k, 1e-12)
    return dimensions * log_radius + log_unit_ball - digamma(k) + np.log(count)


@pytest.mark.parametrize("k", [1, 5])
def test_the_estimator_recovers_known_entropies(k):
    rng = np.random.default_rng(0)
    assert entropy(rng.normal(0, 2, (3000, 3)), k) == pytest.approx(
        1.5 * np.log(2 * np.pi * np.e * 4), abs=0.1
    )
    assert entropy(rng.uniform(0, 5, (3000, 2)), k) == pytest.approx(2 * np.log(5), abs=0.1)


@pytest.mark.parametrize("use_pagerank", [True, False])
def test_identical_superpixels_end_in_one_segment_with_no_gain(use_pagerank):
    superpixels = tiles(6, 6)
    hierarchy = build_hierarchy(
        superpixels, moments(superpixels, np.ones((24, 24, 2), np.float32)), 0.0, use_pagerank
    )
    members = memberships(np.arange(71), 36, hierarchy.children)
    assert members[-1].all() and all(np.isfinite(level.ranks).all() for level in hierarchy.levels)
    assert np.allclose(
        entropy_gains(np.ones((36, 4), np.float32), hierarchy.runs, hierarchy.children, 0.1), 0
    )


def test_the_two_halves_of_an_image_gain_the_most():
    superpixels, values = tiles(6, 6), np.zeros((24, 24, 1), np.float32)
    values[:, 12:] = 5
    sums = moments(superpixels, values)
    children = build_hierarchy(superpixels, sums, 0.001).children
    members = memberships(np.arange(71), 36, children)
    gains = entropy_gains(
        appearance_vectors(sums, superpixels.boxes, 0.0), segment_runs(children), children, 0.1
    )
    left = np.arange(36) % 6 < 3
    assert {row.tobytes() for row in members[np.argsort(-gains)[:2]]} == {
        left.tobytes(),
        (~left).tobytes(),
    }


def test_a_segment_takes_its_closest_partner_unless_that_would_change_far_more():
    links = np.array([[0, 1], [1, 2], [2, 3]], np.int32)
    deltas = np.array([[1, 1.05], [2, 3], [0.5, 4]], np.float32)
    partners, costs = preferred_partners(links, deltas, 4)
    assert partners.tolist() == [1, 0, -1, 2] and np.allclose(costs, [1, 1.05, 0.5, 4])


def test_only_neighbours_at_near_levels_combine():
    children = np.array([[0, 1], [5, 2], [6, 3], [4, 7]], np.int32)
    hierarchy = Hierarchy(children, np.array([0, 0, 0, 0, 20, 1, 2, 3, 21]), [None] * 35)
    membership = combine(hierarchy, np.arange(5), tiles(1, 5), None, 3, 100).membership
    unions = {tuple(np.flatnonzero(row)) for row in membership if row.sum() > 1}
    assert unions == {(0, 1), (1, 2), (2, 3), (0, 1, 2), (1, 2, 3)}


def test_runs_and_borders_agree_with_the_segments_masks():
    superpixels, rng = tiles(6, 6), np.random.default_rng(0)
    sums = moments(superpixels, rng.random((24, 24, 2), np.float32))
    hierarchy = build_hierarchy(superpixels, sums, 0.01)
    selected, runs = rng.permutation(71)[:40], hierarchy.runs
    inside = memberships(selected, 36, hierarchy.children)
    assert np.array_equal(members(runs[selected, None], runs[:36, 0].copy()), inside)

    outline, shared = borders(superpixels.graph, hierarchy.children, runs, selected, True)
    pairs, totals = superpixels.graph
    first, second = inside[:, pairs[:, 0]], inside[:, pairs[:, 1]]
    assert np.allclose(outline, (first != second) @ totals)
    one_way = np.einsum("ae,be,ec->abc", first, second, totals)
    apart = ~(inside @ inside.T)
    assert np.allclose(shared, (one_way + one_way.swapaxes(0, 1)) * apart[..., None])


def test_near_duplicates_are_dropped_as_plain_numpy_would():
    rng, kept = np.random.default_rng(0), []
    runs = np.sort(rng.integers(0, 13, (200, 4), np.int32)).reshape(200, 2, 2)
    masks, areas = members(runs, np.arange(12, dtype=np.int32)), rng.uniform(1, 9, 12)
    for row, mask in enumerate(masks):
        if all(
            (mask & masks[other]) @ areas <= DUPLICATE_IOU * ((mask | masks[other]) @ areas)
            for other in kept
        ):
            kept.append(row)
    found = drop_near_duplicates(runs, np.append(0, np.cumsum(areas)), 500)
    assert found.tolist() == kept and len(kept) < 150
