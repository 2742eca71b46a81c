"""Every frame of the real data, as files and as messages: refusals, and what the checks cost."""

import time

import cv2
import numpy as np
from common import parser

from hise_ros import Frame, open_source
from hise_ros.camera.assembly import Assembler
from hise_ros.camera.axes import OPTICAL_IN_BODY
from hise_ros.camera.encodings import decode_color, decode_stored_depth
from hise_ros.camera.intake import Intake
from hise_ros.camera.message_types import CAMERA_INFO, IMAGE, parse
from hise_ros.camera.shots import COLOR, DEPTH
from hise_ros.camera.transforms import NO_MOVE, Link, TransformTree
from hise_ros.results import camera_messages, messages
from hise_ros.results.serialising import Header
from hise_ros.settings.camera import CameraFacts, Placing

PERIOD = 10**9 // 30


def survey(path):
    facts, tree = CameraFacts(), TransformTree([Link("base", "optical", 0, OPTICAL_IN_BODY)])
    assemble = Assembler(facts)
    intake = Intake(("/color/image", "/depth/image"), facts, Placing(), tree, assemble)
    count = refused = changed = 0
    costs = []
    for count, entry in enumerate(open_source(path), start=1):
        sample, header = entry.sample(), Header(count * PERIOD, "optical")
        frame = sample.frame
        if sample.refusal:
            refused += 1
            continue
        millimetres = np.rint(frame.depth * 1000).astype(np.uint16)
        info = camera_messages.camera_info(header, frame.camera, frame.width, frame.height)
        images = [messages.image(header, each) for each in (frame.color, millimetres)]

        began = time.thread_time()
        color, depth = (parse(each, IMAGE) for each in images)
        Frame(decode_color(color), decode_stored_depth(depth) / np.float32(1000), frame.camera)
        decoded = time.thread_time()
        tree.add(Link("odom", "base", header.stamp + lead, NO_MOVE) for lead in (-9, 9))
        intake.add_info(COLOR, parse(info, CAMERA_INFO))
        for stream, image in zip((COLOR, DEPTH), images, strict=True):
            intake.hold(intake.add_image(stream, parse(image, IMAGE), header.stamp))
        [view] = map(assemble, intake.take(header.stamp))
        costs.append(time.thread_time() - decoded - (decoded - began))

        refused += bool(view.refusal)
        changed += not view.refusal and not np.allclose(view.frame.depth, frame.depth, atol=6e-4)
    checks = f"{1000 * np.mean(costs):.2f} | {1000 * np.median(costs):.2f}"
    print(f"| {path.name} | {count} | {refused} | {changed} | {checks} |", flush=True)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    data = parser(__doc__).parse_args().data
    folders = sorted(file.parent for file in data.glob("**/camera.yaml"))
    print("| Source | Frames | Refused | Depth changed | Checks, mean (ms) | Median (ms) |")
    print("| --- " * 6 + "|")
    for path in [*folders, *data.glob("rgbd_dataset_*"), data / "sunrgbd", *data.glob("bags/*")]:
        survey(path)
