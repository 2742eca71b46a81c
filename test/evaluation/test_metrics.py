import numpy as np
import pytest
from support.scenes import proposals_of

from hise_ros.evaluation.metrics import match, match_proposals, tally_objects
from hise_ros.evaluation.report import summarise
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


def test_large_instance_ids_score_as_small_ones_do():
    sparse = Truth(stripes((7, 10), (60_000, 10), (65_535, 10), (0, 10)), {65_535: "floor"})
    labels = stripes((1, 5), (2, 15), (0, 20))
    found, expected = (match_proposals(truth, proposals_of(labels)) for truth in (sparse, TRUTH))
    assert np.array_equal(found.mask_ious, expected.mask_ious)
    assert tally_objects(sparse, labels) == tally_objects(TRUTH, labels)


@pytest.mark.parametrize("limit", [7, 300, 750, 5000])
def test_a_report_ends_at_the_count_that_was_asked_for(limit):
    scores = summarise(match(TRUTH, np.array([[0, 0, 8, 2]])), limit)["objects"]
    assert max(int(key[3:]) for key in scores if key.startswith("AR@")) == limit
    assert scores[f"AR@{limit}"] == pytest.approx(0.3)
