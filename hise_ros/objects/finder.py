"""From a frame to objects with lasting ids: what the node and the commands run."""

from __future__ import annotations

import numpy as np

from hise_ros.camera.view import View
from hise_ros.hise.proposer import Proposer
from hise_ros.objects.objects import Objects
from hise_ros.objects.selection import select_objects
from hise_ros.objects.tracking import Tracker
from hise_ros.settings.method import Selection
from hise_ros.settings.objects import ObjectChoice
from hise_ros.vision.filtering import CANDIDATES, Propose
from hise_ros.vision.frame import Frame
from hise_ros.vision.proposals import Proposals


class ObjectFinder:
    """Proposes, selects and tracks. Call it with each frame of one camera, in order.

    proposer: a `Proposer`; by default the default one.
    choice, ignore: as for `select_objects`.
    selection: its depth range limits the objects. The length of its list and its scores do not.
    `choice` and `selection` may be replaced between frames. All that lasts is in `tracker`.
    """

    def __init__(
        self,
        proposer: Propose | None = None,
        choice: ObjectChoice | None = None,
        *,
        ignore: np.ndarray | None = None,
        selection: Selection | None = None,
    ) -> None:
        self._propose = proposer or Proposer()
        self.choice, self.selection = choice or ObjectChoice(), selection or Selection()
        self._ignore, self.tracker = ignore, Tracker()

    def __call__(
        self,
        frame: Frame,
        stamp: float | None = None,
        *,
        pose: np.ndarray | None = None,
        world_pose: np.ndarray | None = None,
        up: np.ndarray | None = None,
        proposals: Proposals | None = None,
    ) -> Objects:
        """stamp: in seconds. world_pose: 4x4, from the camera to a frame at rest.

        pose, up: as for `select_objects`. proposals: the frame's own, if they are already made.
        """
        objects = self.select(frame, pose=pose, world_pose=world_pose, up=up, proposals=proposals)
        return self.track(frame, objects, stamp, world_pose=world_pose)

    def select(
        self,
        frame: Frame,
        *,
        pose: np.ndarray | None = None,
        world_pose: np.ndarray | None = None,
        up: np.ndarray | None = None,
        proposals: Proposals | None = None,
    ) -> Objects:
        """The slow half, which keeps no state, so threads may run it side by side."""
        if proposals is None:
            proposals = self._propose(frame, CANDIDATES)
        return select_objects(
            frame,
            proposals,
            self.choice,
            ignore=self._ignore,
            pose=pose,
            up=up,
            world_pose=world_pose,
            depth_range=self.selection,
        )

    def track(
        self,
        frame: Frame,
        objects: Objects,
        stamp: float | None = None,
        *,
        world_pose: np.ndarray | None = None,
    ) -> Objects:
        """The quick half, which takes what `select` returned in the frames' order."""
        return self.tracker(frame, objects, stamp, pose=objects.pose, world_pose=world_pose)

    def reset(self) -> None:
        """Forget every object, as after a cut in a recording."""
        self.tracker.reset()


def sound_frame(view: View) -> Frame:
    """The view's frame, without its depth if no 3D result may be given."""
    return Frame(view.frame.color, None, view.frame.camera) if view.refusal else view.frame
