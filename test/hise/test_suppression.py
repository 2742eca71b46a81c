import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hise_ros.hise.suppression import soft_suppress
from hise_ros.vision.boxes import iou_table

pytestmark = pytest.mark.kernels


@given(st.integers(0, 10**6), st.integers(1, 300))
def test_soft_suppression_matches_plain_numpy(seed, count):
    rng = np.random.default_rng(seed)
    corners, merits = rng.random((count, 2)) * 60, rng.random(count)
    boxes = np.hstack([corners, corners + rng.uniform(3, 20, (count, 2))])
    picked, scores = soft_suppress(boxes, merits, np.arange(count), 500, 0.2)
    overlaps = iou_table(boxes, boxes)
    assert sorted(picked) == list(range(count))
    for rank in range(count):
        excess = np.maximum(overlaps[picked[:rank]].max(axis=0, initial=0) - 0.2, 0)
        current = (merits * (1 - excess / 0.8) ** 2)[picked[rank:]]
        assert np.allclose([current[0], current.max()], scores[rank], atol=1e-5)


def test_each_owner_is_picked_once():
    rng = np.random.default_rng(0)
    boxes, owners = rng.uniform(0, 30, (200, 4)) + np.array([0, 0, 31, 31]), np.arange(200) % 7
    assert sorted(owners[soft_suppress(boxes, rng.random(200), owners, 50, 0.2)[0]]) == list(
        range(7)
    )
