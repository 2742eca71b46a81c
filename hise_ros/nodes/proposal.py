"""proposal_node"""

from __future__ import annotations

from pathlib import Path

import numpy as np

from hise_ros.camera import message_types
from hise_ros.camera.pixels import read_mask
from hise_ros.hise.proposer import Proposer
from hise_ros.nodes.output.markers import Markers
from hise_ros.nodes.output.outputs import Outputs
from hise_ros.nodes.output.view_anchor import ViewAnchor
from hise_ros.nodes.pipeline import MissingOutputError, PipelineNode
from hise_ros.objects.selection import select_objects
from hise_ros.objects.tracking import Tracker
from hise_ros.results import messages
from hise_ros.results.object_topics import OBJECT_TOPICS, ObjectResult
from hise_ros.results.serialising import Header
from hise_ros.results.topics import Result, Topic, result_topics
from hise_ros.runtime.stopwatch import Stopwatch
from hise_ros.settings.method import Method, Selection
from hise_ros.settings.objects import Ignoring, ObjectChoice, ObjectView
from hise_ros.vision.filtering import propose_candidates, shortlist
from hise_ros.vision.frame import Frame
from hise_ros.vision.geometry import organised_cloud


def proposal_node() -> PipelineNode:
    return PipelineNode("proposal_node", ProposalStage)


class ProposalStage:
    def __init__(self, node: PipelineNode) -> None:
        self.settings, self.transforms = node.settings, node.transforms
        self._lists = Outputs(node, result_topics("proposals"))
        self._objects = Outputs(node, [*OBJECT_TOPICS, Markers().topic])
        self._points = Outputs(node, [Topic("points", message_types.POINT_CLOUD, self._cloud)])
        self._view, self._tracker = self.settings[ObjectView], Tracker()
        mask_file = self.settings[Ignoring].ignore_mask
        self._ignore = read_mask(Path(mask_file).expanduser()) if mask_file else None
        self._anchor = ViewAnchor(node, self._view.view_frame) if self._view.view_frame else None
        method = self.settings[Method]
        self._propose = Proposer(method.preset, method.model, method.threads)

    @property
    def wanted(self) -> bool:
        if self._view.target_frame or self._objects.wanted:
            self.transforms.listen()
        return self._lists.wanted or self._objects.wanted or self._points.wanted

    def warm_up(self, frame: Frame) -> None:
        objects = select_objects(frame, self._propose(frame, 100), ObjectChoice(object_threshold=0))
        tracker = Tracker()
        for _ in range(2):
            tracker(frame, objects)

    def process(
        self, header: Header, frame: Frame, size: tuple[int, int], watch: Stopwatch
    ) -> None:
        selection = self.settings[Selection]
        candidates = propose_candidates(self._propose, frame, selection).at_size(size)
        watch.take_over(candidates.timings)
        self._lists.publish(Result(header, frame, shortlist(candidates, frame, selection)))
        result = Result(header, frame, candidates)
        if self._anchor:
            self._anchor.attach(
                self._space(result.header).frame_id, self._is_optical(result.header)
            )
        if self._objects.wanted:
            self._publish_objects(result)
        self._points.publish(result)

    def _publish_objects(self, result: Result) -> None:
        header, frame = result.header, result.frame
        pose = self._target_pose(header)
        world_pose = self.transforms.find(self._view.fixed_frame, header.frame_id, header.stamp)
        upright = world_pose if world_pose is not None or self._is_optical(header) else pose
        objects = select_objects(
            frame,
            result.proposals,
            self.settings[ObjectChoice],
            ignore=self._ignore,
            pose=pose,
            up=None if upright is None else upright[2, :3],
        )
        objects = self._tracker(frame, objects, header.stamp, pose=pose, world_pose=world_pose)
        self._objects.publish(ObjectResult(header, self._space(header), objects))

    def _cloud(self, result: Result) -> bytes | None:
        frame = result.frame
        if frame.depth is None:
            return None
        shrink = min(self._view.cloud_width / frame.width, 1)
        frame = frame.resized(round(frame.width * shrink), max(round(frame.height * shrink), 1))
        points, normals = organised_cloud(frame, self._target_pose(result.header))
        return messages.point_cloud(self._space(result.header), points, normals, frame.color)

    def _space(self, header: Header) -> Header:
        """The header for 3D outputs."""
        return Header(header.stamp, self._view.target_frame or header.frame_id)

    def _is_optical(self, header: Header) -> bool:
        """Whether 3D outputs are in a camera's frame, where z is ahead and not up."""
        frame_id = self._space(header).frame_id
        return frame_id == header.frame_id or "optical" in frame_id

    def _target_pose(self, header: Header) -> np.ndarray | None:
        if not self._view.target_frame:
            return None
        pose = self.transforms.find(self._view.target_frame, header.frame_id, header.stamp)
        if pose is None:
            raise MissingOutputError(
                f"No objects or points: TF has no transform from {header.frame_id!r} to "
                f"target_frame {self._view.target_frame!r} at the image's stamp"
            )
        return pose
