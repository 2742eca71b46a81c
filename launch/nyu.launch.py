"""Play NYU Depth v2 through the nodes: source:=PATH."""

from hise_ros.nodes.launching.replay import replay_launch


def generate_launch_description():
    return replay_launch("nyu_depth_v2_labeled.mat, or a bag or frame folder made from it")
