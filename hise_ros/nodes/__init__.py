"""The ROS 2 nodes. This is the only package that imports rclpy."""

from hise_ros.nodes.lifetime import run


def proposal_node() -> None:
    run("proposal.ProposalNode")


def region_node() -> None:
    run("region.RegionNode")


def proposal_and_region_node() -> None:
    run("region.with_proposal_node")


def map_node() -> None:
    run("map.MapNode")


def player_node() -> None:
    run("player.PlayerNode")
