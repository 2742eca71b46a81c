"""hise render"""

from __future__ import annotations

from argparse import Namespace

from hise_ros.cli.options import settings_from
from hise_ros.settings.rendering import Rendering
from hise_ros.training.rendering.folder import render_folder


def run(options: Namespace) -> int:
    photos = sorted(options.textures.iterdir()) if options.textures else []
    render_folder(options.out, settings_from(options, Rendering), options.scenes, photos)
    return 0
