"""Where the camera was when it took a frame."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from hise_ros.camera.axes import (
    BODY,
    OPTICAL,
    OPTICAL_TO_BODY_AXES,
    axes_by_name,
    axes_by_scene,
    axes_by_tree,
)
from hise_ros.camera.stamps import nanoseconds
from hise_ros.camera.transforms import (
    REST,
    NotYetError,
    TooEarlyError,
    TransformError,
    TransformTree,
    movement,
    pose_from,
)
from hise_ros.camera.view import View
from hise_ros.settings.camera import Placing

# An image with no usable stamp has a pose only if the camera has been at rest for this long.
SETTLING = nanoseconds(0.3)

SomeView = TypeVar("SomeView", bound=View)


class Moment(NamedTuple):
    """A time on TF's clock. An inexact one is only that of TF's newest sample on arrival."""

    stamp: int
    exact: bool = True


class Location(NamedTuple):
    """What TF says of an image's frame. The 4x4 transforms start from that frame's own axes.

    axes: "optical" or "body", or "" where the scene has to tell.
    to_level: into the likeliest frame with z up, for that purpose.
    error: why there is no transform to target_frame, or else none to fixed_frame.
    """

    space: str
    axes: str = OPTICAL
    to_space: np.ndarray | None = None
    to_world: np.ndarray | None = None
    to_level: np.ndarray | None = None
    refusal: str = ""
    error: TransformError | None = None

    @property
    def precedes_tf(self) -> bool:
        return isinstance(self.error, TooEarlyError)


def locate(
    tree: TransformTree, frame_id: str, moment: Moment, placing: Placing, final: bool = True
) -> Location:
    """final: no later transforms will be waited for."""
    to_space = to_world = failure = None
    refusal = ""
    if placing.fixed_frame:
        try:
            to_world = _find(tree, placing.fixed_frame, frame_id, moment, final)
        except TransformError as error:
            failure = _bare(error)  # The camera's motion then comes from the images.
    if placing.target_frame:
        try:
            to_space = _find(tree, placing.target_frame, frame_id, moment, final)
        except TransformError as error:
            failure = _bare(error)
            refusal = (
                f"TF has no transform from {frame_id!r} to target_frame "
                f"{placing.target_frame!r} at the image's stamp: {error}"
            ) + " (see tf_timeout)" * isinstance(error, NotYetError)
    axes = axes_by_tree(frame_id, tree) if placing.frame_axes == "auto" else placing.frame_axes
    to_level = to_world
    if not axes and to_level is None and (root := tree.root_of(frame_id)) != frame_id.lstrip("/"):
        with suppress(TransformError):
            to_level = tree.find(root, frame_id, None)
    space = placing.target_frame or frame_id
    return Location(space, axes, to_space, to_world, to_level, refusal, failure)


def _bare(error: TransformError) -> TransformError:
    """A traceback that is kept ties its callers' images into a cycle, which is freed late."""
    error.__context__ = error.__cause__ = None
    return error.with_traceback(None)


def _find(tree: TransformTree, target: str, source: str, moment: Moment, final: bool) -> np.ndarray:
    if moment.exact:
        return tree.find(target, source, moment.stamp, final)
    newest = tree.find(target, source, None)
    with suppress(TransformError):
        earlier = tree.find(target, source, moment.stamp - SETTLING)
        if movement(pose_from(earlier), pose_from(newest)) < REST:
            return newest
    raise TransformError("the stamp is zero or stuck, and the camera is not known to be at rest")


class Placer:
    """Gives views their poses. It remembers what the scene has shown of a frame's axes."""

    def __init__(self) -> None:
        self._axes: dict[str, str] = {}

    def __call__(self, view: SomeView, location: Location) -> SomeView:
        pose, world_pose, remarks = location.to_space, location.to_world, view.remarks
        if (location.axes or self._axes_of(view, location)) == BODY:
            pose = OPTICAL_TO_BODY_AXES if pose is None else pose @ OPTICAL_TO_BODY_AXES
            world_pose = None if world_pose is None else world_pose @ OPTICAL_TO_BODY_AXES
            remarks += (f"The frame {view.frame_id!r} is taken to have x ahead (see frame_axes)",)
        return replace(
            view,
            space=location.space,
            pose=pose,
            world_pose=world_pose,
            refusal=view.refusal or location.refusal,
            remarks=remarks,
        )

    def _axes_of(self, view: View, location: Location) -> str:
        name, to_level = view.frame_id, location.to_level
        if not self._axes.get(name) and to_level is not None and view.frame.depth is not None:
            self._axes[name] = axes_by_scene(view.frame, to_level)
        return self._axes.get(name) or axes_by_name(name)
