"""The appearance vector of equation 2, kept as sums so that merging only adds."""

from __future__ import annotations

import cv2
import numpy as np

from hise_ros.runtime.compiled import inlined, kernel
from hise_ros.vision.boxes import ONE, ZERO, Box, row_box
from hise_ros.vision.graph import region_sums
from hise_ros.vision.superpixels import Superpixels

# A row of moments holds these, then each channel's sum, then each channel's sum of squares.
AREA, SUM_X, SUM_Y, CHANNELS = 0, 1, 2, 3
# An appearance vector ends with the centroid and the size of the box.
PLACE_LENGTH = 4


def color_channels(color: np.ndarray) -> np.ndarray:
    """L, a, b and the first and second derivatives of L, float32 (h, w, 7), in units of 255."""
    lightness, a, b = _lab(color)
    orders = ((1, 0), (0, 1), (2, 0), (0, 2))
    slopes = [cv2.Sobel(lightness, -1, *order, scale=0.125) for order in orders]
    return cv2.merge([lightness, a, b, *slopes])


def mean_colors(superpixels: Superpixels, color: np.ndarray) -> np.ndarray:
    """L, a and b of each superpixel's mean colour, float32 (S, 3)."""
    sums = region_sums(superpixels.labels, len(superpixels), color)
    return np.hstack(_lab(np.rint(sums / superpixels.areas[:, None]).astype(np.uint8)[:, None]))


def _lab(color: np.ndarray) -> list[np.ndarray]:
    lightness, a, b = cv2.split(cv2.cvtColor(color, cv2.COLOR_RGB2Lab) * np.float32(1 / 255))
    # a and b span far less than L does indoors.
    return [lightness - 0.5, 3 * (a - 0.5), 3 * (b - 0.5)]


def flat_moments(superpixels: Superpixels, means: np.ndarray) -> np.ndarray:
    """As `moments`, taking each superpixel to be uniform, from float32 (S, C) means."""
    centres = (superpixels.boxes[:, :2] + superpixels.boxes[:, 2:]) / 2
    areas = superpixels.areas[:, None]
    return np.hstack([areas, areas * np.hstack([centres, means, means * means])])


def moments(superpixels: Superpixels, channels: np.ndarray) -> np.ndarray:
    """One row for each superpixel, from a float32 (h, w, C) image."""
    labels, count = superpixels.labels, len(superpixels)
    place = cv2.merge(list(np.indices(labels.shape, np.float32)[::-1]))
    maps = [place, channels, np.square(channels)]
    return np.column_stack(
        [superpixels.areas, *(region_sums(labels, count, each) for each in maps)]
    )


@inlined
def write_vector(
    sums: np.ndarray, a: int, b: int, box: Box, place_scale: float, vector: np.ndarray
) -> None:
    """Means, deviations, centroid and box size of the union of a and b, which may be the same."""
    channels = (sums.shape[1] - CHANNELS) // 2
    share = ONE / (sums[a, AREA] + sums[b, AREA])
    for channel in range(channels):
        plain, squared = CHANNELS + channel, CHANNELS + channels + channel
        mean = (sums[a, plain] + sums[b, plain]) * share
        variance = (sums[a, squared] + sums[b, squared]) * share - mean * mean
        vector[channel], vector[channels + channel] = mean, np.sqrt(max(variance, ZERO))
    x, y = (sums[a, SUM_X] + sums[b, SUM_X]) * share, (sums[a, SUM_Y] + sums[b, SUM_Y]) * share
    place = x, y, box[2] - box[0], box[3] - box[1]
    for index in range(PLACE_LENGTH):
        vector[2 * channels + index] = place[index] * place_scale


@kernel
def appearance_vectors(sums: np.ndarray, boxes: np.ndarray, place_scale: float) -> np.ndarray:
    """Equation 2 for each segment, float32 (N, 2 * channels + 4)."""
    vectors = np.empty((len(sums), sums.shape[1] - CHANNELS + PLACE_LENGTH), np.float32)
    for segment in range(len(sums)):
        write_vector(sums, segment, segment, row_box(boxes, segment), place_scale, vectors[segment])
    return vectors
