import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools import mask as coco_mask
from support.scenes import proposals_of

from hise_ros.data.coco import run_lengths
from hise_ros.evaluation.metrics import match, match_proposals, tally_objects
from hise_ros.vision.truth import Truth


def stripes(*runs):
    return np.tile(
        np.concatenate([np.full(width, value, np.uint16) for value, width in runs]), (2, 1)
    )


TRUTH = Truth(stripes((1, 10), (2, 10), (3, 10), (0, 10)), {3: " FLOOR"})


def test_recall_takes_the_best_of_the_first_n():
    matches = match(TRUTH, np.array([[0, 0, 5, 2], [0, 0, 8, 2], [20, 0, 30, 2]]))
    objects = matches.under("objects")
    assert objects.recall(1, 0.5) == 0.5 and objects.average_recall(1) == 0
    assert objects.average_recall(10) == pytest.approx(0.6 / 2)
    assert matches.under("all").average_recall(10) == pytest.approx(1.6 / 3)
    assert match(TRUTH, np.empty((0, 4))).average_recall(1000) == 0


def test_coverage_is_the_mean_best_mask_iou():
    matches = match_proposals(TRUTH, proposals_of(stripes((1, 5), (2, 15), (0, 20))))
    assert matches.under("objects").coverage(10) == pytest.approx((0.5 + 10 / 15) / 2)


def test_object_f1_passes_over_masks_on_unlabelled_pixels():
    tally = tally_objects(TRUTH, stripes((1, 9), (0, 1), (2, 5), (0, 5), (3, 8), (4, 12)))
    assert tally == (1, 3, 2) and tally.f1 == 0.4


@pytest.mark.kernels
@given(st.integers(1, 300), st.integers(1, 40), st.integers(0, 99))
def test_run_lengths_equal_pycocotools(height, width, seed):
    rng = np.random.default_rng(seed)
    labels = (
        rng.integers(0, 5, (height // 20 + 1, width)).repeat(20, axis=0)[:height].astype(np.int32)
    )
    membership = np.vstack([rng.random((6, 5)) < 0.4, np.zeros(5, bool), np.ones(5, bool)])
    expected = [
        coco_mask.encode(np.asfortranarray(row[labels], np.uint8))["counts"].decode()
        for row in membership
    ]
    assert run_lengths(labels, membership) == expected
