"""The ROS 2 nodes. This is the only package that imports rclpy."""

from hise_ros.nodes.lifetime import run


def proposal_node() -> None:
    run("proposal.proposal_node")


def region_node() -> None:
    run("region.region_node")


def player_node() -> None:
    run("player.PlayerNode")
