"""Rendered boxes on a table, with known truth."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from hise_ros import Camera, Frame, Proposals
from hise_ros.vision.truth import Truth


def camera_pose(pitch=40, distance=1.0, yaw=0, roll=0):
    """Optical frame to a world with z up, looking down at a spot just above the origin."""
    turn = Rotation.from_euler("zxz", [roll, -90 - pitch, yaw], degrees=True).as_matrix()
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = turn, (0, 0, 0.05) - distance * turn[:, 2]
    return pose


def placed(box):
    """The centre, rotation and sides of a box that `render` takes."""
    *place, turn, sides = box
    if len(place) == 2:
        place, turn = (*place, sides[2] / 2), (0, 0, turn)
    rotation = Rotation.from_euler("xyz", turn, degrees=True).as_matrix()
    return np.array(place), rotation, np.array(sides)


def render(boxes, pose=None, size=(640, 480), noisy=False, seed=0):
    """Each box is (x, y, yaw in degrees, three sides), and stands on the plane z = 0.

    Or it is (x, y, z of its centre, roll, pitch and yaw, three sides).
    """
    pose, rng = camera_pose() if pose is None else pose, np.random.default_rng(seed)
    width, height = size
    camera = Camera(0.82 * width, 0.82 * width, (width - 1) / 2, (height - 1) / 2)
    y, x = np.indices((height, width))
    rays = np.dstack([x, y, np.ones_like(x)]) @ np.linalg.inv(camera.matrix).T @ pose[:3, :3].T
    depth = -pose[2, 3] / np.minimum(rays[..., 2], -1e-3)
    instances, color = (
        np.zeros((height, width), np.uint16),
        np.full((height, width, 3), (150.0, 130, 110)),
    )
    for number, (centre, turn, sides) in enumerate(map(placed, boxes), start=1):
        half, origin, local = sides / 2, (pose[:3, 3] - centre) @ turn, rays @ turn + 1e-12
        ends = np.stack([(-half - origin) / local, (half - origin) / local])
        entries = ends.min(axis=0)
        hit = (entries.max(axis=2) < ends.max(axis=0).min(axis=2)) & (entries.max(axis=2) < depth)
        depth[hit], instances[hit] = entries.max(axis=2)[hit], number
        paint = np.roll((220, 70, 40), number) * 0.8 ** (number // 3)
        color[hit] = paint * (0.7 + 0.15 * entries.argmax(axis=2)[hit, None])
    if noisy:
        depth = kinect_like(np.minimum(depth, 20), rng)
    color = np.clip(cv2.GaussianBlur(color, (3, 3), 0.7) + rng.normal(0, 2, color.shape), 0, 255)
    depth = np.where(depth < 6, depth, 0).round(3).astype(np.float32)
    return Frame(color.astype(np.uint8), depth, camera), Truth(instances)


def kinect_like(depth, rng):
    """Ragged edges, noise and steps that grow with distance, shadows and holes."""
    y, x = np.indices(depth.shape, np.float32) + rng.normal(0, 0.7, (2, *depth.shape)).astype("f4")
    depth = cv2.remap(depth, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    depth = 348 / np.round(348 / (depth + rng.normal(0, 0.0015, depth.shape) * depth**2))
    shadow = depth > 1.05 * cv2.erode(depth, np.ones((1, 7)), anchor=(0, 0))
    holes = cv2.resize(rng.random((60, 80)), depth.shape[::-1]) > 0.85
    return np.where(shadow | holes, 0, depth)


def proposals_of(instances, scores=None, cell=None):
    """One proposal for each instance, with exactly its mask. `cell` cuts it into superpixels."""
    count = int(instances.max())
    scores = np.full(count, 0.9) if scores is None else np.array(scores)
    owners, labels = np.arange(count + 1), instances.astype(np.int32)
    if cell:
        y, x = np.indices(instances.shape) // cell
        keys, labels = np.unique((y * 1000 + x) * (count + 1) + instances, return_inverse=True)
        owners, labels = keys % (count + 1), labels.reshape(instances.shape).astype(np.int32)
    membership = owners == np.arange(1, count + 1)[:, None]
    return Proposals(Truth(instances).boxes()[1], scores, membership, labels, instances.shape[::-1])


THREE_BOXES = [
    (-0.25, 0.0, 30, (0.12, 0.18, 0.2)),
    (0.05, -0.15, 50, (0.1, 0.1, 0.1)),
    (0.25, 0.15, 10, (0.3, 0.15, 0.12)),
]
