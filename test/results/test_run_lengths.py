import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hise_ros.results.run_lengths import run_lengths

coco_mask = pytest.importorskip("pycocotools.mask", reason="rosdep has no key for pycocotools")


@pytest.mark.kernels
@given(
    st.integers(1, 300), st.integers(1, 40), st.sampled_from([0, 6, 62, 130]), st.integers(0, 99)
)
def test_run_lengths_equal_pycocotools(height, width, count, seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, 5, (height // 20 + 1, width), np.int32).repeat(20, axis=0)[:height]
    membership = np.vstack([rng.random((count, 5)) < 0.4, np.zeros(5, bool), np.ones(5, bool)])
    expected = [
        coco_mask.encode(np.asfortranarray(row[labels], np.uint8))["counts"].decode()
        for row in membership
    ]
    assert run_lengths(labels, membership) == expected
