"""Run node.py's measurement for every output topic, frame size and count."""

import rclpy
from common import SIZES, frames, parser
from node import measure

from hise_ros.evaluation.report import markdown

MASKS = ("labels", "membership")
OUTPUTS = {
    "`proposals`": ["proposals"],
    "with labels and membership": ["proposals", *(f"proposals/{name}" for name in MASKS)],
    "with the overlay": ["proposals/overlay", "proposals"],
    "with the three object topics": ["objects", "objects/labels", "objects/markers", "proposals"],
    "with the objects' points and overlay": ["objects", "objects/points", "objects/overlay"],
    "`objects` and `regions`, in one process": ["objects", "regions"],
    "with `points`": ["points", "proposals"],
    "`regions`, with all its topics": [
        "regions",
        *(f"regions/{name}" for name in (*MASKS, "mask", "overlay")),
    ],
}
COUNTED = {
    f"{count} {name} with masks": ([name, *(f"{name}/{each}" for each in MASKS)], count)
    for name in ("proposals", "regions")
    for count in (10, 5000)
}


def main(data, seconds):
    sequence = frames(data / "kinect_sequence")
    cases = {name: (topics, []) for name, topics in OUTPUTS.items()}
    cases |= {name: (topics, [f"max_proposals:={n}"]) for name, (topics, n) in COUNTED.items()}

    def cell(size, topics, parameters):
        figures = measure(sequence, seconds, size, topics, parameters)
        return "{rate (Hz):.0f}, {publishing time (ms):.1f}, {memory (MB):.0f}".format(**figures)

    rows = [[name, *(cell(size, *case) for size in SIZES)] for name, case in cases.items()]
    print(markdown(["Hz, ms to publish, MB", *("{}x{}".format(*size) for size in SIZES)], rows))


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--seconds", type=float, default=8, help="for each cell")
    rclpy.init(args=[])
    main(**vars(options.parse_args()))
