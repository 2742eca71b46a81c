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
    lightness, a, b = cv2.split(cv2.cvtColor(color, cv2.COLOR_RGB2Lab) * np.float32(1 / 255))
    orders = ((1, 0), (0, 1), (2, 0), (0, 2))
    slopes = [cv2.Sobel(lightness, -1, *order, scale=0.125) for order in orders]
    # a and b span far less than L does indoors.
    return cv2.merge([lightness - 0.5, 3 * (a - 0.5), 3 * (b - 0.5), *slopes])


def moments(superpixels: Superpixels, *channel_maps: np.ndarray) -> np.ndarray:
    """One row for each superpixel, from maps that `region_sums` accepts."""
    labels, count = superpixels.labels, len(superpixels)
    place = cv2.merge(list(np.indices(labels.shape, np.float32)[::-1]))
    maps = [place, *channel_maps, *map(np.square, channel_maps)]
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
