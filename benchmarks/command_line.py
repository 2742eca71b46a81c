"""Time each command beside the Python call, and see whether memory grows with a source's length."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import yaml
from common import SIZES, frames, parser, seconds

from hise_ros import Proposer
from hise_ros.evaluation.report import markdown

SHORT = 50
FEW, MANY = 10, 160


def python(*arguments):
    """Seconds taken, and peak memory in MB."""
    # Started from here, a process would inherit this one's peak.
    timed = ["/usr/bin/time", "--format=%e %M", sys.executable, *arguments]
    log = subprocess.run(timed, capture_output=True, text=True, check=True).stderr
    took, kilobytes = map(float, log.split()[-2:])
    return took, kilobytes / 1000


def hise(command):
    return python("-m", "hise_ros", *command.split())


def rate_and_memory(command, few, many):
    """The rate leaves out start-up. `command` has {0} where the number of frames goes."""
    # The first run may compile kernels.
    _, short, long = (hise(f"{command.format(count)} --overwrite") for count in (few, few, many))
    return (many - few) / (long[0] - short[0]), short[1], long[1]


def repeat(source, folder, count):
    for part in ("color", "depth"):
        (folder / part).mkdir(parents=True)
        files = sorted((source / part).resolve().iterdir())
        for number in range(count):
            file = files[number % len(files)]
            (folder / part / f"{number}{file.suffix}").symlink_to(file)
    (folder / "camera.yaml").symlink_to((source / "camera.yaml").resolve())


def save(sequence, folder):
    for part in ("color", "depth"):
        (folder / part).mkdir(parents=True)
    for number, frame in enumerate(sequence):
        millimetres = np.nan_to_num(1000 * frame.depth).round().astype(np.uint16)
        cv2.imwrite(f"{folder}/color/{number}.jpg", frame.color[..., ::-1])
        cv2.imwrite(f"{folder}/depth/{number}.png", millimetres)
    size = {"image_width": frame.width, "image_height": frame.height}
    matrix = {"camera_matrix": frame.camera.matrix.ravel().tolist()}
    (folder / "camera.yaml").write_text(yaml.safe_dump(size | matrix))


def start_up():
    print(f"hise --help: {hise('--help')[0]:.2f} s")
    print(f"import Proposer: {python('-c', 'from hise_ros import Proposer')[0]:.2f} s")
    os.environ["NUMBA_CACHE_DIR"] = os.path.abspath("kernels")
    print("hise demo: {:.1f} s to compile, then {:.1f} s".format(*(hise("demo")[0] for _ in "ab")))


def by_length(source, usual, longest):
    sequence, proposer = frames(source), Proposer()
    proposer(sequence[0])
    for count in {SHORT, usual, longest}:
        repeat(source, Path(f"folder{count}"), count)
    rows = []
    for command, count in (
        ("convert folder{0} bag{0}", usual),
        ("propose folder{0} --out out.json", longest),
        ("propose bag{0} --out out.json", usual),
        ("propose folder{0} --out pictures", usual),
        ("regions folder{0} --out out.json", usual),
        ("objects folder{0} --out out.json", usual),
    ):
        in_python = 1 / np.median([seconds(proposer, frame) for frame in sequence])
        rate, *memory = rate_and_memory(command, SHORT, count)
        share = f"{rate / in_python:.0%}" if command.startswith("propose") else ""
        rows.append([command.format(""), count, f"{rate:.1f}", share, *map(round, memory)])
    columns = ["Command", "Frames", "Hz", "Of the Python call", f"MB for {SHORT}", "MB for all"]
    print(markdown(columns, rows))


def by_size(source):
    sequence, names = frames(source)[:FEW], ["{}x{}".format(*size) for size in SIZES]
    for name, size in zip(names, SIZES, strict=True):
        save([frame.resized(*size) for frame in sequence], Path(name))
        for count in (FEW, MANY):
            repeat(Path(name), Path(f"{name}_{count}"), count)

    def row(command, output="--out out.json"):
        timed = (rate_and_memory(f"{command} {name}_{{0}} {output}", FEW, MANY) for name in names)
        return [command, *(f"{rate:.0f}, {memory:.0f}" for rate, _, memory in timed)]

    counted = (f"{name} --max-proposals {n}" for name in ("propose", "regions") for n in (10, 5000))
    rows = [*map(row, counted), row("objects"), row("convert", "bag")]
    print(markdown(["Hz, MB", *names], rows))


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--frames", type=int, default=500)
    options.add_argument("--longest", type=int, default=5000)
    options.add_argument("--sizes", action="store_true", help="other frame sizes and counts")
    arguments = options.parse_args()
    kinect_sequence = arguments.data.resolve() / "kinect_sequence"
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        if arguments.sizes:
            by_size(kinect_sequence)
        else:
            start_up()
            by_length(kinect_sequence, arguments.frames, arguments.longest)
