"""region_node, alone or in one process with proposal_node."""

from __future__ import annotations

import math

import numpy as np

from hise_ros.camera import message_types
from hise_ros.camera.view import View
from hise_ros.nodes.managed import ManagedNode
from hise_ros.nodes.output.outputs import Outputs
from hise_ros.nodes.pipeline import Pipeline, PipelineNode
from hise_ros.regions.proposer import RegionProposer, regions_from
from hise_ros.results.serialising import Header
from hise_ros.results.topics import Result, Topic, mask_message, result_topics
from hise_ros.runtime.memory import release_unused
from hise_ros.settings.camera import Inputs, Placing
from hise_ros.settings.method import Method, RegionMethod, Selection
from hise_ros.settings.nodes import MaskChoice, Pace
from hise_ros.vision.filtering import propose_selected
from hise_ros.vision.frame import Frame
from hise_ros.vision.proposals import Proposals

# The other presets are slower than the region node alone, and would hold it back.
LEADING_PRESETS = ("default", "fast")


class RegionNode(PipelineNode):
    """While `leader` works on the same frames, this takes them from it, with the network's pass."""

    def __init__(self, leader: PipelineNode | None = None) -> None:
        super().__init__("region_node")
        self._leader = leader

    def configure(self) -> None:
        self.pipeline = Pipeline(self, Placing(fixed_frame=""), lambda _: RegionStage(self))

    def tick(self) -> None:
        leader, led = self._leader, False
        if leader and leader.active:
            led = self._can_follow(leader)
            leader.pipeline.follower = self.pipeline if led and self.pipeline.streaming else None
        self.pipeline.tick(led)

    def deactivate(self) -> None:
        if self._leader and self._leader.active:
            self._leader.pipeline.follower = None
        super().deactivate()

    def _can_follow(self, leader: PipelineNode) -> bool:
        theirs, mine = leader.settings, self.settings
        their_rate, my_rate = (each[Pace].max_rate or math.inf for each in (theirs, mine))
        return (
            leader.pipeline.streaming
            and leader.pipeline.feed.topics == self.pipeline.feed.topics
            and theirs[Inputs] == mine[Inputs]
            and theirs[Method].model == mine[RegionMethod].model
            and theirs[Method].preset in LEADING_PRESETS
            and their_rate >= my_rate
        )


class RegionStage:
    wanted_in_3d = False

    def __init__(self, node: ManagedNode) -> None:
        self._settings, self._health = node.settings, node.health
        self._method = node.settings[RegionMethod]
        self._proposer: RegionProposer | None = self._load()
        mask = Topic("regions/mask", message_types.IMAGE, self._chosen_mask)
        self._outputs = Outputs(node, [mask, *result_topics("regions")])

    @property
    def wanted(self) -> bool:
        return self._outputs.wanted

    def warm_up(self, frame: Frame) -> None:
        self.propose(frame, None)

    def propose(self, frame: Frame, earlier: Proposals | None) -> Proposals:
        selection = self._settings[Selection]
        if earlier is None or self._method.preset != "default":
            self._proposer = self._proposer or self._load()
            return propose_selected(self._proposer, frame, selection)
        if self._proposer:  # One copy of the network is enough.
            self._proposer = None
            release_unused()
        return propose_selected(lambda _, count: regions_from(earlier, count), frame, selection)

    def publish(self, view: View, proposals: Proposals) -> None:
        self._outputs.publish(Result(Header(view.stamp, view.frame_id), view.frame, proposals))

    def _load(self) -> RegionProposer:
        method = self._method
        return RegionProposer(method.preset, method.model, method.threads, method.device)

    def _chosen_mask(self, result: Result) -> bytes:
        index, regions = self._settings[MaskChoice].mask_index, result.proposals
        if index < len(regions):
            return mask_message(result.header, regions.mask(index))
        self._health.warn(
            f"mask_index is {index}, but there are {len(regions)} regions, so the mask is empty"
        )
        return mask_message(result.header, np.zeros(regions.size[::-1], bool))


def with_proposal_node() -> list[PipelineNode]:
    from hise_ros.nodes.proposal import ProposalNode  # Alone, region_node need not load it.

    leader = ProposalNode()
    return [leader, RegionNode(leader)]
