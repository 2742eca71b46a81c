"""proposal_node"""

from __future__ import annotations

from functools import partial

from hise_ros.camera import message_types
from hise_ros.camera.view import View
from hise_ros.hise.proposer import Proposer
from hise_ros.nodes.input.feed import CameraFeed
from hise_ros.nodes.managed import ManagedNode
from hise_ros.nodes.objects import ObjectOutputs
from hise_ros.nodes.output.outputs import Outputs
from hise_ros.nodes.output.view_anchor import ViewAnchor
from hise_ros.nodes.pipeline import Pipeline, PipelineNode
from hise_ros.results import messages
from hise_ros.results.serialising import Header
from hise_ros.results.topics import Result, Topic, result_topics
from hise_ros.settings.camera import Placing
from hise_ros.settings.method import Method, Selection
from hise_ros.settings.objects import ObjectView
from hise_ros.vision.filtering import propose_candidates, shortlist
from hise_ros.vision.frame import Frame
from hise_ros.vision.geometry import organised_cloud
from hise_ros.vision.proposals import Proposals


class ProposalNode(PipelineNode):
    def __init__(self) -> None:
        super().__init__("proposal_node")

    def configure(self) -> None:
        self.pipeline = Pipeline(self, self.settings[Placing], partial(ProposalStage, self))


class ProposalStage:
    def __init__(self, node: ManagedNode, feed: CameraFeed) -> None:
        self._settings, method = node.settings, node.settings[Method]
        self._proposer = Proposer(method.preset, method.model, method.threads, method.device)
        self._lists = Outputs(node, result_topics("proposals"))
        self._objects = ObjectOutputs(node, self._proposer, feed.find)
        self._points = Outputs(node, [Topic("points", message_types.POINT_CLOUD, self._cloud)])
        view_frame = self._settings[ObjectView].view_frame
        self._anchor = ViewAnchor(node, view_frame) if view_frame else None

    @property
    def wanted(self) -> bool:
        return self._lists.wanted or self.wanted_in_3d

    @property
    def wanted_in_3d(self) -> bool:
        return self._objects.wanted or self._points.wanted

    def warm_up(self, frame: Frame) -> None:
        self._objects.warm_up(frame)

    def propose(self, frame: Frame, earlier: Proposals | None) -> Proposals:
        return propose_candidates(self._proposer, frame, self._settings[Selection])

    def publish(self, view: View, proposals: Proposals) -> None:
        if self._lists.wanted:
            listed = shortlist(proposals, view.frame, self._settings[Selection])
            self._lists.publish(Result(Header(view.stamp, view.frame_id), view.frame, listed))
        if self._anchor and not view.refusal:
            self._anchor.attach(view.space, view.pose is None or "optical" in view.space)
        self._objects.publish(view, proposals)
        self._points.publish(view)

    def _cloud(self, view: View) -> bytes | None:
        frame = view.frame
        if frame.depth is None or view.refusal:
            return None
        shrink = min(self._settings[ObjectView].cloud_width / frame.width, 1)
        frame = frame.resized(round(frame.width * shrink), max(round(frame.height * shrink), 1))
        points, normals = organised_cloud(frame, view.pose)
        return messages.point_cloud(Header(view.stamp, view.space), points, normals, frame.color)
