"""Settings as ROS parameters."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar, cast

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.exceptions import ParameterException
from rclpy.node import Node
from rclpy.parameter import Parameter

from hise_ros.errors import InputError
from hise_ros.settings.declaring import Group, Setting, parse_setting

Settings = TypeVar("Settings", bound=Group)


class Parameters:
    """`parameters[Group]` gives that group's present values, from any thread.

    While `locked`, only the live groups can be changed.
    """

    def __init__(self, node: Node, groups: Iterable[type[Group]], **defaults: Any) -> None:
        self._groups: dict[type[Group], Group] = {}
        self.locked = True
        for group in groups:
            values = {
                setting.name: _declare(node, setting, defaults.get(setting.name, setting.default))
                for setting in group.describe()
            }
            self._groups[group] = _changed(group(), values)
        node.add_on_set_parameters_callback(self._on_set)

    def __getitem__(self, group: type[Settings]) -> Settings:
        return cast(Settings, self._groups[group])

    def not_live(self) -> list[object]:
        return [group for group in self._groups.values() if not group.live]

    def _on_set(self, parameters: list[Parameter]) -> SetParametersResult:
        values = {parameter.name: parameter.value for parameter in parameters}
        try:
            groups = {kind: _changed(group, values) for kind, group in self._groups.items()}
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        if self.locked and any(group not in groups.values() for group in self.not_live()):
            reason = f"{', '.join(values)} is read-only while the node is active"
            return SetParametersResult(successful=False, reason=reason)
        self._groups = groups
        return SetParametersResult(successful=True)


def _declare(node: Node, setting: Setting, default: Any) -> Any:
    # Types are checked by the settings themselves, which accept 1 where ROS would insist on 1.0.
    descriptor = ParameterDescriptor(description=setting.about, dynamic_typing=True)
    if setting.choices:
        descriptor.additional_constraints = "one of " + ", ".join(map(repr, setting.choices))
    if setting.limits and isinstance(default, int):
        low, high = map(int, setting.limits)
        descriptor.integer_range = [IntegerRange(from_value=low, to_value=high)]
    elif setting.limits:
        low_float, high_float = map(float, setting.limits)
        descriptor.floating_point_range = [
            FloatingPointRange(from_value=low_float, to_value=high_float)
        ]
    try:
        value = node.declare_parameter(
            setting.name, list(default) if isinstance(default, tuple) else default, descriptor
        ).value
    except ParameterException as error:
        raise InputError(f"{setting.name}: {error}") from error
    return default if value is None else value


def _changed(group: Group, values: Mapping[str, Any]) -> Group:
    given = (setting for setting in group.describe() if setting.name in values)
    return replace(group, **{each.name: _plain(each, values[each.name]) for each in given})


def _plain(setting: Setting, value: Any) -> Any:
    # `ros2 param set` sends a list that mixes integers and floats as text.
    if isinstance(value, str) and isinstance(setting.default, tuple):
        return parse_setting(setting, value)
    return tuple(value) if isinstance(value, list | array) else value
