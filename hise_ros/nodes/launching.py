"""What the launch files are made of."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import yaml
from ament_index_python.packages import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from hise_ros.errors import InputError
from hise_ros.settings import NODE_SETTINGS, Reading, Setting, parse_setting

PACKAGE = "hise_ros"
VIEW_FRAME = "hise_view"
VIEW_CLOUD_WIDTH = 320
NODES = {"proposals": "proposal_node", "regions": "region_node"}
TOPIC_ARGUMENTS = {
    "color_topic": "color/image",
    "depth_topic": "depth/image",
    "color_info_topic": "color/camera_info",
    "depth_info_topic": "depth/camera_info",
}

Given = Mapping[str, str]


def camera_launch() -> LaunchDescription:
    """Attach to a running driver."""
    profiles = yaml.safe_load(_config("cameras.yaml").read_text())

    def actions(given: Given) -> list[Node]:
        profile = profiles.get(given["camera"].lower()) if given["camera"] else {}
        if profile is None:
            raise InputError(
                f"camera must be one of {', '.join(profiles)}, not {given['camera']!r}"
            )
        base = (given["camera_namespace"] or profile.get("namespace", "")).strip("/")
        topics = {
            key: "/".join(filter(None, ["/" + base, profile[key]])).replace("//", "/")
            for key in TOPIC_ARGUMENTS
            if key in profile
        }
        topics |= {key: given[key] for key in TOPIC_ARGUMENTS if given[key]}
        return _proposers(given, [(TOPIC_ARGUMENTS[key], topic) for key, topic in topics.items()])

    arguments = {
        "camera": ("", f"The driver: {', '.join(profiles)}"),
        "camera_namespace": ("", "Where the driver's topics are, if not in its usual namespace"),
        **{key: ("", f"The topic for {name}") for key, name in TOPIC_ARGUMENTS.items()},
    }
    return _description(arguments, list(NODES.values()), actions)


def replay_launch(about_source: str, needs_source: bool = True) -> LaunchDescription:
    """Play a source through the nodes. Without RViz, the launch ends when the player does."""

    def actions(given: Given) -> list[Node]:
        source = given["source"] or given["bag"]
        if needs_source and not source:
            raise InputError(f"pass source:=PATH, with {about_source}")
        rviz = _is_true(given, "rviz")
        parameters = _parameters(given, "player_node") | {
            "source": source,
            "wait_for": ",".join(name for name in NODES if _is_true(given, name)),
            "wait_for_viewer": rviz,
        }
        player = _node("player_node", given, parameters, on_exit=_after_player(rviz))
        if source and not _has_depth(source, given):
            given = {**given, "use_depth": "false"}
        return [player, *_proposers(given, [])]

    arguments = {
        "source": ("", f"The frames: {about_source}"),
        "bag": ("", "Another name for source"),
    }
    return _description(arguments, ["player_node", *NODES.values()], actions)


def _has_depth(source: str, given: Given) -> bool:
    from hise_ros.data.sources.recognise import open_source

    typed = [each for each in Reading.describe() if given[each.name]]
    reading = Reading(**{each.name: parse_setting(each, given[each.name]) for each in typed})
    return open_source(source, reading).has_depth


def _description(
    arguments: Mapping[str, tuple[str, str]],
    nodes: list[str],
    actions: Callable[[Given], list[Node]],
) -> LaunchDescription:
    """Every setting of the nodes is an argument too. Left empty, it keeps the node's own value."""
    declared = {
        **arguments,
        "proposals": ("true", "Start proposal_node"),
        "regions": ("false", "Start region_node"),
        "rviz": ("false", "Start RViz"),
        "namespace": ("", "The namespace for the nodes and their outputs"),
        "params_file": ("", "A parameter file, such as a copy of config/hise.yaml"),
        "use_sim_time": ("", "Use the simulator's clock"),
    }
    for node in nodes:
        for name, setting in _settings(node).items():
            declared.setdefault(name, ("", setting.about))

    def resolve(context: LaunchContext) -> list[Node]:
        return actions({name: context.launch_configurations[name] for name in declared})

    declarations = (
        DeclareLaunchArgument(name, default_value=value, description=about)
        for name, (value, about) in declared.items()
    )
    return LaunchDescription([*declarations, OpaqueFunction(function=resolve)])


def _proposers(given: Given, remappings: list[tuple[str, str]]) -> list[Node]:
    started, rviz = [], _is_true(given, "rviz")
    for argument, executable in NODES.items():
        if _is_true(given, argument):
            parameters = _parameters(given, executable)
            if rviz and executable == "proposal_node":
                parameters = {
                    "view_frame": _view_frame(given),
                    "cloud_width": VIEW_CLOUD_WIDTH,
                } | parameters
            started.append(
                _node(executable, given, parameters, remappings=remappings, on_exit=Shutdown())
            )
    if not started:
        raise InputError("proposals and regions are both false, so there is nothing to start")
    if rviz:
        arguments = ["-d", str(_config("hise.rviz")), "-f", _view_frame(given)]
        started.append(
            Node(
                package="rviz2",
                executable="rviz2",
                namespace=given["namespace"],
                arguments=arguments,
                on_exit=Shutdown(),
            )
        )
    return started


def _node(executable: str, given: Given, parameters: dict[str, Any], **options: Any) -> Node:
    # Unwrapped, a string would be read as YAML, and a folder named 2024 would become a number.
    typed = {
        name: ParameterValue(value, value_type=str) if isinstance(value, str) else value
        for name, value in parameters.items()
    }
    files = [given["params_file"]] if given["params_file"] else []
    if files and not Path(files[0]).is_file():
        raise InputError(f"params_file {files[0]} does not exist")
    if given["use_sim_time"]:
        typed["use_sim_time"] = _is_true(given, "use_sim_time")
    return Node(
        package=PACKAGE,
        executable=executable,
        namespace=given["namespace"],
        parameters=[*files, typed] if typed else files,
        output="screen",
        **options,
    )


def _after_player(rviz: bool) -> Callable[..., Any]:
    """RViz stays open on the last frame."""

    def on_exit(event: Any, context: LaunchContext) -> list[Shutdown]:
        if event.returncode and not context.is_shutdown:
            raise RuntimeError("the player reported a failure: see its messages above")
        return [] if rviz else [Shutdown(reason="the source has been played")]

    return on_exit


def _settings(node: str) -> dict[str, Setting]:
    settings = (setting for group in NODE_SETTINGS[node] for setting in group.describe())
    return {each.name: each for each in settings if not each.name.startswith("wait_for")}


def _parameters(given: Given, node: str) -> dict[str, Any]:
    values = {
        name: parse_setting(each, given[name])
        for name, each in _settings(node).items()
        if given[name]
    }
    # region_node has no "fast" preset.
    if node == "region_node" and values.get("preset") == "fast":
        del values["preset"]
    return {
        name: list(value) if isinstance(value, tuple) else value for name, value in values.items()
    }


def _is_true(given: Given, name: str) -> bool:
    return bool(parse_setting(Setting(name, False, "", None, ()), given[name]))


def _view_frame(given: Given) -> str:
    return "/".join(filter(None, [given["namespace"].strip("/"), VIEW_FRAME]))


def _config(name: str) -> Path:
    return Path(get_package_share_directory(PACKAGE)) / "config" / name
