"""Running the `hise` command."""

import json
from pathlib import Path

from hise_ros.cli import main


def hise(*arguments):
    return main(list(map(str, arguments)))


def load(path):
    return json.loads(Path(path).read_text())


def frame_names(path):
    return list(dict.fromkeys(each["image_id"] for each in load(path)))
