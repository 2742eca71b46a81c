"""Telling from its content what kind of source a path is."""

from __future__ import annotations

import logging
from pathlib import Path

from hise_ros.data.sources.bag.source import Bag
from hise_ros.data.sources.base import NoSplitError, Source
from hise_ros.data.sources.folder import Folder
from hise_ros.data.sources.nyu import Nyu
from hise_ros.data.sources.pair import Pair
from hise_ros.data.sources.sunrgbd import SunRgbd
from hise_ros.data.sources.tum import Tum
from hise_ros.errors import InputError
from hise_ros.runtime.files import reading
from hise_ros.settings.camera import Placing, Reading

Kind = type[Tum] | type[Folder] | type[Bag] | type[Nyu] | type[Pair] | type[SunRgbd]
KINDS: tuple[Kind, ...] = (Folder, Tum, Bag, Nyu, Pair, SunRgbd)


def kind_of(path: Path) -> Kind | None:
    return next((kind for kind in KINDS if kind.recognises(path)), None)


def open_source(
    path: str | Path, options: Reading | None = None, placing: Placing | None = None
) -> Source:
    """A frame folder, a bag, NYU-v2's MATLAB file, a SUN or TUM RGB-D folder, or one image."""
    path, options = Path(path).expanduser(), options or Reading()
    with reading(path):
        path.stat()
        if (kind := kind_of(path)) is None:
            raise InputError(
                "this is not a frame folder (with color/ and camera.yaml), a ROS bag, "
                "nyu_depth_v2_labeled.mat, a SUN or TUM RGB-D folder or an image"
            )
    for name, default, *_ in options.describe():
        if getattr(options, name) != default and name not in kind.options:
            error = NoSplitError if name == "split" else InputError
            raise error(f"{path}: {name} does not apply to this kind of source")
    source = kind(path, options, placing or Placing())
    if not len(source):
        raise InputError(
            f"{path}: there are no frames"
            + (f" in its {options.split} split" * bool(options.split))
        )
    if not source.has_depth:
        logging.getLogger(__name__).warning("%s has no depth, so colour alone is used", path)
    return source
