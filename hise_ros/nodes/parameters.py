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
from hise_ros.settings.declaring import Group, Setting

Settings = TypeVar("Settings", bound=Group)


class Parameters:
    """`parameters[Group]` gives that group's present values, from any thread."""

    def __init__(self, node: Node, groups: Iterable[type[Group]], **defaults: Any) -> None:
        self._groups: dict[type[Group], Group] = {}
        for group in groups:
            values = {
                setting.name: _declare(
                    node, setting, defaults.get(setting.name, setting.default), group.live
                )
                for setting in group.describe()
            }
            self._groups[group] = _changed(group(), values)
        node.add_on_set_parameters_callback(self._on_set)

    def __getitem__(self, group: type[Settings]) -> Settings:
        return cast(Settings, self._groups[group])

    def _on_set(self, parameters: list[Parameter]) -> SetParametersResult:
        values = {parameter.name: parameter.value for parameter in parameters}
        try:
            self._groups = {kind: _changed(group, values) for kind, group in self._groups.items()}
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)


def _declare(node: Node, setting: Setting, default: Any, live: bool) -> Any:
    # Types are checked by the settings themselves, which accept 1 where ROS would insist on 1.0.
    descriptor = ParameterDescriptor(
        description=setting.about, read_only=not live, dynamic_typing=True
    )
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
    changes = {name: values[name] for name, *_ in group.describe() if name in values}
    return replace(group, **{name: _plain(value) for name, value in changes.items()})


def _plain(value: Any) -> Any:
    return tuple(value) if isinstance(value, list | array) else value
