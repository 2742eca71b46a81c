"""Which of a mask's depth pixels are really the object's.

Depth never lies exactly on colour, so a mask's rim holds whatever is behind it. The core of each
mask, and of the background, spreads over the rims wherever depth runs on without a jump. A pixel
is an object's own if that object's core reaches it first.
"""

from __future__ import annotations

import cv2
import numpy as np

from hise_ros.objects.depth_grid import DepthGrid
from hise_ros.runtime.compiled import inlined, kernel
from hise_ros.vision.merging import root_of

# A core lies this many grid pixels inside its outline, or as far as leaves this share of the mask.
RIM, MIN_CORE = 2, 0.25
# Neighbours are on one surface if their depths differ by less than this share, and the noise.
JUMP = 0.012
# A piece that is cut off from the rest, with less than this share of the largest, is a neighbour's.
MIN_PIECE = 0.12
UNREACHED = np.iinfo(np.uint16).max
# Every object is sampled to this many points, so that all are fitted in one array.
POINTS, MIN_POINTS = 384, 4
# A gap in depth of more than this share of the distance parts an object from its background.
DEPTH_GAP = 0.04
# The columns of a cloud, as PCL lays out a point with a colour and a label.
RGB, LABEL, COLUMNS = 3, 4, 5


def own_pixels(depth: np.ndarray, labels: np.ndarray, count: int, noise: float) -> np.ndarray:
    """uint16 labels from 0 to `count`, less the pixels whose depth is not their object's."""
    insets, square = np.zeros(labels.shape, np.uint8), np.ones((3, 3), np.uint8)
    inner = cv2.compare(cv2.erode(labels, square), cv2.dilate(labels, square), cv2.CMP_EQ) & 1
    for _ in range(RIM):
        insets += inner
        inner = cv2.erode(inner, square)
    own = _spread_cores(depth, labels, insets, count, noise)
    _drop_specks(own, depth, count, noise)
    return own


@inlined
def _joined(depth: float, other: float, noise: float) -> bool:
    return abs(depth - other) < depth * (JUMP + noise * depth / 2)


@kernel
def _spread_cores(
    depth: np.ndarray, labels: np.ndarray, insets: np.ndarray, count: int, noise: float
) -> np.ndarray:
    height, width = depth.shape
    areas, needed = np.zeros((count + 1, RIM + 1), np.int64), np.full(count + 1, RIM)
    for v in range(height):
        for u in range(width):
            if labels[v, u] and depth[v, u] > 0:
                areas[labels[v, u], insets[v, u]] += 1
    for label in range(1, count + 1):
        core = areas[label, RIM]
        while core < MIN_CORE * areas[label].sum():
            needed[label] -= 1
            core += areas[label, needed[label]]

    reached = np.empty((height, width), np.uint16)
    queue, queued = np.empty(depth.size, np.int32), 0
    for v in range(height):
        for u in range(width):
            is_core = insets[v, u] >= needed[labels[v, u]] and depth[v, u] > 0
            reached[v, u] = labels[v, u] if is_core else UNREACHED
    for v in range(height):
        above, below = max(v - 1, 0), min(v + 1, height - 1)
        for u in range(width):
            beside = max(reached[v, max(u - 1, 0)], reached[v, min(u + 1, width - 1)])
            around = max(beside, reached[above, u], reached[below, u])
            queue[queued] = v * width + u
            queued += around == UNREACHED and reached[v, u] != UNREACHED
    done = 0
    while done < queued:
        row, column = queue[done] // width, queue[done] % width
        done += 1
        for v, u in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)):
            free = 0 <= v < height and 0 <= u < width and reached[v, u] == UNREACHED
            if free and _joined(depth[row, column], depth[v, u], noise):
                reached[v, u], queue[queued] = reached[row, column], v * width + u
                queued += 1
    for v in range(height):
        for u in range(width):
            reached[v, u] = labels[v, u] if reached[v, u] == labels[v, u] else 0
    return reached


@kernel
def _drop_specks(own: np.ndarray, depth: np.ndarray, count: int, noise: float) -> None:
    """Pieces are found as runs along each row, which join the runs above them."""
    height, width = own.shape
    runs, found = np.empty((height, width), np.int32), 0
    parents, areas = np.empty(own.size, np.int32), np.empty(own.size, np.int32)
    owners = np.empty(own.size, np.uint16)
    for v in range(height):
        joined_to = -1
        for u in range(width):
            label, z = own[v, u], depth[v, u]
            if not label:
                continue
            if not (u and own[v, u - 1] == label and _joined(z, depth[v, u - 1], noise)):
                parents[found], areas[found], owners[found], joined_to = found, 0, label, -1
                found += 1
            runs[v, u] = found - 1
            areas[found - 1] += 1
            below_own = v > 0 and own[v - 1, u] == label and runs[v - 1, u] != joined_to
            if below_own and _joined(z, depth[v - 1, u], noise):
                joined_to = runs[v - 1, u]
                first, second = root_of(parents, found - 1), root_of(parents, joined_to)
                parents[max(first, second)] = min(first, second)
    largest = np.zeros(count + 1, np.int32)
    for run in range(found):
        root = parents[run] = root_of(parents, run)
        areas[root] += areas[run] * (root != run)
        largest[owners[run]] = max(largest[owners[run]], areas[root])
    for v in range(height):
        for u in range(width):
            if own[v, u] and areas[parents[runs[v, u]]] < MIN_PIECE * largest[own[v, u]]:
                own[v, u] = 0


