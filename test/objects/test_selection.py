from dataclasses import replace

import numpy as np
import pytest
from support.scenes import THREE_BOXES, camera_pose, proposals_of, render

from hise_ros import (
    Frame,
    InputError,
    ObjectChoice,
    ObjectFinder,
    Proposer,
    objects_at,
    select_objects,
)
from hise_ros.evaluation.metrics import tally_objects
from hise_ros.results.object_topics import OBJECT_TOPICS, ObjectResult
from hise_ros.results.serialising import Header
from hise_ros.settings.method import Selection

pytestmark = pytest.mark.kernels


@pytest.fixture(scope="module")
def scene():
    frame, truth = render(THREE_BOXES, noisy=True)
    return frame, truth, proposals_of(truth.instances)


@pytest.mark.parametrize("vertical_from", ["tf", "table"])
@pytest.mark.parametrize(
    ("sides", "yaw", "pitch"),
    [
        ((0.2, 0.3, 0.15), 40, 35),
        ((0.1, 0.15, 0.2), 55, 45),
        ((0.12, 0.12, 0.12), 30, 30),
        ((0.15, 0.25, 0.08), 65, 50),
    ],
)
def test_a_noisy_box_is_measured_within_2_cm_and_10_percent(
    proposer, sides, yaw, pitch, vertical_from
):
    pose = camera_pose(pitch)
    frame, truth = render([(0, 0, yaw, sides)], pose, noisy=True)
    objects = select_objects(
        frame, proposer(frame), pose=pose, up=pose[2, :3] if vertical_from == "tf" else None
    )
    index = np.bincount(objects.labels[truth.instances == 1]).argmax() - 1
    assert np.linalg.norm(objects.centres[index] - (0, 0, sides[2] / 2)) < 0.02
    found = [*sorted(objects.sizes[index, :2]), objects.sizes[index, 2]]
    assert np.allclose(found, sides, rtol=0.1)
    assert objects.rotations[index, 2, 2] > 0.998 and np.linalg.det(
        objects.rotations[index]
    ) == pytest.approx(1)


@pytest.mark.parametrize("preset", ["default", "fast", "paper"])
def test_each_object_is_found_once(scene, preset):
    (frame, truth, _), proposer = scene, Proposer(preset)
    objects = select_objects(frame, proposer(frame))
    assert tally_objects(truth, objects.labels).f1 == 1
    assert np.unique(objects.labels).tolist() == list(range(len(objects) + 1))
    assert np.array_equal(objects.labels, select_objects(frame, proposer(frame, 100)).labels)


def test_background_at_the_rim_does_not_stretch_a_box():
    frame, truth = render([(0, 0, 40, (0.2, 0.2, 0.25))])
    frame.depth[truth.instances == 0] = 3
    spilled = np.maximum(truth.instances, np.roll(truth.instances, (4, 4), (0, 1)))
    objects = select_objects(frame, proposals_of(spilled), up=camera_pose()[2, :3])
    assert np.allclose(objects.sizes[0], (0.2, 0.2, 0.25), rtol=0.1)


def test_an_object_without_depth_has_no_position_and_comes_last(scene):
    frame, truth, proposals = scene
    holed = Frame(frame.color, np.where(truth.instances == 1, np.nan, frame.depth), frame.camera)
    objects = select_objects(holed, proposals)
    assert objects.located == 2 and np.isnan(objects.centres[2]).all()
    assert ((objects.labels == 3) == (truth.instances == 1)).all()
    assert select_objects(Frame(frame.color), proposals).located == 0


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        (ObjectChoice(max_size=0.25), {1, 2}),
        (ObjectChoice(min_size=0.15), {1, 3}),
        (ObjectChoice(workspace=(0, -1, 0, 1, 1, 1)), {2, 3}),
        (ObjectChoice(workspace=(-1, -1, 0, 1, -0.1, 1)), {2}),
        (ObjectChoice(workspace=(-1, -1, 0.5, 1, 1, 1)), set()),
        (ObjectChoice(object_threshold=0.95), set()),
    ],
)
def test_limits(scene, choice, expected):
    frame, truth, proposals = scene
    objects = select_objects(frame, proposals, choice, pose=camera_pose())
    assert set(truth.instances[objects.labels > 0]) == expected and len(objects) == len(expected)


def test_ignored_pixels_hold_no_object(scene):
    frame, truth, proposals = scene
    ignore = truth.instances == 2
    ignore[::20] = True
    objects = select_objects(frame, proposals, ignore=ignore)
    assert len(objects) == 2 and not objects.labels[ignore].any()


