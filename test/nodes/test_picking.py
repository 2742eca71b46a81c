"""The topics for an arm, prompts, and the examples that use them."""

import json
import sys

import numpy as np
from geometry_msgs.msg import Point, PointStamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Image, PointCloud2
from sensor_msgs_py.point_cloud2 import read_points
from std_msgs.msg import String
from std_srvs.srv import Trigger
from support.ros import ROOT, boxes_of, camera_fields, message_from, seconds_of
from support.scenes import THREE_BOXES, render
from vision_msgs.msg import (
    Detection2D,
    Detection2DArray,
    Detection3DArray,
    ObjectHypothesisWithPose,
)
from visualization_msgs.msg import Marker, MarkerArray

from hise_ros import objects_at, select_objects

SIZE = (320, 240)
KINDS = {
    "objects": Detection3DArray,
    "objects/free": Detection3DArray,
    "objects/points": PointCloud2,
    "objects/boxes": Detection2DArray,
    "objects/overlay": Image,
    "objects/relations": String,
    "supports": Detection3DArray,
    "supports/markers": MarkerArray,
}


def xyz(vector):
    return vector.x, vector.y, vector.z


def points_of(cloud, label):
    points = read_points(cloud)
    return np.column_stack([points[axis] for axis in "xyz"])[points["label"] == label]


def prompts_of(seconds, *boxes):
    message = Detection2DArray(header=message_from({}, seconds).header)
    for number, (x0, y0, x1, y1) in enumerate(np.array(boxes, float).tolist()):
        prompt = Detection2D(id=str(70 + number), results=[ObjectHypothesisWithPose()])
        prompt.results[0].hypothesis.class_id, prompt.results[0].hypothesis.score = "mug", 0.5
        prompt.bbox.center.position.x, prompt.bbox.center.position.y = (x0 + x1) / 2, (y0 + y1) / 2
        prompt.bbox.size_x, prompt.bbox.size_y = x1 - x0, y1 - y0
        message.detections.append(prompt)
    return message


def test_the_topics_equal_the_library_s_and_feed_the_examples(rig, proposer):
    frame, truth = render(THREE_BOXES, size=SIZE, noisy=True)
    rig.start()
    rig.spawn([sys.executable, ROOT / "examples/grasp_cloud.py"])
    moveit = rig.spawn(
        [sys.executable, "-m", "support.moveit_msgs", ROOT / "examples/collision_objects.py"],
        {"PYTHONPATH": ":".join([str(ROOT / "test"), *sys.path])},
    )
    heard = {topic: rig.listen(topic, kind) for topic, kind in KINDS.items()}
    grasps, fields = rig.listen("grasp_cloud", PointCloud2), camera_fields(frame)
    rig.until(
        lambda: all(heard.values()) and grasps and "hise_object" in moveit.log,
        lambda: rig.send(fields),
    )

    expected, last = select_objects(frame, proposer(frame)), {k: v[-1] for k, v in heard.items()}
    ids = [each.id for each in last["objects/boxes"].detections]
    assert ids[: expected.located] == [each.id for each in last["objects"].detections]
    assert np.allclose(boxes_of(last["objects/boxes"]), expected.boxes)
    assert [each.id for each in last["objects/free"].detections] == [
        ids[row] for row in expected.free_rows
    ]
    for row, name in enumerate(ids):
        assert np.array_equal(points_of(last["objects/points"], int(name)), expected.points(row))
    highest = expected.free_rows[0]
    assert np.median(truth.instances[expected.mask(highest)]) == 1
    assert np.array_equal(points_of(grasps[-1], int(ids[highest])), expected.points(highest))
    relations = json.loads(last["objects/relations"].data)["objects"]
    assert [each["is_free"] for each in relations] == expected.is_free.tolist()
    assert (last["objects/overlay"].width, last["objects/overlay"].encoding) == (320, "rgb8")
    table, slab = expected.supports[0], last["supports"].detections[0].bbox
    assert abs((xyz(slab.center.position) - table.outline[0]) @ table.normal + 0.005) < 1e-4
    line = last["supports/markers"].markers[1]
    assert np.allclose([xyz(each) for each in line.points[:-1]], table.outline)

    bare = camera_fields(render([], size=SIZE)[0])
    rig.until(lambda: '"operation": 1}\n' in moveit.log, lambda: rig.send(bare))
    sent = [json.loads(line) for line in moveit.log.split("\n")[:-1] if line.startswith("{")]
    added = {each["id"]: each for each in sent if each["operation"] == 0}
    box = added[f"hise_object_{ids[highest]}"]
    assert "hise_support_1" in added and len(box["primitives"]) == len(box["primitive_poses"])
    assert np.allclose(box["primitives"][0]["dimensions"], expected.sizes[highest])
    assert np.allclose(list(box["pose"]["position"].values()), expected.centres[highest])


