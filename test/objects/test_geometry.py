"""Verticals, supports, boxes and points, on rendered boxes with known truth."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from skimage import measure
from support.scenes import THREE_BOXES, camera_pose, placed, proposals_of, render

from hise_ros import Frame, open_source, select_objects
from hise_ros.objects.cleaning import MIN_PIECE, _drop_specks
from hise_ros.objects.cuboids import fit_cuboids
from hise_ros.objects.depth_grid import depth_grid
from hise_ros.objects.planes import find_planes

pytestmark = pytest.mark.kernels

SMALL = (320, 240)
CUBES = [(x, y, yaw, (0.1, 0.1, 0.1)) for x, y, yaw in ((-0.2, 0, 20), (0, 0.1, 45), (0.2, 0, 70))]


def found(boxes, pose=None, size=(640, 480), shift=0, **options):
    """With true masks, and in the world's frame. `shift` moves depth off colour."""
    pose = camera_pose(38, 0.8) if pose is None else pose
    frame, truth = render(boxes, pose, size, **options)
    frame = Frame(frame.color, np.roll(frame.depth, shift, axis=1), frame.camera)
    return select_objects(frame, proposals_of(truth.instances, cell=16), pose=pose), truth


def degrees_between(first, second):
    return np.degrees(np.arccos(np.clip(first @ second, -1, 1)))


def test_a_plane_is_the_least_squares_fit_to_its_pixels():
    frame, truth = render(THREE_BOXES, camera_pose(60), SMALL, noisy=True)
    grid = depth_grid(frame)
    planes, table = find_planes(grid), (truth.instances == 0) & (frame.depth > 0)
    inner = cv2.erode(table.view(np.uint8), np.ones((5, 5))) > 0
    slopes = np.linalg.lstsq(grid.rays(inner), 1 / grid.depth[inner], rcond=None)[0]
    assert np.allclose(-planes.normals[0] / planes.distances[0], slopes, atol=0.002)
    assert (planes.labels[inner] == 1).mean() > 0.97 and (planes.labels[~table] == 1).mean() < 0.05


@pytest.mark.parametrize("roll", [0, 35, 90, 180, 270])
@pytest.mark.parametrize("pitch", [15, 45, 90])
def test_the_vertical_and_the_table_at_any_roll(pitch, roll):
    pose = camera_pose(pitch, roll=roll)
    frame, truth = render(THREE_BOXES, pose, SMALL, noisy=True)
    objects = select_objects(frame, proposals_of(truth.instances))
    table = objects.supports[0].moved(pose)
    assert degrees_between(objects.up, pose[2, :3]) < 1 and table.normal[2] > 0.9998
    assert np.abs(table.height_at(np.zeros(3))) < 0.004 and np.ptp(table.outline[:, 0]) > 0.5


@pytest.mark.parametrize("name", ["pose", "world_pose"])
@pytest.mark.parametrize("tilt", [6, 25, 90, 180])
def test_a_frame_that_is_not_level_does_not_tilt_boxes(name, tilt):
    pose, leaning = camera_pose(), np.eye(4)
    leaning[:3, :3] = Rotation.from_euler("y", tilt, degrees=True).as_matrix()
    frame, truth = render(THREE_BOXES, pose, SMALL)
    objects = select_objects(frame, proposals_of(truth.instances), **{name: leaning @ pose})
    true_up = leaning[:3, 2] if name == "pose" else pose[2, :3]
    assert degrees_between(objects.rotations[:, :, 2], true_up).max() < 1


def test_a_bare_wall_face_on_is_no_support_but_a_floor_under_boxes_is():
    for boxes, up, supports in (([], (0, -1, 0), 0), (THREE_BOXES, (0, 0, -1), 1)):
        frame, truth = render(boxes, camera_pose(90, 2), SMALL, noisy=True)
        instances = truth.instances.copy()
        instances[:20, :20] = instances.max() + 1
        objects = select_objects(frame, proposals_of(instances))
        assert degrees_between(objects.up, np.array(up)) < 2 and len(objects.supports) == supports


def test_cubes_are_right_to_a_few_millimetres():
    objects, _ = found(CUBES)
    assert np.abs(objects.centres - [placed(each)[0] for each in CUBES]).max() < 0.002
    assert np.abs(objects.sizes - 0.1).max() < 0.004
    assert objects.is_free.all() and objects.stands_on.tolist() == [0] * 3


