"""region_node"""

from __future__ import annotations

from functools import partial

import numpy as np

from hise_ros.camera import message_types
from hise_ros.nodes.output.outputs import Outputs
from hise_ros.nodes.pipeline import PipelineNode
from hise_ros.regions.proposer import RegionProposer
from hise_ros.results.topics import Result, Topic, mask_message
from hise_ros.settings.method import RegionMethod
from hise_ros.settings.nodes import MaskChoice


class RegionNode(PipelineNode):
    def __init__(self) -> None:
        super().__init__("region_node", "regions")
        self._mask = Outputs(self, [Topic("regions/mask", message_types.IMAGE, self._chosen_mask)])
        method = self.settings[RegionMethod]
        self.start(partial(RegionProposer, method.preset, method.model), method.thread_count)

    def publish(self, result: Result) -> None:
        self._mask.publish(result)
        super().publish(result)

    def _chosen_mask(self, result: Result) -> bytes:
        index, regions = self.settings[MaskChoice].mask_index, result.proposals
        if index < len(regions):
            return mask_message(result.header, regions.mask(index))
        self.health.warn(
            f"mask_index is {index}, but there are {len(regions)} regions, so the mask is empty"
        )
        return mask_message(result.header, np.zeros(regions.size[::-1], bool))
