"""camera.launch.py against an imitation of each driver, through both nodes."""

from dataclasses import replace

import numpy as np
import pytest
from geometry_msgs.msg import TransformStamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import PointCloud2
from sensor_msgs_py.point_cloud2 import read_points
from support.datasets import millimetres
from support.images import color_as, compressed, compressed_depth, depth_as, info_fields
from support.ros import boxes_of, camera_fields, message_from
from support.scenes import THREE_BOXES, camera_pose, render
from tf2_ros import StaticTransformBroadcaster

from hise_ros import Frame
from hise_ros.camera.registration import register
from hise_ros.data.sources.demo import motorcycle
from hise_ros.vision.boxes import iou_table

# Colour's topic and encoding, depth's topic and encoding, the size, and depth's lead in seconds.
DRIVERS = {
    "xtion": (
        "/camera/rgb/image_raw",
        "yuv422",
        "/camera/depth/image_raw",
        "16UC1",
        (640, 480),
        0.012,
    ),
    "kinect": ("/image_raw", "rgb8", "/depth/image_raw", "16UC1", (640, 480), 0),
    "kinect2": (
        "/kinect2/qhd/image_color_rect",
        "bgr8",
        "/kinect2/qhd/image_depth_rect",
        "16UC1",
        (960, 540),
        0,
    ),
    "azure": ("/rgb/image_raw", "bgra8", "/depth_to_rgb/image_raw", "32FC1", (2048, 1536), 0.06),
    "realsense": (
        "/camera/camera/color/image_raw",
        "rgb8",
        "/camera/camera/aligned_depth_to_color/image_raw",
        "16UC1",
        (848, 480),
        0,
    ),
    "orbbec": (
        "/camera/color/image_raw",
        "rgb8",
        "/camera/depth/image_raw",
        "16UC1",
        (640, 480),
        0.002,
    ),
    "zed": (
        "/zed/zed_node/rgb/color/rect/image",
        "bgra8",
        "/zed/zed_node/depth/depth_registered",
        "32FC1",
        (1280, 720),
        0,
    ),
    "oak": ("/oak/rgb/image_raw", "bgr8", "/oak/stereo/image_raw", "16UC1", (1280, 720), -0.09),
    "gazebo": ("/rgbd_camera/image", "rgb8", "/rgbd_camera/depth_image", "32FC1", (640, 480), 0),
}


@pytest.mark.parametrize("camera", DRIVERS)
def test_a_driver_works_with_no_further_options(rig, camera, proposer):
    color_topic, color_encoding, depth_topic, depth_encoding, size, lead = DRIVERS[camera]
    frame = motorcycle().resized(*size)
    if camera == "azure":
        frame = Frame(
            frame.color,
            frame.depth,
            replace(frame.camera, distortion=(0.5, -2.6, 0, 0, 1.5, 0.4, -2.4, 1.4)),
        )
    described = frame.resized(320, 240) if camera == "gazebo" else frame
    depth = frame.resized(640, 360).depth if camera == "oak" else frame.depth
    info_topic = color_topic.rpartition("/")[0] + "/camera_info"
    fields = {
        info_topic: info_fields(described.camera, described.width, described.height),
        depth_topic: depth_as(depth, depth_encoding, np.inf if camera == "gazebo" else np.nan),
        color_topic: color_as(frame.color, color_encoding),
    }
    leads, frames = {depth_topic: lead}, {}
    if camera == "kinect":
        leads[color_topic], frames[color_topic] = -1e9, ""
        # Its depth shares the colour info's frame id, and yet has a wider lens of its own.
        wide = replace(frame.camera, fx=0.9 * frame.camera.fx, fy=0.9 * frame.camera.fy)
        seen = register(frame.depth, frame.camera, np.eye(4), wide, size)
        fields[depth_topic] = depth_as(seen, depth_encoding)
        fields["/depth/camera_info"] = info_fields(wide, *size)

    rig.launch("camera", camera=camera, regions="true")
    rig.listen("proposals")
    regions, clouds = rig.listen("regions"), rig.listen("points", PointCloud2)
    rig.until(
        lambda: regions and clouds, lambda: rig.send(fields, leads=leads, frames=frames), period=0.3
    )
    result = rig.result(fields, leads=leads, frames=frames)
    assert result.header.frame_id == "optical"
    assert np.median(iou_table(proposer(frame, 10).boxes, boxes_of(result)).max(axis=1)) > 0.85
    assert boxes_of(regions[-1]).max(axis=0)[2:] == pytest.approx(size)
    cloud, measured = read_points(clouds[-1]), frame.depth > 0
    assert np.nanmedian(cloud["z"]) == pytest.approx(np.median(frame.depth[measured]), abs=0.05)
    x = (np.arange(size[0]) - frame.camera.cx) / frame.camera.fx * frame.depth
    assert np.nanstd(cloud["x"]) == pytest.approx(x[measured].std(), rel=0.05)


