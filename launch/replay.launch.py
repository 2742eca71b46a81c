"""Play any source through the nodes: source:=PATH."""

from hise_ros.nodes.launching import replay_launch


def generate_launch_description():
    return replay_launch("a frame folder, dataset or bag; empty for the built-in frame", False)
