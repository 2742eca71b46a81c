"""Texton and SIFT descriptors on sparse lattices, and the words that they fall into."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from hise_ros.runtime.compiled import kernel

WORDS = 32
TEXTON_FILTERS = 17
ORIENTATIONS = 8
SIFT_CELLS = 4
RUN = 64
SIFT_LENGTH = ORIENTATIONS * SIFT_CELLS**2


class Codebooks(NamedTuple):
    """k-means centres: float32 (32, 17) and (32, 128)."""

    textons: np.ndarray
    sift: np.ndarray


def _filter_bank() -> list[np.ndarray]:
    """Odd and even Gaussian derivatives at eight orientations, and one centre-surround filter."""
    y, x = np.mgrid[-2:3, -2:3]
    filters = [np.exp(-(x**2 + y**2)) - 0.35 * np.exp(-(x**2 + y**2) / 3)]
    for angle in np.arange(ORIENTATIONS) * np.pi / ORIENTATIONS:
        across, along = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
        envelope = np.exp(-(across**2) - along**2 / 4)
        filters += [across * envelope, (2 * across**2 - 1) * envelope]
    centred = [weights - weights.mean() for weights in filters]
    return [(weights / np.abs(weights).sum()).astype(np.float32) for weights in centred]


FILTER_BANK = _filter_bank()


def descriptors(lightness: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Textons (17, h/2, w/2) and SIFT (128, h/4, w/4) of a uint8 (h, w) image."""
    half = cv2.pyrDown(lightness).astype(np.float32)
    textons = np.stack([cv2.filter2D(half, -1, weights) for weights in FILTER_BANK])
    return textons, _sift(half)


def _sift(image: np.ndarray) -> np.ndarray:
    """Gradients split over eight orientations and pooled into 4x4 cells, at unit length."""
    across, down = cv2.Sobel(image, -1, 1, 0), cv2.Sobel(image, -1, 0, 1)
    height, width = image.shape[0] // 2, image.shape[1] // 2
    cells = np.zeros((ORIENTATIONS, height + SIFT_CELLS - 1, width + SIFT_CELLS - 1), np.float32)
    for plane, angle in zip(cells, np.arange(ORIENTATIONS) * 2 * np.pi / ORIENTATIONS, strict=True):
        along = np.maximum(cv2.addWeighted(across, np.cos(angle), down, np.sin(angle), 0), 0)
        plane[1:-2, 1:-2] = cv2.resize(along, (width, height), interpolation=cv2.INTER_AREA)
    windows = np.lib.stride_tricks.sliding_window_view(cells, (height, width), axis=(1, 2))
    sift = windows.reshape(SIFT_LENGTH, height, width)
    # The constant keeps flat areas from being blown up into noise.
    return sift / np.sqrt(np.einsum("chw,chw->hw", sift, sift) + np.float32(400))


@kernel
def nearest_words(planes: np.ndarray, codebook: np.ndarray) -> np.ndarray:
    """The nearest centre in (K, C) for each descriptor in (C, h, w), as uint8 (h, w)."""
    length, height, width = planes.shape
    flat, words = planes.reshape(length, height * width), np.zeros(height * width, np.uint8)
    # A run of descriptors stays in the fastest cache while every word is tried on it.
    run = np.zeros((length, RUN), np.float32)
    least, distance, best = (
        np.empty(RUN, np.float32),
        np.empty(RUN, np.float32),
        np.empty(RUN, np.int32),
    )
    for start in range(0, len(words), RUN):
        count = min(RUN, len(words) - start)
        for channel in range(length):
            for index in range(count):
                run[channel, index] = flat[channel, start + index]
        least[:], best[:] = np.inf, 0
        for word in range(len(codebook)):
            distance[:] = 0
            for channel in range(length):
                centre = codebook[word, channel]
                for index in range(RUN):
                    distance[index] += (run[channel, index] - centre) ** 2
            for index in range(RUN):
                best[index] = word if distance[index] < least[index] else best[index]
                least[index] = min(least[index], distance[index])
        for index in range(count):
            words[start + index] = best[index]
    return words.reshape(height, width)
