import numpy as np
import pytest
from support.scenes import THREE_BOXES, camera_pose, proposals_of, render

from hise_ros import Tracker, select_objects

pytestmark = pytest.mark.kernels


def ids_by_box(tracker, boxes, pose=None, hidden=(), **options):
    frame, truth = render(boxes, pose, (320, 240))
    instances = np.where(np.isin(truth.instances, hidden), 0, truth.instances)
    _, numbered = np.unique(instances, return_inverse=True)
    # The order changes from frame to frame, as it does in real results.
    scores = np.random.default_rng(int(frame.depth.sum())).uniform(0.6, 1, numbered.max())
    objects = select_objects(frame, proposals_of(numbered.reshape(instances.shape), scores))
    objects = tracker(frame, objects, **options)
    return {
        instances[objects.labels == k][0]: number for k, number in enumerate(objects.ids, start=1)
    }


def test_ids_last_while_the_camera_circles():
    tracker = Tracker()
    seen = [ids_by_box(tracker, THREE_BOXES, camera_pose(yaw=yaw)) for yaw in range(0, 50, 5)]
    assert all(each == seen[0] for each in seen) and sorted(seen[0].values()) == [1, 2, 3]


def test_known_poses_carry_ids_across_a_large_step():
    tracker = Tracker()
    first, second = (
        ids_by_box(tracker, THREE_BOXES, camera_pose(yaw=yaw), world_pose=camera_pose(yaw=yaw))
        for yaw in (0, 120)
    )
    assert first == second


def test_a_moving_object_keeps_its_id_through_an_occlusion():
    tracker, seen = Tracker(), []
    for step in range(12):
        boxes = [THREE_BOXES[2], (-0.35 + 0.05 * step, -0.15, 0, (0.1, 0.1, 0.1))]
        seen.append(ids_by_box(tracker, boxes, hidden=[2] if 6 <= step < 9 else []))
    assert seen[-1] == seen[0] and 2 not in seen[7]


def test_time_jumping_back_starts_afresh():
    tracker = Tracker()
    first, same, fresh = (ids_by_box(tracker, THREE_BOXES, stamp=stamp) for stamp in (5, 6, 1))
    assert first == same and not set(first.values()) & set(fresh.values())


def test_an_empty_frame_forgets_nothing():
    tracker = Tracker()
    before, empty, after = (
        ids_by_box(tracker, THREE_BOXES, hidden=hidden) for hidden in ([], [1, 2, 3], [])
    )
    assert before == after and empty == {}
