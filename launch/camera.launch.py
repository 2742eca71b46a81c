"""Attach to a running camera driver: camera:=realsense."""

from hise_ros.nodes.launching.camera import camera_launch


def generate_launch_description():
    return camera_launch()
