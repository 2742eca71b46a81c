"""What goes wrong for people who run such nodes."""

import os
import shutil
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data
from std_srvs.srv import Trigger
from support.images import depth_as
from support.ros import ROOT, boxes_of, camera_fields, message_from, seconds_of

import hise_ros
from hise_ros import Frame
from hise_ros.nodes.input.pairing import COLOR, DEPTH, Pairer


@pytest.fixture
def fields(frame):
    return camera_fields(frame.resized(160, 120))


def test_silence_is_explained_and_a_likely_topic_is_named(rig, either, fields):
    node = rig.start(either[0], patience=0.5)
    rig.listen(either[1])
    misplaced = {
        "color/image": fields["color/image"],
        "/cam/depth/image_raw": fields["depth/image"],
    }
    rig.until(lambda: "look right: /cam/depth/image_raw" in node.log, lambda: rig.send(misplaced))
    assert "Missing depth on /depth/image: nothing publishes it" in node.log
    assert "Missing camera_info on /color/camera_info" in node.log

    # Camera info may come late, and only once.
    images = {topic: fields[topic] for topic in ("color/image", "depth/image")}
    info = rig.node.create_publisher(
        type(message_from(fields["color/camera_info"])), "color/camera_info", 1
    )
    rig.until(info.get_subscription_count, lambda: rig.send(images))
    rig.spin(0.5)
    info.publish(message_from(fields["color/camera_info"]))
    assert rig.result(images, either[1]).detections


def test_qos_follows_a_driver_that_restarts(rig, either, fields):
    node = rig.start(either[0])
    rig.listen(either[1])
    rig.until(lambda: "ready for frames" in node.log)
    for qos, expected in (
        (qos_profile_sensor_data, ReliabilityPolicy.BEST_EFFORT),
        (5, ReliabilityPolicy.RELIABLE),
    ):
        rig.result(fields, either[1], qos=qos)

        def subscribed_as():
            return [
                each.qos_profile.reliability
                for each in rig.node.get_subscriptions_info_by_topic("/color/image")
            ]

        rig.until(lambda expected=expected: subscribed_as() == [expected], timeout=20)
        while rig.publishers:
            rig.node.destroy_publisher(rig.publishers.popitem()[1])


def test_large_best_effort_images_with_the_shipped_profile(rig):
    file = ROOT / "config/fastdds_large_images_localhost.xml"
    profile = {"FASTRTPS_DEFAULT_PROFILES_FILE": str(file)}
    node = rig.start(reliability="best_effort", environment=profile)
    player = rig.start("player_node", environment=profile)
    rig.until(lambda: player.popen.poll() is not None)
    assert "Played 1 frames, 0 failed" in player.log and "XMLPARSER" not in node.log


def test_bursts_are_explained_once(rig, frame):
    node = rig.start(use_depth="false", environment={"RMW_IMPLEMENTATION": "rmw_fastrtps_cpp"})
    tiny = {"color/image": camera_fields(frame.resized(16, 12))["color/image"]}
    rig.listen("proposals")
    rig.result(tiny)
    assert "bursts" not in node.log

    def burst():
        for _ in range(4):
            rig.send(tiny)

    rig.until(lambda: "fastdds_large_images.xml" in node.log, burst, timeout=30)
    burst()
    rig.result(tiny)
    assert node.log.count("bursts") == 1


def test_stamps_that_jump_back_or_never_meet(rig, either, fields):
    node = rig.start(either[0], patience=0.5)
    results = rig.listen(either[1])
    for _ in range(12):
        rig.result(fields, either[1])
    rig.clock = 5.0
    assert seconds_of(rig.result(fields, either[1])) < 50
    rig.spin(0.3)
    results.clear()
    rig.result(fields, either[1], leads={"depth/image": 1000})
    assert "stamps differ by 1000.000 s" in node.log


def test_depth_never_locks_on_one_frame_late(ros, fields):
    pairs = []
    pairer = Pairer(0.2, lambda *pair: pairs.append([seconds_of(each.message) for each in pair]))
    for number in range(30):
        for stream in (COLOR, DEPTH) if number not in (0, 9) else (DEPTH,):
            pairer.add(
                stream, message_from(fields["depth/image"], 1 + number / 30 + 0.004 * stream)
            )
    assert len(pairs) == 28 and np.allclose(np.diff(pairs), 0.004, atol=1e-5)


