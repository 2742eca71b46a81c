from dataclasses import replace
from itertools import islice, pairwise

import cv2
import numpy as np
import pytest
from support.scenes import THREE_BOXES, camera_pose, proposals_of, render

from hise_ros import Tracker, open_source, select_objects
from hise_ros.objects.looks import CELLS, NOISE, patterns_of, unlikeness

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


@pytest.mark.parametrize("second", [1.0, 10**9], ids=["seconds", "nanoseconds"])
def test_ids_age_by_time_and_not_by_frames(second):
    tracker, start = Tracker(), 1_700_000_000 * second
    first = ids_by_box(tracker, THREE_BOXES, stamp=start)
    frame, _ = render(THREE_BOXES, None, (320, 240))
    nothing = select_objects(frame, proposals_of(np.zeros((240, 320), int)))
    for step in range(1, 40):
        tracker(frame, nothing, start + type(second)(second * step / 20))
    assert ids_by_box(tracker, THREE_BOXES, stamp=start + 3 * second) == first
    ids_by_box(tracker, THREE_BOXES, hidden=[1], stamp=start + 6 * second)
    later = ids_by_box(tracker, THREE_BOXES, stamp=start + 9 * second)
    assert later == first | {1: 4}
    much_later = ids_by_box(tracker, THREE_BOXES, stamp=start + 3600 * second)
    assert not set(much_later.values()) & set(later.values())


def test_a_thing_with_another_pattern_gets_another_id():
    frame, truth = render(THREE_BOXES, None, (320, 240))
    objects, tracker, ids = select_objects(frame, proposals_of(truth.instances)), Tracker(), []
    for stripes in np.indices((240, 320)) // 12 % 2:
        # The mean colour is the same.
        color = np.where(truth.instances == 1, 30 + 200 * stripes, frame.color.transpose(2, 0, 1))
        striped = replace(frame, color=color.transpose(1, 2, 0).astype(np.uint8))
        ids.append(tracker(striped, objects).ids.tolist())
    assert ids == [[1, 2, 3], [4, 2, 3]]


def test_a_change_of_exposure_keeps_the_ids():
    frame, truth = render(THREE_BOXES, None, (320, 240))
    objects, tracker = select_objects(frame, proposals_of(truth.instances)), Tracker()
    for gain in (1, 0.8, 0.65):
        dimmed = replace(frame, color=(gain * frame.color).astype(np.uint8))
        assert tracker(dimmed, objects).ids.tolist() == [1, 2, 3]


def test_unrelated_frames_pass_an_id_only_to_a_thing_that_has_not_changed(data):
    samples = [entry.sample() for entry in islice(open_source(data / "unseen/thin_things"), 12)]
    passed = 0
    for pair in pairwise(samples):
        tracker, found = Tracker(), []
        for sample in pair:
            instances = np.unique(sample.truth.instances, return_inverse=True)[1]
            masks = proposals_of(instances.reshape(sample.truth.instances.shape)[::2, ::2])
            frame = sample.frame.resized(*masks.size)
            found.append(tracker(frame, select_objects(frame, masks)))
        for before, after in np.argwhere(found[0].ids[:, None] == found[1].ids):
            assert np.linalg.norm(found[0].centres[before] - found[1].centres[after]) < 0.05
            passed += 1
    # A few things were left where they stood.
    assert passed <= 8


def test_patterns_are_cell_means_and_compare_by_their_shared_cells():
    picture = np.random.default_rng(0).integers(0, 256, (60, 60, 3), np.uint8)
    # With their margins, the cells of these boxes are 6 pixels wide and start at 12.5 and -11.5.
    boxes = np.array([[15, 15, 40, 40], [-9, 15, 16, 40], [90, 90, 95, 95]]) / 60
    inside, half_out, outside = patterns = patterns_of(cv2.integral(picture), boxes)
    cells = [picture[y : y + 7, x : x + 7] for y in range(12, 42, 6) for x in range(12, 42, 6)]
    np.testing.assert_allclose(inside, np.mean(cells, axis=(1, 2)))
    assert (half_out[::CELLS] == -1).all() and (outside == -1).all()
    assert unlikeness(patterns, patterns).tolist() == [0, 0, np.inf]
    other = inside[::-1].copy()
    contrast = np.abs(inside - inside.mean(axis=0)).mean()
    expected = np.abs(inside - other).mean() / (contrast + NOISE)
    np.testing.assert_allclose(unlikeness(inside[None], other[None]), expected)
