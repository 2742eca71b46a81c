"""Time each command on a folder and a bag, and see whether memory grows with their length."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import parser

from hise_ros.evaluation.report import markdown

SHORT = 50


def hise(*arguments):
    """Seconds taken, and peak memory in MB."""
    start, command = time.perf_counter(), [sys.executable, "-m", "hise_ros", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_maxrss / 1000


def repeated(source, folder, count):
    for part in ("color", "depth"):
        (folder / part).mkdir(parents=True)
        files = sorted((source / part).resolve().iterdir())
        for number in range(count):
            file = files[number % len(files)]
            (folder / part / f"{number}{file.suffix}").symlink_to(file)
    (folder / "camera.yaml").symlink_to((source / "camera.yaml").resolve())
    return folder


def main(data, frames, longest):
    print(f"hise --help: {hise('--help')[0]:.2f} s")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        hise("demo")
        print(f"hise demo: {hise('demo')[0]:.1f} s")
        for count in {SHORT, frames, longest}:
            repeated(data / "kinect_sequence", Path(f"folder{count}"), count)
        rows = []
        for command, counts in (
            ("convert folder{0} bag{0}", frames),
            ("propose folder{} --out out.json", longest),
            ("propose bag{} --out out.json", frames),
            ("propose folder{} --out pictures", frames),
            ("regions folder{} --out out.json", frames),
            ("objects folder{} --out out.json", frames),
        ):
            hise(*command.format(SHORT).split(), "--overwrite")
            short, long = (hise(*command.format(n).split(), "--overwrite") for n in (SHORT, counts))
            rate = (counts - SHORT) / (long[0] - short[0])
            rows.append([command.format(""), counts, round(rate), round(short[1]), round(long[1])])
    print(markdown(["Command", "Frames", "Hz", f"MB for {SHORT}", "MB for all"], rows))


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--frames", type=int, default=250)
    options.add_argument("--longest", type=int, default=5000)
    arguments = options.parse_args()
    main(arguments.data.resolve(), arguments.frames, arguments.longest)
