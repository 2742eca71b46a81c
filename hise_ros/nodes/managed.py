"""The base of the managed (lifecycle) nodes."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Mapping
from functools import partial

from lifecycle_msgs.srv import ChangeState
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from hise_ros.errors import InputError
from hise_ros.nodes.health import Health
from hise_ros.nodes.parameters import Parameters
from hise_ros.runtime.memory import release_unused
from hise_ros.settings.nodes import BAD_INPUT, NODE_DEFAULTS, NODE_SETTINGS, Startup

TICK = 0.1


class ManagedNode(LifecycleNode):
    """A subclass overrides `configure`, `activate`, `tick`, `deactivate` and `cleanup`.

    An InputError fails the transition with its message. Every publisher, subscription, service,
    timer and guard that was made since `configure` began is destroyed after `cleanup`.
    """

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.exit_status: int | None = None
        self.active = False
        self.settings = Parameters(self, NODE_SETTINGS[name], **NODE_DEFAULTS.get(name, {}))
        self.settings.locked = False
        self.health = Health(self, self._report)
        # Simulated time may stand still, and that is when the log is needed most.
        self.create_timer(TICK, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))
        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = partial(_refusing_impossible, service.callback)
        self._lasting = set(self._entities())
        self._configured_with: list[object] | None = None

    def configure(self) -> None:
        """Load and build."""

    def activate(self) -> None:
        """Start to listen and to work."""

    def tick(self) -> None:
        """Called ten times a second while active."""

    def deactivate(self) -> None:
        """Stop, and publish nothing more."""

    def cleanup(self) -> None:
        """Let go of what `configure` made. Also called when that failed half way."""

    def activity(self) -> tuple[str, Mapping[str, float]]:
        """For /diagnostics: what the active node is doing, and any figures of its own."""
        return "running", {}

    def start(self) -> None:
        """Without a manager nobody would try again, so a failure ends the process."""
        if self.settings[Startup].autostart:
            for trigger in (self.trigger_configure, self.trigger_activate):
                if trigger() != TransitionCallbackReturn.SUCCESS:
                    self.exit_status = BAD_INPUT
                    return

    def stop(self) -> None:
        if self.active:
            self._deactivate()
        if self._configured_with is not None:
            self._clean_up()

    def on_configure(self, _: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt(self._configure)

    def on_activate(self, _: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt(self._activate)

    def on_deactivate(self, _: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt(self._deactivate)

    def on_cleanup(self, _: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt(self._clean_up)

    def on_shutdown(self, _: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt(self.stop)

    def on_error(self, _: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt(self.stop)

    def _attempt(self, transition: Callable[[], None]) -> TransitionCallbackReturn:
        try:
            transition()
        except InputError as error:
            self.get_logger().fatal(str(error))
            return TransitionCallbackReturn.FAILURE
        except Exception:  # rclpy would swallow it without a word.
            self.get_logger().fatal(traceback.format_exc())
            return TransitionCallbackReturn.ERROR
        return TransitionCallbackReturn.SUCCESS

    def _configure(self) -> None:
        self._configured_with = self.settings.not_live()
        try:
            self.configure()
        except InputError:
            self._clean_up()
            raise

    def _activate(self) -> None:
        if self._configured_with != self.settings.not_live():
            self.stop()
            self._configure()
        self.activate()
        self.active = self.settings.locked = True

    def _deactivate(self) -> None:
        self.active = self.settings.locked = False
        self.deactivate()

    def _clean_up(self) -> None:
        self._configured_with = None
        self.cleanup()
        for entity, destroy in self._entities().items():
            # /clock belongs to rclpy, and appears whenever use_sim_time is set.
            if entity not in self._lasting and getattr(entity, "topic_name", "") != "/clock":
                destroy(entity)
        release_unused()

    def _entities(self) -> dict[object, Callable[[object], bool]]:
        kinds = (
            (self.subscriptions, self.destroy_subscription),
            (self.publishers, self.destroy_publisher),
            (self.services, self.destroy_service),
            (self.timers, self.destroy_timer),
            (self.guards, self.destroy_guard_condition),
        )
        return {entity: destroy for entities, destroy in kinds for entity in entities}

    def _tick(self) -> None:
        if self.active:
            self.tick()

    def _report(self) -> tuple[str, Mapping[str, float]]:
        if self.active:
            return self.activity()
        return "unconfigured" if self._configured_with is None else "inactive", {}


def _refusing_impossible(
    change_state: Callable[[ChangeState.Request, ChangeState.Response], ChangeState.Response],
    request: ChangeState.Request,
    response: ChangeState.Response,
) -> ChangeState.Response:
    """rclpy raises on a transition that the present state lacks, which would end the process."""
    try:
        return change_state(request, response)
    except RuntimeError:
        response.success = False
        return response
