"""hise render"""

from __future__ import annotations

import sys
from argparse import Namespace

from hise_ros.cli import INTERRUPTED
from hise_ros.cli.options import settings_from
from hise_ros.settings.declaring import split_names
from hise_ros.settings.rendering import Rendering


def run(options: Namespace) -> int:
    settings = settings_from(options, Rendering)
    kinds = split_names(" ".join(options.scenes).lower())
    from hise_ros.training.rendering.production import render_folder

    try:
        made = render_folder(
            options.out, settings, kinds, options.textures, options.meshes, options.overwrite
        )
    except KeyboardInterrupt:
        print("hise: interrupted. The same command carries on from here", file=sys.stderr)
        raise SystemExit(INTERRUPTED) from None
    kept = f", and {settings.frames - made} were there already" * (made < settings.frames)
    print(f"Rendered {made} frames into {options.out}{kept}")
    return 0
