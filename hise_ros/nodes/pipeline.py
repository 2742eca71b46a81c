"""What both proposer nodes are: a camera input, a worker, and outputs."""

from __future__ import annotations

import threading
import time
import traceback
from collections.abc import Callable
from typing import Protocol

import cv2
import numpy as np

from hise_ros.camera.assembly import NANOSECONDS, assemble
from hise_ros.errors import InputError
from hise_ros.nodes.input.bursts import BurstWatch
from hise_ros.nodes.input.camera_input import CameraInput, Job
from hise_ros.nodes.input.silence import explain_missing
from hise_ros.nodes.input.transforms import Transforms
from hise_ros.nodes.managed import ManagedNode
from hise_ros.nodes.trigger import TriggerService
from hise_ros.nodes.worker import Worker
from hise_ros.results.serialising import Header
from hise_ros.runtime.stopwatch import Stopwatch
from hise_ros.settings.camera import Inputs
from hise_ros.settings.method import Selection
from hise_ros.settings.nodes import BAD_INPUT, Pace
from hise_ros.vision.frame import Camera, Frame, is_measured

# A larger frame is shrunk as it is decoded. The proposers work at a smaller size anyway.
MAX_PIXELS = 1280 * 1024
TICKS_PER_REPORT = 10


class MissingOutputError(Exception):
    """The frame was good, but not everything that was asked for could be published."""


class Stage(Protocol):
    """What a node does with its frames. It is built on configuring."""

    @property
    def wanted(self) -> bool:
        """Whether anyone reads one of its outputs."""

    def warm_up(self, frame: Frame) -> None:
        """Run everything that has kernels."""

    def process(
        self, header: Header, frame: Frame, size: tuple[int, int], watch: Stopwatch
    ) -> None:
        """Work and publish, in the worker's thread. `size` is that of the colour image."""


class PipelineNode(ManagedNode):
    def __init__(self, name: str, make_stage: Callable[[PipelineNode], Stage]) -> None:
        super().__init__(name)
        self._make_stage = make_stage

    def configure(self) -> None:
        cv2.setNumThreads(1)  # Its own pool would exceed `threads`.
        self.transforms, self._bursts = Transforms(self), BurstWatch(self)
        self._stage = self._make_stage(self)
        self._camera = CameraInput(self, self.settings[Inputs], self.transforms, self._on_job)
        self._trigger = TriggerService(self) if self.settings[Inputs].on_demand else None
        self._warm, self._ticks, self._last_stamp = threading.Event(), 0, 0
        self._listening_since: float | None = None
        self._last_job = 0.0
        threading.Thread(target=self._compile, args=(self._stage, self._warm), daemon=True).start()

    def activate(self) -> None:
        self._worker = Worker(
            self._work, lambda: self.settings[Pace].max_rate, self.health.note_dropped
        )

    def deactivate(self) -> None:
        self._worker.stop()

    def cleanup(self) -> None:
        self.__dict__.pop("_stage", None)

    def activity(self) -> str:
        return (
            "compiling" if not self._warm.is_set() else "on demand" if self._trigger else "running"
        )

    # In other threads

    def _compile(self, stage: Stage, warm: threading.Event) -> None:
        self.get_logger().info("Compiling kernels, which takes up to a minute the first time")
        began = time.monotonic()
        try:
            stage.warm_up(_synthetic_frame())
        except Exception:
            self.get_logger().fatal(f"The proposer cannot run: {traceback.format_exc()}")
            self.exit_status = BAD_INPUT
        else:
            self.get_logger().info(
                f"Kernels compiled in {time.monotonic() - began:.1f} s; ready for frames"
            )
            warm.set()

    def _work(self, job: Job) -> None:
        try:
            self._process(job)
        except MissingOutputError as error:
            outcome = False, str(error)
            self.health.warn(outcome[1])
        except Exception as error:  # No frame may end the node.
            cause = str(error) if isinstance(error, InputError) else traceback.format_exc()
            outcome = False, f"Skipped a frame: {cause}"
            self.health.note_rejected(outcome[1])
        else:
            outcome = True, "{}.{:09d}".format(*divmod(job.capture.stamp, NANOSECONDS))
        if self._trigger:
            self._trigger.finish(job, *outcome)

    def _process(self, job: Job) -> None:
        capture, selection, watch = job.capture, self.settings[Selection], Stopwatch()
        frame, size, doubt = assemble(capture, MAX_PIXELS)
        valid_depth = self._check_depth(frame, doubt, selection)
        watch.lap("decoding")
        self._stage.process(Header(capture.stamp, capture.frame_id), frame, size, watch)
        watch.lap("publishing")
        self.health.note_output(time.monotonic() - job.received, watch.laps, valid_depth)

    def _check_depth(self, frame: Frame, doubt: str, selection: Selection) -> float:
        """Warn of whatever is amiss with it, and return the share that is valid."""
        if doubt:
            self.health.warn(f"The 3D data may be off: {doubt}")
        if frame.depth is None:
            if selection.min_depth or selection.max_depth:
                self.health.warn("min_depth and max_depth have no effect while use_depth is false")
            return 0.0
        share = float(is_measured(frame.depth[::4, ::4]).mean())
        if not share:
            self.health.warn(
                "The depth image has no valid pixels (all 0, NaN or inf), so colour alone is used"
            )
        return share

    # In the executor's thread

    def _on_job(self, job: Job) -> None:
        self._last_job = time.monotonic()
        self.health.note_input()
        self._bursts.note(job.received)
        if job.capture.stamp < self._last_stamp:
            self.transforms.forget()
        self._last_stamp = job.capture.stamp
        if self._trigger.claims(job) if self._trigger else self._wanted:
            self._worker.offer(job)

    def tick(self) -> None:
        now, patience = time.monotonic(), self.settings[Pace].patience
        if self._warm.is_set() and self._listening_since is None:
            # Only now, so that a player can take a subscription to mean that the node is ready.
            self._camera.start()
            self._listening_since = now
        self._camera.refresh()
        self._wanted = self._stage.wanted
        self._ticks += 1
        if self._listening_since is not None and now - self._listening_since > patience:
            if self._trigger:
                self._trigger.give_up(now - patience, self._why_no_frames)
            if now - self._last_job > patience and self._ticks % TICKS_PER_REPORT == 0:
                self.health.warn(self._why_no_frames())
        if self._camera.pairer.clocks_differ and now - self._last_job < patience:
            self.health.warn(self._clock_warning())

    def _why_no_frames(self) -> str:
        pairer = self._camera.pairer
        if missing := self._camera.missing(self.settings[Pace].patience):
            return explain_missing(self, missing)
        if min(pairer.unpaired) < 2:
            return "No frames. Colour and depth arrive, but too rarely."
        pairer.clocks_differ = True
        return f"No frames. {self._clock_warning()}"

    def _clock_warning(self) -> str:
        return (
            f"The colour and depth stamps differ by {abs(self._camera.pairer.offset):.3f} s, "
            "so they are paired by time of arrival."
        )


def _synthetic_frame() -> Frame:
    """Blocks of colour and depth that reach every kernel, for compiling them ahead of real work."""
    blocks = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
    return Frame(blocks, 1 + blocks[..., 0] / 256, Camera(8, 8, 3.5, 2.5)).resized(64, 48)
