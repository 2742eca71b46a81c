"""Feed a node kinect_sequence at 30 Hz, and report its rate, delay and memory.

Run it through scripts/in_ros. With --faults --seconds 1800 it is the soak test.
"""

import struct
import subprocess
import time

import numpy as np
import psutil
import rclpy
from ament_index_python.packages import get_package_prefix
from common import frames, parser
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rosidl_runtime_py.utilities import get_message

from hise_ros.data import messages
from hise_ros.data.pixels import as_millimetres_if_exact
from hise_ros.data.topics import CAMERA_TOPICS, OBJECT_TOPICS, result_topics
from hise_ros.nodes.markers import Markers
from hise_ros.nodes.qos_events import NO_PUBLISHER_EVENTS

RATE = 30
FAULT_EVERY = 150


def camera_messages(frame):
    header = messages.Header(0, "optical")
    return {
        "color/camera_info": messages.camera_info(header, frame.camera, frame.width, frame.height),
        "depth/image": messages.image(header, as_millimetres_if_exact(frame.depth)),
        "color/image": messages.image(header, frame.color),
    }


def faults(frame):
    """Replacements for one topic's message. None leaves it out."""
    header, good = messages.Header(0, "optical"), camera_messages(frame)
    return [
        {"color/image": good["color/image"].replace(b"rgb8", b"hsv8", 1)},
        {
            "color/image": good["color/image"].replace(
                struct.pack("<I", frame.height), struct.pack("<I", 50_000), 1
            )
        },
        {
            "color/image": good["color/image"].replace(
                struct.pack("<I", frame.height), struct.pack("<I", 2 * frame.height), 1
            )
        },
        {"depth/image": messages.image(header, np.full_like(frame.depth, np.nan))},
        {"depth/image": messages.image(header, np.zeros((0, 0), np.uint16))},
        {"depth/image": None},
        {
            "color/camera_info": good["color/camera_info"].replace(
                struct.pack("<d", frame.camera.fx), bytes(8)
            )
        },
    ]


def main(data, node, seconds, size, topics, with_faults, parameters):
    sequence = [
        frame.resized(*size)
        for frame in frames(data / "kinect_sequence")[: 50 if size[0] <= 1280 else 5]
    ]
    good, bad = [camera_messages(frame) for frame in sequence], faults(sequence[0])
    command = [
        f"{get_package_prefix('hise_ros')}/lib/hise_ros/{node}",
        "--ros-args",
        "--log-level",
        "error",
    ]
    began = time.monotonic()
    process = subprocess.Popen(command + [word for each in parameters for word in ("-p", each)])
    rclpy.init(args=[])
    rig, sent, results, reports, memory = (
        rclpy.create_node("benchmark", enable_rosout=False, start_parameter_services=False),
        {},
        [],
        [],
        [],
    )
    kinds = {
        topic.name: topic.kind
        for topic in (
            *CAMERA_TOPICS,
            *OBJECT_TOPICS,
            Markers().topic,
            *result_topics("proposals"),
            *result_topics("regions"),
        )
    }
    kinds |= {"points": messages.POINT_CLOUD, "regions/mask": messages.IMAGE}
    publishers = {
        topic: rig.create_publisher(
            get_message(kinds[topic]), topic, 10, event_callbacks=NO_PUBLISHER_EVENTS
        )
        for topic in good[0]
    }

    def on_result(message):
        now = time.monotonic()
        results.append((now, now - sent[messages.stamp_in(message)]))

    for topic in topics:
        rig.create_subscription(
            get_message(kinds[topic]),
            topic,
            on_result if topic == topics[0] else lambda _: None,
            5,
            raw=True,
        )
    rig.create_subscription(
        DiagnosticArray,
        "/diagnostics",
        lambda each: reports.append({v.key: float(v.value) for v in each.status[0].values}),
        5,
    )
    executor = SingleThreadedExecutor()
    executor.add_node(rig)

    try:
        number, due = 0, time.monotonic()
        while not results or time.monotonic() < results[0][0] + seconds:
            number += 1
            # With faults, time also jumps back once a minute, as in a looping bag.
            stamp = (1 + (number % (60 * RATE) if with_faults else number)) * 10**9 // RATE
            turn = abs(number % (2 * len(good) - 2) - len(good) + 1)
            fault = (
                bad[number // FAULT_EVERY % len(bad)]
                if with_faults and number % FAULT_EVERY == 0
                else {}
            )
            for topic, message in (good[turn] | fault).items():
                sent[stamp] = time.monotonic()
                if message:
                    publishers[topic].publish(
                        b"".join(
                            [
                                message[:4],
                                struct.pack("<iI", *divmod(stamp, 10**9)),
                                memoryview(message)[12:],
                            ]
                        )
                    )
            if results and number % RATE == 0:
                memory.append(psutil.Process(process.pid).memory_info().rss / 1e6)
            due = max(due + 1 / RATE, time.monotonic())
            executor.spin_once(timeout_sec=0)
            while (left := due - time.monotonic()) > 0:
                executor.spin_once(timeout_sec=left)
    finally:
        stopping = time.monotonic()
        process.terminate()
        process.wait()
        stopped = time.monotonic()

    times, delays = np.array(results).T
    tenth = max(len(delays) // 10, 1)
    medians = {
        key: np.median([each[key] for each in reports if key in each])
        for key in ("input rate (Hz)", "processing time (ms)", "publishing time (ms)")
    }
    settled = memory[len(memory) // 10 :]
    figures = {
        "Rate, Hz": (len(times) - 1) / np.ptp(times),
        "Longest gap, s": np.diff(times).max(),
        **medians,
        "Median delay in the first tenth, ms": 1000 * np.median(delays[:tenth]),
        "Median delay in the last tenth, ms": 1000 * np.median(delays[-tenth:]),
        "99th percentile of delay, ms": 1000 * np.quantile(delays, 0.99),
        "Least memory after the first tenth, MB": min(settled),
        "Most memory, MB": max(settled),
        "Rejected frames": reports[-1]["rejected frames"],
        "First result, s": times[0] - began,
        f"Exit with status {process.returncode}, s": stopped - stopping,
    }
    print("\n".join(f"{name}: {value:.2f}" for name, value in figures.items()))


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--node", default="proposal_node")
    options.add_argument("--seconds", type=float, default=20)
    options.add_argument("--size", type=int, nargs=2, default=(640, 480))
    options.add_argument("--topics", nargs="+", default=["proposals"], help="the first is timed")
    options.add_argument("--faults", action="store_true", dest="with_faults")
    options.add_argument(
        "-p", action="append", default=[], dest="parameters", metavar="NAME:=VALUE"
    )
    main(**vars(options.parse_args()))
