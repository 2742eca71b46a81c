"""How the picture moved between two frames, as a 2x3 map on coordinates from 0 to 1."""

from __future__ import annotations

import cv2
import numpy as np

from hise_ros.vision.frame import resize_color

SIZE = (160, 120)
MIN_CORNERS = 8


def thumbnail(color: np.ndarray) -> np.ndarray:
    return resize_color(color, *SIZE)


def image_motion(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The similarity that most corners of two thumbnails agree on, or none if they do not."""
    before, after = (cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in (before, after))
    corners = cv2.goodFeaturesToTrack(before, 50, 0.01, 8)
    if corners is None or len(corners) < MIN_CORNERS:
        return np.eye(2, 3)
    moved, found, error = cv2.calcOpticalFlowPyrLK(
        before, after, corners, corners.copy(), winSize=(11, 11)
    )
    followed = (found.ravel() > 0) & (error.ravel() < 20)
    if followed.sum() < MIN_CORNERS:
        return np.eye(2, 3)
    motion, inliers = cv2.estimateAffinePartial2D(
        corners[followed], moved[followed], ransacReprojThreshold=2
    )
    if motion is None or inliers.sum() < MIN_CORNERS:
        return np.eye(2, 3)
    return motion * np.array([*SIZE, 1]) / np.array(SIZE)[:, None]
