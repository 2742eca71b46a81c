import numpy as np
import pytest
from geometry_msgs.msg import TransformStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import UInt8MultiArray
from std_srvs.srv import Trigger
from support.mapping import FOUR_BOXES, Robot, detected, looking
from support.ros import camera_fields, seconds_of
from support.scenes import render
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import Marker, MarkerArray

from hise_ros import ObjectMap
from hise_ros.objects.mapping.glance import glance_at
from hise_ros.results.map_messages import PlacedGlance, glance_message, map_ids_in
from hise_ros.results.serialising import Header

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
CENTRES = np.array([(x, y, sides[2] / 2) for x, y, _, sides in FOUR_BOXES])


def transform(child, pose, seconds=0.0):
    link = TransformStamped(child_frame_id=child)
    link.header.frame_id, stamp = "map", link.header.stamp
    stamp.sec, stamp.nanosec = divmod(round(seconds * 1e9), 10**9)
    shift, turn = link.transform.translation, link.transform.rotation
    shift.x, shift.y, shift.z = pose[:3, 3].tolist()
    turn.x, turn.y, turn.z, turn.w = Rotation.from_matrix(pose[:3, :3]).as_quat().tolist()
    return TFMessage(transforms=[link])


def latched(rig, topic="object_map", kind=Detection3DArray):
    received = []
    rig.node.create_subscription(kind, topic, received.append, LATCHED)
    rig.until(lambda: received)
    return received


def ids_at(message, centres=CENTRES, within=0.04):
    """The id of the detection at each centre, or None."""
    places = [each.bbox.center.position for each in message.detections]
    apart = [[np.linalg.norm(c - (p.x, p.y, p.z)) for p in places] for c in centres]
    return [
        message.detections[np.argmin(row)].id if min(row, default=1) < within else None
        for row in apart
    ]


def serve(rig, name):
    return rig.ask(Trigger, f"/object_map/{name}", Trigger.Request())


class Camera:
    """Stands for a proposal_node with exact masks. Its transform comes after each frame."""

    def __init__(self, rig, name, pose):
        self.rig, self.name, self.pose = rig, name, pose
        frame, truth = render(FOUR_BOXES, pose, (256, 192), noisy=True)
        self.glance = glance_at(frame, detected(frame, truth.instances, pose))
        self.answers = rig.listen(f"{name}/objects/map_ids", Image)

    def send(self, frame_id=None):
        self.rig.clock += 0.2
        header = Header(round(self.rig.clock * 1e9), frame_id or self.name)
        message = glance_message(PlacedGlance(header, np.eye(4), self.glance))
        self.rig.publish(
            f"{self.name}/objects/glance", deserialize_message(message, UInt8MultiArray)
        )
        self.rig.spin(0.02)
        self.rig.publish("/tf", transform(self.name, self.pose, self.rig.clock))

    @property
    def map_ids(self):
        return map_ids_in(self.answers[-1].data) if self.answers else {}


