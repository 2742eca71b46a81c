"""The time of a map's update, with 100 objects in view and with 5000 in the map."""

import time

import cv2
import numpy as np

from hise_ros import Camera, Frame, ObjectMap, Proposals, select_objects
from hise_ros.evaluation.report import markdown
from hise_ros.vision.truth import Truth

SIZE, GRID = (640, 480), (288, 208)
CAMERA = Camera(525, 525, 319.5, 239.5)
HEIGHT, PITCH = 1.5, 2.0


def overhead(place):
    pose = np.diag([1.0, -1, -1, 1])
    pose[:3, 3] = PITCH * (place % 8), PITCH * (place // 8), HEIGHT
    return pose


def tray(seed, count):
    """Blocks of random size and colour in ten columns, seen from above."""
    rng = np.random.default_rng(seed)
    color, depth = np.full((480, 640, 3), 140, np.uint8), np.full((480, 640), HEIGHT)
    instances = np.zeros((480, 640), np.uint16)
    for index, cell in enumerate(rng.permutation(100)[:count]):
        x, y = 30 + 58 * (cell % 10) + rng.integers(10), 24 + 44 * (cell // 10) + rng.integers(6)
        block = np.s_[y : y + rng.integers(20, 32), x : x + rng.integers(20, 42)]
        color[block], instances[block] = rng.integers(0, 256, 3), index + 1
        depth[block] -= rng.uniform(0.05, 0.15)
    frame = Frame(color, depth + rng.normal(0, 0.002, depth.shape), CAMERA)
    labels = cv2.resize(instances, GRID, interpolation=cv2.INTER_NEAREST_EXACT).astype(np.int32)
    membership = np.eye(count + 1, dtype=bool)[1:]
    proposals = Proposals(
        Truth(instances).boxes()[1], np.full(count, 0.9), membership, labels, SIZE
    )
    return frame, select_objects(frame, proposals, up=np.array([0, 0, -1]))


def filled(trays, count):
    known = ObjectMap()
    for place in range(trays):
        seen = tray(place, count)
        for stamp in range(4):
            known.update(*seen, overhead(place), 4 * place + stamp)
    return known


def milliseconds(known, seen, updates=200):
    rng, times = np.random.default_rng(0), []
    for step in range(updates):
        pose = overhead(0)
        pose[:3, 3] += rng.normal(0, 0.01, 3)
        start = time.thread_time()
        known.update(*seen, pose, 1000 + step / 30)
        times.append(1000 * (time.thread_time() - start))
    return np.percentile(times, [50, 90]).tolist()


if __name__ == "__main__":
    cv2.setNumThreads(1)
    rows = []
    for trays, count in ((5, 20), (1, 100), (50, 100)):
        known = filled(trays, count)
        rows.append([len(known), count, *milliseconds(known, tray(0, count))])
    print(markdown(["In the map", "In view", "Median (ms)", "90th percentile"], rows))
