"""What the benchmarks share. Each takes the folder of real datasets as its first argument."""

import time
from argparse import ArgumentParser
from pathlib import Path

import cv2
import numpy as np

from hise_ros import Reading, open_source
from hise_ros.batch.batch import Batch
from hise_ros.batch.recordings import Recording
from hise_ros.evaluation.metrics import Matches, match_proposals
from hise_ros.settings.method import usable_cores

SIZES = ((320, 240), (640, 480), (1280, 720), (2048, 1536))


def parser(about):
    options = ArgumentParser(description=about)
    options.add_argument("data", type=Path, help="holds nyu/, table_top/ and kinect_sequence/")
    return options


def frames(path):
    return [entry.sample().frame for entry in open_source(path)]


def over_split(path, job, title, split="test"):
    """Run a job on each sample, one on each core."""
    batch = Batch([Recording(path, reading=Reading(split=split))], usable_cores())
    outcomes = [outcome for _, outcome in batch.map(job, title)]
    assert not batch.progress.failed, batch.progress.summary
    return outcomes


def matches_of(path, propose, title):
    return Matches.pooled(
        over_split(path, lambda each: match_proposals(each.truth, propose(each.frame)), title)
    )


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def selective_search(frame, quality=False):
    """OpenCV's, from opencv-contrib. Boxes in its own order."""
    search = cv2.ximgproc.segmentation.createSelectiveSearchSegmentation()
    search.setBaseImage(cv2.cvtColor(frame.color, cv2.COLOR_RGB2BGR))
    search.switchToSelectiveSearchQuality() if quality else search.switchToSelectiveSearchFast()
    return corners(search.process())


def corners(boxes):
    boxes = np.array(boxes, float).reshape(-1, 4)
    return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])


def table_top_test(data):
    """The 15 frames that the shipped model never saw: three runs of five."""
    source = open_source(data / "table_top")
    return [entry.sample() for number, entry in enumerate(source) if number // 5 % 3 == 1]