@pytest.mark.parametrize("sides", [(0.3, 0.1, 0.1), (0.1, 0.1, 0.15)])
@pytest.mark.parametrize("yaw", [0, 45, 90])
def test_noise_flips_no_axis(sides, yaw):
    rng, turn = np.random.default_rng(0), placed((0, 0, yaw, sides))[1]
    points = rng.uniform(-0.7, 0.7, (20, 384, 3)).clip(-0.5, 0.5) * sides @ turn.T
    points += rng.normal(0, 0.001, points.shape)
    _, sizes, rotations = fit_cuboids(points.astype(np.float32), np.full(20, 0.002))
    assert np.allclose(sizes, sides, atol=0.008) and np.allclose(np.linalg.det(rotations), 1)
    assert np.allclose(rotations, rotations[0], atol=0.06)


@pytest.mark.parametrize("pitch", [35, 90])
def test_a_box_reaches_down_to_what_it_stands_on(pitch):
    """From above only tops are seen. From the side, a low box hides the foot of a tall one."""
    tall, low = (0, 0.05, 10, (0.08, 0.08, 0.2)), (0, -0.06, 0, (0.2, 0.06, 0.1))
    base, upper = (0.25, 0, 0, (0.2, 0.2, 0.06)), (0.25, 0, 0.1, (0, 0, 30), (0.08, 0.08, 0.08))
    objects, _ = found([tall, low, base, upper], camera_pose(pitch, 0.9), noisy=True)
    assert np.allclose(objects.sizes[:, 2], (0.2, 0.1, 0.06, 0.08), atol=0.008)
    assert np.argwhere(objects.rests_on).tolist() == [[3, 2]]
    assert objects.free_rows.tolist() == [0, 3, 1] and objects.stands_on.tolist() == [0, 0, 0, -1]


def test_a_box_in_the_air_does_not_grow():
    objects, _ = found([(0, 0, 0.2, (0, 0, 30), (0.1, 0.1, 0.1))], size=SMALL)
    assert objects.sizes[0, 2] == pytest.approx(0.1, abs=0.008) and objects.stands_on[0] == -1


@pytest.mark.parametrize("lean", [15, 35])
def test_a_leaning_box_is_tilted_and_weighs_on_its_prop(lean):
    sides, (sine, cosine) = (0.24, 0.1, 0.05), (np.sin(np.radians(lean)), np.cos(np.radians(lean)))
    leaning = (0, 0, 0.12 * sine + 0.025 * cosine, (0, -lean, 0), sides)
    foot = -0.12 * cosine + 0.025 * sine
    prop = (foot + 0.2 * cosine + 0.06, 0, 0, (0.12, 0.16, 0.2 * sine))
    objects, _ = found([leaning, prop], camera_pose(45, 0.8, -20), noisy=True, shift=2)
    assert degrees_between(objects.rotations[0, :, 2], placed(leaning)[1][:, 2]) < 3
    assert np.allclose(objects.sizes[0], sides, rtol=0.1)
    assert objects.is_free.tolist() == [True, False]


def test_points_are_clean_with_depth_off_colour():
    objects, truth = found(THREE_BOXES, camera_pose(), noisy=True, shift=2)
    for row, (centre, turn, sides) in enumerate(map(placed, THREE_BOXES)):
        outside = np.maximum(np.abs((objects.points(row) - centre) @ turn) - sides / 2, 0)
        assert (np.linalg.norm(outside, axis=1) > 0.015).mean() < 0.002
        assert len(outside) > 0.85 * (truth.instances == row + 1).sum()
    cloud = objects.cloud()
    assert np.allclose(np.median(cloud.colors[cloud.rows == 0], axis=0), (35, 200, 62), atol=25)


