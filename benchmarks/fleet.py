"""Many recordings: the gain from a cluster, the cost of its scheduler, and what a rerun repeats.

The cluster runs on this machine, on loopback.
"""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import psutil
from common import parser
from distributed import Client

from hise_ros import open_source
from hise_ros.evaluation.report import markdown
from hise_ros.results.bag_writer import frame_messages, write_bag
from hise_ros.results.camera_topics import CAMERA_TOPICS

HISE = [sys.executable, "-m", "hise_ros"]
OBJECTS = ["objects", "--threads", "1", "--overwrite"]
CAMERA_RATE, FLEET_HOURS = 30, 1000
# The command, which prints a dot as it begins each frame.
COUNTING = """
import os, sys
from hise_ros.cli import main, propose
work = propose.Finding.work
propose.Finding.work = lambda *arguments: os.write(1, b".") and work(*arguments)
sys.exit(main())
"""


def make_fleet(source, folder, bags, frames):
    """The bags are links to one file. It plays the source forth and back at the camera's rate."""
    samples = [entry.sample() for entry in open_source(source)][:frames]
    samples += samples[::-1]
    stamped = (
        replace(samples[number % len(samples)], name=f"{number:06d}", stamp=stamp)
        for number in range(frames)
        for stamp in [10**9 + number * 10**9 // CAMERA_RATE]
    )
    folder.mkdir()
    first = folder / "robot0.mcap"
    write_bag(first, (frame_messages(each.stamp, CAMERA_TOPICS, each) for each in stamped), "mcap")
    for number in range(1, bags):
        (folder / f"robot{number}.mcap").hardlink_to(first)


def start(*arguments, core=None):
    pinned = [] if core is None else ["taskset", "-c", str(core)]
    with open("log", "w") as log:
        return subprocess.Popen([*pinned, *HISE, *map(str, arguments)], stderr=log)


def timed(*processes):
    began = time.perf_counter()
    assert not any(each.wait() for each in processes), Path("log").read_text()
    return time.perf_counter() - began


@contextmanager
def cluster_of(workers):
    """Started as in the docs. Gives the option that names it, its scheduler and its workers."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        common += ["--scheduler-file", f"{folder}/address"]

        def dask(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *common]
            process = stack.enter_context(psutil.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.terminate)
            return process

        scheduler = dask("scheduler", "--port", "0")
        dask("worker", "--nworkers", str(workers), "--nthreads", "1")
        with Client(scheduler_file=f"{folder}/address", timeout=120) as client:
            client.wait_for_workers(workers)
            address, ids = client.scheduler.address, client.run(os.getpid).values()
        yield ("--scheduler", address), scheduler, list(map(psutil.Process, ids))


def scaling(source, frames):
    """Start-up is left out, by taking off the time of a run with next to no frames."""
    make_fleet(source, Path("long"), 4, frames // 4)
    cores = sorted(os.sched_getaffinity(0))

    def rate(run):
        _, idle, busy = (run(*window) for window in [("--end", 0.2)] * 2 + [()])
        return (frames - 4 * 6) / (busy - idle)

    def side_by_side(count):
        def run(*window):
            return timed(
                *(
                    start(
                        *OBJECTS, "long", "--out", f"{n}.json", *window, core=cores[n % len(cores)]
                    )
                    for n in range(count)
                )
            )

        return count * rate(run)

    def on_cluster(count):
        with cluster_of(count) as (address, _, _):
            command = *OBJECTS, "long", "--out", "c.json", *address
            return rate(lambda *window: timed(start(*command, *window)))

    rates = [measure(count) for measure in (side_by_side, on_cluster) for count in (1, 2)]
    assert Path("c.json").read_bytes() == Path("0.json").read_bytes()
    names = ["One process", "Two processes", "One worker", "Two workers"]
    print(
        markdown(["", "Hz"], [[name, f"{hz:.1f}"] for name, hz in zip(names, rates, strict=True)])
    )
    print(
        f"Two workers: {rates[3] / rates[2]:.2f} of one, {rates[3] / rates[1]:.0%} of 2 processes"
    )
    core_hours = FLEET_HOURS * CAMERA_RATE / (rates[3] / 2)
    gigabytes = Path("c.json").stat().st_size / frames * CAMERA_RATE * 3600 * FLEET_HOURS / 1e9
    print(f"{FLEET_HOURS} hours: {core_hours:.0f} core-hours, and {gigabytes:.0f} GB of JSON")


def many_bags(source, bags, frames=10):
    make_fleet(source, Path("small"), bags, frames)
    with cluster_of(2) as (address, scheduler, workers):
        timed(
            start(*OBJECTS, "small/robot0.mcap", "small/robot1.mcap", "--out", "s.json", *address)
        )
        command = start(*OBJECTS, "small", "--out", "s.json", *address)
        watched = [scheduler, psutil.Process(command.pid), *workers]
        readings = []
        while command.poll() is None:
            readings.append(
                [(sum(each.cpu_times()[:2]), each.memory_info().rss) for each in watched]
            )
            time.sleep(1)
    assert not command.returncode, Path("log").read_text()
    readings = [each for each in readings if each[1][1]]
    seconds = [last[0] - first[0] for first, last in zip(readings[0], readings[-1], strict=True)]
    quarters = [readings[(len(readings) - 1) * part // 4] for part in (1, 2, 3, 4)]
    rows = [
        [name, f"{seconds[n] / sum(seconds):.1%}", *(each[n][1] // 10**6 for each in quarters)]
        for n, name in enumerate(["Scheduler", "Command", "Worker 1", "Worker 2"])
    ]
    print(f"{bags} bags of {frames} frames in about {len(readings)} s")
    print(markdown(["", "Of the processor time", "MB at 1/4", "1/2", "3/4", "the end"], rows))


def resuming(source, frames):
    """A frame is repeated if it was begun before the signal and is not among those carried over."""
    make_fleet(source, Path("pair"), 2, frames // 2)
    command = *OBJECTS, "pair", "--out"
    timed(start(*command, "whole.json"))
    rows = []
    for stop in (signal.SIGINT, signal.SIGHUP, signal.SIGKILL):
        arguments = [sys.executable, "-c", COUNTING, *command, "out.json"]
        with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
            begun = len(run.stdout.read(frames // 2))
            run.send_signal(stop)
            begun += len(run.stdout.read())
        timed(start(*command, "out.json"))
        kept = int(re.search(r"after the (\d+) frames", Path("log").read_text())[1])
        is_same = Path("out.json").read_bytes() == Path("whole.json").read_bytes()
        rows.append([stop.name, begun, begun - kept, f"{(begun - kept) / frames:.1%}", is_same])
    print(markdown(["Signal", "Frames begun", "Repeated", f"Of {frames}", "Same output"], rows))


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("parts", nargs="*", default=["scaling", "bags", "resuming"])
    options.add_argument("--frames", type=int, default=800, help="for scaling")
    options.add_argument("--bags", type=int, default=1000)
    arguments = options.parse_args()
    kinect_sequence = arguments.data.resolve() / "kinect_sequence"
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        if "scaling" in arguments.parts:
            scaling(kinect_sequence, arguments.frames)
        if "bags" in arguments.parts:
            many_bags(kinect_sequence, arguments.bags)
        if "resuming" in arguments.parts:
            resuming(kinect_sequence, 100)
