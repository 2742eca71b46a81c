"""Every setting, declared once. ROS parameters, options and the reference tables come from here.

This module imports nothing heavy, so that `hise --help` is quick.
"""

from __future__ import annotations

import math
import os
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, ClassVar, NamedTuple

from hise_ros.errors import InputError

PRESETS = ("default", "fast", "paper")
MAX_PROPOSALS = 100_000
MAX_AUTOMATIC_THREADS = 4


_KIND_NAMES = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    tuple: "a list of numbers",
}


class Setting(NamedTuple):
    name: str
    default: Any
    about: str
    limits: tuple[float, float] | None
    choices: tuple[str, ...]


def setting(
    default: Any, about: str, limits: tuple[float, float] | None = None, *choices: str
) -> Any:
    return field(default=default, metadata={"about": about, "limits": limits, "choices": choices})


def _is_kind(value: Any, kind: type) -> bool:
    if kind is tuple:
        return isinstance(value, tuple | list) and all(_is_kind(each, float) for each in value)
    if kind in (int, float):
        return isinstance(value, Integral if kind is int else Real) and not isinstance(value, bool)
    return isinstance(value, kind)


@dataclass(frozen=True)
class Group:
    """Related settings, checked when they are made. A node can change `live` ones as it runs."""

    title: ClassVar[str]
    live: ClassVar[bool] = False

    @classmethod
    def describe(cls) -> list[Setting]:
        return [Setting(each.name, each.default, **each.metadata) for each in fields(cls)]

    def __post_init__(self) -> None:
        for name, default, _, limits, choices in self.describe():
            value = getattr(self, name)
            if choices and value not in choices:
                raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
            if not _is_kind(value, type(default)) or (
                limits and not limits[0] <= value <= limits[1]
            ):
                span = f" from {limits[0]:g} to {limits[1]:g}" if limits else ""
                raise InputError(
                    f"{name} must be {_KIND_NAMES[type(default)]}{span}, not {value!r}"
                )

    def _check_order(self, low: str, high: str) -> None:
        """An upper limit of 0 stands for none."""
        if 0 < getattr(self, high) <= getattr(self, low):
            raise InputError(
                f"{low} ({getattr(self, low):g}) must be below {high} ({getattr(self, high):g})"
            )


@dataclass(frozen=True)
class Method(Group):
    title = "method"
    preset: str = setting(
        "default", "Speed against recall, or the paper's own setup", None, *PRESETS
    )
    model: str = setting("", "A model file from hise train; empty for the shipped one")
    threads: int = setting(0, "Threads for one frame; 0 takes one per core, up to 4", (0, 64))

    @property
    def thread_count(self) -> int:
        return self.threads or min(usable_cores(), MAX_AUTOMATIC_THREADS)


@dataclass(frozen=True)
class RegionMethod(Method):
    preset: str = setting(
        "default", "With learned cues, or the paper's own setup", None, "default", "paper"
    )


@dataclass(frozen=True)
class Selection(Group):
    title = "selection"
    live = True
    max_proposals: int = setting(100, "The most results for one frame", (1, MAX_PROPOSALS))
    min_score: float = setting(0.0, "Leave out results that score less", (0, 1))
    min_depth: float = setting(0.0, "Leave out results nearer than this, in metres", (0, 1000))
    max_depth: float = setting(
        0.0, "Leave out results farther than this, in metres; 0 for no limit", (0, 1000)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_order("min_depth", "max_depth")


@dataclass(frozen=True)
class ObjectChoice(Group):
    title = "objects"
    live = True
    object_threshold: float = setting(
        0.33, "The mask score that an object needs: lower misses fewer and invents more", (0, 1)
    )
    min_size: float = setting(0.0, "The least for an object's longest side, in metres", (0, 1000))
    max_size: float = setting(
        0.0, "The most for an object's longest side, in metres; 0 for no limit", (0, 1000)
    )
    workspace: tuple[float, ...] = setting(
        (),
        "Keep objects whose centre is in this box: the least x, y, z and then the greatest, "
        "in metres, in target_frame or else the camera's frame",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_order("min_size", "max_size")
        box = self.workspace
        if len(box) and not (len(box) == 6 and all(box[axis] < box[axis + 3] for axis in range(3))):
            raise InputError(
                f"workspace must be x0, y0, z0, x1, y1, z1 with the least first, not {list(box)}"
            )


@dataclass(frozen=True)
class ObjectView(Group):
    title = "3D outputs"
    target_frame: str = setting(
        "", "A TF frame with z up, for objects and points; empty for the camera's own"
    )
    fixed_frame: str = setting(
        "odom", "A TF frame at rest with z up, used when it exists to follow the camera's motion"
    )
    view_frame: str = setting(
        "", "Publish a TF frame of this name for RViz to use as its fixed frame"
    )
    cloud_width: int = setting(640, "The points topic is shrunk to at most this width", (16, 8192))


@dataclass(frozen=True)
class Ignoring(Group):
    title = "ignored pixels"
    ignore_mask: str = setting(
        "", "An image file that is non-zero where no object may be, such as on the gripper"
    )


@dataclass(frozen=True)
class Pairing(Group):
    slop: float = setting(
        0.2, "The most by which paired colour and depth stamps differ, in seconds", (0.001, 10)
    )


@dataclass(frozen=True)
class Inputs(Pairing):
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


@dataclass(frozen=True)
class Pace(Group):
    title = "pace"
    live = True
    max_rate: float = setting(0.0, "The most frames a second; 0 for no limit", (0, 1000))
    patience: float = setting(
        3.0, "Seconds without a frame before the log, or a trigger, says why", (0.1, 3600)
    )


@dataclass(frozen=True)
class MaskChoice(Group):
    title = "mask"
    live = True
    mask_index: int = setting(0, "Which region goes on regions/mask", (0, MAX_PROPOSALS - 1))


@dataclass(frozen=True)
class Reading(Pairing):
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
    intrinsics: tuple[float, ...] = setting((), "fx, fy, cx and cy for that image, in pixels")

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.intrinsics) not in (0, 4) or not all(map(math.isfinite, self.intrinsics)):
            raise InputError(f"intrinsics must be fx, fy, cx, cy, not {list(self.intrinsics)}")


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


@dataclass(frozen=True)
class Training(Group):
    title = "training"
    seed: int = setting(0, "The random seed", (0, 2**31 - 1))
    steps: int = setting(
        0, "Network steps of 8 views; 0 takes 500, or 13000 from scratch", (0, 10**7)
    )
    views: int = setting(1200, "Views that each preset's ranker learns from", (2, 10**5))


NODE_SETTINGS: dict[str, tuple[type[Group], ...]] = {
    "proposal_node": (Method, Inputs, Selection, Pace, ObjectChoice, Ignoring, ObjectView),
    "region_node": (RegionMethod, Inputs, Selection, Pace, MaskChoice),
    "player_node": (Playback, Reading),
}
NODE_DEFAULTS = {"region_node": {"max_proposals": 750}}
_TRUTH_VALUES = {"true": True, "1": True, "false": False, "0": False}


def parse_setting(declared: Setting, text: str) -> Any:
    """A value as typed on a command line."""
    kind = type(declared.default)
    try:
        if kind is tuple:
            return tuple(map(float, split_names(text.strip("[]() "))))
        return _TRUTH_VALUES[text.lower()] if kind is bool else kind(text)
    except (KeyError, ValueError):
        raise InputError(f"{declared.name} must be {_KIND_NAMES[kind]}, not {text!r}") from None


def split_names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
