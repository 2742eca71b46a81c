"""What a frame folder says about the quality of its own labels."""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path

from hise_ros.errors import InputError
from hise_ros.runtime.files import child, read_text

QUALITY_FILE = "instance_quality.tsv"


def merged_instances(folder: Path) -> defaultdict[str, set[int]]:
    """By frame name, the instances that hold several objects. A row is frame, id, quality."""
    file, merged = child(folder, QUALITY_FILE), defaultdict(set)
    lines = read_text(file).splitlines() if file.is_file() else []
    for number, line in enumerate(lines, start=1):
        cells = [cell.strip(' "') for cell in re.split("[\t,;]", line.strip(" \t,;"))]
        if cells[-1].lower().split()[-1:] == ["merged"]:
            if len(cells) != 3 or not cells[1].isdecimal():
                raise InputError(
                    f"{file}, line {number}: expected frame, instance and quality between tabs"
                )
            merged[cells[0]].add(int(cells[1]))
    return merged
