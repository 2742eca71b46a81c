"""Points and normals from depth, in the camera's optical frame (x right, y down, z ahead)."""

from __future__ import annotations

from functools import lru_cache

import cv2
import numpy as np

from hise_ros.vision.frame import Camera, Frame, is_measured, resize_nearest

# Neighbours that differ by more than this share of their depth lie on different surfaces.
DEPTH_JUMP = 0.04
NORMAL_WINDOW = (5, 5)
# Distances are clamped to this range, in metres, so that squares and inverses stay finite.
NEAREST, FARTHEST = 1e-3, 1e4


def clean_depth(depth: np.ndarray) -> np.ndarray:
    """Depth with every kind of missing value turned into 0."""
    return np.where(is_measured(depth), np.clip(depth, NEAREST, FARTHEST), np.float32(0))


def depth_at(frame: Frame, width: int, height: int) -> tuple[np.ndarray, Camera]:
    """A frame's `clean_depth` at another size, and the camera for that size."""
    assert frame.depth is not None and frame.camera is not None
    camera = frame.camera.scaled(width / frame.width, height / frame.height)
    return clean_depth(resize_nearest(frame.depth, width, height)), camera


def fill_from_nearest(image: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Give each pixel outside `known` the value of the nearest pixel inside it."""
    if known.all() or not known.any():
        return image
    _, nearest = cv2.distanceTransformWithLabels(
        (~known).view(np.uint8), cv2.DIST_L1, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return image[known].take(nearest - 1)


@lru_cache(maxsize=8)
def pixel_rays(camera: Camera, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
    """x/z and y/z for every pixel, each float32 (H, W), with lens distortion removed."""
    columns, rows = np.meshgrid(np.arange(width), np.arange(height))
    if camera.distortion:
        pixels = np.stack([columns, rows], axis=-1).reshape(-1, 1, 2).astype(np.float32)
        rays = cv2.undistortPoints(pixels, camera.matrix, np.array(camera.distortion))
        x, y = rays.reshape(height, width, 2).transpose(2, 0, 1)
    else:
        x, y = (columns - camera.cx) / camera.fx, (rows - camera.cy) / camera.fy
    return np.ascontiguousarray(x, np.float32), np.ascontiguousarray(y, np.float32)


def point_planes(depth: np.ndarray, camera: Camera) -> np.ndarray:
    """x, y and z in metres, float32 (3, H, W), from `clean_depth`. Holes lie at the origin."""
    ray_x, ray_y = pixel_rays(camera, depth.shape[1], depth.shape[0])
    return np.stack([ray_x * depth, ray_y * depth, depth])


def normal_planes(depth: np.ndarray, camera: Camera) -> np.ndarray:
    """Unit normals that face the camera, float32 (3, H, W), from `clean_depth`; 0 in holes.

    On a plane, inverse depth is linear in the ray's x and y, and its coefficients are the normal.
    """
    inverse = np.divide(1, depth, out=np.zeros_like(depth), where=depth > 0)
    ray_x, ray_y = pixel_rays(camera, depth.shape[1], depth.shape[0])
    x = _slope(inverse, np.array([[-0.5, 0, 0.5]])) * np.float32(camera.fx)
    y = _slope(inverse, np.array([[-0.5], [0], [0.5]])) * np.float32(camera.fy)
    normals = np.stack([x, y, inverse - x * ray_x - y * ray_y])
    length = np.sqrt(np.einsum("chw,chw->hw", normals, normals))
    normals *= (depth > 0) / -np.maximum(length, np.float32(1e-12))
    return normals


def organised_cloud(frame: Frame, pose: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Points and normals of a frame with depth, (3, H, W) and NaN in holes, moved by a 4x4 pose."""
    assert frame.depth is not None and frame.camera is not None
    depth = clean_depth(frame.depth)
    points, normals = point_planes(depth, frame.camera), normal_planes(depth, frame.camera)
    if pose is not None:
        turn, shift = pose[:3, :3].astype(np.float32), pose[:3, 3, None, None].astype(np.float32)
        points, normals = (np.einsum("ij,jhw->ihw", turn, each) for each in (points, normals))
        points += shift
    holes = np.where(depth > 0, np.float32(0), np.float32(np.nan))
    points += holes
    normals += holes
    return points, normals


def _slope(inverse_depth: np.ndarray, difference: np.ndarray) -> np.ndarray:
    """The mean of the nearby differences that cross neither a depth jump nor a hole's rim."""
    steps = cv2.filter2D(inverse_depth, -1, difference, borderType=cv2.BORDER_CONSTANT)
    smooth = (np.abs(steps) < DEPTH_JUMP * inverse_depth).astype(np.float32)
    total = cv2.blur(steps * smooth, NORMAL_WINDOW)
    return total / np.maximum(cv2.blur(smooth, NORMAL_WINDOW), np.float32(1e-3))
