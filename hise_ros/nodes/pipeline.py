"""What both proposer nodes are: a camera input, a worker, and outputs."""

from __future__ import annotations

import threading
import time
import traceback
from collections.abc import Callable

import cv2
import numpy as np
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from hise_ros.camera.assembly import NANOSECONDS, assemble
from hise_ros.errors import InputError
from hise_ros.nodes.health import Health
from hise_ros.nodes.input.bursts import BurstWatch
from hise_ros.nodes.input.camera_input import CameraInput, Job
from hise_ros.nodes.input.silence import explain_missing
from hise_ros.nodes.input.transforms import Transforms
from hise_ros.nodes.output.outputs import Outputs
from hise_ros.nodes.parameters import Parameters
from hise_ros.nodes.trigger import TriggerService
from hise_ros.nodes.worker import Worker
from hise_ros.results.serialising import Header
from hise_ros.results.topics import Result, result_topics
from hise_ros.runtime.stopwatch import Stopwatch
from hise_ros.settings.camera import Inputs
from hise_ros.settings.method import Selection
from hise_ros.settings.nodes import NODE_DEFAULTS, NODE_SETTINGS, Pace
from hise_ros.vision.filtering import Propose, propose_selected
from hise_ros.vision.frame import Camera, Frame, is_measured

# A larger frame is shrunk as it is decoded. The proposers work at a smaller size anyway.
MAX_PIXELS = 1280 * 1024
TICK = 0.1
TICKS_PER_REPORT = 10


class MissingOutputError(Exception):
    """The frame was good, but not everything that was asked for could be published."""


class PipelineNode(Node):
    """A subclass calls `start` once it is ready, and may extend `warm_up` and `publish`."""

    def __init__(self, name: str, topic: str) -> None:
        super().__init__(name)
        self.exit_status: int | None = None
        self.settings = Parameters(self, NODE_SETTINGS[name], **NODE_DEFAULTS.get(name, {}))
        self.health, self.transforms = Health(self), Transforms(self)
        self._bursts = BurstWatch(self)
        self._outputs = Outputs(self, result_topics(topic))
        self._camera = CameraInput(self, self.settings[Inputs], self.transforms, self._on_job)
        self._trigger = TriggerService(self) if self.settings[Inputs].on_demand else None
        self._warm, self._ticks, self._last_stamp = False, 0, 0
        self._listening_since: float | None = None
        self._last_job = 0.0

    def start(self, proposer_with: Callable[[int], Propose], threads: int) -> None:
        """A lone frame gets all the threads. If the next comes before it is done, they overlap.

        Two frames on half the threads each take longer, but leave no core idle.
        """
        cv2.setNumThreads(1)  # Its own pool would exceed `threads`.
        self._propose_alone = proposer_with(threads)
        self._propose_beside = proposer_with(threads // 2) if threads > 1 else self._propose_alone
        self._worker = Worker(self._work, self._min_period, lanes=min(threads, 2))
        threading.Thread(target=self._compile, daemon=True).start()
        # Simulated time may stand still, and that is when the log is needed most.
        self.create_timer(TICK, self.tick, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def stop(self) -> None:
        self._worker.stop()

    def warm_up(self, result: Result) -> None:
        """Run whatever else has kernels."""

    def publish(self, result: Result) -> None:
        self._outputs.publish(result)

    # In the worker's threads

    def _compile(self) -> None:
        self.get_logger().info("Compiling kernels, which takes up to a minute the first time")
        began, frame = time.monotonic(), _synthetic_frame()
        try:
            self._propose_beside(frame, 100)
            self.warm_up(Result(Header(0, ""), frame, self._propose_alone(frame, 100)))
        except Exception:
            self.get_logger().fatal(f"The proposer cannot run: {traceback.format_exc()}")
            self.exit_status = 1
        else:
            self.get_logger().info(
                f"Kernels compiled in {time.monotonic() - began:.1f} s; ready for frames"
            )
            self._warm = True

    def _work(self, job: Job, earlier_done: threading.Event) -> None:
        try:
            self._process(job, earlier_done)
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

    def _process(self, job: Job, earlier_done: threading.Event) -> None:
        capture, selection, watch = job.capture, self.settings[Selection], Stopwatch()
        frame, size, doubt = assemble(capture, MAX_PIXELS)
        valid_depth = self._check_depth(frame, doubt, selection)
        watch.lap("decoding")
        propose = self._propose_alone if earlier_done.is_set() else self._propose_beside
        proposals = propose_selected(propose, frame, selection).at_size(size)
        earlier_done.wait()
        watch.take_over(proposals.timings)
        self.publish(Result(Header(capture.stamp, capture.frame_id), frame, proposals))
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

    def _min_period(self) -> float:
        rate = self.settings[Pace].max_rate
        return 1 / rate if rate else 0.0

    # In the executor's thread

    def _on_job(self, job: Job) -> None:
        self._last_job = time.monotonic()
        self.health.note_input()
        self._bursts.note(job.received)
        if job.capture.stamp < self._last_stamp:
            self.transforms.forget()
        self._last_stamp = job.capture.stamp
        if self._trigger is None or self._trigger.claims(job):
            self._worker.offer(job)

    def tick(self) -> None:
        now, patience = time.monotonic(), self.settings[Pace].patience
        if self._warm and self._listening_since is None:
            # Only now, so that a player can take a subscription to mean that the node is ready.
            self._camera.start()
            self._listening_since = now
        self._camera.refresh()
        self._ticks += 1
        if self._listening_since is not None and now - self._listening_since > patience:
            if self._trigger:
                self._trigger.give_up(now - patience, self._why_no_frames)
            if now - self._last_job > patience and self._ticks % TICKS_PER_REPORT == 0:
                self.health.warn(self._why_no_frames())
        if self._ticks % TICKS_PER_REPORT == 0:
            if self._camera.pairer.clocks_differ and now - self._last_job < patience:
                self.health.warn(self._clock_warning())
            state = "compiling" if not self._warm else "on demand" if self._trigger else "running"
            self.health.publish(state, self._worker.dropped)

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