def test_two_cameras_feed_a_map_that_is_published_saved_and_loaded(rig, tmp_path):
    file = tmp_path / "hall.npz"
    node = rig.start("map_node", object_map_file=file)
    assert not latched(rig)[-1].detections
    left, right = Camera(rig, "left", looking(0)), Camera(rig, "right", looking(170))
    rig.until(
        lambda: len(left.map_ids) == len(right.map_ids) == 4, lambda: (left.send(), right.send())
    )
    assert left.map_ids == right.map_ids
    rig.spin(1)

    ids, maps = [str(left.map_ids[number]) for number in (1, 2, 3, 4)], latched(rig)
    rig.until(lambda: maps[-1].detections and seconds_of(maps[-1]) == round(rig.clock, 6))
    assert maps[-1].header.frame_id == "map" and ids_at(maps[-1], within=0.02) == ids
    first = maps[-1].detections[0]
    assert seconds_of(first) == round(rig.clock, 6) and first.results[0].hypothesis.score > 0.8
    assert int(first.results[1].hypothesis.class_id.removeprefix("sightings=")) >= 3
    markers = latched(rig, "object_map/markers", MarkerArray)[-1].markers
    assert markers[0].action == Marker.DELETEALL
    for kind in (Marker.CUBE, Marker.TEXT_VIEW_FACING):
        assert sorted(str(each.id) for each in markers[1:] if each.type == kind) == sorted(ids)
    cloud = latched(rig, "object_map/points", PointCloud2)[-1]
    points = np.frombuffer(cloud.data, [("xyz", "f4", 3), ("bgr", "u1", 4), ("label", "u4")])
    assert [each.name for each in cloud.fields] == ["x", "y", "z", "rgb", "label"]
    for number, centre in zip(ids, CENTRES, strict=True):
        assert (
            np.linalg.norm(points["xyz"][points["label"] == int(number)] - centre, axis=1).max()
            < 0.2
        )

    rig.publish("left/objects/glance", UInt8MultiArray(data=[1, 2, 3]))
    left.send("nowhere")
    rig.until(lambda: "Skipped a message" in node.log and "'nowhere' to map_frame" in node.log)

    assert serve(rig, "save").success and len(ObjectMap.load(file)) == 4
    assert serve(rig, "clear").success
    rig.until(lambda: not maps[-1].detections)
    assert serve(rig, "load").success
    rig.until(lambda: maps[-1].detections)
    assert ids_at(maps[-1]) == ids

    # Naming a file that is no map harms neither it nor the map.
    (tmp_path / "map.yaml").write_text("image: map.pgm")
    assert rig.set("map_node", object_map_file=str(tmp_path / "map.yaml")).successful
    for name in ("load", "save"):
        answer = serve(rig, name)
        assert not answer.success and "map.yaml" in answer.message

    for step, count in ((Transition.TRANSITION_DEACTIVATE, 0), (Transition.TRANSITION_ACTIVATE, 1)):
        assert rig.set("map_node", object_map_file=str(file)).successful
        request = ChangeState.Request(transition=Transition(id=step))
        assert rig.ask(ChangeState, "/map_node/change_state", request).success
        rig.until(lambda count=count: rig.node.count_subscribers("/left/objects/glance") == count)
    saved, answered = ObjectMap.load(file).sightings, len(left.answers)
    rig.until(lambda: len(left.answers) > answered and left.map_ids, left.send)
    node.end()
    assert node.popen.returncode == 0 and (ObjectMap.load(file).sightings > saved).all()
    assert (tmp_path / "map.yaml").read_text() == "image: map.pgm"


def test_a_cameras_objects_carry_the_ids_of_a_loaded_map(rig, tmp_path):
    robot = Robot()
    robot.see(times=12)
    robot.known.save(tmp_path / "map.npz")
    rig.start("map_node", object_map_file=tmp_path / "map.npz")
    rig.start(target_frame="map", threads=1)
    rig.publish("/tf_static", transform("optical", looking(20)), LATCHED)
    objects, ids = rig.listen("objects", Detection3DArray), list(map(str, robot.ids_of()))
    assert ids_at(latched(rig)[-1]) == ids
    fields = camera_fields(render(FOUR_BOXES, looking(20), (320, 240))[0])
    rig.until(lambda: objects and ids_at(objects[-1]) == ids, lambda: rig.send(fields))


@pytest.mark.parametrize("fault", ["damaged", "in the frame 'odom'"])
def test_a_file_that_cannot_be_used_stops_the_start_and_is_kept(rig, tmp_path, fault):
    file = tmp_path / "map.npz"
    ObjectMap(frame_id="odom").save(file)
    content = file.read_bytes()[: -10 if fault == "damaged" else None]
    file.write_bytes(content)
    node = rig.start("map_node", object_map_file=file)
    assert node.popen.wait(120) == 2 and fault in node.log and file.read_bytes() == content
