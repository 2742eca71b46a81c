from types import SimpleNamespace

import pytest

from hise_ros.camera.topic_choice import choose_topics


def choose(color, others, infos=(), grey=False):
    def image(topic):
        is_depth = grey or "depth" in topic or "stereo" in topic
        header = SimpleNamespace(frame_id=topic.split("/")[1])
        return SimpleNamespace(header=header, encoding="mono16" if is_depth else "rgb8")

    return choose_topics({t: image(t) for t in (color, *others)}, infos, "" if grey else color, "")


@pytest.mark.parametrize(
    ("color", "depth", "others"),
    [
        ("/image_raw", "/depth/image_raw", []),
        ("/zed/left/image_rect", "/zed/depth/depth_registered", ["/zed/right/image_rect"]),
        ("/kinect2/qhd/image_color", "/kinect2/qhd/image_depth", ["/kinect2/sd/image_depth"]),
        ("/cam/color/image", "/cam/aligned_depth_to_color/image", ["/cam/depth/image"]),
        ("/left_color", "/left_depth", ["/right_color", "/right_depth"]),
        ("/oak/rgb/image_raw", "/oak/stereo/image_raw", ["/oak/rgb/preview/image_raw"]),
        ("/oak/rgb/preview/image_raw", "/oak/stereo/image_raw", []),
        ("/left/color/image", "", ["/right/depth/image"]),
        ("/camera_2/color/image", "", ["/camera/color/image", "/camera/depth/image"]),
        ("/robot/wrist/color", "", ["/robot/head/color", "/robot/head/depth"]),
    ],
)
def test_a_camera_gets_its_own_depth_or_none(color, depth, others):
    assert choose(color, [*others, *filter(None, [depth])]).depth == depth


def test_camera_info_is_found_elsewhere_but_never_borrowed():
    others = ["/a/depth/image", "/b/color/image"]
    infos = ["/a/depth/camera_info", "/b/color/camera_info", "/c/camera_info"]
    assert choose("/a/color/image", others, infos).color_info == ""
    assert choose("/a/color/image", others, [*infos, "/a/info"]).color_info == "/a/info"


def test_a_16_bit_grey_camera_is_not_taken_for_depth():
    assert choose("/cam/image", ["/cam/depth"], grey=True)[:2] == ("/cam/image", "/cam/depth")
