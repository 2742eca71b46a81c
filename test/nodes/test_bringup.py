"""The launch files, alone and inside a robot's own."""

import os
import runpy
import sys
from pathlib import Path

import psutil
import pytest
import yaml
from launch import LaunchContext
from support.ros import ROOT, camera_fields

from hise_ros.nodes.fast_dds import ONLY_LOOPBACK, ONLY_UDP, profile_for

WAIT_FOR_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.SIG_DFL); signal.pause()"
ROBOT = """
from launch import LaunchDescription
from launch.actions import *
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import PushRosNamespace, SetParameter

def ours(**arguments):
    return IncludeLaunchDescription({camera!r}, launch_arguments=arguments.items())

def generate_launch_description():
    common = dict(
        model="robot.urdf", device="/dev/ttyUSB0", camera="d435", rviz="true", map="lab.yaml",
        params_file="nav2.yaml", namespace="base", autostart="false", threads="many",
    )
    return LaunchDescription([
        *(DeclareLaunchArgument(name, default_value=value) for name, value in common.items()),
        ExecuteProcess(cmd=["sleep", "1000"], name="arm_driver"),
        PushRosNamespace("robot"),
        SetParameter("use_sim_time", False),
        GroupAction([ours(
            camera="orbbec", namespace="head", max_proposals="7", params_file={parameters!r}
        )]),
        ours(camera="orbbec", camera_namespace="wrist/camera", namespace="wrist"),
        GroupAction([ours(namespace="broken", ignore_mask="nope.png")]),
        DeclareLaunchArgument("preset", default_value="the robot's own"),
        LogInfo(msg=["preset is ", LaunchConfiguration("preset")]),
    ])
"""


def child(process, word):
    children = psutil.Process(process.popen.pid).children()
    return next(each for each in children if word in each.cmdline())


def test_inside_a_robot_s_launch_a_killed_node_returns_and_the_rest_carry_on(rig, frame):
    parent = rig.folder / "robot.launch.py"
    paths = {"camera": "launch/camera.launch.py", "parameters": "config/hise.yaml"}
    parent.write_text(ROBOT.format(**{key: str(ROOT / path) for key, path in paths.items()}))
    launch = rig.spawn([sys.executable, ROOT / "scripts/run_launch.py", parent])
    own = camera_fields(frame.resized(160, 120))
    fields = {
        f"/robot/{camera}/{topic.replace('image', 'image_raw')}": values
        for camera in ("camera", "wrist/camera")
        for topic, values in own.items()
    }
    head, wrist = "/robot/head/proposals", "/robot/wrist/proposals"
    for topic in (head, wrist):
        rig.listen(topic)
    assert len(rig.result(fields, head).detections) == 7
    assert len(rig.result(fields, wrist).detections) > 7
    rig.until(lambda: "exit code 2" in launch.log)
    assert "preset is the robot's own" in launch.log

    others = child(launch, "sleep"), child(launch, "__ns:=/robot/wrist")
    victim = child(launch, "__ns:=/robot/head")
    victim.kill()
    rig.until(lambda: not victim.is_running())
    assert rig.result(fields, wrist).detections
    assert len(rig.result(fields, head).detections) == 7
    assert all(each.is_running() for each in others) and launch.log.count("exit code 2") == 1
    launch.end()
    assert launch.popen.returncode == 0


@pytest.mark.parametrize("name", ["camera", "replay"])
def test_a_fatal_start_fails_the_launch(rig, name):
    launch = rig.launch(name, ignore_mask="nope.png", regions="true")
    rig.until(lambda: launch.popen.poll() is not None)
    assert launch.popen.returncode == 1 and "nope.png" in launch.log


def test_show_args_has_the_defaults():
    description = runpy.run_path(ROOT / "launch/replay.launch.py")["generate_launch_description"]()
    shown = {each.name: each for each in description.get_launch_arguments()}
    defaults = {
        name: "".join(part.perform(LaunchContext()) for part in shown[name].default_value)
        for name in ("preset", "max_proposals", "use_depth", "fixed_frame", "regions")
    }
    assert list(defaults.values()) == ["default", "100", "true", "odom", "false"]
    assert "750" in shown["max_proposals"].description


def test_rviz_gets_a_display_for_each_topic_of_the_nodes_that_run(rig):
    """An executable that only waits stands in for rviz2, and its arguments are read."""
    prefix = rig.folder / "viewer"
    for name in ("share/ament_index/resource_index/packages/rviz2", "lib/rviz2/rviz2"):
        (prefix / name).parent.mkdir(parents=True)
        (prefix / name).write_text(f"#!{sys.executable}\n{WAIT_FOR_CTRL_C}\n")
        (prefix / name).chmod(0o755)
    environment = {"AMENT_PREFIX_PATH": f"{prefix}:{os.environ['AMENT_PREFIX_PATH']}"}

    def displays(path):
        listed = yaml.safe_load(Path(path).read_text())["Visualization Manager"]["Displays"]
        return {(each["Topic"]["Value"], each["Class"].rpartition("/")[2]) for each in listed}

    def shown(*arguments):
        script = ROOT / "scripts/run_launch.py"
        launch = rig.spawn([sys.executable, script, *arguments, "rviz:=true"], environment)
        rig.until(lambda: "[rviz2-" in launch.log)
        words = child(launch, "-d").cmdline()
        return displays(words[words.index("-d") + 1])

    def published():
        topics = rig.node.get_topic_names_and_types()
        return {(name[1:], kinds[0].rpartition("/")[2]) for name, kinds in topics}

    assert shown("camera.launch.py", "proposals:=false", "regions:=true", "namespace:=a") == {
        ("regions/overlay", "Image")
    }
    everything = shown("replay.launch.py", "regions:=true", "object_map:=true")
    assert everything == displays(ROOT / "config/hise.rviz")
    rig.until(lambda: everything <= published(), timeout=90)


@pytest.mark.parametrize(
    ("environment", "loopback"),
    [
        ({}, False),
        ({"ROS_LOCALHOST_ONLY": "1"}, True),
        ({"ROS_LOCALHOST_ONLY": "1", "ROS_DISTRO": "humble"}, True),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}, True),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_DISTRO": "humble"}, False),
    ],
)
def test_the_own_fast_dds_profile_reaches_as_far_as_ros_would(environment, loopback):
    assert (ONLY_LOOPBACK in profile_for(environment, 212_992)) == loopback
    assert ONLY_UDP not in profile_for(environment, 212_992)
    assert ONLY_UDP in profile_for(environment, 4 << 20)


@pytest.mark.parametrize(
    "name", ["FASTRTPS_DEFAULT_PROFILES_FILE", "ROS_STATIC_PEERS", "ROS_AUTOMATIC_DISCOVERY_RANGE"]
)
def test_a_user_s_own_network_settings_are_left_alone(name):
    assert profile_for({name: "OFF"}, 4 << 20) is None
