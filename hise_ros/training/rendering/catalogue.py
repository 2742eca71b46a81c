"""Which scene a seed and a number stand for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from hise_ros.errors import InputError
from hise_ros.settings.rendering import SCENE_SHARES
from hise_ros.training.rendering.layouts import Layout
from hise_ros.training.rendering.meshes import Shape
from hise_ros.training.rendering.painting import Painter
from hise_ros.training.rendering.scene import Scene


def make_scene(
    kind: str,
    seed: int = 0,
    number: int = 0,
    photos: Sequence[Path] = (),
    parts: Sequence[Callable[[Painter], Shape]] = (),
) -> Scene:
    """The same arguments always give the same scene."""
    _check_kind(kind)
    layout = Layout(Painter(photos, seed, number), parts)
    getattr(layout, kind)()
    return layout.scene


def rota(kinds: Sequence[str]) -> list[str]:
    """The kinds in their shares, spread so that any run of scenes is a fair mix."""
    for kind in kinds:
        _check_kind(kind)
    turns = [
        ((turn + 0.5) / share, kind)
        for kind, share in SCENE_SHARES.items()
        if kind in kinds
        for turn in range(share)
    ]
    return [kind for _, kind in sorted(turns)]


def _check_kind(kind: str) -> None:
    if kind not in SCENE_SHARES:
        raise InputError(
            f"the kind of scene must be one of {', '.join(SCENE_SHARES)}, not {kind!r}"
        )
