import numpy as np
import pytest
from scipy import ndimage

from hise_ros.evaluation.boundaries import boundary_scores
from hise_ros.vision.truth import Truth


def square(left, label=1):
    labels = np.zeros((60, 90), np.uint16)
    labels[20:40, left : left + 20] = label
    return labels


def test_three_pixels_off_is_right_and_a_miss_scores_nothing():
    truth = Truth(square(5, 7) + square(35, 9) + square(65, 11), {11: "wall"})
    assert boundary_scores(truth, square(8)).tolist() == [1, 0]
    assert 0.4 < boundary_scores(truth, square(9))[0] < 0.8
    assert boundary_scores(truth, 0 * square(8)).tolist() == [0, 0]


def test_it_agrees_with_distance_transforms():
    rows, columns = np.indices((60, 90))
    true, chosen = square(0), 2 * (np.hypot(rows - 28, columns - 14) < 13).astype(np.uint16)
    outlines = [(mask > 0) & ~ndimage.binary_erosion(mask) for mask in (true, chosen)]
    first, second = (
        np.mean(ndimage.distance_transform_edt(~other)[one] <= 3)
        for one, other in (outlines, outlines[::-1])
    )
    expected = 2 * first * second / (first + second)
    assert expected > 0 and boundary_scores(Truth(true), chosen) == pytest.approx([expected])
