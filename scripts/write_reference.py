"""Write docs/parameters.md and config/hise.yaml from the settings. --check only compares."""

import json
import sys
import textwrap
from pathlib import Path

from hise_ros.evaluation.report import markdown
from hise_ros.settings.nodes import NODE_SETTINGS, declared_settings

ROOT = Path(__file__).resolve().parents[1]
INTRODUCTION = """# Parameters

Each of these is a ROS parameter and a launch argument. Those that apply to a command are options
too, with dashes: `max_proposals` is `--max-proposals`. *Live* ones can change while a node runs.
[config/hise.yaml](../config/hise.yaml) is a parameter file to copy and pass as `params_file`.
`scripts/write_reference.py` writes both from `hise_ros/settings/`.
"""


def allowed(setting):
    if setting.limits:
        return "{:g} to {:g}".format(*setting.limits)
    return ", ".join(filter(None, setting.choices))


def reference():
    nodes = {node: declared_settings(node) for node in NODE_SETTINGS}
    others = [each for _, each in nodes["region_node"]]
    shared = [(group, each) for group, each in nodes["proposal_node"] if each in others]
    sections = {"proposal_node and region_node": shared}
    for node, rows in nodes.items():
        listed = [each for _, each in shared] if node in ("proposal_node", "region_node") else []
        sections[node] = [row for row in rows if row[1] not in listed]
    parts = [INTRODUCTION]
    for title, rows in sections.items():
        cells = [
            [
                f"`{each.name}`",
                f"`{json.dumps(each.default)}`",
                allowed(each),
                "yes" * group.live,
                each.about,
            ]
            for group, each in rows
        ]
        parts.append(
            f"## {title}\n\n{markdown(['Name', 'Default', 'Values', 'Live', 'Meaning'], cells)}\n"
        )
    return "\n".join(parts)


def parameter_file():
    lines = [
        "# The defaults. Copy this file, change it, and pass it to a launch file as params_file."
    ]
    for node in ("proposal_node", "region_node", "map_node"):
        lines += ["", f"/**/{node}:", "  ros__parameters:"]
        for _, each in declared_settings(node):
            about = each.about + (f" ({allowed(each)})" if allowed(each) else "")
            lines += textwrap.wrap(about, 100, initial_indent="    # ", subsequent_indent="    # ")
            # ROS cannot tell the type of an empty list.
            example = f"# {each.name}: [0.2, -0.5, 0.0, 1.0, 0.5, 0.5]"
            lines.append(
                "    "
                + (example if each.default == () else f"{each.name}: {json.dumps(each.default)}")
            )
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    for name, text in (("docs/parameters.md", reference()), ("config/hise.yaml", parameter_file())):
        if "--check" not in sys.argv:
            (ROOT / name).write_text(text)
        elif (ROOT / name).read_text() != text:
            sys.exit(f"{name} is out of date: run scripts/write_reference.py")
