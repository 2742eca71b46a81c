"""Time every preset beside OpenCV's fast Selective Search, on kinect_sequence.

It uses the cores that it may: put `taskset -c 0` before it for one.
"""

import time
from collections import defaultdict
from functools import partial

import numpy as np
from common import SIZES, frames, parser, seconds, selective_search

from hise_ros import Proposer, RegionProposer, Tracker, select_objects
from hise_ros.evaluation.report import markdown
from hise_ros.settings.method import PRESETS

ROUNDS = 5


def side_by_side(sequence, methods):
    """The methods take turns, so that a slow spell of the machine falls on all of them."""
    laps, stages, baseline = defaultdict(list), defaultdict(list), []
    for part in np.array_split(np.array(sequence), ROUNDS):
        baseline += [seconds(selective_search, frame) for frame in part[:2]]
        for name, propose in methods.items():
            propose(part[0])  # Warms the caches
            for frame in part:
                began = time.perf_counter(), time.process_time()
                stages[name].append(propose(frame).timings)
                laps[name].append(np.subtract((time.perf_counter(), time.process_time()), began))
    reference = np.median(baseline)
    rows = [["Selective Search, fast", "1", f"{1000 * reference:.0f}", "", ""]]
    for name, each in laps.items():
        wall, processor = np.median(each, axis=0)
        parts = ", ".join(
            f"{stage} {1000 * np.median([lap[stage] for lap in stages[name]]):.1f}"
            for stage in stages[name][0]
        )
        rows.append(
            [
                name,
                f"{reference / wall:.1f}",
                f"{1000 * wall:.1f}",
                f"{1000 * processor:.1f}",
                parts,
            ]
        )
    print(markdown(["Method", "Times faster", "ms", "Processor ms", "Stages, ms"], rows))


def by_size(sequence, methods):
    def jobs_for(size):
        resized = [frame.resized(*size) for frame in sequence[:8]]
        found, tracker = {frame: methods["default"](frame, 100) for frame in resized}, Tracker()
        jobs = [
            *(
                partial(methods[name], max_proposals=n)
                for name in ("default", "regions, default")
                for n in (10, 5000)
            ),
            lambda frame: tracker(frame, select_objects(frame, found[frame])),
        ]
        return [[partial(job, frame) for job in jobs] for frame in resized]

    sizes = (*SIZES, (4096, 3072))
    # Frame by frame, so that all sizes and jobs take turns.
    turns = list(zip(*map(jobs_for, sizes), strict=True))
    laps = [[[seconds(job) for job in jobs] for jobs in turn] for turn in turns * ROUNDS]
    times = np.median(laps, axis=0)
    rows = [
        ["{}x{}".format(*size), *(f"{1000 * each:.1f}" for each in row)]
        for size, row in zip(sizes, times, strict=True)
    ]
    columns = ["Frame", "10 proposals", "5000", "10 regions", "5000", "Objects and tracking"]
    print(markdown(columns, rows))


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--sizes", action="store_true", help="also other frame sizes and counts")
    options.add_argument("--model")
    options.add_argument("--presets", nargs="+", default=PRESETS)
    arguments = options.parse_args()
    sequence = frames(arguments.data / "kinect_sequence")
    methods = {preset: Proposer(preset, arguments.model) for preset in arguments.presets}
    methods |= {
        f"regions, {preset}": RegionProposer(preset, arguments.model)
        for preset in ("default", "paper")
    }
    side_by_side(sequence, methods)
    if arguments.sizes:
        by_size(sequence, methods)
