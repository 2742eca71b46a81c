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
from typing import Any, NoReturn

from hise_ros.errors import InputError
from hise_ros.settings.nodes import BAD_INPUT


def run(factory: str) -> NoReturn:
    """Spin until a signal comes, or until a node sets its `exit_status`.

    factory: "module.name" in this package, which makes a node or a list of nodes.
    """
    # The imports below take seconds, and there is nothing yet to clean up.
    _on_stop_signals(lambda *_: os._exit(0))
    if not find_spec("rclpy"):
        sys.exit("error: the nodes need ROS 2: source its setup file first")
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    module, name = factory.split(".")
    make = getattr(import_module(f"hise_ros.nodes.{module}"), name)
    stop = threading.Event()
    _on_stop_signals(lambda *_: stop.set())
    # rclpy's own handlers would shut the context down under the worker thread's feet.
    rclpy.init(args=_ros_arguments(), signal_handler_options=SignalHandlerOptions.NO)
    try:
        made = make()
    except InputError as error:
        rclpy.logging.get_logger(f"{module}_node").fatal(str(error))
        status = BAD_INPUT
    else:
        status = _spin(made if isinstance(made, list) else [made], stop)
    rclpy.shutdown()
    sys.stdout.flush()
    # A thread that is still compiling cannot be interrupted, so the process does not wait for it.
    os._exit(status)


def _spin(nodes: list[Any], stop: threading.Event) -> int:
    from rclpy.executors import SingleThreadedExecutor

    from hise_ros.nodes.managed import ManagedNode

    executor = SingleThreadedExecutor()
    for node in nodes:
        executor.add_node(node)
        if isinstance(node, ManagedNode):
            node.start()
    while not stop.is_set() and all(node.exit_status is None for node in nodes):
        executor.spin_once(timeout_sec=0.1)
    for node in nodes:
        node.stop()
        node.destroy_node()
    return max(node.exit_status or 0 for node in nodes)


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
