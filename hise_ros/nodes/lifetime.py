"""Starting and stopping a node's process."""

from __future__ import annotations

import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any, NoReturn

from hise_ros.errors import InputError
from hise_ros.nodes.fast_dds import large_image_profile
from hise_ros.runtime.memory import reuse_large_blocks
from hise_ros.settings.nodes import BAD_INPUT


def run(factory: str) -> NoReturn:
    """Spin until a signal comes, or until a node sets its `exit_status`.

    factory: "module.name" in this package, which makes a node or a list of nodes.
    """
    # The imports below take seconds, and there is nothing yet to clean up.
    _on_stop_signals(lambda *_: os._exit(0))
    reuse_large_blocks()
    stop = threading.Event()
    try:
        with large_image_profile():
            nodes = _start(factory, stop)
    except Exception as error:  # Whatever it is, a respawn would meet it again.
        print(f"error: {_explain(error)}", file=sys.stderr, flush=True)
        os._exit(BAD_INPUT)
    status = _spin(nodes, stop)
    sys.stdout.flush()
    # A thread that is still compiling cannot be interrupted, so the process does not wait for it.
    os._exit(status)


def _start(factory: str, stop: threading.Event) -> list[Any]:
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    module, name = factory.split(".")
    make = getattr(import_module(f"hise_ros.nodes.{module}"), name)
    _on_stop_signals(lambda *_: stop.set())
    try:
        # rclpy's own handlers would shut the context down under the worker thread's feet.
        rclpy.init(args=_ros_arguments(), signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        hint = " Write every number of a list with a point." if "same type" in str(error) else ""
        raise InputError(f"ROS cannot start: {error}{hint}") from error
    made = make()
    return made if isinstance(made, list) else [made]


def _explain(error: Exception) -> str:
    if isinstance(error, ModuleNotFoundError) and error.name == "rclpy":
        return "the nodes need ROS 2: source its setup file first"
    if isinstance(error, ModuleNotFoundError):
        return f"{error} under {sys.executable}: run hise_ros's scripts/install"
    return str(error) if isinstance(error, InputError) else traceback.format_exc()


def _spin(nodes: list[Any], stop: threading.Event) -> int:
    import rclpy
    from rclpy.executors import SingleThreadedExecutor

    from hise_ros.nodes.managed import ManagedNode

    def goes_on() -> bool:
        return not stop.is_set() and all(node.exit_status is None for node in nodes)

    executor = SingleThreadedExecutor()
    for node in nodes:
        executor.add_node(node)
        if isinstance(node, ManagedNode) and goes_on():
            node.start()
    while goes_on():
        executor.spin_once(timeout_sec=0.1)
    for node in nodes:
        node.stop()
        node.destroy_node()
    rclpy.shutdown()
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
