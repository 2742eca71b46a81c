"""The part of proposal_node that deals with objects."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from hise_ros.camera.pixels import read_mask
from hise_ros.camera.stamps import NANOSECONDS
from hise_ros.camera.view import View
from hise_ros.nodes.managed import ManagedNode
from hise_ros.nodes.output.markers import Markers
from hise_ros.nodes.output.outputs import Outputs
from hise_ros.objects.finder import ObjectFinder
from hise_ros.results.object_topics import OBJECT_TOPICS, ObjectResult
from hise_ros.settings.camera import Inputs
from hise_ros.settings.method import Selection
from hise_ros.settings.objects import Ignoring, ObjectChoice
from hise_ros.vision.filtering import Propose
from hise_ros.vision.frame import Frame
from hise_ros.vision.proposals import Proposals

# Takes a target frame, a source frame and a stamp. Returns 4x4, or raises InputError.
FindTransform = Callable[[str, str, int], np.ndarray]


class ObjectOutputs:
    """Every topic about objects, supports and prompts. On demand, the results are latched."""

    def __init__(self, node: ManagedNode, propose: Propose, find_transform: FindTransform) -> None:
        self._settings, self._propose = node.settings, propose
        mask_file = self._settings[Ignoring].ignore_mask
        ignore = read_mask(Path(mask_file).expanduser()) if mask_file else None
        self._finder = ObjectFinder(propose, ignore=ignore)
        latched = self._settings[Inputs].on_demand
        self._outputs = Outputs(node, [*OBJECT_TOPICS, Markers().topic], latched)

    @property
    def wanted(self) -> bool:
        return self._outputs.wanted

    def warm_up(self, frame: Frame) -> None:
        find = ObjectFinder(self._propose, ObjectChoice(object_threshold=0))
        for _ in range(2):
            find(frame)

    def publish(self, view: View, candidates: Proposals) -> None:
        if not self._outputs.wanted:
            return
        if view.refusal:
            view = replace(view, frame=Frame(view.frame.color, None, view.frame.camera))
        finder = self._finder
        finder.choice, finder.selection = self._settings[ObjectChoice], self._settings[Selection]
        objects = finder(
            view.frame,
            view.stamp / NANOSECONDS,
            pose=view.pose,
            world_pose=view.world_pose,
            proposals=candidates,
        )
        self._outputs.publish(ObjectResult.of(view, objects))
