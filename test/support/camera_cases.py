"""The one table of faulty and odd cameras. Each runs as a bag and over live topics."""

from dataclasses import dataclass, field, fields, replace

import numpy as np

from hise_ros import Camera
from hise_ros.settings.camera import Placing
from support.filming import (
    COLOR,
    LENS,
    OPTICAL_IN_BODY,
    SIZE,
    START,
    Film,
    assert_right,
    counts,
    info,
    link,
    moved,
    scaled_lens,
    seen,
)
from support.images import color_as, raw
from support.recording import stamped


@dataclass
class Case:
    """refusal: what is said in place of 3D results, for the frames in `refused` or else all."""

    film: Film
    settings: dict = field(default_factory=dict)
    refusal: str = ""
    refused: object = None
    space_in_world: object = None

    def split_settings(self):
        placing = {each.name for each in fields(Placing)} & set(self.settings)
        rest = {name: value for name, value in self.settings.items() if name not in placing}
        return rest, Placing(**{name: self.settings[name] for name in placing})

    def check(self, views, may_skip_refused=False):
        """views: by frame number. A node may pass over a frame whose depth is merely missing."""
        film = self.film
        sent = [number for number in range(film.frames) if film.color_of(number) is not None]
        refused = set(sent if self.refused is None else self.refused) if self.refusal else set()
        sound = [number for number in sent if number not in refused]
        assert set(sound if may_skip_refused else sent) <= set(views)
        assert not refused or refused & set(views)
        in_world = (lambda _: np.eye(4)) if "target_frame" in self.settings else (lambda pose: pose)
        for number in sound:
            space = self.space_in_world or in_world
            assert_right(views[number], film, number, space, with_boxes=number == sound[-1])
        for number in refused & set(views):
            assert self.refusal in views[number].refusal, (number, views[number].refusal)
            assert views[number].frame.color.shape[1::-1] == SIZE


def turning(frames=9, **changes):
    return Film(frames=frames, turning=1.0, **changes)


def matrix(*numbers):
    return info(Camera(*numbers))


def stuck(number, taken):
    return START


def ahead(seconds):
    return lambda number, taken: taken + seconds


def jittering(seed, lead):
    offsets = np.random.default_rng(seed).uniform(-0.009, 0.009, 99)
    return lambda number, taken: taken + lead + offsets[number]


def without(*lost):
    return lambda number: None if number in lost else number


def deep_color(bits):
    return lambda color: raw(color.astype(np.uint16) << bits - 8, "rgb16")


def body_in_world(pose):
    return pose @ OPTICAL_IN_BODY.T


IN_ODOM, CAMERA = {"target_frame": "odom"}, ("optical", np.eye(4))
NARROW, KINECT_DEPTH = scaled_lens(1.25), scaled_lens(585 / 525)
BARREL = replace(scaled_lens(1.3), distortion=(-0.9, 0.6, 0.0, 0.0, 0.0))
STRAIGHT = replace(BARREL, distortion=())
ASIDE = {"depth_frame": "ir", "depth_lens": NARROW, "depth_offset": 0.05}
IR_INFO, IR_LINK = info(NARROW, frame_id="ir"), link("optical", "ir", moved(0.05))
ZERO_QUATERNION = link("odom", "wheel", np.eye(4)) | {
    "transform": {"translation": {}, "rotation": dict.fromkeys("xyzw", 0.0)}
}
GAZEBO = dict.fromkeys(("color_frame", "depth_frame"), "camera_link") | {
    "color_info": info(frame_id="camera_link")
}
PLAIN_NAME = dict.fromkeys(("color_frame", "depth_frame"), "head") | {
    "color_info": info(frame_id="head")
}
AZURE_LINKS = (
    link("camera_base", "depth_camera_link", OPTICAL_IN_BODY @ moved(about_x=-0.105)),
    link("depth_camera_link", "rgb_camera_link", moved(0.032, about_x=0.105)),
)
OTHER_CAMERA = (
    ("/other/color/image_raw", stamped(color_as(seen(0.2)[0], "rgb8"), START)),
    ("/other/depth/image_raw", stamped(counts(1000)(seen(0.2)[1]), START)),
    ("/other/color/camera_info", info(NARROW)),
)

