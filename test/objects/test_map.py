from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.mapping import FOUR_BOXES, Robot, detected, looking, motion
from support.scenes import proposals_of, render

from hise_ros import Camera, Frame, InputError, ObjectMap, select_objects
from hise_ros.objects.mapping.glance import glance_at, sample_points
from hise_ros.vision.geometry import organised_cloud

pytestmark = pytest.mark.kernels

AWAY = looking(x=3)


def shaken(pose, rng):
    pose = pose.copy()
    turn = Rotation.from_rotvec(rng.normal(0, 0.5, 3), degrees=True)
    pose[:3, :3], pose[:3, 3] = (
        turn.as_matrix() @ pose[:3, :3],
        pose[:3, 3] + rng.normal(0, 0.01, 3),
    )
    return pose


def without(number):
    return lambda instances: np.where(instances == number, 0, instances)


def halved(number):
    def masks(instances):
        columns = np.indices(instances.shape)[1]
        own = instances == number
        return np.where(own & (columns > np.median(columns[own])), 9, instances)

    return masks


@pytest.fixture
def robot():
    robot = Robot()
    robot.see(times=12)
    return robot


def assert_sizes(robot, boxes):
    for number, (*_, sides) in zip(robot.ids_of(boxes), boxes, strict=True):
        size = robot.known.sizes[robot.known.ids == number][0]
        np.testing.assert_allclose(
            [*sorted(size[:2]), size[2]], [*sorted(sides[:2]), sides[2]], 0.1
        )


def test_a_tour_with_noisy_poses_maps_each_box_once_and_holds_still():
    robot, rng, centres = Robot(), np.random.default_rng(0), []
    for yaw in [*range(0, 360, 30)] * 3:
        robot.see(pose=looking(yaw), told=shaken(looking(yaw), rng))
        centres.append(robot.known.centres)
    assert_sizes(robot, FOUR_BOXES)
    assert np.linalg.norm(np.diff(centres[-12:], axis=0), axis=2).max() < 0.004
    assert robot.known.sightings.min() >= 33 and (robot.known.last_seen == robot.stamp).all()
    for index, (centre, turn) in enumerate(
        zip(robot.known.centres, robot.known.rotations, strict=True)
    ):
        local = (robot.known.points(index) - centre) @ turn
        assert (np.abs(local) < robot.known.sizes[index] / 2 + 0.01).all() and turn[2, 2] > 0.99
        # Every upright side has points, and no view shows more than two.
        assert all(
            ((sign * local[:, :2]) > 0.4 * robot.known.sizes[index, :2]).sum(axis=0).min() > 15
            for sign in (1, -1)
        )


def test_a_box_grows_to_cover_what_no_frame_shows():
    bench, robot = [(0, 0, 0, (1.6, 0.2, 0.2))], Robot()
    for x in np.linspace(-0.9, 0.9, 19):
        seen = robot.see(bench, looking(x=x, distance=0.8))
        assert seen.sizes.max() < 1.3
    assert_sizes(robot, bench)


def test_an_object_appears_once_confirmed_and_then_carries_its_map_id():
    robot = Robot()
    early = robot.see(times=2)
    assert len(robot.known) == 0 and early.ids.tolist() == [1, 2, 3, 4]
    assert robot.see(times=2).ids.tolist() == robot.ids_of()
    assert robot.known.sightings.tolist() == [4] * 4


def test_a_per_frame_id_is_never_taken_for_a_map_id():
    frame, truth = render(FOUR_BOXES, looking(), (256, 192))
    objects = replace(detected(frame, truth.instances, looking()), ids=np.arange(4) + 10**6 - 2)
    ids = ObjectMap().update(frame, objects, looking(), 0).ids
    assert ids.tolist() == [999_998, 999_999, 10**9, 10**9 + 1]


def test_a_rare_detection_is_never_confirmed():
    robot = Robot()
    for _ in range(8):
        robot.see()
        robot.see(times=4, masks=without(4))
    robot.ids_of(FOUR_BOXES[:3])


