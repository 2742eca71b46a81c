from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.measure import label

from hise_ros.vision.boxes import iou_table
from hise_ros.vision.dendrogram import memberships, merged_boxes, merged_sums
from hise_ros.vision.graph import adjacency, outlines, region_boxes, region_sums
from hise_ros.vision.superpixels import watershed_superpixels
from hise_ros.vision.truth import Truth

pytestmark = pytest.mark.kernels
SEEDS = st.integers(0, 10**6)


@given(SEEDS)
def test_the_graph_and_sums_match_plain_numpy(seed):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(48, dtype=np.int32) % 7).reshape(6, 8)
    edges, values = rng.random((6, 8), np.float32), rng.random((3, 4, 2), np.float32)
    lengths, strengths = Counter(), Counter()
    for one, other in ((np.s_[:, :-1], np.s_[:, 1:]), (np.s_[:-1], np.s_[1:])):
        for a, b, edge in zip(
            labels[one].flat,
            labels[other].flat,
            np.maximum(edges[one], edges[other]).flat,
            strict=True,
        ):
            if a != b:
                lengths[min(a, b), max(a, b)] += 1
                strengths[min(a, b), max(a, b)] += edge
    graph = adjacency(labels, 7, edges)
    pairs = list(map(tuple, graph.pairs))
    assert sorted(pairs) == sorted(lengths)
    assert np.allclose(graph.borders, [(lengths[pair], strengths[pair]) for pair in pairs])
    assert outlines(graph, 7)[3, 0] == sum(n for pair, n in lengths.items() if 3 in pair)
    assert (region_boxes(labels, 7) == Truth(labels + 1).boxes()[1]).all()
    expected = ndimage.sum(values[..., 1].repeat(2, 0).repeat(2, 1), labels, range(7))
    assert np.allclose(region_sums(labels, 7, values)[:, 1], expected)


@given(SEEDS, st.integers(1, 40), st.sampled_from([0.0, 0.5]))
def test_superpixels_are_connected_and_as_many_as_asked(seed, count, power):
    edges = np.random.default_rng(seed).random((24, 32), np.float32)
    labels = watershed_superpixels(edges, np.zeros((24, 32, 3), np.uint8), count, power)
    assert label(labels + 1, connectivity=1).max() == labels.max() + 1 == count


def test_the_last_border_left_is_the_strong_one():
    edges = np.random.default_rng(0).random((24, 32), np.float32) * 0.1
    edges[:, 11:13] = 1
    labels = watershed_superpixels(edges, np.zeros((24, 32, 3), np.uint8), 2, 0.0)
    assert (labels[:, :12] == 0).all() and (labels[:, 12:] == 1).all()


def test_a_dendrogram_adds_up():
    children = np.array([[0, 2], [1, 3], [4, 5]], np.int32)
    boxes = np.array([[0, 0, 1, 1], [1, 0, 2, 1], [0, 1, 1, 3], [4, 4, 5, 5]], np.float32)
    members = memberships(np.arange(7), 4, children)
    assert members[4:].tolist() == [[1, 0, 1, 0], [0, 1, 0, 1], [1, 1, 1, 1]]
    assert (merged_sums(boxes, children) == members @ boxes).all()
    assert merged_boxes(boxes, children)[4:].tolist() == [[0, 0, 1, 3], [1, 0, 5, 5], [0, 0, 5, 5]]
    enclosing = [[*boxes[row, :2].min(axis=0), *boxes[row, 2:].max(axis=0)] for row in members]
    assert (enclosing == merged_boxes(boxes, children)).all()


def test_iou_is_exact_on_pixel_edges():
    assert iou_table(np.array([[0, 0, 1, 1]]), np.array([[0, 0, 2, 1], [1, 0, 2, 1]])).tolist() == [
        [0.5, 0]
    ]
