"""New views of labelled frames: other poses, light, clutter and depth cameras."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from hise_ros.vision.frame import Camera, Frame
from hise_ros.vision.geometry import clean_depth, pixel_rays
from hise_ros.vision.truth import Kind, Truth

Example = tuple[Frame, Truth]

# Frames are turned upright to the nearest right angle before the network, though not without fail.
SLANTED_SHARE, TURNED_SHARE = 0.15, 0.06


def reframe(example: Example, size: tuple[int, int], zoom: float, rng: Generator) -> Example:
    """Turn, tilt, mirror and zoom the camera. Zoom 1 fits the whole frame into `size`."""
    frame, truth = example
    camera = frame.camera or Camera(frame.width, frame.width, frame.width / 2, frame.height / 2)
    angles = rng.normal(0, (8, 4, 4)) if rng.random() < 0.5 else np.zeros(3)
    roll = rng.uniform(-45, 45) * (rng.random() < SLANTED_SHARE)
    roll += 90 * rng.integers(1, 4) * (rng.random() < TURNED_SHARE)
    rotation = Rotation.from_euler("xyz", angles + np.array([0, 0, roll]), degrees=True).as_matrix()
    if rng.random() < 0.5:
        rotation = np.diag([-1.0, 1, 1]) @ rotation
    scale = zoom * np.sqrt(size[0] * size[1] / (frame.width * frame.height))
    stretch = np.exp(rng.normal(0, 0.05))
    focal = np.array([camera.fx * stretch, camera.fy / stretch]) * scale

    # The principal point moves so that a random spot of the old view is in the new one's middle.
    extent = np.array([frame.width, frame.height])
    spot = extent / 2 + rng.uniform(-0.5, 0.5, 2) * np.abs(extent - np.array(size) / scale)
    to_new_ray = rotation @ np.linalg.inv(camera.matrix)
    ray = to_new_ray @ (*spot, 1)
    moved = Camera(*focal, *(np.array(size) / 2 - focal * ray[:2] / ray[2]))
    homography = moved.matrix @ to_new_ray

    def warp(image: np.ndarray, flags: int = cv2.INTER_NEAREST) -> np.ndarray:
        return cv2.warpPerspective(image, homography, size, flags=flags)

    depth = None
    if frame.depth is not None:
        x, y = pixel_rays(camera, frame.width, frame.height)
        along = rotation[2].astype(np.float32)
        depth = warp(clean_depth(frame.depth) * (along[0] * x + along[1] * y + along[2]))
    instances = warp(truth.instances.astype(np.uint16, copy=False))
    color = warp(frame.color, cv2.INTER_LINEAR)
    return Frame(color, depth, moved), replace(truth, instances=instances)


def relight(color: np.ndarray, rng: Generator) -> np.ndarray:
    """Change exposure, white balance, saturation and sharpness."""
    saturation = rng.uniform(0.6, 1.4)
    mixing = saturation * np.eye(3) + (1 - saturation) / 3
    if rng.random() < 0.15:
        mixing = mixing[rng.permutation(3)]
    gains = np.exp(rng.normal(-0.07, 0.18) + rng.normal(0, 0.06, (3, 1)))
    if rng.random() < 0.1:  # Automatic exposure burns out pale things in a dark bin.
        gains *= rng.uniform(1.2, 1.8)
    curve = 255 * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.2))
    color = cv2.LUT(cv2.transform(color, gains * mixing), curve.round().astype(np.uint8))
    return cv2.GaussianBlur(color, (5, 5), rng.uniform(0.4, 1.2)) if rng.random() < 0.15 else color


def add_camera_faults(color: np.ndarray, rng: Generator) -> np.ndarray:
    """Add a projector's dots, glare, sharpening and noise, each to some frames."""
    shape = color.shape[:2]
    if rng.random() < 0.06:
        dots = (rng.random(shape, np.float32) < rng.uniform(0.004, 0.03)).astype(np.float32)
        width = rng.uniform(0.5, 1.3)
        dots = cv2.GaussianBlur(dots, (7, 7), width) * rng.uniform(150, 700) * width**2
        if rng.random() < 0.5:  # An infrared image in place of colour
            color = cv2.cvtColor(cv2.cvtColor(color, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        color = _brightened(color, dots)
    if rng.random() < 0.15:
        color = _brightened(color, np.maximum(_smooth_noise(shape, 9, rng) - 0.8, 0) * 150)
    if rng.random() < 0.2:
        gain = rng.uniform(0.4, 1.5)
        color = cv2.addWeighted(color, 1 + gain, cv2.GaussianBlur(color, (5, 5), 1.2), -gain, 0)
    if rng.random() < 0.15:
        color = _brightened(color, _smooth_noise(shape, 250, rng) * rng.uniform(2, 9))
    return color


def _brightened(color: np.ndarray, light: np.ndarray) -> np.ndarray:
    return cv2.add(color, cv2.merge([light.astype(np.float32)] * 3), dtype=cv2.CV_8U)


def punch_holes(depth: np.ndarray, rng: Generator) -> np.ndarray:
    """Remove depth as a structured-light camera does: in patches, borders and shadows."""
    height, width = depth.shape
    patches = _smooth_noise(depth.shape, 8, rng) + 0.5 * _smooth_noise(depth.shape, 40, rng)
    missing = patches > rng.uniform(1.1, 2.2)
    margin = int(rng.uniform(0, 0.04) * width)
    missing[:, width - margin :] = True
    missing[: int(rng.uniform(0, 0.03) * height)] = True

    # The projector sits to one side, so near things shade a strip of what lies behind them.
    reach = max(int(rng.uniform(0.004, 0.018) * width), 1)
    anchor = (int(rng.choice([0, reach])), 0)
    nearest_beside = cv2.erode(
        np.where(depth > 0, depth, np.inf), np.ones((1, reach + 1), np.uint8), anchor=anchor
    )
    missing |= depth / 1.08 > nearest_beside
    return np.where(missing, np.float32(0), depth)


def degrade_depth(depth: np.ndarray, rng: Generator) -> np.ndarray:
    """Add misregistration, noise, a limited range and holes, each to some frames."""
    height, width = depth.shape
    if rng.random() < 0.5:
        shift = cv2.getRotationMatrix2D((width / 2, height / 2), 0, rng.normal(1, 0.008))
        shift[:, 2] += rng.normal(0, (0.005 * width, 0.003 * width))
        depth = cv2.warpAffine(depth, shift, (width, height), flags=cv2.INTER_NEAREST)
    if rng.random() < 0.4:
        noise = _smooth_noise(depth.shape, int(rng.integers(30, 200)), rng)
        depth = depth * (1 + rng.uniform(0, 0.003) * np.minimum(depth, 4) * noise)
    if rng.random() < 0.1:
        depth = np.where(depth > np.quantile(depth[::8, ::8], rng.uniform(0.5, 1)), 0, depth)
    depth = depth.astype(np.float32, copy=False)
    return punch_holes(depth, rng) if rng.random() < 0.55 else depth


def add_clutter(example: Example, donors: Sequence[Example], count: int, rng: Generator) -> Example:
    """Stand up to `count` objects from other frames in this one, hidden correctly by depth."""
    frame, truth = example
    if frame.depth is None:
        return example
    color, depth = frame.color.copy(), clean_depth(frame.depth)
    instances = truth.instances.astype(np.uint16)
    rows, columns = np.nonzero(depth[::4, ::4] > 0)
    if not rows.size:
        return example
    # Objects gather around one spot, so that they touch and hide each other.
    spots = 4 * np.stack([rows, columns], axis=1)
    middle = np.array(depth.shape) * rng.uniform((0.5, 0.35), (0.75, 0.65))
    odds = np.exp(-0.5 * np.square((spots - middle) / (0.2 * np.array(depth.shape))).sum(axis=1))
    ground = depth.copy()
    for row, column in rng.choice(spots, count, p=odds / odds.sum()):
        piece = _cut_out(donors[rng.integers(len(donors))], ground[row, column], rng)
        if piece is None:
            continue
        piece_color, piece_depth, mask = piece
        top, left = row - mask.shape[0], column - mask.shape[1] // 2
        if top < 0 or left < 0 or left + mask.shape[1] > frame.width:
            continue
        window = np.s_[top:row, left : left + mask.shape[1]]
        shown = mask & ((piece_depth < depth[window] + 0.01) | (depth[window] == 0))
        blend = cv2.GaussianBlur(shown.astype(np.float32), (5, 5), rng.uniform(0.5, 1.2))
        color[window] = cv2.blendLinear(relight(piece_color, rng), color[window], blend, 1 - blend)
        depth[window][shown] = piece_depth[shown]
        instances[window][shown] = max(instances.max(), *truth.class_names, 0) + 1
    return Frame(color, depth, frame.camera), replace(truth, instances=instances)


def _cut_out(
    donor: Example, distance: float, rng: Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """Colour, depth and mask of one of the donor's objects, with its foot at `distance`."""
    frame, truth = donor
    ids, boxes = truth.boxes()
    things = [
        index
        for index, instance in enumerate(ids)
        if truth.kind(instance) is Kind.THING and instance not in truth.merged
    ]
    if frame.depth is None or not things:
        return None
    chosen = rng.choice(things)
    x0, y0, x1, y1 = boxes[chosen].astype(int)
    window = np.s_[y0:y1, x0:x1]
    mask, depth = truth.instances[window] == ids[chosen], clean_depth(frame.depth[window])
    foot = (mask & (depth > 0))[-max((y1 - y0) // 8, 1) :]
    if not foot.any() or mask.mean() < 0.4 or min(mask.shape) < 12:
        return None
    own_distance = np.median(depth[-len(foot) :][foot])
    shrink = rng.uniform(0.5, 1.1)
    scale = min(shrink * own_distance / distance, 1.5, 0.4 * frame.height / max(mask.shape))
    depth = np.where(depth > 0, np.maximum(distance + (depth - own_distance) * shrink, 0), 0)
    size = max(int((x1 - x0) * scale), 4), max(int((y1 - y0) * scale), 4)
    step = int(rng.choice([-1, 1]))
    return (
        cv2.resize(frame.color[window][:, ::step], size, interpolation=cv2.INTER_AREA),
        cv2.resize(depth[:, ::step].astype(np.float32), size, interpolation=cv2.INTER_NEAREST),
        cv2.resize(mask[:, ::step].astype(np.uint8), size, interpolation=cv2.INTER_NEAREST) > 0,
    )


def random_view(
    examples: Sequence[Example],
    index: int,
    size: tuple[int, int],
    zoom: float,
    rng: Generator,
) -> Example:
    """Every augmentation, applied to one of `examples`. The others lend their objects."""
    example = examples[index]
    # A frame with few objects has the most room for more.
    sparse = len(example[1].boxes()[0]) < 8
    if rng.random() < (0.6 if sparse else 0.05):
        example = add_clutter(example, examples, int(rng.integers(3, 22)), rng)
    frame, truth = reframe(example, size, zoom, rng)
    depth = None
    if frame.depth is not None and rng.random() > 0.1:
        depth = degrade_depth(frame.depth, rng)
    return Frame(add_camera_faults(relight(frame.color, rng), rng), depth, frame.camera), truth


def _smooth_noise(shape: tuple[int, ...], cells: int, rng: Generator) -> np.ndarray:
    coarse = rng.standard_normal((max(cells * shape[0] // shape[1], 1), cells), dtype=np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_LINEAR)