def test_each_bad_frame_gets_one_message_and_the_next_is_processed(rig, either, fields):
    node = rig.start(either[0])
    rig.listen(either[1])
    good = boxes_of(rig.result(fields, either[1]))
    faults = {
        "truncated": ("color/image", {"data": b"123"}),
        "empty (0x0)": ("depth/image", {"width": 0, "height": 0, "data": b""}),
        "unknown colour encoding 'hsv'": ("color/image", {"encoding": "hsv"}),
        "focal length must be positive": ("color/camera_info", {"k": np.zeros(9)}),
        "no valid pixels": ("depth/image", depth_as(np.zeros((120, 160)), "32FC1")),
        "too large": ("color/image", {"width": 20_000, "height": 20_000}),
    }
    for cause, (topic, change) in faults.items():
        bad = fields | {topic: fields[topic] | change}
        rig.until(lambda cause=cause: cause in node.log, lambda bad=bad: rig.send(bad), period=0.1)
        for _ in range(3):
            rig.send(bad)
            rig.spin(0.1)
        assert np.array_equal(boxes_of(rig.result(fields, either[1])), good)
        assert node.log.count(cause) == 1


def test_old_frames_are_dropped_and_counted(rig, fields):
    rig.start(max_rate=1)
    results, diagnostics = rig.listen("proposals"), rig.listen("/diagnostics", DiagnosticArray)
    rig.result(fields)
    results.clear()
    for _ in range(20):
        rig.send(fields)
        rig.spin(0.03)
    rig.until(lambda: results and seconds_of(results[-1]) == round(rig.clock, 6), timeout=20)
    assert len(results) < 10
    diagnostics.clear()
    rig.until(lambda: diagnostics)
    assert {each.key: float(each.value) for each in diagnostics[-1].status[0].values}[
        "dropped frames"
    ] >= 5


def test_frames_that_overlap_come_out_in_order_with_their_own_boxes(rig, frame, proposer):
    small = frame.resized(160, 120)
    views = [small, Frame(small.color[:, ::-1], small.depth[:, ::-1], small.camera)]
    rig.start(threads=2)
    results, sent = rig.listen("proposals"), {}
    rig.result(camera_fields(views[0]))
    rig.spin(0.5)
    results.clear()
    for number in range(60):
        rig.send(camera_fields(views[number % 2]))
        sent[round(rig.clock, 6)] = number % 2
        rig.spin(0.01)
    rig.until(lambda: results and seconds_of(results[-1]) == max(sent), timeout=20)
    stamps, expected = list(map(seconds_of, results)), [proposer(each, 100).boxes for each in views]
    assert stamps == sorted(set(stamps))
    assert all(np.allclose(boxes_of(each), expected[sent[seconds_of(each)]]) for each in results)


def test_parameters_change_while_it_runs(rig, either, fields):
    name, topic = either
    rig.start(name, "--params-file", str(ROOT / "config/hise.yaml"))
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


def test_on_demand(rig, either, fields):
    name, topic = either
    node = rig.start(name, on_demand="true", patience=2)
    results = rig.listen(topic)
    answer = rig.call(Trigger, f"/{name}/trigger", Trigger.Request())
    rig.until(answer.done)
    assert not answer.result().success and "Missing colour" in answer.result().message

    for _ in range(8):
        rig.send(fields)
        rig.spin(0.1)
    answer, before = rig.call(Trigger, f"/{name}/trigger", Trigger.Request()), rig.clock
    rig.spin(0.3)
    assert not results and not answer.done()
    rig.until(lambda: answer.done() and results, lambda: rig.send(fields))
    assert answer.result().success and float(answer.result().message) == pytest.approx(before + 0.2)
    assert [seconds_of(each) for each in results] == [
        pytest.approx(before + 0.2)
    ] and node.popen.poll() is None


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("moment", ["importing", "compiling", "running"])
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
    assert node.popen.wait(10) == 0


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
        [sys.executable, "-c", "from hise_ros.nodes import proposal_node; proposal_node()"],
        environment,
    )
    rig.listen("proposals")
    assert rig.result(fields).detections


@pytest.mark.parametrize(
    ("parameter", "cause"),
    [
        ({"model": "absent.npz"}, "cannot load the model"),
        ({"preset": "best"}, "preset must be one of"),
        ({"threads": 999}, "threads"),
    ],
)
def test_a_bad_start_up_setting_ends_it_with_the_reason(rig, parameter, cause):
    node = rig.start(**parameter)
    assert node.popen.wait(60) == 2 and cause in node.log


def test_depth_that_lags_by_a_second_still_meets_its_own_colour(ros, fields):
    pairs = []
    pairer = Pairer(0.2, lambda *pair: pairs.append([seconds_of(each.message) for each in pair]))
    pairer.clocks_differ = True
    for number in range(90):
        for stream, lag in ((COLOR, 0), (DEPTH, 30)):
            pairer.add(stream, message_from(fields["depth/image"], 9 + (number - lag) / 30))
    assert not pairer.clocks_differ and not np.diff(pairs[-20:]).any() and pairs[-1][0] > 10.9
