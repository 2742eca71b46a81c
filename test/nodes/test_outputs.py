import sys

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PointStamped, TransformStamped
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Image, PointCloud2
from sensor_msgs_py.point_cloud2 import read_points
from support.bridge import through_cv_bridge
from support.ros import ROOT, boxes_of, camera_fields, seconds_of
from support.scenes import THREE_BOXES, camera_pose, render
from tf2_ros import StaticTransformBroadcaster
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import Marker, MarkerArray

from hise_ros import select_objects


def pixels_of(*images):
    names = ("height", "width", "encoding", "is_bigendian", "step")
    fields = [
        {**{name: getattr(each, name) for name in names}, "data": bytes(each.data)}
        for each in images
    ]
    return through_cv_bridge([(each, "passthrough") for each in fields])


def xyz(vector):
    return vector.x, vector.y, vector.z


def test_boxes_and_masks_equal_the_library_s(rig, either, frame, proposer, region_proposer):
    executable, topic = either
    rig.start(executable, **({"mask_index": 3} if topic == "regions" else {}))
    results = rig.listen(topic)
    images = [rig.listen(f"{topic}/{part}", Image) for part in ("labels", "membership", "overlay")]
    masks = rig.listen("regions/mask", Image)
    diagnostics = rig.listen("/diagnostics", DiagnosticArray)
    fields = camera_fields(frame)
    rig.until(
        lambda: results and all(images) and (masks or topic == "proposals"),
        lambda: rig.send(fields),
    )

    expected = proposer(frame, 100) if topic == "proposals" else region_proposer(frame, 750)
    assert np.allclose(boxes_of(results[-1]), expected.boxes)
    assert [
        each.results[0].hypothesis.score for each in results[-1].detections
    ] == expected.scores.tolist()
    assert (
        results[-1].detections[-1].header == results[-1].header
        and results[-1].header.frame_id == "optical"
    )
    labels, membership, overlay = pixels_of(*(each[-1] for each in images))
    assert all(
        np.array_equal(membership[i][labels] > 0, expected.mask(i)) for i in range(len(expected))
    )
    assert overlay.shape == frame.color.shape
    if topic == "regions":
        assert np.array_equal(pixels_of(masks[-1])[0], 255 * expected.mask(3))

    def values():
        return {each.key: float(each.value) for each in diagnostics[-1].status[0].values}

    positive = ("input rate (Hz)", "output rate (Hz)", "delay (ms)", "superpixels time (ms)")
    rig.until(
        lambda: diagnostics and all(values().get(key) for key in positive), lambda: rig.send(fields)
    )
    assert values()["valid depth (share)"] == pytest.approx((frame.depth > 0).mean(), abs=0.02)


def test_points_and_objects_in_the_target_frame(rig, proposer):
    (frame, truth), pose = render(THREE_BOXES, size=(320, 240), noisy=True), camera_pose()
    node = rig.start(target_frame="table", patience=0.5)
    objects, clouds = rig.listen("objects", Detection3DArray), rig.listen("points", PointCloud2)
    labels, markers = (
        rig.listen("objects/labels", Image),
        rig.listen("objects/markers", MarkerArray),
    )
    fields = camera_fields(frame)
    rig.until(
        lambda: "no transform from 'optical' to target_frame 'table'" in node.log,
        lambda: rig.send(fields),
    )
    assert not objects and not clouds

    link = TransformStamped(child_frame_id="optical")
    link.header.frame_id, shift, turn = "table", link.transform.translation, link.transform.rotation
    shift.x, shift.y, shift.z = pose[:3, 3].tolist()
    turn.x, turn.y, turn.z, turn.w = Rotation.from_matrix(pose[:3, :3]).as_quat().tolist()
    broadcaster = StaticTransformBroadcaster(rig.node)
    broadcaster.sendTransform(link)
    rig.until(lambda: len(objects) > 2 and clouds and labels and markers, lambda: rig.send(fields))

    expected = select_objects(frame, proposer(frame), pose=pose, up=pose[2, :3])
    found = objects[-1].detections
    assert objects[-1].header.frame_id == clouds[-1].header.frame_id == "table" and len(found) >= 3
    assert np.allclose(
        [xyz(each.bbox.center.position) for each in found],
        expected.centres[: len(found)],
        atol=1e-4,
    )
    assert [each.id for each in found] == [each.id for each in objects[0].detections]
    assert np.array_equal(pixels_of(labels[-1])[0], expected.labels)
    clear, *cubes = markers[-1].markers
    assert clear.action == Marker.DELETEALL and [str(each.id) for each in cubes] == [
        each.id for each in found
    ]

    cloud = read_points(clouds[-1]).reshape(240, 320)
    table = (truth.instances == 0) & (frame.depth > 0) & (frame.depth < 1.2)
    assert (
        np.abs(np.median(cloud["z"][table])) < 0.002 and np.median(cloud["normal_z"][table]) > 0.9
    )
    assert np.isnan(cloud["x"][frame.depth == 0]).all()
    assert np.array_equal(
        cloud["rgb"].copy().view(np.uint32), frame.color @ np.array([1 << 16, 1 << 8, 1])
    )


def test_the_example_consumer_finds_the_nearest_object(rig):
    frame, truth = render(THREE_BOXES, size=(320, 240))
    rig.start(cloud_width=160)
    rig.spawn([sys.executable, ROOT / "examples/nearest_object.py"])
    rig.listen("nearest_object", PointStamped)
    nearest = rig.result(camera_fields(frame), "nearest_object")
    assert nearest.point.z == pytest.approx(np.median(frame.depth[truth.instances == 2]), abs=0.02)
    assert seconds_of(nearest) > 100
