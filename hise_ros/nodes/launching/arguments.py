"""Launch arguments: each launch file's own, those that all share, and the nodes' settings."""

from __future__ import annotations

import inspect
import json
import traceback
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    LogInfo,
    OpaqueFunction,
)
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions

from hise_ros.settings.declaring import Setting, parse_setting
from hise_ros.settings.nodes import declared_settings


class Argument(NamedTuple):
    about: str
    default: str = ""


SHARED = {
    "proposals": Argument("Start proposal_node", "true"),
    "regions": Argument("Start region_node", "false"),
    "object_map": Argument("Start map_node. Naming an object_map_file does so too", "false"),
    "rviz": Argument("Start RViz", "false"),
    "namespace": Argument("The namespace for the nodes and their outputs"),
    "params_file": Argument("A parameter file, such as a copy of config/hise.yaml"),
    "use_sim_time": Argument("Use the simulator's clock; a parent launch's value is inherited"),
}
# These mean the same in every launch file.
INHERITED = {"use_sim_time"}


class Given(dict[str, str]):
    """Every argument as it was typed, or its default. A setting that was not given is empty."""

    # What a parent launch has pushed, such as "/robot", or else "/".
    root = "/"

    def is_true(self, name: str) -> bool:
        return bool(parse_setting(Setting(name, False, "", None, ()), self[name]))

    @property
    def has_map(self) -> bool:
        return self.is_true("object_map") or bool(self["object_map_file"])

    def parameters(self, node: str) -> dict[str, Any]:
        """Those of a node's settings that were given. The others keep the node's own values."""
        given = (setting for setting in _settings(node) if self[setting.name])
        return {setting.name: parse_setting(setting, self[setting.name]) for setting in given}


def describe(
    own: Mapping[str, Argument], nodes: Iterable[str], start: Callable[[Given], list[Action]]
) -> LaunchDescription:
    """Declare the arguments, and call `start` with the values that were passed to this file.

    Launch configurations are global, and `model` or `rate` mean other things on a robot. So the
    parent's are not read, and the defaults here do not reach it.
    """
    arguments, settings = {**own, **SHARED}, _setting_arguments(nodes)

    def resolve(context: LaunchContext) -> list[Action]:
        values = context.launch_configurations
        given = Given(dict.fromkeys(settings, ""))
        given.update({name: argument.default for name, argument in arguments.items()})
        known = given.keys() & values.keys()
        passed = known & (_passed_to_this_file(context) | INHERITED)
        given.update({name: values[name] for name in passed if values[name]})
        given.root = "/" + (values.get("ros_namespace") or "").strip("/")
        actions = start(given)
        if ignored := ", ".join(sorted(name for name in known - passed if values[name])):
            actions.append(LogInfo(msg=f"Not passed to hise_ros, so it ignores them: {ignored}"))
        return actions

    declarations = (
        DeclareLaunchArgument(name, default_value=argument.default, description=argument.about)
        for name, argument in (arguments | settings | arguments).items()
    )
    return LaunchDescription([GroupAction([OpaqueFunction(function=resolve), *declarations])])


def _passed_to_this_file(context: LaunchContext) -> set[str]:
    """The names on the command line of `ros2 launch`, or in the action that includes this file.

    The context does not record them. But that action is being visited, so it is on the stack.
    """
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        for value in frame.f_locals.values():
            if isinstance(value, IncludeLaunchDescription):
                return {
                    perform_substitutions(context, normalize_to_list_of_substitutions(name))
                    for name, _ in value.launch_arguments
                }
    return set(context.launch_configurations)


def _setting_arguments(nodes: Iterable[str]) -> dict[str, Argument]:
    """For --show-args, with the default of the first node that has the setting."""
    arguments: dict[str, Argument] = {}
    for node in nodes:
        for name, value, about, _, choices in _settings(node):
            default = value if isinstance(value, str) else json.dumps(value)
            if name not in arguments:
                options = f" ({', '.join(filter(None, choices))})" if choices else ""
                arguments[name] = Argument(about + options, default)
            elif default != (first := arguments[name]).default:
                arguments[name] = first._replace(about=f"{first.about} ({node}: {default})")
    return arguments


def _settings(node: str) -> list[Setting]:
    """Without what the player waits for, which follows from what the launch starts."""
    return [each for _, each in declared_settings(node) if not each.name.startswith("wait_for")]