def test_a_table_is_a_support(scene):
    frame, truth, _ = scene
    with_table = np.where(
        (truth.instances == 0) & (frame.depth < 1.5) & (frame.depth > 0), 4, truth.instances
    )
    assert select_objects(frame, proposals_of(with_table)).class_ids == ("object",) * 3 + (
        "support",
    )


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("pose", np.eye(3)),
        ("pose", np.full((4, 4), np.nan)),
        ("pose", 2 * np.eye(4)),
        ("up", (0, 0, 0)),
        ("up", (0, 1)),
    ],
)
def test_a_bad_pose_or_vertical_is_refused(scene, name, value):
    with pytest.raises(InputError, match=f"{name} must be"):
        select_objects(scene[0], scene[2], **{name: value})


def test_an_upside_down_workspace_is_refused():
    with pytest.raises(InputError, match="least first"):
        ObjectChoice(workspace=(1, 1, 1, 0, 0, 0))


def test_a_group_that_is_too_large_does_not_hide_its_parts(scene):
    frame, _, parts = scene
    membership = np.vstack([parts.membership.any(axis=0), parts.membership])
    proposals = replace(parts, membership=membership, scores=np.array([0.9, 0.8, 0.8, 0.8]))
    assert len(select_objects(frame, proposals)) == 1
    assert len(select_objects(frame, proposals, ObjectChoice(max_size=0.25))) == 2


def test_a_size_limit_gives_no_piece_of_a_larger_thing(scene):
    frame, truth, _ = scene
    columns = np.indices(truth.instances.shape)[1]
    left = (truth.instances == 3) & (columns < np.median(columns[truth.instances == 3]))
    halves = proposals_of(np.where(left, 4, truth.instances))
    whole = halves.membership[2] | halves.membership[3]
    membership, scores = np.vstack([whole, halves.membership]), np.array([0.9, *[0.8] * 4])
    proposals = replace(halves, membership=membership, scores=scores)
    objects = select_objects(frame, proposals, ObjectChoice(max_size=0.25))
    assert set(truth.instances[objects.labels > 0]) == {1, 2}


def test_the_finder_reads_only_the_depth_range_of_a_selection(scene, proposer):
    frame, truth, _ = scene
    everything = ObjectFinder(proposer)(frame, 0)
    short = ObjectFinder(proposer, selection=Selection(max_proposals=1, min_score=0.99))(frame, 0)
    assert len(everything) >= 3 and np.array_equal(short.labels, everything.labels)
    near = ObjectFinder(proposer, selection=Selection(max_depth=0.9))(frame, 0)
    kept = [(near.labels[truth.instances == n] > 0).mean() > 0.5 for n in (2, 3)]
    assert kept == [True, False]


def test_boxes_crops_and_points_outlast_the_caller_s_buffers(scene):
    frame, truth, proposals = scene
    reused = Frame(frame.color.copy(), frame.depth.copy(), frame.camera)
    objects = select_objects(reused, proposals)
    reused.color[:], reused.depth[:] = 0, 5
    assert np.array_equal(objects.boxes, truth.boxes()[1])
    x0, y0, x1, y1 = objects.boxes[1].astype(int)
    assert np.array_equal(objects.crop(1), frame.color[y0:y1, x0:x1])
    assert np.array_equal(objects.crop(1, masked=True).any(axis=2), objects.mask(1)[y0:y1, x0:x1])
    assert np.array_equal(objects.points(1), select_objects(frame, proposals).points(1))


@pytest.mark.parametrize("size", [(1, 1), (7, 5), (300, 2), (40, 30), (1280, 720)])
@pytest.mark.parametrize("depth", ["scene", "flat", "none", "missing"])
def test_any_frame_gets_every_output(scene, proposer, size, depth):
    frame = scene[0].resized(*size)
    depths = {"scene": frame.depth, "flat": frame.depth * 0 + 1, "missing": frame.depth * np.nan}
    frame = Frame(frame.color, depths.get(depth), frame.camera)
    proposals = proposer(frame, 100)
    objects = select_objects(frame, proposals, ObjectChoice(object_threshold=0))
    result = ObjectResult(Header(1, "a"), Header(1, "a"), objects)
    assert all(topic.build(result) for topic in OBJECT_TOPICS)
    assert np.isfinite(objects.cloud().points).all()
    assert objects_at(frame, proposals, points=[(0, 0)], boxes=[(0, 0, *size)]).labels[0, 0] <= 2
