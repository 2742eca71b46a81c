"""The nodes as managed nodes, and how their process starts and ends."""

import os
import shutil
import signal
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from support.ros import ROOT, boxes_of, camera_fields, seconds_of

import hise_ros
from hise_ros import Proposer


@pytest.fixture
def small(frame):
    return frame.resized(160, 120)


@pytest.fixture
def fields(small):
    return camera_fields(small)


def change(rig, *transitions, node="proposal_node"):
    """Whether all succeeded. Lifecycle managers name a transition by its number."""
    for name in transitions:
        wanted = Transition(id=getattr(Transition, f"TRANSITION_{name.upper()}"))
        request = ChangeState.Request(transition=wanted)
        if not rig.ask(ChangeState, f"/{node}/change_state", request).success:
            return False
    return True


def reads_images(rig):
    return rig.node.count_subscribers("/color/image") + rig.node.count_subscribers("/depth/image")


def test_twenty_cycles_give_results_and_leave_threads_and_memory_flat(rig, fields):
    process = psutil.Process(rig.start(autostart="false").popen.pid)
    rig.listen("proposals")
    threads, megabytes = [], []
    for _ in range(20):
        assert change(rig, "configure", "activate")
        assert rig.result(fields).detections
        assert change(rig, "deactivate")
        rig.until(lambda: not reads_images(rig), period=0.02)
        assert change(rig, "cleanup")
        threads.append(process.num_threads())
        megabytes.append(process.memory_info().rss / 1e6)
    print(threads, np.round(megabytes))
    assert min(threads[-5:]) <= max(threads[:5])
    assert np.median(megabytes[-5:]) < np.median(megabytes[2:7]) + 10
    rig.until(lambda: not rig.node.count_publishers("/proposals"))


def test_settings_change_between_activations_and_bad_requests_end_nothing(rig, small, fields):
    node = rig.start()
    rig.listen("proposals")
    rig.result(fields)
    assert "read-only while" in rig.set(preset="fast").reason
    assert not change(rig, "cleanup") and not change(rig, "activate")

    assert change(rig, "deactivate", "cleanup") and rig.set(model="absent.npz").successful
    assert not change(rig, "configure") and "absent.npz" in node.log
    assert rig.set(model="", preset="fast").successful and change(rig, "configure", "activate")
    assert np.allclose(boxes_of(rig.result(fields)), Proposer("fast")(small, 100).boxes)

    assert change(rig, "deactivate") and rig.set(preset="default").successful
    assert change(rig, "activate")
    assert np.allclose(boxes_of(rig.result(fields)), Proposer()(small, 100).boxes)

    assert change(rig, "active_shutdown")
    rig.until(lambda: not reads_images(rig))
    assert node.popen.poll() is None


def test_the_camera_is_read_only_for_a_subscriber(rig, fields):
    rig.start()
    reports = rig.listen("/diagnostics", DiagnosticArray)

    def is_idle():
        return reports and "idle" in reports[-1].status[0].message and not reads_images(rig)

    rig.until(is_idle, lambda: rig.send(fields))
    assert "/proposal_node" in reports[-1].status[0].name
    rig.listen("proposals")
    assert rig.result(fields).detections
    rig.node.destroy_subscription(list(rig.node.subscriptions)[-1])
    rig.until(is_idle, lambda: rig.send(fields))


def test_old_frames_are_dropped_and_counted_and_a_tiny_rate_can_be_raised(rig, fields):
    rig.start(max_rate="1.0e-10")
    results, reports = rig.listen("proposals"), rig.listen("/diagnostics", DiagnosticArray)
    rig.result(fields)

    def dropped():
        values = reports[-1].status[0].values if reports else []
        return {each.key: float(each.value) for each in values}.get("dropped frames", 0)

    rig.until(lambda: dropped() >= 5, lambda: rig.send(fields), period=0.05)
    assert len(results) == 1 and rig.set(max_rate=0).successful
    rig.until(lambda: seconds_of(results[-1]) == round(rig.clock, 6))


