"""Play SUN RGB-D through the nodes: source:=PATH."""

from hise_ros.nodes.launching.replay import replay_launch


def generate_launch_description():
    return replay_launch("the SUNRGBD folder, a part of it, or a bag made from it")
