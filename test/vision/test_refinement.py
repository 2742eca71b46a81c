import cv2
import numpy as np
import pytest

from hise_ros.vision.frame import resize_color, resize_nearest
from hise_ros.vision.refinement import COLOR_TOLERANCE, SMOOTHING, Guide, enlarged, smoothed

pytestmark = pytest.mark.kernels


def test_a_slanted_border_follows_the_colours_with_no_steps():
    shape = cv2.fillPoly(
        np.zeros((96, 128), np.uint8), [np.array([(9, 30), (110, 8), (70, 90)])], 1
    )
    color = np.where(shape[..., None], (200, 40, 40), (30, 30, 90)).astype(np.uint8)
    coarse = resize_nearest(shape, 56, 42).astype(np.int32)
    guide = Guide(resize_nearest(color, 56, 42), color)
    plain, guided = (enlarged(coarse, each, (128, 96)) != shape for each in (None, guide))
    assert plain.sum() > 100 and guided.sum() < plain.sum() / 10


def test_a_spike_goes_unless_it_has_a_colour_of_its_own():
    labels = np.zeros((9, 12), np.int32)
    labels[:, :3] = labels[4, :10] = 1
    plain = np.full((9, 12, 3), 200, np.uint8)
    assert not smoothed(labels, plain)[:, 4:].any()
    assert np.array_equal(smoothed(labels, plain * (labels == 0)[..., None]), labels)


def test_each_pixel_takes_the_label_with_the_most_say():
    rng = np.random.default_rng(0)
    labels, color = rng.integers(0, 4, (7, 9), np.int32), rng.integers(0, 256, (7, 9, 3), np.uint8)
    says = np.zeros((7, 9, 4))
    for y, x, down, across in np.ndindex(7, 9, 3, 3):
        voter = np.clip(y + down - 1, 0, 6), np.clip(x + across - 1, 0, 8)
        unlike = COLOR_TOLERANCE + np.abs(color[y, x].astype(int) - color[voter]).sum()
        says[y, x, labels[voter]] += SMOOTHING[down] * SMOOTHING[across] / unlike**2
    assert np.array_equal(smoothed(labels, color), says.argmax(axis=2))


@pytest.mark.parametrize("size", [(10, 8), (13, 30), (40, 30)])
def test_no_label_is_lost(size):
    labels = np.arange(63, dtype=np.int32).reshape(7, 9)
    color = np.random.default_rng(0).integers(0, 256, (size[1], size[0], 3), np.uint8)
    guide = Guide(255 - resize_color(color, 9, 7), color)
    assert np.array_equal(np.unique(enlarged(labels, guide, size)), labels.ravel())
