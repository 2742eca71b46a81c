"""The ~/trigger service, for robots that look and then act."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from queue import SimpleQueue

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from std_srvs.srv import Trigger

from hise_ros.nodes.input.camera_input import Job


@dataclass(eq=False)
class _Call:
    time: float
    answer: Future
    job: Job | None = None


class TriggerService:
    """Only `finish` may be called from outside the executor's thread."""

    def __init__(self, node: Node) -> None:
        self._calls: list[_Call] = []
        self._finished: SimpleQueue[tuple[Job, bool, str]] = SimpleQueue()
        self._wake = node.create_guard_condition(self._answer_finished)
        # A call awaits its frame, and other callbacks have to run meanwhile.
        node.create_service(
            Trigger, "~/trigger", self._on_call, callback_group=ReentrantCallbackGroup()
        )

    async def _on_call(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        call = _Call(time.monotonic(), Future())
        self._calls.append(call)
        response.success, response.message = await call.answer
        return response

    def claims(self, job: Job) -> bool:
        """Whether this is the first frame to arrive after some call."""
        if any(call.job for call in self._calls):
            return False
        for call in self._calls:
            if call.time <= job.began:
                call.job = job
        return any(call.job for call in self._calls)

    def finish(self, job: Job, success: bool, message: str) -> None:
        self._finished.put((job, success, message))
        self._wake.trigger()

    def give_up(self, before: float, reason: Callable[[], str]) -> None:
        """Fail the calls that were made before this time and have had no frame."""
        if not any(call.job for call in self._calls):
            for call in [call for call in self._calls if call.time < before]:
                self._answer(call, False, reason())

    def _answer_finished(self) -> None:
        while not self._finished.empty():
            job, success, message = self._finished.get()
            for call in [call for call in self._calls if call.job is job]:
                self._answer(call, success, message)

    def _answer(self, call: _Call, success: bool, message: str) -> None:
        self._calls.remove(call)
        call.answer.set_result((success, message))
        # Older executors look at a waiting coroutine only when something wakes them.
        self._wake.trigger()
