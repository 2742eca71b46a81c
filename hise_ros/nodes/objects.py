"""The part of proposal_node that deals with objects."""

from __future__ import annotations

from pathlib import Path

from rclpy.clock import Clock, ClockType

from hise_ros.camera.pixels import read_mask
from hise_ros.camera.stamps import NANOSECONDS
from hise_ros.camera.view import View
from hise_ros.nodes.managed import TICK, ManagedNode
from hise_ros.nodes.map_link import MapLink
from hise_ros.nodes.output.outputs import Outputs
from hise_ros.nodes.prompts import FindTransform, PromptOutputs
from hise_ros.objects.finder import ObjectFinder, sound_frame
from hise_ros.objects.prompts import objects_at
from hise_ros.results.object_topics import MARKER_TOPICS, OBJECT_TOPICS, ObjectResult
from hise_ros.settings.camera import Inputs
from hise_ros.settings.method import Selection
from hise_ros.settings.objects import Ignoring, ObjectChoice
from hise_ros.vision.filtering import CANDIDATES, Propose
from hise_ros.vision.frame import Frame
from hise_ros.vision.proposals import Proposals

# Planes are looked for in cells, so the frame that compiles their kernels must hold some.
WARM_UP_SIZE = (320, 240)


class ObjectOutputs:
    """Every topic about objects, supports and prompts. On demand, the results are latched."""

    def __init__(self, node: ManagedNode, propose: Propose, find_transform: FindTransform) -> None:
        self._node, self._propose = node, propose
        mask_file = node.settings[Ignoring].ignore_mask
        ignore = read_mask(Path(mask_file).expanduser()) if mask_file else None
        self._finder, self._map = ObjectFinder(propose, ignore=ignore), MapLink(node)
        self._latched = node.settings[Inputs].on_demand
        others = [topic for topic in OBJECT_TOPICS if topic not in MARKER_TOPICS]
        self._outputs = Outputs(node, others, self._latched)
        self._markers = Outputs(node, MARKER_TOPICS, self._latched)
        self._prompts = PromptOutputs(node, find_transform, self._latched)
        self._shown: ObjectResult | None = None
        self._viewers = 0
        node.create_timer(TICK, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))

    @property
    def wanted(self) -> bool:
        return self._objects_wanted or self._prompts.wanted

    @property
    def _objects_wanted(self) -> bool:
        return self._outputs.wanted or self._markers.wanted or self._map.wanted

    def warm_up(self, frame: Frame) -> None:
        frame = frame.resized(*WARM_UP_SIZE)
        proposals = self._propose(frame, CANDIDATES)
        find = ObjectFinder(self._propose, ObjectChoice(object_threshold=0))
        for _ in range(2):
            find(frame, proposals=proposals).cloud()
        objects_at(frame, proposals, points=[(1, 1)], boxes=[(0, 0, *WARM_UP_SIZE)]).cloud()

    def publish(self, view: View, candidates: Proposals) -> None:
        self._prompts.keep(view, candidates)
        if not self._objects_wanted:
            return
        finder, settings = self._finder, self._node.settings
        finder.choice, finder.selection = settings[ObjectChoice], settings[Selection]
        objects = finder(
            sound_frame(view),
            view.stamp / NANOSECONDS,
            pose=view.pose,
            world_pose=view.world_pose,
            proposals=candidates,
        )
        result = ObjectResult.of(view, self._map.exchange(view, objects))
        self._shown = result if self._latched else None
        self._outputs.publish(result)
        self._markers.publish(result)

    def _tick(self) -> None:
        self._prompts.tick()
        if self._latched:
            # RViz asks for no latched message unless it is told to, so a new one is sent them.
            viewers, before = sum(self._markers.listeners().values()), self._viewers
            self._viewers = viewers
            if viewers > before and self._shown and self._node.active:
                self._markers.publish(self._shown)
