"""The table of cameras, over real topics. Only the clock is played, so no case needs a fast CPU."""

import itertools
import time
from array import array
from types import SimpleNamespace

import pytest
import rclpy
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rosidl_runtime_py.set_message import set_message_fields
from sensor_msgs.msg import CameraInfo, Image
from support.camera_cases import CASES
from support.filming import START
from tf2_msgs.msg import TFMessage

from hise_ros.camera import message_types
from hise_ros.nodes.input import camera_stream, feed, losses
from hise_ros.nodes.input.subscription import QUEUE_DEPTH
from hise_ros.nodes.input.transforms import MOVING_QOS, STATIC_QOS
from hise_ros.settings.camera import Inputs

TICK, AFTERMATH, TIMEOUT = 0.1, 4, 60
SPACES = (f"/case{number}" for number in itertools.count())


def message_of(fields):
    if "step" in fields:
        message = Image(data=array("B", fields["data"]))
    else:
        message = CameraInfo() if "k" in fields else TFMessage()
    plain = {name: value for name, value in fields.items() if name != "data"}
    set_message_fields(message, plain)
    return message


class Bench:
    """A feed, and the publishers of one film's topics, in a namespace of their own."""

    def __init__(self, monkeypatch, film, facts, placing):
        self.now, self.heard, self.jobs, self.warnings = START - 1, 0, [], []
        clock = SimpleNamespace(
            monotonic=lambda: self.now, monotonic_ns=lambda: round(self.now * 1e9)
        )
        for module in (camera_stream, feed, losses):
            monkeypatch.setattr(module, "time", clock)
        monkeypatch.setattr(message_types, "parse", self._counting(message_types.parse))
        self.space = space = next(SPACES)
        names = {"color/image": film.color_topic, "depth/image": film.depth_topic}
        names |= {name: name for name in ("/tf", "/tf_static")}
        remappings = [f"-r {name}:={space}{topic}".split() for name, topic in names.items()]
        self.node = rclpy.create_node(
            "bench",
            cli_args=["--ros-args", *itertools.chain(*remappings)],
            start_parameter_services=False,
            enable_rosout=False,
        )
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(self.node)
        self.records = [(space + topic, at, message_of(each)) for topic, at, each in film.records()]
        self.publishers = {}
        for topic, kind in {topic: type(each) for topic, _, each in self.records}.items():
            qos = STATIC_QOS if topic.endswith("tf_static") else MOVING_QOS
            self.publishers[topic] = self.node.create_publisher(kind, topic, qos)
        self.feed = feed.CameraFeed(
            self.node, Inputs(**facts), placing, self.jobs.append, self.warnings.append
        )

    def play(self):
        self.feed.open()
        read = {each.topic_name for each in self.node.subscriptions} & set(self.publishers)
        self.until(lambda: all(self.publishers[each].get_subscription_count() for each in read))
        for topic, seconds, message in self.records:
            self._run_to(seconds)
            expected = self.heard + (topic in read)
            self.publishers[topic].publish(message)
            self.until(lambda expected=expected: self.heard == expected)
        self._run_to(self.now + AFTERMATH)

    def close(self):
        self.executor.shutdown()
        self.node.destroy_node()

    def _counting(self, parse):
        def counted(*arguments):
            self.heard += 1
            return parse(*arguments)

        return counted

    def _run_to(self, seconds):
        while (tick := (round(self.now / TICK, 6) // 1 + 1) * TICK) <= seconds:
            self.now = tick
            self.feed.tick(3.0)
        self.now = seconds

    def until(self, condition):
        deadline = time.monotonic() + TIMEOUT
        while not condition():
            assert time.monotonic() < deadline, "timed out"
            self.executor.spin_once(timeout_sec=0.01)


@pytest.fixture
def bench_for(ros, monkeypatch):
    benches = []

    def make(case):
        facts, placing = case.split_settings()
        facts.pop("color_topic", None)  # A node is always told its topics.
        benches.append(Bench(monkeypatch, case.film, facts, placing))
        return benches[-1]

    yield make
    for bench in benches:
        bench.close()


@pytest.mark.parametrize("name", CASES)
def test_on_topics(name, bench_for):
    case = CASES[name]
    bench = bench_for(case)
    bench.play()
    numbers = {round(taken * 1e9): number for number, taken in enumerate(case.film.taken)}
    views = {numbers[job.capture.pair.color.arrived]: bench.feed.view(job) for job in bench.jobs}
    case.check(views, may_skip_refused=True)


def test_a_frame_is_delivered_as_soon_as_its_pose_comes(bench_for):
    bench, delays = bench_for(CASES["TF 0.3 s late"]), []
    bench.feed._deliver = lambda job: delays.append(bench.now - job.began)
    bench.play()
    assert len(delays) == 9 and min(delays) >= 0.3 and max(delays) < 0.36


def test_colour_without_depth_is_counted_and_explained(bench_for):
    bench = bench_for(CASES["another camera has the depth"])
    bench.play()
    assert bench.feed.counts["unpaired images"] == 1
    assert any(f"Missing depth on {bench.space}/cam/depth" in each for each in bench.warnings)


def test_closing_drops_the_subscriptions_and_keeps_the_camera_info(bench_for):
    case = CASES["turning, with TF"]
    bench = bench_for(case)
    for _ in range(3):
        bench.now = START - 1
        bench.play()
        bench.feed.close()
        topics = {each.topic_name.removeprefix(bench.space) for each in bench.node.subscriptions}
        assert topics == {"/tf_static", "/cam/color/camera_info", "/cam/depth/camera_info"}
        bench.records = [each for each in bench.records if "info" not in each[0]]
        case.check(dict(enumerate(map(bench.feed.view, bench.jobs))))
        bench.jobs.clear()


def test_images_that_overflow_the_subscription_are_counted_as_lost(bench_for):
    bench = bench_for(CASES["jitter"])
    colors = [record for record in bench.records if record[0].endswith("color/image_raw")]
    bench.records = colors[:20]
    bench.play()
    for topic, _, message in colors[20:45]:
        bench.publishers[topic].publish(message)
    assert bench.publishers[topic].wait_for_all_acked(Duration(seconds=TIMEOUT))
    bench.until(lambda: bench.heard == 20 + QUEUE_DEPTH)
    assert bench.feed.counts["lost frames"] == pytest.approx(25 - QUEUE_DEPTH, abs=2)
