"""Play any source through the nodes: source:=PATH."""

from hise_ros.nodes.launching.replay import replay_launch


def generate_launch_description():
    about = "a frame folder, dataset or bag; empty for the built-in frame"
    return replay_launch(about, needs_source=False)
