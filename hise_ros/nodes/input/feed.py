"""A camera's topics and TF, as jobs for a worker."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from rclpy.node import Node

from hise_ros.camera.assembly import Assembler, Capture
from hise_ros.camera.intake import Intake
from hise_ros.camera.pairing import Pair
from hise_ros.camera.shots import COLOR
from hise_ros.camera.stamps import NANOSECONDS
from hise_ros.camera.transforms import Link, TransformError, TransformTree
from hise_ros.camera.view import View
from hise_ros.nodes.input.camera_stream import CameraStream
from hise_ros.nodes.input.losses import LossLog
from hise_ros.nodes.input.silence import explain_missing
from hise_ros.nodes.input.subscription import MatchedSubscription
from hise_ros.nodes.input.synchroniser import Synchroniser
from hise_ros.nodes.input.transforms import TransformTopics
from hise_ros.settings.camera import Inputs, Placing

# A larger frame is shrunk as it is decoded. The proposers work at a smaller size anyway.
MAX_PIXELS = 1280 * 1024
EXPLAIN_EVERY = 1.0
# TF that comes within the first of these seconds of subscribing was running already. For the
# second after that, frames may be older than all that this node has heard of it.
TF_MATCHING, TF_RUN_UP = 0.7, 3.0


class Job(NamedTuple):
    """A capture, and when the first and the last of its images came, in monotonic seconds."""

    capture: Capture
    began: float
    received: float

    @property
    def stamp(self) -> int:
        return self.capture.stamp


class CameraFeed:
    """Any thread may call `view` and `find`. The rest, and `deliver`, run in the executor's.

    A job is held, with no thread waiting, until its camera info and its pose have come.
    """

    def __init__(
        self,
        node: Node,
        inputs: Inputs,
        placing: Placing,
        deliver: Callable[[Job], None],
        warn: Callable[[str], None],
    ) -> None:
        self._node, self._inputs, self._placing = node, inputs, placing
        self._deliver, self._warn = deliver, warn
        self._tree, self._tree_lock = TransformTree(), threading.Lock()
        self._assemble, self._synchronise = Assembler(inputs), Synchroniser()
        self._losses, self._tf = LossLog(node), TransformTopics(node, self._on_links)
        self._streams = [
            CameraStream(
                node,
                name,
                inputs,
                self._losses,
                partial(self._on_image, index),
                partial(self._on_info, index),
            )
            for index, name in enumerate(("color", "depth") if inputs.use_depth else ("color",))
        ]
        self._is_open = False
        self._opened = self._last_job = time.monotonic()
        self._explained = self._following_since = self._run_up_ends = -math.inf
        self._remarked: set[str] = set()
        self._intake = self._new_intake(None)
        self._refresh()

    @property
    def topics(self) -> tuple[str, str]:
        """Colour's, and depth's or else ""."""
        color, *depth = (stream.images.topic for stream in self._streams)
        return color, "".join(depth)

    @property
    def counts(self) -> dict[str, int]:
        return {"lost frames": self._losses.frames, "unpaired images": self._synchronise.unpaired}

    def open(self, placed: bool = True) -> None:
        """Subscribe to the images, if not done yet. `placed`: jobs are to have poses."""
        self._intake.placing = self._placing if placed else None
        if not self._is_open:
            self._is_open, self._opened = True, time.monotonic()
            self._refresh()

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self._intake.restart()
            self._refresh()

    def tick(self, patience: float) -> None:
        self._refresh()
        self._release(self._intake.pairer.expire(time.monotonic_ns()))
        now = time.monotonic()
        flowing = (each for each in self._streams if now < each.last_heard + EXPLAIN_EVERY)
        self._losses.report(any(stream.sequence.is_bursty for stream in flowing))
        is_due = now > max(self._opened + patience, self._explained + EXPLAIN_EVERY)
        if is_due and self._missing(patience):
            self._explained = now
            self._warn(self.why_no_frames(patience))

    def why_no_frames(self, patience: float) -> str:
        if not (missing := self._missing(patience)):
            return "No frames. Images arrive, but too rarely or too late."
        has_colour = time.monotonic() < self._last_job + patience and "color/image" not in missing
        return f"No {'3D results' if has_colour else 'frames'}. " + explain_missing(
            self._node, missing
        )

    def view(self, job: Job) -> View:
        """Raises InputError only if the colour image is unusable."""
        view = self._assemble(job.capture, MAX_PIXELS)
        for remark in set(view.remarks) - self._remarked:
            self._remarked.add(remark)
            self._node.get_logger().warning(remark)
        return view

    def find(self, target: str, source: str, stamp: int) -> np.ndarray:
        """4x4 from `source` to `target` at a stamp, or with 0 the newest."""
        try:
            with self._tree_lock:
                return self._tree.find(target, source, stamp or None)
        except TransformError as error:
            raise TransformError(
                f"TF has no transform from {source!r} to {target!r}: {error}"
            ) from error

    def _new_intake(self, placing: Placing | None) -> Intake:
        intake = Intake(self.topics, self._inputs, placing, self._tree, self._assemble)
        for index, stream in enumerate(self._streams):
            if stream.info:
                intake.add_info(index, stream.info)
        return intake

    def _refresh(self) -> None:
        moved = [stream.refresh(self._is_open) for stream in self._streams]
        if any(moved):
            # What is queued came from another topic, and belongs to other camera info.
            self._intake = self._new_intake(self._intake.placing)
        intake = self._intake
        for index, stream in enumerate(self._streams):
            intake.expected.infos[index] = stream.infos.publishers > 0
        if self._is_open and (intake.placing or intake.lacks_depth_link):
            if not self._tf.is_following:
                self._tf.follow()
                self._following_since = time.monotonic()
            intake.expected.moving_links = self._tf.is_offered
        elif self._tf.is_following:
            self._tf.stop()
            with self._tree_lock:
                self._tree.forget_links_past(0)

    def _missing(self, patience: float) -> dict[str, MatchedSubscription]:
        """Silent images and absent camera info or, while closed, images that nothing publishes."""
        recent = time.monotonic() - patience
        missing = {
            f"{stream.name}/image": stream.images
            for stream in self._streams
            if (
                stream.last_heard < recent
                if self._is_open
                else not self._node.count_publishers(stream.images.topic)
            )
        }
        if self._inputs.use_depth and (self._is_open or missing) and not self._intake.is_calibrated:
            missing["color/camera_info"] = self._streams[COLOR].infos
        return missing

    def _on_image(self, stream: int, message: Any, arrived: int) -> None:
        with self._tree_lock:
            pairs = self._intake.add_image(stream, message, arrived)
        self._release(pairs)

    def _on_info(self, stream: int, message: Any) -> None:
        self._intake.add_info(stream, message)
        self._release([])

    def _on_links(self, links: list[Link]) -> None:
        with self._tree_lock:
            self._tree.add(links)
        if time.monotonic() < self._following_since + TF_MATCHING and any(
            each.stamp for each in links
        ):
            self._run_up_ends = self._following_since + TF_RUN_UP
        self._release([])

    def _release(self, pairs: list[Pair]) -> None:
        self._intake.hold(self._synchronise(pairs))
        for capture in self._intake.take(time.monotonic_ns()):
            now = time.monotonic()
            if capture.location.precedes_tf and now < self._run_up_ends:
                continue
            shots = capture.pair.color, capture.pair.depth
            times = [shot.arrived / NANOSECONDS for shot in shots if shot]
            self._last_job = now
            if (clocks := self._intake.pairer.clocks).differ:
                self._warn(
                    f"The colour and depth stamps differ by {abs(clocks.offset) / NANOSECONDS:.3f}"
                    " s, so they are paired by time of arrival."
                )
            self._deliver(Job(capture, min(times), max(times)))
