"""Feed a node kinect_sequence at 30 Hz, and report its rate, delay, load and memory.

Run it through scripts/in_ros. With --faults --seconds 1800 it is the soak test.
"""

import subprocess
import sys
import time
from collections import Counter
from functools import partial

import numpy as np
import psutil
import rclpy
from ament_index_python.packages import get_package_prefix
from camera import COLOR, DEPTH, INFO, RATE, camera
from common import frames, parser
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from rosidl_runtime_py.utilities import get_message
from sensor_msgs.msg import CameraInfo, Image

from hise_ros.camera import message_types
from hise_ros.nodes.qos_events import NO_PUBLISHER_EVENTS

INPUTS = {INFO: CameraInfo, DEPTH: Image, COLOR: Image}


class Rig:
    """The camera and the consumer, with the middleware's stock settings."""

    def __init__(self, process, stream, qos):
        self.process, self.stream = psutil.Process(process.pid), stream
        self.node = rclpy.create_node("benchmark", enable_rosout=False)
        self.sent, self.times, self.delays, self.reports, self.memory = {}, [], [], [], []
        self.state, self.reporter, self.others = "", "", Counter()
        self.publishers = {
            topic: self.node.create_publisher(kind, topic, qos, event_callbacks=NO_PUBLISHER_EVENTS)
            for topic, kind in INPUTS.items()
        }
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self.on_report, 5)
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(self.node)

    def subscribe(self, topics):
        """The first is timed."""
        for topic in topics:
            self.feed(lambda topic=topic: self.node.count_publishers(topic))
            kind = get_message(self.node.get_publishers_info_by_topic(f"/{topic}")[0].topic_type)
            callback = self.on_result if topic == topics[0] else partial(self.on_other, topic)
            self.node.create_subscription(kind, topic, callback, 5, raw=True)

    def on_other(self, topic, _):
        self.others[topic] += 1

    def on_result(self, message):
        self.times.append(time.monotonic())
        self.delays.append(1000 * (self.times[-1] - self.sent[message_types.stamp_in(message)]))

    def on_report(self, report):
        status = report.status[0]
        self.reporter = min(self.reporter or status.name, status.name)  # Of two, proposal_node
        if status.values and status.name == self.reporter:
            self.state = status.message
            self.reports.append({each.key: float(each.value) for each in status.values})

    def feed(self, until):
        due = time.monotonic()
        while not until():
            if self.process.status() == psutil.STATUS_ZOMBIE:
                sys.exit("the node ended")
            stamp, outgoing = next(self.stream)
            self.sent[stamp] = time.monotonic()
            for topic, message in outgoing.items():
                self.publishers[topic].publish(message)
            due = max(due + 1 / RATE, time.monotonic())
            self.executor.spin_once(timeout_sec=0)
            while (left := due - time.monotonic()) > 0:
                self.executor.spin_once(timeout_sec=left)

    def load(self, seconds):
        """Feed the node for so long. Returns the share of a core that it used."""
        began, used = time.monotonic(), sum(self.process.cpu_times()[:2])
        for second in range(1, round(seconds) + 1):
            self.feed(lambda second=second: time.monotonic() > began + second)
            self.memory.append(self.process.memory_info().rss / 1e6)
        return (sum(self.process.cpu_times()[:2]) - used) / (time.monotonic() - began)

    def figures(self):
        tenth, settled = max(len(self.delays) // 10, 1), self.memory[len(self.memory) // 10 :]
        return {
            "rate (Hz)": (len(self.times) - 1) / np.ptp(self.times),
            "longest gap (s)": np.diff(self.times).max(),
            **{
                key: np.median([each[key] for each in self.reports if key in each])
                for key in ("input rate (Hz)", "processing time (ms)", "publishing time (ms)")
            },
            "delay (ms)": np.median(self.delays),
            "delay in the first tenth (ms)": np.median(self.delays[:tenth]),
            "delay in the last tenth (ms)": np.median(self.delays[-tenth:]),
            "99th percentile of delay (ms)": np.quantile(self.delays, 0.99),
            "least memory after the first tenth (MB)": min(settled),
            "memory (MB)": max(settled),
            "of which libraries and shared memory (MB)": self.process.memory_info().shared / 1e6,
            "rejected frames": self.reports[-1]["rejected frames"],
        }


def measure(
    sequence,
    seconds,
    size=(640, 480),
    topics=("proposals",),
    parameters=(),
    faults=False,
    best_effort=False,
    idle=0,
):
    nodes = {"region" if topic.startswith("regions") else "proposal" for topic in topics}
    executable = "_and_".join(sorted(nodes)) + "_node"
    resized = [frame.resized(*size) for frame in sequence[: 50 if size[0] <= 1280 else 5]]
    command = [f"{get_package_prefix('hise_ros')}/lib/hise_ros/{executable}", "--ros-args"]
    command += ["--log-level", "error", *(word for each in parameters for word in ("-p", each))]
    qos, began, figures = qos_profile_sensor_data if best_effort else 10, time.monotonic(), {}
    with subprocess.Popen(command) as process:
        try:
            rig = Rig(process, camera(resized, faults), qos)
            rig.feed(lambda: rig.state not in ("", "unconfigured", "compiling"))
            figures["ready (s)"] = time.monotonic() - began
            if idle:
                figures["idle load (% of a core)"] = 100 * rig.load(idle)
            if seconds:
                figures |= busy_figures(rig, topics, seconds)
        finally:
            stopping = time.monotonic()
            process.terminate()
    figures |= {"exit (s)": time.monotonic() - stopping, "exit status": process.returncode}
    rig.node.destroy_node()
    return figures


def busy_figures(rig, topics, seconds):
    subscribed = time.monotonic()
    rig.subscribe(topics)
    rig.feed(lambda: rig.times)
    first = rig.times[0] - subscribed
    rig.load(1)
    for record in (rig.times, rig.delays, rig.reports, rig.memory, rig.others):
        record.clear()
    load = rig.load(seconds)
    figures = rig.figures()
    return figures | {
        **{f"rate of {topic} (Hz)": count / seconds for topic, count in rig.others.items()},
        "first result after subscribing (s)": first,
        "load (% of a core)": 100 * load,
        "processor time for a result (ms)": 1000 * load / figures["rate (Hz)"],
    }


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--seconds", type=float, default=20, help="0 to subscribe to nothing")
    options.add_argument("--idle", type=float, default=0, help="seconds with no subscriber first")
    options.add_argument("--size", type=int, nargs=2, default=(640, 480))
    options.add_argument("--topics", nargs="+", default=["proposals"], help="the first is timed")
    options.add_argument("--faults", action="store_true")
    options.add_argument("--best-effort", action="store_true", help="as the camera's QoS")
    options.add_argument(
        "-p", action="append", default=[], dest="parameters", metavar="NAME:=VALUE"
    )
    arguments = vars(options.parse_args())
    rclpy.init(args=[])
    figures = measure(frames(arguments.pop("data") / "kinect_sequence"), **arguments)
    print("\n".join(f"{name}: {value:.2f}" for name, value in figures.items()))
