"""Showing rendered boxes to a map, with exact masks that a test may split, merge or leave out."""

from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from hise_ros import ObjectMap, select_objects
from support.scenes import camera_pose, proposals_of, render

SIZE = (256, 192)
FOUR_BOXES = (
    (-0.3, 0.05, 30, (0.12, 0.18, 0.2)),
    (0.0, -0.2, 50, (0.1, 0.1, 0.1)),
    (0.3, 0.1, 10, (0.25, 0.15, 0.12)),
    (-0.02, 0.25, 70, (0.08, 0.14, 0.16)),
)


def motion(x=0.0, y=0.0, yaw=0.0):
    moved = np.eye(4)
    moved[:3, :3], moved[:2, 3] = Rotation.from_euler("z", yaw, degrees=True).as_matrix(), (x, y)
    return moved


def looking(yaw=0, x=0.0, y=0.0, pitch=40, distance=1.3):
    return motion(x, y) @ camera_pose(pitch, distance, yaw)


def detected(frame, instances, pose):
    numbers = np.unique(np.append(instances, 0))
    labels = np.searchsorted(numbers, instances)
    return select_objects(frame, proposals_of(labels), up=pose[2, :3])


@cache
def _rendered(boxes, pose):
    return render(boxes, np.reshape(pose, (4, 4)), SIZE, noisy=True)


class Robot:
    def __init__(self, known=None, period=0.2):
        self.known = ObjectMap() if known is None else known
        self.period, self.stamp = period, 100.0

    def see(self, boxes=FOUR_BOXES, pose=None, times=1, told=None, masks=None, paint=None):
        """told: the pose that the map is given. masks and paint: change the truth and the frame."""
        pose = looking() if pose is None else pose
        frame, truth = _rendered(tuple(boxes), tuple(pose.ravel()))
        frame = paint(frame, truth.instances) if paint else frame
        objects = detected(frame, masks(truth.instances) if masks else truth.instances, pose)
        for _ in range(times):
            self.stamp += self.period
            mapped = self.known.update(frame, objects, pose if told is None else told, self.stamp)
        return mapped

    def ids_of(self, boxes=FOUR_BOXES, moved=None, within=0.02):
        """Each box's id. The map must hold these boxes and no more."""
        centres = np.array([(x, y, sides[2] / 2) for x, y, _, sides in boxes]).reshape(-1, 3)
        if moved is not None:
            centres = centres @ moved[:3, :3].T + moved[:3, 3]
        assert len(self.known) == len(boxes), self.known.centres
        apart = np.linalg.norm(centres[:, None] - self.known.centres, axis=2)
        assert (apart.min(axis=1) < within).all(), apart.min(axis=1)
        return self.known.ids[apart.argmin(axis=1)].tolist()
