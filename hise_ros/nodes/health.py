"""Warnings that do not repeat, and /diagnostics."""

from __future__ import annotations

import math
import re
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping

from diagnostic_msgs.msg import DiagnosticStatus
from diagnostic_updater import DiagnosticStatusWrapper, Updater
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

# In seconds: how long before a warning is logged again, and how long it colours the status.
REPEAT_AFTER = 10.0
SHOWN_FOR = 3.0
RATE_WINDOW = 3.0


class Health:
    """Safe to call from any thread. `report` gives the node's state and its own figures."""

    def __init__(self, node: Node, report: Callable[[], tuple[str, Mapping[str, float]]]) -> None:
        self._node, self._report, self._lock = node, report, threading.Lock()
        self._logged: dict[str, float] = {}
        self._problem, self._problem_time = "", -math.inf
        self._inputs: deque[float] = deque(maxlen=1000)
        self._outputs: deque[float] = deque(maxlen=1000)
        self._latest: dict[str, float] = {}
        self._processed = self._dropped = self._rejected = 0
        updater = Updater(node)
        updater.setHardwareID("hise_ros")
        updater.add(node.get_fully_qualified_name(), self._fill_in)
        # Its own timer stands still with simulated time.
        node.destroy_timer(updater.timer)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        node.create_timer(updater.period, updater.update, clock=steady)

    def warn(self, problem: str) -> None:
        """Problems that differ only in their numbers count as the same one."""
        now, kind = time.monotonic(), re.sub(r"[-+\d.]+", "", problem)
        with self._lock:
            self._problem, self._problem_time = problem, now
            self._logged = {
                each: at for each, at in self._logged.items() if now - at < REPEAT_AFTER
            }
            if kind not in self._logged:
                self._logged[kind] = now
                self._node.get_logger().warning(problem)

    def note_input(self) -> None:
        with self._lock:
            self._inputs.append(time.monotonic())

    def note_dropped(self) -> None:
        with self._lock:
            self._dropped += 1

    def note_rejected(self, problem: str) -> None:
        with self._lock:
            self._rejected += 1
        self.warn(problem)

    def note_output(self, delay: float, stages: Mapping[str, float], valid_depth: float) -> None:
        with self._lock:
            self._outputs.append(time.monotonic())
            self._processed += 1
            self._latest = {
                "delay (ms)": 1000 * delay,
                "processing time (ms)": 1000 * sum(stages.values()),
                **{f"{stage} time (ms)": 1000 * seconds for stage, seconds in stages.items()},
                "valid depth (share)": valid_depth,
            }

    def _fill_in(self, status: DiagnosticStatusWrapper) -> DiagnosticStatusWrapper:
        now, (state, figures) = time.monotonic(), self._report()
        with self._lock:
            troubled = now - self._problem_time < SHOWN_FOR
            values = {
                "input rate (Hz)": _rate(self._inputs, now),
                "output rate (Hz)": _rate(self._outputs, now),
                "processed frames": self._processed,
                "dropped frames": self._dropped,
                "rejected frames": self._rejected,
                **figures,
                **self._latest,
            }
        if troubled:
            status.summary(DiagnosticStatus.WARN, self._problem)
        else:
            status.summary(DiagnosticStatus.OK, state)
        for key, value in values.items():
            status.add(key, str(round(value, 3)))
        return status


def _rate(times: deque[float], now: float) -> float:
    recent = [each for each in times if each > now - RATE_WINDOW]
    return (len(recent) - 1) / (now - recent[0]) if len(recent) > 1 else 0.0
