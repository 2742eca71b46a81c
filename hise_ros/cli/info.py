"""hise info"""

from __future__ import annotations

import json
from argparse import Namespace

from hise_ros.cli.options import settings_from
from hise_ros.data.sources.recognise import open_source
from hise_ros.settings.camera import Reading


def run(options: Namespace) -> int:
    source = open_source(options.source, settings_from(options, Reading))
    print(json.dumps({"frames": len(source), "depth": source.has_depth}))
    return 0
