"""Run replay.launch.py on the built-in frame and save what a subscriber receives: FOLDER"""

import json
import subprocess
import sys
from pathlib import Path

import rclpy
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

from hise_ros.camera.encodings import decode_color
from hise_ros.camera.pixels import write_color


def main(folder: Path) -> None:
    rclpy.init()
    node, overlays, results = rclpy.create_node("demo_subscriber"), [], []
    node.create_subscription(Image, "proposals/overlay", overlays.append, 1)
    node.create_subscription(Detection2DArray, "proposals", results.append, 1)
    command = [sys.executable, Path(__file__).with_name("run_launch.py"), "replay.launch.py"]
    with subprocess.Popen(command) as launch:
        while launch.poll() is None:
            rclpy.spin_once(node, timeout_sec=0.1)
    if launch.returncode or not (overlays and results):
        sys.exit("error: the subscriber received no result: see the messages above")

    write_color(folder / "proposals.png", decode_color(overlays[0]))
    detections = [
        {
            "centre": [each.bbox.center.position.x, each.bbox.center.position.y],
            "size": [each.bbox.size_x, each.bbox.size_y],
            "score": each.results[0].hypothesis.score,
        }
        for each in results[0].detections
    ]
    (folder / "proposals.json").write_text(json.dumps(detections, indent=1))
    print(f"A subscriber received {len(detections)} proposals: see {folder / 'proposals.png'}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
