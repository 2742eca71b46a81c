"""An imitation camera over three boxes, whose messages can be spoiled in many ways."""

from dataclasses import dataclass, field, replace
from functools import cache

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from hise_ros import Camera, select_objects
from hise_ros.vision.geometry import pixel_rays
from support.images import color_as, info_fields, raw
from support.recording import stamped
from support.scenes import camera_pose, proposals_of, render

BOXES = [
    (-0.18, 0.02, 30, (0.1, 0.12, 0.1)),
    (0.0, -0.1, 50, (0.1, 0.1, 0.12)),
    (0.17, 0.08, 20, (0.12, 0.09, 0.1)),
]
SIZE, START = (320, 240), 100.0
LENS = Camera(262.4, 262.4, 159.5, 119.5)
OPTICAL_IN_BODY = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])
COLOR, DEPTH = "/cam/color/image_raw", "/cam/depth/image_raw"


def moved(x=0.0, **turns):
    matrix = np.eye(4)
    matrix[0, 3] = x
    for axis, radians in turns.items():
        matrix[:3, :3] = Rotation.from_euler(axis[-1], radians).as_matrix()
    return matrix


def pose_at(angle, roll=0):
    """Turned about the vertical through the camera."""
    pose = camera_pose(38, 0.8) @ moved(about_z=roll)
    pose[:3, :3] = moved(about_z=angle)[:3, :3] @ pose[:3, :3]
    return pose


@cache
def _rendered(angle, roll, offset):
    return render(BOXES, pose_at(angle, roll) @ moved(offset), (640, 480))


@cache
def seen(angle, roll=0, offset=0.0, lens=LENS):
    """Colour, depth and instances through this lens, which is no wider than the usual one."""
    frame, truth = _rendered(angle, roll, offset)
    x, y = pixel_rays(lens, *SIZE)
    own = frame.camera
    columns, rows = x * own.fx + own.cx - 0.01, y * own.fy + own.cy - 0.01
    return [
        cv2.remap(image, columns, rows, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
        for image in (frame.color, frame.depth, truth.instances)
    ]


def link(parent, child, matrix, seconds=0.0):
    turn = Rotation.from_matrix(matrix[:3, :3]).as_quat().tolist()
    transform = {
        "translation": dict(zip("xyz", matrix[:3, 3].tolist(), strict=True)),
        "rotation": dict(zip("xyzw", turn, strict=True)),
    }
    return stamped({"child_frame_id": child, "transform": transform}, seconds, parent)


def info(lens=LENS, size=SIZE, frame_id="optical"):
    return stamped(info_fields(lens, *size), 0, frame_id)


def counts(per_metre, kind=np.uint16, encoding="16UC1"):
    return lambda depth: raw((depth * per_metre).round().astype(kind), encoding)


@dataclass
class Film:
    """Times are in seconds. The functions of a frame's number give None for a lost message.

    turning: in radians a second. depth_of: which frame's depth is sent in each one's place.
    body: the frame that moving TF reaches, under `odom`, and its pose in the optical frame.
    """

    frames: int = 1
    period: float = 0.1
    turning: float = 0.0
    roll: float = 0.0
    color_topic: str = COLOR
    depth_topic: str = DEPTH
    color_frame: str = "optical"
    depth_frame: str = "optical"
    lens: Camera = LENS
    depth_lens: Camera | None = None
    depth_offset: float = 0.0
    encode_color: object = lambda color: color_as(color, "rgb8")
    encode_depth: object = counts(1000)
    color_stamp: object = lambda number, taken: taken
    depth_stamp: object = lambda number, taken: taken
    color_of: object = int
    depth_of: object = int
    depth_late: float = 0.004
    color_info: dict | None = field(default_factory=info)
    depth_info: dict | None = None
    body: tuple | None = None
    tf_late: float = 0.0
    tf_until: float = np.inf
    static: tuple = ()
    others: tuple = ()

    def __post_init__(self):
        self.taken = [START + number * self.period for number in range(self.frames)]

    def angle(self, seconds):
        """It swings to and fro, so that the boxes stay in view and few views are needed."""
        swing = (seconds - START) * self.turning
        return round(0.225 - abs((swing + 0.1) % 0.85 - 0.425), 3) * bool(self.turning) + 0.0

    def truth(self, number):
        """Depth, instances and the optical frame's pose."""
        angle = self.angle(self.taken[number])
        return *seen(angle, self.roll, lens=self.lens)[1:], pose_at(angle, self.roll)

    def records(self):
        """Each message's topic, time of arrival and fields, in that order of time."""
        infos = ((self.color_topic, self.color_info), (self.depth_topic, self.depth_info))
        records = [(topic.rpartition("/")[0] + "/camera_info", each) for topic, each in infos]
        records += [("/tf_static", self.static and {"transforms": list(self.static)}), *self.others]
        records = [(topic, START - 0.5, fields) for topic, fields in records if fields]
        for number, taken in enumerate(self.taken):
            if (shown := self.color_of(number)) is not None:
                color = seen(self.angle(self.taken[shown]), self.roll, lens=self.lens)[0]
                stamp = self.color_stamp(number, taken)
                fields = stamped(self.encode_color(color), stamp, self.color_frame)
                records.append((self.color_topic, taken, fields))
            if (shown := self.depth_of(number)) is not None:
                lens, angle = self.depth_lens or self.lens, self.angle(self.taken[shown])
                depth = seen(angle, self.roll, self.depth_offset, lens)[1]
                stamp = self.depth_stamp(number, taken)
                fields = stamped(self.encode_depth(depth), stamp, self.depth_frame)
                records.append((self.depth_topic, taken + self.depth_late, fields))
        if self.body:
            for seconds in np.arange(START - 0.41, min(self.taken[-1] + 0.1, self.tf_until), 0.05):
                pose = pose_at(self.angle(seconds), self.roll) @ self.body[1]
                links = [link("odom", self.body[0], pose, seconds)]
                records.append(("/tf", seconds + self.tf_late, {"transforms": links}))
        return sorted(records, key=lambda record: record[1])


def assert_right(view, film, number, space_in_world, with_boxes):
    """`space_in_world` gives the pose of the 3D results' frame from that of the optical frame."""
    depth, instances, pose = film.truth(number)
    assert not view.refusal, (number, view.refusal)
    color = seen(film.angle(film.taken[number]), film.roll, lens=film.lens)[0]
    assert np.abs(view.frame.color - color.astype(int)).mean() < 3
    assert view.frame.camera.matrix == pytest.approx(film.lens.matrix, abs=0.6)
    assert view.frame.camera.distortion == film.lens.distortion
    assert (np.abs(view.frame.depth - depth) < 0.01)[instances > 0].mean() > 0.93, number
    to_world = space_in_world(pose)
    assert to_world @ (np.eye(4) if view.pose is None else view.pose) == pytest.approx(
        pose, abs=0.012
    )
    if with_boxes:
        found = select_objects(view.frame, proposals_of(instances), pose=view.pose)
        centres = found.centres @ to_world[:3, :3].T + to_world[:3, 3]
        for x, y, _, sides in BOXES:
            errors = np.linalg.norm(centres - (x, y, sides[2] / 2), axis=1)
            assert errors.min() < 0.015
            assert sorted(found.sizes[errors.argmin()]) == pytest.approx(sorted(sides), abs=0.025)


def scaled_lens(factor, lens=LENS):
    return replace(lens, fx=lens.fx * factor, fy=lens.fy * factor)
