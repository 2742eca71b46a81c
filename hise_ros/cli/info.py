"""hise info"""

from __future__ import annotations

import json
import sys
from argparse import Namespace

from hise_ros.cli.options import settings_from
from hise_ros.data.sources.recognise import open_source
from hise_ros.settings.camera import Reading


def run(options: Namespace) -> int:
    source = open_source(options.source, settings_from(options, Reading))
    print(json.dumps({"frames": len(source), "depth": source.has_depth}))
    if source.damage:
        print(f"{options.source}: {source.damage}", file=sys.stderr)
    return int(bool(source.damage))