def test_parameters_change_while_it_runs(rig, fields):
    rig.start("proposal_and_region_node", "--params-file", str(ROOT / "config/hise.yaml"))
    for name, topic in (("proposal_node", "proposals"), ("region_node", "regions")):
        rig.listen(topic)
        assert rig.set(name, max_proposals=7, max_depth=50).successful
        assert len(rig.result(fields, topic).detections) == 7
        for values, reason in (
            ({"max_proposals": 0}, "max_proposals"),
            ({"max_proposals": "many"}, "whole number"),
            ({"min_depth": 60.0}, "must be below max_depth"),
            ({"threads": 1}, "read-only"),
        ):
            answer = rig.set(name, **values)
            assert not answer.successful and reason in answer.reason
        assert rig.set(name, min_score=1.0).successful
        assert not rig.result(fields, topic).detections
    # `ros2 param set` sends a list that mixes integers and floats as text.
    for box in ("[0.2, -0.5, 0, 0.9, 0.5, 0.6]", "0.2,-0.5,0,0.9,0.5,0.6", [0, 0, 0, 1, 1, 1]):
        assert rig.set(workspace=box).successful
    assert "least first" in rig.set(workspace="[1, 0, 0, 0.5, 1, 1]").reason


def test_region_node_follows_proposal_node_s_frames_only_while_that_has_them(rig, fields):
    rig.start("proposal_and_region_node")
    rig.listen("regions")

    def readers():
        return [each.node_name for each in rig.node.get_subscriptions_info_by_topic("/color/image")]

    def read_by(name):
        rig.until(lambda: readers() == [name], lambda: rig.send(fields))
        return rig.result(fields, "regions").detections

    assert read_by("region_node")
    rig.listen("proposals")
    assert read_by("proposal_node")
    assert rig.set(max_rate=0.5).successful
    rig.until(lambda: len(readers()) == 2)
    assert change(rig, "deactivate", "cleanup") and read_by("region_node")


@pytest.mark.parametrize(
    ("moment", "stop"),
    [("importing", signal.SIGINT), ("compiling", signal.SIGTERM), ("running", signal.SIGINT)],
)
def test_a_signal_ends_it_cleanly(rig, stop, moment, fields, tmp_path):
    node = rig.start(
        environment={} if moment == "running" else {"NUMBA_CACHE_DIR": str(tmp_path / "cold")}
    )
    if moment == "running":
        rig.listen("proposals")
        rig.result(fields)
        rig.send(fields)
    elif moment == "compiling":
        rig.until(lambda: "Compiling" in node.log)
    else:
        rig.until(lambda: "numpy" in Path(f"/proc/{node.popen.pid}/maps").read_text(), period=0.01)
    node.popen.send_signal(stop)
    assert node.popen.wait(60) == 0


def test_it_starts_with_nowhere_to_write(rig, fields, tmp_path):
    package = shutil.copytree(
        Path(hise_ros.__file__).parent,
        tmp_path / "site/hise_ros",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    # Files where the folders would go stop root too, which permissions do not.
    for module in package.rglob("__init__.py"):
        (module.parent / "__pycache__").touch()
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "ROS_HOME"), "/dev/null/home")
    path = f"{package.parent}:{os.environ['PYTHONPATH']}"
    environment = {**nowhere, "NUMBA_CACHE_DIR": "", "ROS_LOG_DIR": "", "PYTHONPATH": path}
    rig.spawn(
        [sys.executable, "-c", "from hise_ros.nodes import region_node; region_node()"],
        environment,
    )
    rig.listen("regions")
    assert rig.result(fields, "regions").detections


@pytest.mark.parametrize(
    ("parameter", "cause"),
    [
        ({"model": "absent.npz"}, "cannot load the model"),
        ({"device": "tensorrt"}, "tensorrt"),
        ({"preset": "best"}, "preset must be one of"),
        ({"threads": 999}, "threads"),
        ({"workspace": "[0.2,-0.5,0,0.9,0.5,0.6]"}, "with a point"),
    ],
)
def test_a_bad_start_up_setting_ends_it_with_the_reason(rig, parameter, cause):
    node = rig.start(**parameter)
    assert node.popen.wait(60) == 2 and cause in node.log


def test_a_missing_library_is_named_with_the_cure(rig):
    code = "import sys; sys.modules['numba'] = None; import hise_ros.nodes as n; n.proposal_node()"
    node = rig.spawn([sys.executable, "-c", code])
    assert node.popen.wait(60) == 2 and "numba" in node.log and "scripts/install" in node.log
