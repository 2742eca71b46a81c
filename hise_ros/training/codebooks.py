"""Fitting the texton and SIFT codebooks."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from hise_ros.hise.texture import WORDS, Codebooks, descriptors
from hise_ros.vision.grid import Grid


def fit_codebooks(grids: Sequence[Grid], rng: Generator) -> Codebooks:
    """k-means over a sample of texton and SIFT descriptors."""
    found = [descriptors(cv2.cvtColor(grid.color, cv2.COLOR_RGB2Lab)[..., 0]) for grid in grids]
    cv2.setRNGSeed(int(rng.integers(2**31)))
    books = []
    for planes in zip(*found, strict=True):
        rows = np.vstack([rng.choice(each.reshape(len(each), -1).T, 500) for each in planes])
        stop = (cv2.TERM_CRITERIA_MAX_ITER, 30, 0)
        books.append(cv2.kmeans(rows, WORDS, None, stop, 1, cv2.KMEANS_PP_CENTERS)[2])
    return Codebooks(*books)
