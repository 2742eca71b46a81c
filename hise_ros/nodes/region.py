"""region_node"""

from __future__ import annotations

import numpy as np

from hise_ros.camera import message_types
from hise_ros.nodes.output.outputs import Outputs
from hise_ros.nodes.pipeline import PipelineNode
from hise_ros.regions.proposer import RegionProposer
from hise_ros.results.serialising import Header
from hise_ros.results.topics import Result, Topic, mask_message, result_topics
from hise_ros.runtime.stopwatch import Stopwatch
from hise_ros.settings.method import RegionMethod, Selection
from hise_ros.settings.nodes import MaskChoice
from hise_ros.vision.filtering import propose_selected
from hise_ros.vision.frame import Frame


def region_node() -> PipelineNode:
    return PipelineNode("region_node", RegionStage)


class RegionStage:
    def __init__(self, node: PipelineNode) -> None:
        self._settings, self._health = node.settings, node.health
        mask = Topic("regions/mask", message_types.IMAGE, self._chosen_mask)
        self._outputs = Outputs(node, [mask, *result_topics("regions")])
        method = node.settings[RegionMethod]
        self._propose = RegionProposer(method.preset, method.model, method.threads)

    @property
    def wanted(self) -> bool:
        return self._outputs.wanted

    def warm_up(self, frame: Frame) -> None:
        self._propose(frame, 100)

    def process(
        self, header: Header, frame: Frame, size: tuple[int, int], watch: Stopwatch
    ) -> None:
        regions = propose_selected(self._propose, frame, self._settings[Selection]).at_size(size)
        watch.take_over(regions.timings)
        self._outputs.publish(Result(header, frame, regions))

    def _chosen_mask(self, result: Result) -> bytes:
        index, regions = self._settings[MaskChoice].mask_index, result.proposals
        if index < len(regions):
            return mask_message(result.header, regions.mask(index))
        self._health.warn(
            f"mask_index is {index}, but there are {len(regions)} regions, so the mask is empty"
        )
        return mask_message(result.header, np.zeros(regions.size[::-1], bool))
