"""What both proposer nodes are: a camera feed, a worker, and a stage that publishes."""

from __future__ import annotations

import threading
import time
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import ClassVar, NamedTuple, Protocol

import cv2
import numpy as np

from hise_ros.camera.stamps import NANOSECONDS
from hise_ros.camera.view import View
from hise_ros.errors import InputError
from hise_ros.nodes.input.feed import CameraFeed, Job
from hise_ros.nodes.managed import ManagedNode
from hise_ros.nodes.trigger import TriggerService
from hise_ros.nodes.worker import Worker
from hise_ros.runtime.memory import release_unused
from hise_ros.runtime.stopwatch import Stopwatch
from hise_ros.settings.camera import Inputs, Placing
from hise_ros.settings.method import Selection
from hise_ros.settings.nodes import BAD_INPUT, Pace
from hise_ros.vision.frame import Camera, Frame, is_measured
from hise_ros.vision.proposals import Proposals


class Stage(Protocol):
    """What a node does with its frames. `propose` and `publish` run in the worker's thread."""

    @property
    def wanted(self) -> bool:
        """Whether anyone reads one of its outputs."""

    @property
    def wanted_in_3d(self) -> bool:
        """Whether one of those needs to know where the camera is."""

    def warm_up(self, frame: Frame) -> None:
        """Run everything that has kernels."""

    def propose(self, frame: Frame, earlier: Proposals | None) -> Proposals:
        """`earlier` is what another node has already made of this frame."""

    def publish(self, view: View, proposals: Proposals) -> None: ...


class HandedOn(NamedTuple):
    """A frame from another node in this process. `received` is in monotonic seconds."""

    view: View
    proposals: Proposals
    received: float


class Pipeline:
    """It reads the camera only while someone reads its results."""

    _compiling: ClassVar[set[Pipeline]] = set()

    def __init__(
        self, node: ManagedNode, placing: Placing, make_stage: Callable[[CameraFeed], Stage]
    ) -> None:
        cv2.setNumThreads(1)  # Its own pool would exceed `threads`.
        self._node, self._settings, self._health = node, node.settings, node.health
        inputs = self._settings[Inputs]
        self.feed = CameraFeed(node, inputs, placing, self._on_job, self._health.warn)
        self._stage = make_stage(self.feed)
        self._trigger = TriggerService(node) if inputs.on_demand else None
        self._worker: Worker[Job | HandedOn] | None = None
        self._warm = False
        self._compiling.add(self)
        # Whether every frame is wanted, and who else gets each one.
        self.streaming = False
        self.follower: Pipeline | None = None
        threading.Thread(target=self._compile, daemon=True).start()

    def start(self) -> None:
        def max_rate() -> float:
            return 0 if self._trigger else self._settings[Pace].max_rate

        self._worker = Worker(self._work, max_rate, self._health.note_dropped)

    def stop(self) -> None:
        worker, self._worker, self.streaming = self._worker, None, False
        self.follower = None
        self.feed.close()
        if worker:
            worker.stop()
        if self._trigger:
            self._trigger.cancel()

    def tick(self, led: bool = False) -> None:
        """`led`: another pipeline hands its frames on, so the camera is not read twice."""
        # A player takes a subscription to mean that the whole process is ready.
        self._warm = self._warm or not self._compiling
        if not self._warm:
            return
        patience = self._settings[Pace].patience
        self.streaming = self._trigger is None and self._stage.wanted
        if self._trigger.pending if self._trigger else self.streaming and not led:
            self.feed.open(placed=self._stage.wanted_in_3d)
        else:
            self.feed.close()
        self.feed.tick(patience)
        if self._trigger:
            self._trigger.give_up(
                time.monotonic() - patience, lambda: self.feed.why_no_frames(patience)
            )

    def activity(self) -> str:
        if not self._warm:
            return "compiling"
        if self._trigger:
            return "on demand"
        return "running" if self.streaming else "idle, since no output has a subscriber"

    def offer(self, item: Job | HandedOn) -> None:
        self._health.note_input()
        if worker := self._worker:
            worker.offer(item)

    def _on_job(self, job: Job) -> None:
        if self._trigger is None or self._trigger.claims(job):
            self.offer(job)

    # In other threads

    def _compile(self) -> None:
        log, began = self._node.get_logger(), time.monotonic()
        log.info("Compiling kernels, which takes up to a minute the first time")
        try:
            self._stage.warm_up(_synthetic_frame())
        except Exception:
            log.fatal(f"The proposer cannot run: {traceback.format_exc()}")
            self._node.exit_status = BAD_INPUT
        else:
            release_unused()
            log.info(
                f"Kernels compiled in {time.monotonic() - began:.1f} s; ready for frames. "
                "The camera is read while an output has a subscriber."
            )
            self._compiling.discard(self)

    def _work(self, item: Job | HandedOn) -> None:
        try:
            view = self._process(item)
        except Exception as error:  # No frame may end the node.
            cause = str(error) if isinstance(error, InputError) else traceback.format_exc()
            outcome = False, f"Skipped a frame: {cause}"
            self._health.note_rejected(outcome[1])
        else:
            outcome = True, "{}.{:09d}".format(*divmod(view.stamp, NANOSECONDS))
            if view.refusal and self._stage.wanted_in_3d:
                outcome = False, f"No 3D result: {view.refusal}"
        if self._trigger and not isinstance(item, HandedOn):
            self._trigger.finish(item, *outcome)

    def _process(self, item: Job | HandedOn) -> View:
        watch = Stopwatch()
        if isinstance(item, HandedOn):
            view, earlier = item.view, item.proposals
        else:
            view, earlier = self.feed.view(item), None
            if view.refusal:
                self._health.warn(f"No 3D result: {view.refusal}")
        valid_depth = self._check_depth(view.frame)
        watch.lap("decoding")
        proposals = self._stage.propose(view.frame, earlier)
        watch.take_over(proposals.timings)
        try:
            self._stage.publish(view, proposals.at_size(view.size))
        finally:
            # Only now, so that on one core these results do not wait for the follower's.
            if follower := self.follower:
                follower.offer(HandedOn(view, proposals, item.received))
        watch.lap("publishing")
        self._health.note_output(time.monotonic() - item.received, watch.laps, valid_depth)
        return view

    def _check_depth(self, frame: Frame) -> float:
        """Warn of whatever is amiss with it, and return the share that is valid."""
        if frame.depth is None:
            selection = self._settings[Selection]
            if selection.min_depth or selection.max_depth:
                self._health.warn("min_depth and max_depth have no effect without depth")
            return 0.0
        share = float(is_measured(frame.depth[::4, ::4]).mean())
        if not share:
            self._health.warn(
                "The depth image has no valid pixels (all 0, NaN or inf), so colour alone is used"
            )
        return share


class PipelineNode(ManagedNode):
    """A subclass sets `pipeline` in `configure`."""

    pipeline: Pipeline

    def activate(self) -> None:
        self.pipeline.start()

    def tick(self) -> None:
        self.pipeline.tick()

    def deactivate(self) -> None:
        self.pipeline.stop()

    def cleanup(self) -> None:
        with suppress(AttributeError):  # Configuring failed.
            del self.pipeline

    def activity(self) -> tuple[str, Mapping[str, float]]:
        return self.pipeline.activity(), self.pipeline.feed.counts


def _synthetic_frame() -> Frame:
    """Blocks of colour and depth that reach every kernel, for compiling them ahead of real work."""
    blocks = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
    return Frame(blocks, 1 + blocks[..., 0] / 256, Camera(8, 8, 3.5, 2.5)).resized(64, 48)
