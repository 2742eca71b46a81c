"""Real ROS 2 processes, and a node that plays both their camera and their consumer."""

import os
import signal
import subprocess
import sys
import time
from array import array
from collections import defaultdict
from pathlib import Path

import numpy as np
import rclpy
from ament_index_python.packages import get_package_prefix
from builtin_interfaces.msg import Time
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from vision_msgs.msg import Detection2DArray

from support.images import color_as, depth_as, info_fields

ROOT = Path(__file__).parents[2]
# Generous, because the first node to start compiles the kernels.
TIMEOUT = 180


def message_from(fields, seconds=0.0, frame_id="optical"):
    kind = CameraInfo if "k" in fields else CompressedImage if "format" in fields else Image
    if "data" in fields:
        fields = fields | {"data": array("B", fields["data"])}
    message = kind(**fields)
    whole, nanoseconds = divmod(round(seconds * 1e9), 10**9)
    message.header.stamp, message.header.frame_id = Time(sec=whole, nanosec=nanoseconds), frame_id
    return message


def seconds_of(message):
    return round(message.header.stamp.sec + message.header.stamp.nanosec / 1e9, 6)


def boxes_of(message):
    boxes = [each.bbox for each in message.detections]
    centres = np.array([(box.center.position.x, box.center.position.y) for box in boxes])
    halves = np.array([(box.size_x, box.size_y) for box in boxes]) / 2
    return np.hstack([centres - halves, centres + halves])


def camera_fields(frame):
    return {
        "color/camera_info": info_fields(frame.camera, frame.width, frame.height),
        "depth/image": depth_as(frame.depth, "32FC1") | {"data": frame.depth.tobytes()},
        "color/image": color_as(frame.color, "rgb8"),
    }


class Process:
    def __init__(self, command, log_path, environment=None):
        self._log_path = log_path
        with open(log_path, "w") as log:
            environment = {**os.environ, "PYTHONUNBUFFERED": "1", **(environment or {})}
            self.popen = subprocess.Popen(
                command,
                stdout=log,
                stderr=log,
                env=environment,
                cwd=log_path.parent,
                start_new_session=True,
            )

    @property
    def log(self):
        return self._log_path.read_text()

    def end(self):
        if self.popen.poll() is None:
            self.popen.send_signal(signal.SIGINT)
            try:
                self.popen.wait(15)
            except subprocess.TimeoutExpired:
                os.killpg(self.popen.pid, signal.SIGKILL)


class Rig:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        self.node, self.executor = rclpy.create_node("rig"), SingleThreadedExecutor()
        self.executor.add_node(self.node)
        self.received, self.publishers, self.clock = defaultdict(list), {}, 100.0
        self._clients = {}

    def close(self):
        for process in self.processes:
            process.end()
            print(process.log)
        self.executor.shutdown()
        self.node.destroy_node()

    def spawn(self, command, environment=None):
        self.processes.append(
            Process(command, self.folder / f"{len(self.processes)}.log", environment)
        )
        return self.processes[-1]

    def start(self, executable="proposal_node", *arguments, environment=None, **parameters):
        command = [
            f"{get_package_prefix('hise_ros')}/lib/hise_ros/{executable}",
            "--ros-args",
            *arguments,
        ]
        for name, value in parameters.items():
            command += ["-p", f"{name}:={value}"]
        return self.spawn(command, environment)

    def launch(self, name, **arguments):
        pairs = [f"{key}:={value}" for key, value in arguments.items()]
        return self.spawn(
            [sys.executable, ROOT / "scripts/run_launch.py", f"{name}.launch.py", *pairs]
        )

    def listen(self, topic, kind=Detection2DArray, **options):
        self.node.create_subscription(kind, topic, self.received[topic].append, 50, **options)
        return self.received[topic]

    def publish(self, topic, message, qos=5):
        if topic not in self.publishers:
            self.publishers[topic] = self.node.create_publisher(type(message), topic, qos)
        self.publishers[topic].publish(message)

    def send(self, fields, qos=5, leads=None, frames=None):
        """One message on each topic, with the next stamp plus that topic's lead."""
        self.clock += 0.2
        for topic, values in fields.items():
            seconds = self.clock + (leads or {}).get(topic, 0)
            self.publish(
                topic,
                message_from(values, max(seconds, 0), (frames or {}).get(topic, "optical")),
                qos,
            )

    def spin(self, seconds):
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.executor.spin_once(timeout_sec=left)

    def until(self, condition, repeat=lambda: None, period=0.2, timeout=TIMEOUT):
        end = time.monotonic() + timeout
        while not condition():
            assert time.monotonic() < end, "timed out"
            assert (
                not self.processes
                or any(each.popen.poll() is None for each in self.processes)
                or condition()
            ), "the node ended"
            repeat()
            self.spin(period)

    def result(self, fields, topic="proposals", **options):
        """Send frames until one that was sent from now on is answered."""
        since, results = self.clock, self.received[topic]
        self.until(
            lambda: results and since < seconds_of(results[-1]) < self.clock + 1,
            lambda: self.send(fields, **options),
        )
        return results[-1]

    def call(self, kind, service, request):
        client = self.node.create_client(kind, service)
        self.until(client.service_is_ready)
        self.spin(0.2)
        return client.call_async(request)

    def ask(self, kind, service, request):
        """The answer, through one client for each service."""
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
            self.until(self._clients[service].service_is_ready)
            self.spin(0.2)
        answer = self._clients[service].call_async(request)
        self.until(answer.done, period=0.02)
        return answer.result()

    def set(self, node="proposal_node", **values):
        request = SetParameters.Request(
            parameters=[
                Parameter(name, value=value).to_parameter_msg() for name, value in values.items()
            ]
        )
        return self.ask(SetParameters, f"/{node}/set_parameters", request).results[-1]