def test_specks_are_the_small_connected_components():
    rng = np.random.default_rng(0)
    own = (rng.random((40, 50)) < 0.6) * np.where(np.arange(50) < 30, 1, 2).astype(np.uint16)
    depth = np.where(np.arange(40)[:, None] < 25, 1, 2) * np.ones(50, np.float32)
    pieces = measure.label(own * 10 * depth.astype(int) + own, connectivity=1)
    areas = np.bincount(pieces.ravel())[pieces]
    largest = np.array([0, *(areas[own == label].max() for label in (1, 2))])
    expected = own * (areas >= MIN_PIECE * largest[own])
    _drop_specks(own, depth.astype(np.float32), 2, 0.003)
    assert np.array_equal(own, expected) and 0 < np.count_nonzero(own) < 0.55 * own.size


def test_what_runs_out_of_the_image_is_cut_off():
    objects, _ = found([CUBES[1], (0.47, 0, 0, (0.2, 0.1, 0.1))], size=SMALL)
    assert objects.is_cut_off.tolist() == [False, True]


def test_paper_is_an_object_and_bare_table_is_no_part_of_one():
    pose = camera_pose(50)
    frame, truth = render([(-0.2, 0, 0, (0.21, 0.3, 0.0002)), CUBES[2]], pose, noisy=True)
    regions = truth.instances.copy()
    regions[200:290, 350:490][regions[200:290, 350:490] == 0] = 3
    parts = proposals_of(regions)
    spilled = np.array([parts.membership[0], parts.membership[1] | parts.membership[2]])
    objects = select_objects(frame, replace(parts.take([0, 1]), membership=spilled), pose=pose)
    assert objects.class_ids == ("object", "object")
    assert np.array_equal(objects.labels, truth.instances)
    assert np.allclose(objects.sizes, [(0.3, 0.21, 0.002), (0.1, 0.1, 0.1)], atol=0.008)
    assert len(objects.points(0)) > 0.85 * (truth.instances == 1).sum()


@pytest.mark.parametrize("holes", [0, 0.5])
def test_a_clear_bottle_is_placed_from_its_outline(holes):
    pose = camera_pose(38, 0.8)
    frame, _ = render([], pose)
    angles = np.linspace(0, 2 * np.pi, 40)
    rims = [(0.1 + 0.03 * np.cos(a), 0.03 * np.sin(a), z) for a in angles for z in (0, 0.16)]
    seen = (np.array(rims) - pose[:3, 3]) @ pose[:3, :3] @ frame.camera.matrix.T
    outline = cv2.convexHull(np.rint(seen[:, :2] / seen[:, 2:]).astype(np.int32))
    mask = cv2.fillConvexPoly(np.zeros((480, 640), np.uint16), outline, 1)
    frame.depth[(mask > 0) & (np.random.default_rng(0).random(mask.shape) < holes)] = 0
    objects = select_objects(frame, proposals_of(mask), pose=pose)
    assert np.allclose(objects.centres[0], (0.1, 0, 0.08), atol=0.01)
    assert np.allclose(objects.sizes[0], (0.06, 0.06, 0.16), atol=0.01)
    assert not len(objects.points(0))


def test_a_bin_s_walls_are_not_things_to_pick():
    walls = [(x, 0, 0, (0.01, 0.3, 0.15)) for x in (-0.2, 0.2)]
    walls += [(0, y, 0, (0.4, 0.01, 0.15)) for y in (-0.15, 0.15)]
    goods = [(-0.08, 0, 20, (0.1, 0.06, 0.05)), (0.08, 0.03, 70, (0.12, 0.07, 0.08))]
    objects, _ = found([*goods, *walls], camera_pose(85, 0.6), noisy=True)
    assert objects.class_ids == ("object",) * 2 + ("support",) * 4
    assert objects.free_rows.tolist() == [1, 0]


def test_real_tables_are_found_and_real_floor_is_in_no_object(data, proposer):
    for entry in list(open_source(data / "unseen/thin_things"))[::15]:
        sample = entry.sample()
        objects = select_objects(sample.frame, proposer(sample.frame, 100))
        assert np.ptp(objects.supports[0].outline[:, 0]) > 0.8
        assert (objects.stands_on[: objects.located] == 0).mean() > 0.6
    frame = list(open_source(data / "kinect_sequence"))[25].sample().frame
    objects = select_objects(frame, proposer(frame, 100))
    floor = min(objects.supports, key=lambda each: each.outline[0] @ objects.up)
    heights = (objects.cloud().points - floor.outline[0]) @ floor.normal
    assert (np.abs(heights) < 0.015).mean() < 0.01
