"""Starting and stopping a node's process."""

from __future__ import annotations

import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from typing import NoReturn

from hise_ros.errors import InputError

BAD_INPUT = 2


def run(module: str, class_name: str) -> NoReturn:
    """Spin a node until a signal comes, or until it sets its `exit_status`."""
    # The imports below take seconds, and there is nothing yet to clean up.
    _on_stop_signals(lambda *_: os._exit(0))
    if not find_spec("rclpy"):
        sys.exit("error: the nodes need ROS 2: source its setup file first")
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    node_class = getattr(import_module(f"hise_ros.nodes.{module}"), class_name)
    stop = threading.Event()
    _on_stop_signals(lambda *_: stop.set())
    # rclpy's own handlers would shut the context down under the worker thread's feet.
    rclpy.init(args=_ros_arguments(), signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = node_class()
    except InputError as error:
        rclpy.logging.get_logger(f"{module}_node").fatal(str(error))
        status = BAD_INPUT
    else:
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        while not stop.is_set() and node.exit_status is None:
            executor.spin_once(timeout_sec=0.1)
        status = node.exit_status or 0
        node.stop()
        node.destroy_node()
    rclpy.shutdown()
    sys.stdout.flush()
    # A worker that is still compiling cannot be interrupted, so the process does not wait for it.
    os._exit(status)


def _ros_arguments() -> list[str]:
    """ROS refuses to start if it cannot write its log file, so it then logs to the console only."""
    from rclpy.logging import get_logging_directory

    with suppress(OSError, RuntimeError):
        os.makedirs(get_logging_directory(), exist_ok=True)
        if os.access(get_logging_directory(), os.W_OK):
            return sys.argv
    return [*sys.argv, "--ros-args", "--disable-external-lib-logs"]


def _on_stop_signals(handler: Callable[..., object]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)
