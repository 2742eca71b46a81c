"""Settings of cameras and sources."""

from __future__ import annotations

import math
from dataclasses import dataclass

from hise_ros.errors import InputError
from hise_ros.settings.declaring import Group, setting


@dataclass(frozen=True)
class CameraFacts(Group):
    """What a camera's messages leave open or get wrong. Each is worked out unless it is set."""

    slop: float = setting(
        0.2, "The most by which paired colour and depth stamps differ, in seconds", (0.001, 10)
    )
    depth_scale: float = setting(
        0.0,
        "Depth's counts to the metre, such as 5000, or below 1 its metres to the count; "
        "0 for millimetres in whole numbers and metres in floats",
        (0, 1e6),
    )
    intrinsics: tuple[float, ...] = setting(
        (), "The colour image's fx, fy, cx and cy in pixels, in place of those stated with it"
    )
    color_lens: str = setting(
        "auto",
        "Whether colour has the distortion in its camera info; auto goes by the topic's name",
        None,
        *("auto", "distorted", "rectified"),
    )
    depth_alignment: str = setting(
        "auto",
        "Whether depth already lies on the colour image",
        None,
        *("auto", "aligned", "unaligned"),
    )
    depth_offset: tuple[float, ...] = setting(
        (), "The depth camera's x, y and z in the colour camera's optical frame, in place of TF's"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, parts in (("intrinsics", "fx, fy, cx, cy"), ("depth_offset", "x, y, z")):
            numbers = getattr(self, name)
            if len(numbers) not in (0, len(parts.split())) or not all(map(math.isfinite, numbers)):
                raise InputError(f"{name} must be {parts}, not {list(numbers)}")


@dataclass(frozen=True)
class Inputs(CameraFacts):
    title = "inputs"
    use_depth: bool = setting(True, "Wait for depth; false for a plain colour camera")
    color_transport: str = setting(
        "raw", "How colour arrives, as in image_transport", None, "raw", "compressed"
    )
    depth_transport: str = setting(
        "raw", "How depth arrives", None, "raw", "compressed", "compressedDepth"
    )
    color_fallbacks: str = setting(
        "", "Topics to try in turn while nothing publishes color/image, separated by commas"
    )
    depth_fallbacks: str = setting("", "The same for depth/image")
    reliability: str = setting(
        "auto", "Input QoS; auto matches each publisher", None, "auto", "reliable", "best_effort"
    )
    on_demand: bool = setting(False, "Idle until the ~/trigger service is called")
    camera_latency: float = setting(
        0.0,
        "Seconds from exposure to arrival, for a trigger whose camera has a clock of its own",
        (0, 60),
    )


@dataclass(frozen=True)
class Reading(CameraFacts):
    title = "reading a source"
    split: str = setting("", "Only this part of a dataset", None, "", "train", "test")
    splits_file: str = setting("", "splits.mat or allsplit.mat, if it is not beside the dataset")
    sensor: str = setting(
        "", "Only this SUN RGB-D sensor", None, "", "kv1", "kv2", "realsense", "xtion"
    )
    raw_depth: bool = setting(False, "NYU-v2 and SUN RGB-D depth with its holes, not filled in")
    color_topic: str = setting("", "A bag's colour topic, if it has several")
    depth_topic: str = setting("", "A bag's depth topic, if it has several")
    depth: str = setting("", "The depth image, when the source is one colour image")


@dataclass(frozen=True)
class Placing(Group):
    title = "TF frames"
    target_frame: str = setting("", "The TF frame for 3D results; empty for the camera's own")
    fixed_frame: str = setting(
        "odom", "A TF frame at rest, used when it exists to follow the camera's motion"
    )
    frame_axes: str = setting(
        "auto",
        "Whether the images' frame has z ahead (optical) or x ahead (body)",
        None,
        *("auto", "optical", "body"),
    )
    tf_timeout: float = setting(1.0, "The most seconds that a frame waits for its pose", (0, 60))


@dataclass(frozen=True)
class Playback(Group):
    title = "playback"
    source: str = setting("", "A frame folder, dataset or bag; empty for the built-in frame")
    rate: float = setting(
        0.0, "A multiple of the recorded rate; 0 waits for each frame's result", (0, 1000)
    )
    loop: bool = setting(False, "Start again at the end")
    wait_for: str = setting("proposals", "The result topics to wait for, separated by commas")
    wait_for_viewer: bool = setting(False, "Also wait until something shows truth/overlay")
