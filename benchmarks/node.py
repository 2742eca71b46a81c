"""Feed a node kinect_sequence at 30 Hz, and report its rate, delay and memory.

Run it through scripts/in_ros. With --faults --seconds 1800 it is the soak test.
"""

import subprocess
import sys
import time

import numpy as np
import psutil
import rclpy
from ament_index_python.packages import get_package_prefix
from camera import COLOR, DEPTH, INFO, RATE, camera
from common import frames, parser
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rosidl_runtime_py.utilities import get_message

from hise_ros.camera import message_types
from hise_ros.nodes.output.markers import Markers
from hise_ros.nodes.qos_events import NO_PUBLISHER_EVENTS
from hise_ros.results.camera_topics import CAMERA_TOPICS
from hise_ros.results.object_topics import OBJECT_TOPICS
from hise_ros.results.topics import result_topics

TOPICS = (
    *(*CAMERA_TOPICS, *OBJECT_TOPICS, Markers().topic),
    *(*result_topics("proposals"), *result_topics("regions")),
)
KINDS = {topic.name: get_message(topic.kind) for topic in TOPICS} | {
    "points": get_message(message_types.POINT_CLOUD),
    "regions/mask": get_message(message_types.IMAGE),
}


class Rig:
    """The camera and the consumer. It times the first of `topics`."""

    def __init__(self, topics):
        self.node = rclpy.create_node("benchmark", enable_rosout=False)
        self.sent, self.times, self.delays, self.reports, self.memory = {}, [], [], [], []
        self.publishers = {
            topic: self.node.create_publisher(
                KINDS[topic], topic, 10, event_callbacks=NO_PUBLISHER_EVENTS
            )
            for topic in (INFO, DEPTH, COLOR)
        }
        for topic in topics:
            callback = self.on_result if topic == topics[0] else lambda _: None
            self.node.create_subscription(KINDS[topic], topic, callback, 5, raw=True)
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self.on_report, 5)
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(self.node)

    def on_result(self, message):
        self.times.append(time.monotonic())
        self.delays.append(1000 * (self.times[-1] - self.sent[message_types.stamp_in(message)]))

    def on_report(self, report):
        self.reports.append({each.key: float(each.value) for each in report.status[0].values})

    def feed(self, process, stream, seconds):
        due = time.monotonic()
        for number, (stamp, outgoing) in enumerate(stream):
            if process.poll() is not None:
                sys.exit(f"the node ended with status {process.returncode}")
            if self.times and time.monotonic() > self.times[0] + seconds:
                return
            for topic, message in outgoing.items():
                self.sent[stamp] = time.monotonic()
                self.publishers[topic].publish(message)
            if self.times and number % RATE == 0:
                self.memory.append(psutil.Process(process.pid).memory_info().rss / 1e6)
            due = max(due + 1 / RATE, time.monotonic())
            self.executor.spin_once(timeout_sec=0)
            while (left := due - time.monotonic()) > 0:
                self.executor.spin_once(timeout_sec=left)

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
            "rejected frames": self.reports[-1]["rejected frames"],
        }


def measure(sequence, seconds, size=(640, 480), topics=("proposals",), parameters=(), faults=False):
    node = "region_node" if topics[0].startswith("regions") else "proposal_node"
    resized = [frame.resized(*size) for frame in sequence[: 50 if size[0] <= 1280 else 5]]
    command = [f"{get_package_prefix('hise_ros')}/lib/hise_ros/{node}", "--ros-args"]
    command += ["--log-level", "error", *(word for each in parameters for word in ("-p", each))]
    rig, began = Rig(topics), time.monotonic()
    with subprocess.Popen(command) as process:
        try:
            rig.feed(process, camera(resized, faults), seconds)
        finally:
            stopping = time.monotonic()
            process.terminate()
    stopped = time.monotonic()
    rig.node.destroy_node()
    return rig.figures() | {
        "first result (s)": rig.times[0] - began,
        "exit (s)": stopped - stopping,
        "exit status": process.returncode,
    }


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--seconds", type=float, default=20)
    options.add_argument("--size", type=int, nargs=2, default=(640, 480))
    options.add_argument("--topics", nargs="+", default=["proposals"], help="the first is timed")
    options.add_argument("--faults", action="store_true")
    options.add_argument(
        "-p", action="append", default=[], dest="parameters", metavar="NAME:=VALUE"
    )
    arguments = vars(options.parse_args())
    rclpy.init(args=[])
    figures = measure(frames(arguments.pop("data") / "kinect_sequence"), **arguments)
    print("\n".join(f"{name}: {value:.2f}" for name, value in figures.items()))
