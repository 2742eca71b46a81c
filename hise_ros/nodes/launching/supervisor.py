"""Keeping a launch's own processes alive, without ever ending anyone else's."""

from __future__ import annotations

from typing import Any

from launch import Action, Event, EventHandler, LaunchContext
from launch.actions import EmitEvent, OpaqueFunction, RegisterEventHandler
from launch.event_handlers import OnShutdown
from launch.events.process import ProcessExited, ShutdownProcess
from launch_ros.actions import Node

from hise_ros.settings.nodes import BAD_INPUT

RESPAWN_DELAY = 2.0


class _Failed(Event):
    name = "hise_ros.Failed"


class Supervisor:
    def __init__(self) -> None:
        self.processes: list[Node] = []
        self.has_given_up = False

    def add(self, **options: Any) -> None:
        """A process that is started once. The options are `Node`'s."""
        self.processes.append(Node(**options))

    def add_respawning(self, **options: Any) -> None:
        """A process that returns whenever it ends, unless it says that it cannot start."""
        self.add(respawn=True, respawn_delay=RESPAWN_DELAY, on_exit=self._after_exit, **options)

    def give_up(self, process: str) -> list[Action]:
        """End these processes. If nothing else runs, the launch then ends with a failure status."""
        self.has_given_up = True

        def fail(_: LaunchContext) -> None:
            raise RuntimeError(f"{process} failed: see its messages above")

        # Only an exception sets the status. One raised at shutdown would skip the other handlers.
        def on_shutdown(event: Any, _: LaunchContext) -> list[Action]:
            return [EmitEvent(event=_Failed())] if event.reason == "idle" else []

        failure = EventHandler(
            matcher=lambda event: isinstance(event, _Failed), entities=OpaqueFunction(function=fail)
        )
        return [
            RegisterEventHandler(failure),
            RegisterEventHandler(OnShutdown(on_shutdown=on_shutdown)),
            EmitEvent(event=ShutdownProcess(process_matcher=self.processes.__contains__)),
        ]

    def _after_exit(self, event: ProcessExited, _: LaunchContext) -> list[Action]:
        return self.give_up(event.process_name) if event.returncode == BAD_INPUT else []