CASES = {
    "nothing amiss": Case(Film(frames=3)),
    # Time
    "turning, with TF": Case(turning(body=CAMERA), IN_ODOM),
    "TF 0.1 s late": Case(turning(body=CAMERA, tf_late=0.1), IN_ODOM),
    "TF 0.3 s late": Case(turning(body=CAMERA, tf_late=0.3), IN_ODOM),
    "TF stops": Case(turning(body=CAMERA, tf_until=START + 0.45), IN_ODOM, "ends", range(5, 9)),
    "no TF to target_frame": Case(Film(), IN_ODOM, "target_frame"),
    "jitter": Case(
        Film(
            60,
            1 / 30,
            color_stamp=jittering(0, 0),
            depth_stamp=jittering(1, 0.012),
            depth_late=0.012,
        )
    ),
    "one constant stamp": Case(turning(color_stamp=stuck, depth_stamp=stuck)),
    "one constant stamp, colour lost": Case(
        turning(color_stamp=stuck, depth_stamp=stuck, color_of=without(3))
    ),
    "one constant stamp, depth lost": Case(
        turning(color_stamp=stuck, depth_stamp=stuck, depth_of=without(3)), {}, "moved", [3]
    ),
    "one constant stamp, with TF": Case(
        turning(color_stamp=stuck, depth_stamp=stuck, body=CAMERA), IN_ODOM, "stuck", range(1, 9)
    ),
    "no stamps, at rest, with TF": Case(
        Film(3, color_stamp=lambda *_: 0, depth_stamp=lambda *_: 0, body=CAMERA), IN_ODOM
    ),
    "no colour stamp, with TF": Case(turning(color_stamp=lambda *_: 0, body=CAMERA), IN_ODOM),
    **{
        f"depth's clock {lead:+g} s off": Case(turning(frames, depth_stamp=ahead(lead)))
        for lead, frames in ((0.5, 12), (-0.5, 12), (3, 9), (-3, 45), (3.1, 45), (6, 9), (1e6, 9))
    },
    "colour's clock off, with TF": Case(turning(color_stamp=ahead(-3), body=CAMERA), IN_ODOM),
    "depth's clock leaps": Case(turning(20, depth_stamp=lambda n, t: t + 1000 * (n > 4))),
    "depth a second late": Case(turning(25, depth_late=1.0)),
    "colour half a second late": Case(turning(12, depth_late=-0.5)),
    "time jumps back": Case(
        turning(**dict.fromkeys(("color_stamp", "depth_stamp"), lambda n, t: t - 50 * (n > 4)))
    ),
    "depth drops out": Case(
        turning(30, depth_of=without(*range(3, 27))), {}, "depth", range(3, 27)
    ),
    "depth freezes": Case(turning(8, depth_of=lambda n: min(n, 2)), {}, "repeats", range(3, 8)),
    "depth freezes with its stamp": Case(
        turning(8, depth_of=lambda n: min(n, 2), depth_stamp=lambda n, t: min(t, START + 0.2)),
        {},
        "depth",
        range(3, 8),
    ),
    "colour freezes": Case(turning(7, color_of=lambda n: min(n, 3)), {}, "repeats", range(4, 7)),
    # Calibration
    "the matrix of half the size": Case(Film(color_info=info(LENS.scaled(0.5, 0.5)))),
    "the matrix of twice the size": Case(Film(color_info=info(LENS.scaled(2, 2)))),
    "the matrix of another shape": Case(
        Film(color_info=matrix(450, 450, 320, 180)), {}, "intrinsics"
    ),
    "a normalised matrix": Case(Film(color_info=matrix(0.82, 0.82 * 4 / 3, 0.4984, 0.4979))),
    "a focal length in millimetres": Case(
        Film(color_info=matrix(3.6, 3.6, 159.5, 119.5)), {}, "intrinsics"
    ),
    "stated intrinsics": Case(
        Film(color_info=matrix(3.6, 3.6, 159.5, 119.5)),
        {"intrinsics": (262.4, 262.4, 159.5, 119.5)},
    ),
    "info for another size": Case(Film(color_info=info(LENS.scaled(2, 2), (640, 480)))),
    "info for another shape": Case(
        Film(color_info=info(Camera(460, 460, 319.5, 179.5), (640, 360))), {}, "cut or stretched"
    ),
    "an off-centre cut": Case(
        Film(lens=Camera(330, 330, 125, 119.5), color_info=matrix(330, 330, 125, 119.5))
    ),
    "no camera info": Case(Film(color_info=None), {}, "intrinsics"),
    "only aligned depth has info": Case(Film(color_info=None, depth_info=info())),
    "only unaligned depth has info": Case(
        Film(**ASIDE, color_info=None, depth_info=IR_INFO, static=(IR_LINK,)), {}, "intrinsics"
    ),
    "unaligned depth": Case(Film(**ASIDE, depth_info=IR_INFO, static=(IR_LINK,))),
    "unaligned depth, no transform": Case(Film(**ASIDE, depth_info=IR_INFO)),
    "unaligned depth, a stated offset": Case(
        Film(**ASIDE, depth_info=IR_INFO), {"depth_offset": (0.05, 0, 0)}
    ),
    "unaligned depth, no info": Case(Film(**ASIDE, static=(IR_LINK,)), {}, "depth_alignment"),
    "unaligned depth, no info, one frame": Case(
        Film(frames=2, **ASIDE | {"depth_frame": "optical"}), {}, "depth_alignment"
    ),
    "unaligned depth, stated": Case(
        Film(**ASIDE, depth_info=IR_INFO), {"depth_alignment": "unaligned"}
    ),
    "aligned depth in another frame": Case(Film(depth_frame="ir")),
    "aligned depth, the sensor's info": Case(Film(depth_info=IR_INFO, static=(IR_LINK,))),
    "aligned depth, the sensor's lens": Case(Film(depth_info=info(NARROW))),
    "aligned depth, the sensor's frame": Case(
        Film(depth_frame="ir", depth_info=IR_INFO, static=(IR_LINK,))
    ),
    **{
        f"Kinect v1{name}": Case(
            Film(
                color_frame="",
                color_stamp=lambda *_: 0,
                depth_lens=KINECT_DEPTH,
                depth_offset=-0.025,
                depth_info=depth_info,
            )
        )
        for name, depth_info in (("", info(KINECT_DEPTH)), (", no depth info", None))
    },
    **{
        name: Case(
            Film(
                color_topic=color_topic,
                depth_topic=depth_topic,
                lens=BARREL,
                depth_lens=STRAIGHT,
                color_info=info(BARREL),
                depth_info=info(STRAIGHT),
            )
        )
        for name, color_topic, depth_topic in (
            ("OAK", "/oak/rgb/image_raw", "/oak/stereo/image_raw"),
            ("D405", "/cam/color/image_rect_raw", "/cam/depth/image_rect_raw"),
        )
    },
    "depth aligned to distorted colour": Case(Film(lens=BARREL, color_info=info(BARREL))),
    "another camera has the info": Case(
        Film(color_info=None, others=OTHER_CAMERA), {"color_topic": COLOR}, "intrinsics"
    ),
    "another camera has the depth": Case(
        Film(depth_of=without(0), others=OTHER_CAMERA), {"color_topic": COLOR}, "no depth"
    ),
    # Units
    "5000 counts": Case(Film(encode_depth=counts(5000)), {}, "depth_scale"),
    "10,000 counts": Case(Film(encode_depth=counts(10_000)), {}, "depth_scale"),
    "5000 counts, stated": Case(Film(encode_depth=counts(5000)), {"depth_scale": 5000}),
    "a tenth of a millimetre, stated": Case(Film(encode_depth=counts(1e4)), {"depth_scale": 1e-4}),
    "whole metres": Case(Film(encode_depth=counts(1)), {}, "depth_scale"),
    "centimetres": Case(Film(encode_depth=counts(100)), {}, "depth_scale"),
    "float millimetres": Case(Film(encode_depth=counts(1000, "f4", "32FC1")), {}, "depth_scale"),
    "float millimetres, stated": Case(
        Film(encode_depth=counts(1000, "f4", "32FC1")), {"depth_scale": 1000}
    ),
    # Axes
    "an x-ahead frame": Case(Film(**GAZEBO, body=("camera_link", OPTICAL_IN_BODY.T)), IN_ODOM),
    "an x-ahead frame, no TF": Case(Film(**GAZEBO), space_in_world=body_in_world),
    "an x-ahead frame of any name": Case(
        Film(**PLAIN_NAME, body=("head", OPTICAL_IN_BODY.T)), IN_ODOM
    ),
    "an x-ahead frame, stated": Case(
        Film(**PLAIN_NAME), {"frame_axes": "body"}, space_in_world=body_in_world
    ),
    "an x-ahead frame with an optical child": Case(
        Film(**PLAIN_NAME, static=(link("head", "eye", OPTICAL_IN_BODY),)),
        space_in_world=body_in_world,
    ),
    "an optical frame called a link": Case(
        Film(**GAZEBO, body=("camera_link", np.eye(4))), IN_ODOM
    ),
    **{
        f"Azure Kinect{name}": Case(
            Film(color_frame="rgb_camera_link", depth_frame="rgb_camera_link", static=static)
        )
        for name, static in (("", AZURE_LINKS), (", no TF", ()))
    },
    "an optical link, tilted in its housing": Case(
        Film(color_frame="depth_camera_link", depth_frame="depth_camera_link", static=AZURE_LINKS)
    ),
    "unaligned depth between x-ahead frames": Case(
        Film(
            **ASIDE | {"color_frame": "camera_link", "depth_frame": "ir_link"},
            depth_info=info(NARROW, frame_id="ir_link"),
            static=(
                link("camera_link", "ir_link", OPTICAL_IN_BODY @ moved(0.05) @ OPTICAL_IN_BODY.T),
            ),
        ),
        space_in_world=body_in_world,
    ),
    "on its side": Case(Film(**PLAIN_NAME, roll=np.pi / 2, body=("head", np.eye(4))), IN_ODOM),
    "upside down": Case(Film(roll=np.pi, body=CAMERA), IN_ODOM),
    "a target_frame that is not level": Case(
        Film(body=CAMERA, static=(link("odom", "tool", moved(0.2, about_x=0.7)),)),
        {"target_frame": "tool"},
        space_in_world=lambda _: moved(0.2, about_x=0.7),
    ),
    # Pixels and causes
    "10 bits in 16": Case(Film(encode_color=deep_color(10))),
    "12 bits in 16": Case(Film(encode_color=deep_color(12))),
    "NV12": Case(Film(encode_color=lambda color: color_as(color, "nv12"))),
    "a zero quaternion elsewhere": Case(
        Film(**ASIDE, depth_info=IR_INFO, static=(IR_LINK, ZERO_QUATERNION), body=CAMERA), IN_ODOM
    ),
    "a zero quaternion on the way": Case(
        Film(static=(ZERO_QUATERNION,), body=CAMERA), {"target_frame": "wheel"}, "quaternion"
    ),
}
