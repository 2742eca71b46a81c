"""The ~/trigger service, for robots that look and then act."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from queue import SimpleQueue

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from std_srvs.srv import Trigger

from hise_ros.camera.stamps import nanoseconds
from hise_ros.nodes.input.feed import Job
from hise_ros.nodes.managed import ManagedNode
from hise_ros.settings.camera import Inputs

# A stamp that is older than this on arrival comes from a clock other than the node's.
MAX_LATENCY = nanoseconds(10)
# The camera is read for this many seconds after a call, so that the next is answered sooner.
LINGER = 2.0
NOT_ACTIVE = "The node is not active"


@dataclass(eq=False)
class _Call:
    """time: in monotonic seconds. stamp: the same on the node's clock."""

    time: float
    stamp: int
    answer: Future
    job: Job | None = None


class TriggerService:
    """Only `finish` may be called from outside the executor's thread."""

    def __init__(self, node: ManagedNode) -> None:
        self._node, self._last_answer, self._last_frame = node, -math.inf, -math.inf
        self._calls: list[_Call] = []
        self._finished: SimpleQueue[tuple[Job, bool, str]] = SimpleQueue()
        self._wake = node.create_guard_condition(self._answer_finished)
        # A call awaits its frame, and other callbacks have to run meanwhile.
        node.create_service(
            Trigger, "~/trigger", self._on_call, callback_group=ReentrantCallbackGroup()
        )

    @property
    def pending(self) -> bool:
        """Whether the camera is to be read."""
        return bool(self._calls) or time.monotonic() < self._last_answer + LINGER

    async def _on_call(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if not self._node.active:
            response.message = NOT_ACTIVE
            return response
        call = _Call(time.monotonic(), self._node.get_clock().now().nanoseconds, Future())
        self._calls.append(call)
        response.success, response.message = await call.answer
        return response

    def claims(self, job: Job) -> bool:
        """Whether this is the first frame to be taken after some call."""
        self._last_frame = time.monotonic()
        if any(call.job for call in self._calls):
            return False
        for call in self._calls:
            if self._follows(job, call):
                call.job = job
        return any(call.job for call in self._calls)

    def _follows(self, job: Job, call: _Call) -> bool:
        if job.began < call.time + self._node.settings[Inputs].camera_latency:
            return False
        shots = job.capture.pair.color, job.capture.pair.depth
        stamps = [shot.stamp for shot in shots if shot and shot.is_timed]
        # A call that has waited this long was made before the clock was set back.
        is_outdated = nanoseconds(job.began - call.time) > MAX_LATENCY
        return is_outdated or not any(0 < call.stamp - stamp < MAX_LATENCY for stamp in stamps)

    def finish(self, job: Job, success: bool, message: str) -> None:
        self._finished.put((job, success, message))
        self._wake.trigger()

    def give_up(self, before: float, reason: Callable[[], str]) -> None:
        """Fail the calls that were made before this time, if no frame has come since."""
        if self._last_frame < before and not any(call.job for call in self._calls):
            for call in [call for call in self._calls if call.time < before]:
                self._answer(call, False, reason())

    def cancel(self) -> None:
        for call in list(self._calls):
            self._answer(call, False, NOT_ACTIVE)

    def _answer_finished(self) -> None:
        while not self._finished.empty():
            job, success, message = self._finished.get()
            for call in [call for call in self._calls if call.job is job]:
                self._answer(call, success, message)

    def _answer(self, call: _Call, success: bool, message: str) -> None:
        self._calls.remove(call)
        self._last_answer = time.monotonic()
        call.answer.set_result((success, message))
        # Older executors look at a waiting coroutine only when something wakes them.
        self._wake.trigger()
