import cv2
import numpy as np
import pytest

from hise_ros.hise.edge_boxes import edge_box_scores, find_contours
from hise_ros.hise.paper_ranking import expand

pytestmark = pytest.mark.kernels


def test_edge_boxes_prefers_the_box_that_just_encloses_a_contour():
    edges = cv2.circle(np.zeros((100, 120), np.float32), (60, 50), 20, 1.0)
    contours = find_contours(cv2.GaussianBlur(edges, (0, 0), 0.8))
    boxes = np.array(
        [[40, 30, 81, 71], [30, 20, 91, 81], [40, 30, 60, 71], [0, 0, 20, 20]], np.float32
    )
    tight, loose, half, empty = edge_box_scores(boxes, contours)
    assert tight > loose > half >= empty == 0
    assert tight == pytest.approx(contours.magnitudes.sum() / (4 * 44) ** 1.5)


def test_a_box_grows_around_the_superpixels_that_straddle_it_enough():
    superpixels = np.array([[0, 0, 10, 10], [7, 0, 17, 10], [0, 9, 10, 19]], np.float32).T.copy()
    grown = [
        expand(np.array([[0, 0, 10, 10]], np.float32), superpixels, share)[0].tolist()
        for share in (0.05, 0.2, 0.5)
    ]
    assert grown == [[0, 0, 17, 19], [0, 0, 17, 10], [0, 0, 10, 10]]