def sample_points(grid: DepthGrid, own: np.ndarray, count: int, noise: float) -> np.ndarray:
    """float32 (count, POINTS, 3), with less noise than single pixels. NaN for too few pixels."""
    points = _sample(grid, own, count, noise)
    depths = np.sort(points[..., 2], axis=1)
    gaps = np.diff(depths, axis=1) > DEPTH_GAP * depths[:, 1:]
    # What a mask takes in through a hole or past its edge lies beyond a gap in depth.
    for row in np.flatnonzero(gaps.any(axis=1)):
        layers = np.append(0, gaps[row].cumsum())
        main = depths[row, layers == np.bincount(layers).argmax()]
        kept = (points[row, :, 2] >= main[0]) & (points[row, :, 2] <= main[-1])
        points[row] = np.resize(points[row, kept], (POINTS, 3))
    return points


@kernel
def _sample(grid: DepthGrid, own: np.ndarray, count: int, noise: float) -> np.ndarray:
    depth, ray_x, ray_y = grid
    height, width = own.shape
    starts, pixels = np.zeros(count + 2, np.int64), np.empty(own.size, np.int32)
    for label in own.ravel():
        if label:
            starts[label + 1] += 1
    for label in range(count + 1):
        starts[label + 1] += starts[label]
    ends = starts.copy()
    for pixel, label in enumerate(own.ravel()):
        if label:
            pixels[ends[label]] = pixel
            ends[label] += 1

    points = np.full((count, POINTS, 3), np.nan, np.float32)
    for label in range(1, count + 1):
        area = ends[label] - starts[label]
        for step in range(POINTS if area >= MIN_POINTS else 0):
            # Golden-ratio steps spread evenly over a mask, where equal steps fall into columns.
            pixel = pixels[starts[label] + int(step * 0.6180339887 % 1 * area)]
            v, u = pixel // width, pixel % width
            total, terms = depth[v, u], 1
            # Opposite neighbours go in pairs, so that a slope does not shift the mean.
            for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
                if 0 < v < height - 1 and 0 < u < width - 1:
                    one, other = (v + down, u + across), (v - down, u - across)
                    mean = (depth[one] + depth[other]) / 2
                    if own[one] == own[other] == label and _joined(depth[v, u], mean, noise):
                        total, terms = total + 2 * mean, terms + 2
            z = total / terms
            points[label - 1, step, 0] = ray_x[v, u] * z
            points[label - 1, step, 1] = ray_y[v, u] * z
            points[label - 1, step, 2] = z
    return points


@kernel
def own_cloud(
    image: DepthGrid,
    color: np.ndarray,
    labels: np.ndarray,
    grid_depth: np.ndarray,
    own: np.ndarray,
    own_labels: np.ndarray,
    names: np.ndarray,
    into_boxes: np.ndarray,
    pose: np.ndarray,
    noise: float,
) -> np.ndarray:
    """The pixels of full-size masks that lie in their box, and beside an own pixel of the grid.

    own_labels: (N,), what `own` calls each of the labels from 1. names: what the cloud does.
    into_boxes: (N, 3, 4), from the camera to each box as a cube from -1 to 1.
    Returns float32 (n, COLUMNS), whose RGB and LABEL hold the bits of uint32.
    """
    depth, ray_x, ray_y = image
    (height, width), (rows, columns) = depth.shape, own.shape
    cloud, count = np.empty((np.count_nonzero(labels), COLUMNS), np.float32), 0
    bits = cloud.view(np.uint32)
    grid_columns = (2 * np.arange(width) + 1) * columns // (2 * width)
    for v in range(height):
        row = (2 * v + 1) * rows // (2 * height)
        for u in range(width):
            label, z = labels[v, u], depth[v, u]
            if not (label and z > 0):
                continue
            column, owner = grid_columns[u], own_labels[label - 1]
            same = own[row, column] == owner and _joined(grid_depth[row, column], z, noise)
            if not (same or _beside_own(grid_depth, own, row, column, owner, z, noise)):
                continue
            x, y, inside = ray_x[v, u] * z, ray_y[v, u] * z, True
            for axis in range(3):
                inside &= abs(_moved(into_boxes[label - 1, axis], x, y, z)) <= 1
                cloud[count, axis] = _moved(pose[axis], x, y, z)
            bits[count, RGB] = color[v, u, 0] << 16 | color[v, u, 1] << 8 | color[v, u, 2]
            bits[count, LABEL] = names[label - 1]
            count += inside
    return cloud[:count]


@inlined
def _moved(row: np.ndarray, x: float, y: float, z: float) -> float:
    return row[0] * x + row[1] * y + row[2] * z + row[3]


@inlined
def _beside_own(
    depth: np.ndarray, own: np.ndarray, row: int, column: int, label: int, z: float, noise: float
) -> bool:
    for v in range(max(row - 1, 0), min(row + 2, own.shape[0])):
        for u in range(max(column - 1, 0), min(column + 2, own.shape[1])):
            if own[v, u] == label and _joined(depth[v, u], z, noise):
                return True
    return False