def test_what_is_out_of_view_hidden_or_undetected_stays(robot):
    ids = robot.ids_of()
    robot.stamp += 3600
    robot.see(pose=AWAY, times=40)
    robot.see([*FOUR_BOXES, (0, -0.5, 0, (1.5, 0.05, 0.7))], times=40, masks=np.zeros_like)
    robot.see(times=40, masks=np.zeros_like)
    dark = lambda frame, _: replace(frame, color=frame.color // 8)  # noqa: E731
    robot.see(times=40, masks=np.zeros_like, paint=dark)
    blind = lambda frame, _: replace(frame, depth=0 * frame.depth)  # noqa: E731
    robot.see(times=40, masks=np.zeros_like, paint=blind)
    robot.see(times=10, paint=dark)
    assert robot.ids_of() == ids


@pytest.mark.parametrize("height", [0.16, 0.04, 0.003])
@pytest.mark.parametrize("yaw", [0, 150])
def test_a_removed_object_goes_even_if_it_is_flat(height, yaw):
    boxes, robot = [*FOUR_BOXES[:3], (-0.02, 0.3, 70, (0.15, 0.2, height))], Robot()
    robot.see(boxes, looking(pitch=60), times=40)
    ids = robot.ids_of(boxes)
    robot.see(boxes[:3], looking(yaw, pitch=60), times=8)
    assert robot.ids_of(boxes[:3]) == ids[:3]


@pytest.mark.parametrize("distance", [0.03, 0.06, 0.09, 0.12, 0.15, 0.3])
def test_a_moved_object_leaves_no_ghost(robot, distance):
    x, y, yaw, sides = FOUR_BOXES[1]
    boxes = [FOUR_BOXES[0], (x + distance, y, yaw + 20, sides), *FOUR_BOXES[2:]]
    robot.see(boxes, times=10)
    robot.ids_of(boxes)


def test_things_that_are_moved_together_do_not_take_the_map_along(robot):
    far = [(3, 0, 0, (0.2, 0.2, 0.2))]
    robot.see(far, AWAY, times=5)
    robot.see(times=10)
    pushed = [(x + 0.2, y, *rest) for x, y, *rest in FOUR_BOXES]
    robot.see(pushed, times=10)
    robot.ids_of([*pushed, *far])


def test_another_thing_in_the_same_place_gets_another_id(robot):
    def repainted(frame, instances):
        color = np.where((instances == 2)[..., None], np.uint8([230, 220, 30]), frame.color)
        return replace(frame, color=color)

    before = robot.ids_of()
    for _ in range(10):
        assert robot.see(paint=repainted).ids[1] != before[1]
    assert np.equal(robot.ids_of(), before).tolist() == [True, False, True, True]


@pytest.mark.parametrize("period", [0.2, 1 / 30])
@pytest.mark.parametrize("boxes", [(), FOUR_BOXES], ids=["alone", "among boxes"])
@pytest.mark.parametrize("waiting", [0, 40])
def test_a_passing_person_leaves_nothing_behind(period, boxes, waiting):
    robot = Robot(period=period)
    robot.see(boxes, times=12)
    ids = robot.known.ids.tolist()
    for step, x in enumerate(np.arange(-0.45, 0.5, 0.9 * period)):
        robot.see([*boxes, (x, -0.45, 0, (0.3, 0.2, 0.6))], times=1 + waiting * (step == 0))
    if waiting:
        robot.see(boxes, times=5)
    assert robot.known.ids.tolist() == ids


def test_pieces_that_prove_to_be_one_object_merge():
    robot = Robot()
    robot.see(times=12, masks=halved(3))
    pieces = robot.known.ids.tolist()
    robot.see(times=12)
    assert len(pieces) == 5 and set(robot.ids_of()) < set(pieces)
    assert_sizes(robot, FOUR_BOXES)


def test_two_things_first_taken_for_one_come_apart():
    pair, robot = [(-0.08, 0, 0, (0.14, 0.1, 0.1)), (0.07, 0, 0, (0.12, 0.1, 0.16))], Robot()
    robot.see(pair, times=5, masks=lambda instances: instances > 0)
    assert len(robot.known) == 1
    robot.see(pair, times=25)
    assert_sizes(robot, pair)


def test_a_detector_that_splits_merges_and_misses_changes_nothing(robot):
    ids = robot.ids_of()
    merged = lambda instances: np.where(instances == 4, 1, instances)  # noqa: E731
    for fault in [halved(3), merged, without(2), halved(1)] * 3:
        robot.see(times=3, masks=fault)
        robot.see(times=5)
        assert robot.ids_of() == ids
    assert_sizes(robot, FOUR_BOXES)


@pytest.mark.parametrize(
    "jump",
    [motion(0.08), motion(0.2, -0.1), motion(-0.5, 0.4, 20), motion(2, 0, 0), motion(0, 0, 90)],
)
@pytest.mark.parametrize("count", [2, 4])
def test_the_map_follows_a_jump_in_localisation(jump, count):
    robot, far = Robot(), [(3, 0, 0, (0.2, 0.2, 0.2))]
    boxes = [*FOUR_BOXES[:count], *far]
    robot.see(far, AWAY, times=5)
    robot.see(boxes, times=12)
    ids = robot.ids_of(boxes)
    for moved in (jump, np.eye(4)):
        for _ in range(8):
            robot.see(boxes, told=moved @ looking())
            assert len(robot.known) == len(boxes)
        robot.see(far, AWAY, times=8, told=moved @ AWAY)
        assert robot.ids_of(boxes, moved, within=0.03) == ids
        robot.see(boxes, times=8, told=moved @ looking())


def test_objects_keep_their_ids_when_the_pose_drifted_out_of_their_sight(robot):
    ids, drift = robot.ids_of(), motion(0.25, 0.1, 4)
    robot.see(pose=AWAY, times=20)
    robot.stamp += 600
    robot.see(pose=looking(30), told=drift @ looking(30), times=8)
    assert robot.ids_of(moved=drift) == ids


def test_a_recording_that_loops_adds_nothing():
    robot, laps = Robot(), []
    for _ in range(3):
        robot.stamp = 100.0
        for yaw in range(0, 180, 30):
            robot.see(pose=looking(yaw))
        laps.append(robot.ids_of())
    assert laps[0] == laps[1] == laps[2]


def test_two_cameras_feed_one_map():
    robot, rng = Robot(period=0.05), np.random.default_rng(1)
    for _ in range(10):
        seen = []
        for pose, lag in ((looking(0), 0.08), (looking(180, pitch=55), -0.08)):
            robot.stamp += lag
            seen.append(robot.see(pose=pose, told=shaken(pose, rng)).ids.tolist())
    assert seen[0] == seen[1] == robot.ids_of()


def test_the_map_needs_no_upright_frame_and_no_small_coordinates():
    placed = np.eye(4)
    placed[:3, :3], placed[:3, 3] = Rotation.from_rotvec([1, 2, 0.5]).as_matrix(), (5e5, 4e6, 30)
    robot = Robot()
    for yaw in range(0, 180, 30):
        robot.see(pose=looking(yaw), told=placed @ looking(yaw))
    robot.ids_of(moved=placed)
    assert (robot.known.rotations[:, :, 2] @ placed[:3, 2] > 0.99).all()


def test_objects_in_another_frame_give_the_same_map():
    frame, truth = render(FOUR_BOXES, looking(), (256, 192))
    maps = ObjectMap(), ObjectMap()
    for known, pose in zip(maps, (None, motion(1, 2, 30) @ looking()), strict=True):
        objects = select_objects(
            frame, proposals_of(truth.instances), pose=pose, up=looking()[2, :3]
        )
        for stamp in range(4):
            known.update(frame, objects, looking(), stamp)
    np.testing.assert_allclose(maps[0].centres, maps[1].centres, atol=0.002)
    assert len(maps[0]) == 4


def test_a_full_map_forgets_what_it_saw_longest_ago():
    robot = Robot(ObjectMap(max_objects=3))
    boxes = [(4 * number, 0, 0, (0.1, 0.1, 0.1)) for number in range(5)]
    for box in boxes:
        robot.see([box], looking(x=box[0]), times=4)
    last = robot.ids_of(boxes[2:])
    robot.known.clear()
    assert robot.known.centres.shape == (0, 3) and robot.known.cloud()[0].shape == (0, 3)
    robot.see(boxes[:1], times=4)
    assert robot.ids_of(boxes[:1])[0] > max(last)


@pytest.mark.parametrize("distortion", [(), (0.2, -0.1, 0.002, 0.001)])
def test_samples_are_points_of_their_own_objects(distortion):
    frame, truth = render(FOUR_BOXES, looking(), (256, 192))
    frame = replace(frame, camera=replace(frame.camera, distortion=distortion))
    objects, cloud = detected(frame, truth.instances, looking()), organised_cloud(frame)[0]
    samples = sample_points(glance_at(frame, objects), 0.3)
    assert len(samples.counts) == 4 and samples.counts.min() > 100
    for index, (positions, count) in enumerate(zip(samples.positions, samples.counts, strict=True)):
        own = cloud[:, objects.labels == index + 1].T
        assert np.linalg.norm(positions[:count, None] - own, axis=2).min(axis=1).max() < 0.01


def test_bad_input_is_refused_and_changes_nothing(robot):
    frame, truth = render(FOUR_BOXES, looking(), (256, 192))
    objects, centres = detected(frame, truth.instances, looking()), robot.known.centres
    for arguments, cause in [
        ((frame, objects, None, 1), "needs world_pose"),
        ((frame, objects, np.eye(3), 1), "world_pose must be"),
        ((frame, objects, np.full((4, 4), np.nan), 1), "world_pose must be"),
        ((frame, objects, 1000 * np.eye(4), 1), "a rotation and a shift"),
        ((frame, objects, looking().T, 1), "a rotation and a shift"),
        ((frame, objects, looking(), np.nan), "stamp"),
        ((frame, objects, looking(), None), "stamp"),
        ((Frame(frame.color), objects, looking(), 1), "needs depth"),
        ((objects, frame, looking(), 1), "takes a Frame"),
    ]:
        with pytest.raises(InputError, match=cause):
            robot.known.update(*arguments)
    np.testing.assert_array_equal(robot.known.centres, centres)


def test_random_frames_leave_a_sound_map():
    rng, known = np.random.default_rng(0), ObjectMap(max_objects=6)
    for stamp in range(12):
        width, height = rng.integers(1, 60, 2)
        blocks = rng.integers(0, 256, (3, 4, 3), np.uint8)
        depth = rng.choice([0, 1e-3, 0.3, 1, 1.02, 4.9, 30, np.nan], (3, 4))
        frame = Frame(blocks, depth, Camera(4, 4, 1.5, 1)).resized(width, height)
        instances = Frame(blocks // 64).resized(width, height).color[..., 0]
        objects = detected(frame, instances, looking())
        for _ in range(6):
            known.update(frame, objects, shaken(looking(), rng), stamp)
        assert len(known) <= 6 and (known.sizes > 0).all() and np.isfinite(known.cloud()[0]).all()
