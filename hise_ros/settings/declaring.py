"""How settings are declared, checked and parsed."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, ClassVar, NamedTuple

from hise_ros.errors import InputError

_KIND_NAMES = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    tuple: "a list of numbers",
}


class Setting(NamedTuple):
    name: str
    default: Any
    about: str
    limits: tuple[float, float] | None
    choices: tuple[str, ...]


def setting(
    default: Any, about: str, limits: tuple[float, float] | None = None, *choices: str
) -> Any:
    return field(default=default, metadata={"about": about, "limits": limits, "choices": choices})


def _is_kind(value: Any, kind: type) -> bool:
    if kind is tuple:
        return isinstance(value, tuple | list) and all(_is_kind(each, float) for each in value)
    if kind in (int, float):
        return isinstance(value, Integral if kind is int else Real) and not isinstance(value, bool)
    return isinstance(value, kind)


@dataclass(frozen=True)
class Group:
    """Related settings, checked when they are made. A node can change `live` ones as it runs."""

    title: ClassVar[str]
    live: ClassVar[bool] = False

    @classmethod
    def describe(cls) -> list[Setting]:
        return [Setting(each.name, each.default, **each.metadata) for each in fields(cls)]

    def __post_init__(self) -> None:
        for name, default, _, limits, choices in self.describe():
            value = getattr(self, name)
            if choices and value not in choices:
                raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
            if not _is_kind(value, type(default)) or (
                limits and not limits[0] <= value <= limits[1]
            ):
                span = f" from {limits[0]:g} to {limits[1]:g}" if limits else ""
                raise InputError(
                    f"{name} must be {_KIND_NAMES[type(default)]}{span}, not {value!r}"
                )

    def _check_order(self, low: str, high: str) -> None:
        """An upper limit of 0 stands for none."""
        if 0 < getattr(self, high) <= getattr(self, low):
            raise InputError(
                f"{low} ({getattr(self, low):g}) must be below {high} ({getattr(self, high):g})"
            )


_TRUTH_VALUES = {"true": True, "1": True, "false": False, "0": False}


def parse_setting(declared: Setting, text: str) -> Any:
    """A value as typed on a command line."""
    kind = type(declared.default)
    try:
        if kind is tuple:
            return tuple(map(float, split_names(text.strip("[]() "))))
        return _TRUTH_VALUES[text.lower()] if kind is bool else kind(text)
    except (KeyError, ValueError):
        raise InputError(f"{declared.name} must be {_KIND_NAMES[kind]}, not {text!r}") from None


def split_names(text: str) -> list[str]:
    return text.replace(",", " ").split()
