"""Launch arguments: each launch file's own, those that all share, and the nodes' settings."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node

from hise_ros.settings.declaring import Setting, parse_setting
from hise_ros.settings.nodes import NODE_SETTINGS


class Argument(NamedTuple):
    about: str
    default: str = ""


SHARED = {
    "proposals": Argument("Start proposal_node", "true"),
    "regions": Argument("Start region_node", "false"),
    "rviz": Argument("Start RViz", "false"),
    "namespace": Argument("The namespace for the nodes and their outputs"),
    "params_file": Argument("A parameter file, such as a copy of config/hise.yaml"),
    "use_sim_time": Argument("Use the simulator's clock"),
}


class Given(dict[str, str]):
    """Every argument as it was typed, or its default."""

    def is_true(self, name: str) -> bool:
        return bool(parse_setting(Setting(name, False, "", None, ()), self[name]))

    def parameters(self, node: str) -> dict[str, Any]:
        """Those of a node's settings that were given. The others keep the node's own values."""
        given = (setting for setting in _settings(node) if self[setting.name])
        return {setting.name: parse_setting(setting, self[setting.name]) for setting in given}


def describe(
    own: Mapping[str, Argument], nodes: Iterable[str], start: Callable[[Given], list[Node]]
) -> LaunchDescription:
    """Declare the arguments, and then call `start` with their values."""
    arguments = {**own, **SHARED}
    for node in nodes:
        for setting in _settings(node):
            arguments.setdefault(setting.name, Argument(setting.about))

    def resolve(context: LaunchContext) -> list[Node]:
        return start(Given({name: context.launch_configurations[name] for name in arguments}))

    declarations = (
        DeclareLaunchArgument(name, default_value=argument.default, description=argument.about)
        for name, argument in arguments.items()
    )
    return LaunchDescription([*declarations, OpaqueFunction(function=resolve)])


def _settings(node: str) -> list[Setting]:
    """Without what the player waits for, which follows from what the launch starts."""
    settings = (setting for group in NODE_SETTINGS[node] for setting in group.describe())
    return [setting for setting in settings if not setting.name.startswith("wait_for")]
