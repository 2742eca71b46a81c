"""What goes wrong for people who run such nodes."""

import time
from types import SimpleNamespace

import numpy as np
import pytest
from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data
from std_srvs.srv import Trigger
from support.images import depth_as
from support.ros import ROOT, boxes_of, camera_fields, message_from, seconds_of

from hise_ros.nodes.input import losses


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


def test_a_trigger_waits_for_a_frame_that_was_taken_after_the_call(rig, fields):
    rig.start(on_demand="true", patience=60)
    rig.listen("proposals")
    rig.until(lambda: "ready for frames" in rig.processes[0].log)

    def send_with_latency():
        rig.clock = time.time() - 0.5 - 0.2  # `send` adds the 0.2.
        rig.send(fields)

    answer = rig.call(Trigger, "/proposal_node/trigger", Trigger.Request())
    called = time.time()
    rig.until(answer.done, send_with_latency, period=0.05)
    assert answer.result().success and float(answer.result().message) > called - 0.01


@pytest.mark.parametrize("numbered", [True, False])
def test_every_lost_image_is_counted(numbered, ros):
    lost, sequence = {20, 41, 42, 43, 90}, losses.Sequence()
    jitter = np.random.default_rng(0).uniform(-5e6, 5e6, 100)
    stamps = {n: round(1e9 + n * 1e9 / 30 + jitter[n]) for n in range(1, 100) if n not in lost}
    counts = [sequence.lost_before(at, at, n if numbered else None) for n, at in stamps.items()]
    assert [count for count in counts if count] == [1, 3, 1] and not sequence.is_bursty


def test_lost_images_are_logged_every_time(ros, monkeypatch):
    lines, clock = [], SimpleNamespace(now=0.0)
    monkeypatch.setattr(losses, "time", SimpleNamespace(monotonic=lambda: clock.now))
    log = losses.LossLog(SimpleNamespace(get_logger=lambda: SimpleNamespace(warning=lines.append)))
    for clock.now, count in ((0, 1), (0.5, 2), (1, 3), (3, 0), (6, 0), (9, 1)):
        log.note("/image", count)
        log.report(is_bursty=False)
    assert [line.split(": ")[1].split(".")[0] for line in lines] == [
        f"{count} on /image" for count in (1, 5, 1)
    ]
    assert log.frames == 7