def test_prompts_are_answered_for_the_frame_of_their_stamp(rig, proposer):
    (frame, truth), bare = render(THREE_BOXES, size=SIZE), camera_fields(render([], size=SIZE)[0])
    rig.start()
    answers = rig.listen("prompted", Detection3DArray)
    labels, clouds = (
        rig.listen("prompted/labels", Image),
        rig.listen("prompted/points", PointCloud2),
    )
    rig.listen("proposals")
    rig.result(bare)
    rig.until(lambda: answers and labels and clouds, lambda: rig.publish("prompts", prompts_of(0)))
    stamp = seconds_of(rig.result(camera_fields(frame)))
    rig.clock = stamp + 0.8
    rig.send(bare)
    rig.until(lambda: seconds_of(rig.received["proposals"][-1]) > stamp + 0.9)

    def ask(topic, message):
        rig.spin(0.3)
        before = len(answers)
        rig.until(lambda: len(answers) > before, lambda: rig.publish(topic, message), period=1.5)
        return answers[-1].detections

    box, centre = truth.boxes()[1][1], np.argwhere(truth.instances == 1).mean(axis=0)[::-1]
    found = ask(
        "prompts", prompts_of(stamp, box, [*centre, *centre], (400, 0, 500, 9), (1, 1, 1, 9))
    )
    expected = objects_at(frame, proposer(frame), boxes=[box])
    assert seconds_of(answers[-1]) == stamp and [each.id for each in found] == [
        "70",
        "71",
        "72",
        "73",
    ]
    assert np.allclose(xyz(found[0].bbox.center.position), expected.centres[0], atol=0.001)
    assert abs(found[1].bbox.size.z - 0.2) < 0.02
    classes = [[result.hypothesis.class_id for result in each.results] for each in found]
    assert classes == [["mug"], ["mug"], ["mug", "outside the image"], ["mug", "empty"]]
    masks = np.frombuffer(labels[-1].data, np.uint16).reshape(240, 320)
    assert np.array_equal(masks == 1, expected.mask(0))
    assert np.allclose(points_of(clouds[-1], 70).mean(0), expected.points(0).mean(0), atol=0.001)

    for seconds, why in ((stamp - 50, "frame is gone"), (stamp + 50, "frame has not come")):
        assert ask("prompts", prompts_of(seconds, box))[0].results[-1].hypothesis.class_id == why

    rig.result(camera_fields(frame))
    x, y, z = np.median(expected.points(0), axis=0).tolist()
    click = PointStamped(header=message_from({}, 5).header, point=Point(x=x, y=y, z=z))
    clicked = ask("clicked_point", click)[0]
    assert np.allclose(xyz(clicked.bbox.center.position), expected.centres[0], atol=0.01)
    click.header.frame_id = "nowhere"
    assert "nowhere" in ask("clicked_point", click)[0].results[-1].hypothesis.class_id


def test_a_late_subscriber_gets_a_trigger_s_result(rig):
    fields = camera_fields(render(THREE_BOXES, size=SIZE)[0])
    node = rig.start(on_demand=True, patience=60.0)
    rig.until(lambda: "ready for frames" in node.log)
    answer = rig.call(Trigger, "/proposal_node/trigger", Trigger.Request())
    rig.until(answer.done, lambda: rig.send(fields))
    assert answer.result().success

    free, latched = [], QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    rig.node.create_subscription(Detection3DArray, "objects/free", free.append, latched)
    markers = rig.listen("objects/markers", MarkerArray)
    rig.until(lambda: free and markers)
    assert seconds_of(free[0]) == round(float(answer.result().message), 6)
    cubes = [each for each in markers[0].markers if each.action == Marker.ADD]
    assert len(cubes) >= len(free[0].detections) >= 3
    assert not any(each.lifetime.sec or each.lifetime.nanosec for each in cubes)