@pytest.mark.parametrize(
    ("camera", "color_topic", "depth_topic"),
    [
        ("xtion", "/camera/rgb/image_raw", "/camera/depth/image"),
        ("realsense", "/camera/camera/color/image_rect_raw", "/camera/camera/depth/image_rect_raw"),
        ("zed", "/zed/zed_node/rgb/image_rect_color", "/zed/zed_node/depth/depth_registered"),
    ],
)
def test_a_driver_s_other_topic_names(rig, camera, color_topic, depth_topic, frame, proposer):
    own = camera_fields(frame)
    fields = {
        color_topic.rpartition("/")[0] + "/camera_info": own["color/camera_info"],
        color_topic: own["color/image"],
        depth_topic: own["depth/image"],
    }
    rig.launch("camera", camera=camera)
    rig.listen("proposals")
    assert np.allclose(boxes_of(rig.result(fields)), proposer(frame, 100).boxes)


def test_a_fallback_gives_way_once_the_usual_topic_is_published(rig, frame, proposer):
    usual = camera_fields(frame)
    spare = {topic: usual[topic] for topic in ("color/image", "color/camera_info")}
    spare["spare/depth"] = depth_as(np.ones_like(frame.depth), "32FC1")
    node = rig.start(depth_fallbacks="spare/depth")
    rig.listen("proposals")
    flat = boxes_of(rig.result(spare))
    rig.until(lambda: "Reading /depth/image" in node.log, lambda: rig.send(spare | usual))
    found = boxes_of(rig.result(spare | usual))
    assert np.allclose(found, proposer(frame, 100).boxes) and not np.allclose(found, flat)


@pytest.mark.parametrize("depth_transport", ["compressedDepth", "compressed"])
def test_compressed_images_give_the_same_boxes(rig, depth_transport, frame, proposer):
    rig.start(color_transport="compressed", depth_transport=depth_transport)
    rig.listen("proposals")
    depth = (
        compressed_depth(frame.depth)
        if depth_transport == "compressedDepth"
        else compressed(millimetres(frame.depth), "", ".tiff")
    )
    fields = {
        "color/camera_info": camera_fields(frame)["color/camera_info"],
        "color/image/compressed": compressed(frame.color[..., ::-1], "rgb8; png compressed bgr8"),
        f"depth/image/{depth_transport}": depth,
    }
    expected = proposer(Frame(frame.color, millimetres(frame.depth) / 1000, frame.camera), 100)
    assert np.allclose(boxes_of(rig.result(fields)), expected.boxes)


def test_unregistered_depth_is_registered_from_its_first_frame(rig):
    frame, offset = render(THREE_BOXES, size=(320, 240))[0], np.eye(4)
    offset[0, 3] = 0.05
    aside = render(THREE_BOXES, camera_pose() @ offset, (400, 300))[0]
    link = TransformStamped(child_frame_id="ir")
    link.header.frame_id, link.transform.translation.x = "optical", 0.05
    broadcaster = StaticTransformBroadcaster(rig.node)
    broadcaster.sendTransform(link)
    fields = camera_fields(frame) | {
        "depth/image": depth_as(aside.depth, "16UC1"),
        "depth/camera_info": info_fields(aside.camera, 400, 300),
    }
    rig.start()
    clouds = rig.listen("points", PointCloud2)
    rig.result(fields, "points", frames={"depth/image": "ir", "depth/camera_info": "ir"})
    depth = read_points(clouds[0])["z"].reshape(240, 320)
    assert (np.abs(depth - frame.depth) > 0.02 * frame.depth).mean() < 0.01 and np.isfinite(
        depth
    ).mean() > 0.85


def test_two_cameras_in_two_namespaces_with_info_sent_once(rig, frame):
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    fields = {}
    for side, view in (("left", frame), ("right", frame.resized(160, 120))):
        own = camera_fields(view)
        rig.publish(f"/{side}/odd/camera_info", message_from(own["color/camera_info"]), latched)
        fields |= {f"/{side}/odd/picture": own["color/image"], f"/{side}/range": own["depth/image"]}
        rig.launch(
            "camera",
            namespace=side,
            color_topic="odd/picture",
            depth_topic=f"/{side}/range",
            max_proposals=500,
        )
        rig.listen(f"/{side}/proposals")
    widths = [
        boxes_of(rig.result(fields, f"/{side}/proposals"))[:, 2].max() for side in ("left", "right")
    ]
    assert widths == pytest.approx([frame.width, 160], abs=1)


def test_a_plain_colour_camera(rig, either, frame):
    rig.start(either[0], use_depth="false", max_proposals=20)
    rig.listen(either[1])
    assert (
        len(rig.result({"color/image": color_as(frame.color, "bayer_grbg8")}, either[1]).detections)
        == 20
    )
