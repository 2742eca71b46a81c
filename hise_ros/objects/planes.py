"""The planes in a depth image, grown from small flat cells.

On a plane, inverse depth is linear in the ray's x and y, and a depth camera's noise is about the
same everywhere in inverse depth. So planes are fitted there, by least squares.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from hise_ros.objects.depth_grid import DepthGrid
from hise_ros.runtime.compiled import inlined, kernel

CELL = 8
# A cell is read at every other pixel, and needs this many of them measured.
MIN_SAMPLES = 11
MIN_CELLS, MAX_PLANES = 4, 40
# A plane of this many cells is sure enough to go on behind whatever hides it.
SURE_CELLS = 10
# A point is on a plane within this many standard deviations of noise, but no less than
# MIN_NOISE in 1/m, and as many metres again as real surfaces and sensors warp.
DEVIATIONS, MIN_NOISE, WARP = 3.0, 0.003, 0.003
# A cell joins a plane if its root mean square distance is within this share of that tolerance.
CELL_TOLERANCE = 0.8
# A plane seen more nearly edge on than this cosine is a jump in depth.
MIN_FACING = 0.08
# Two planes are one, bent by the sensor, within this cosine and this many tolerances.
BEND_TOLERANCE = 1.5
BENT = math.cos(math.radians(8))
# A plane's pixels may lie this many cells from its own cells.
REACH = 1
# A plane is outermost if at most this share of the scene is behind it by this share of its depth.
BEHIND = 0.03
# The sums over a cell's samples, where w is inverse depth.
COUNT, X, Y, W, XX, XY, YY, XW, YW, WW = range(10)
SUMS = 10
NONE = -1
NEIGHBOURS = ((-1, 0), (1, 0), (0, -1), (0, 1))


class Planes(NamedTuple):
    """Largest first. A point p lies `normals @ p + distances` metres in front of each.

    shares: (P,) of the image. centres: (P, 3). labels: uint8 (h, w), 0 or k on the k-th plane.
    noise: how far inverse depth may be off, in 1/m.
    is_outermost: (P,), whether next to nothing lies behind it, as with a floor or a wall.
    """

    normals: np.ndarray
    distances: np.ndarray
    shares: np.ndarray
    centres: np.ndarray
    labels: np.ndarray
    noise: float
    is_outermost: np.ndarray

    def tolerance(self, plane: int | np.ndarray, depth: np.ndarray) -> np.ndarray:
        """How far, in metres, a point of this plane at this depth may seem to be off it."""
        return WARP + self.noise * self.distances[plane] * depth


def find_planes(grid: DepthGrid) -> Planes:
    sums, roughness = _cell_sums(grid)
    filled = roughness[roughness < np.inf]
    noise = max(DEVIATIONS * float(np.median(filled)), MIN_NOISE) if len(filled) else MIN_NOISE
    owners, totals, slopes = _grow(sums, roughness, np.argsort(roughness, axis=None), noise)
    numbers, joined, whole = _join_bent(owners, sums, totals, slopes, noise)
    order = np.argsort(-joined[:, COUNT], kind="stable")[: np.count_nonzero(joined[:, COUNT])]
    order = order[:MAX_PLANES]
    ranks = np.zeros(len(totals), np.uint8)
    ranks[order] = np.arange(1, len(order) + 1)
    joined, distances = joined[order], 1 / np.linalg.norm(whole[order], axis=1)
    normals, cells = -whole[order] * distances[:, None], sums[sums[..., COUNT] >= MIN_SAMPLES]
    points = cells[:, [X, Y, COUNT]] / cells[:, W, None]
    behind = points @ normals.T + distances < -BEHIND * points[:, 2:]
    return Planes(
        normals,
        distances,
        joined[:, COUNT] * 4 / grid.depth.size,
        joined[:, [X, Y, COUNT]] / joined[:, W, None],
        _label_pixels(grid, owners, slopes.astype(np.float32), ranks[numbers], noise),
        noise,
        behind.sum(axis=0) < BEHIND * len(points),
    )


@inlined
def _fit(sums: np.ndarray) -> tuple[float, float, float]:
    """a, b and c of w = a x + b y + c."""
    x, y, w = sums[X] / sums[COUNT], sums[Y] / sums[COUNT], sums[W] / sums[COUNT]
    xx, xy, yy = sums[XX] - x * sums[X], sums[XY] - x * sums[Y], sums[YY] - y * sums[Y]
    xw, yw = sums[XW] - x * sums[W], sums[YW] - y * sums[W]
    a, b = (xw * yy - yw * xy) / (xx * yy - xy * xy), (yw * xx - xw * xy) / (xx * yy - xy * xy)
    return a, b, w - a * x - b * y


@inlined
def _misfit(sums: np.ndarray, a: float, b: float, c: float) -> float:
    """The root mean square of w - (a x + b y + c)."""
    squares = a * a * sums[XX] + b * b * sums[YY] + c * c * sums[COUNT] + sums[WW]
    products = a * b * sums[XY] + c * (a * sums[X] + b * sums[Y] - sums[W])
    return math.sqrt(max(squares + 2 * (products - a * sums[XW] - b * sums[YW]), 0) / sums[COUNT])


@inlined
def _slack(sums: np.ndarray, a: float, b: float, c: float, noise: float) -> float:
    """The tolerance at a cell, in inverse depth."""
    return noise + WARP * math.sqrt(a * a + b * b + c * c) * sums[W] / max(sums[COUNT], 1.0)


@inlined
def _behind(sums: np.ndarray, a: float, b: float, c: float) -> float:
    """How far a cell lies behind a plane on average, in inverse depth."""
    return (a * sums[X] + b * sums[Y] + c * sums[COUNT] - sums[W]) / max(sums[COUNT], 1.0)


@inlined
def _add(total: np.ndarray, sums: np.ndarray) -> None:
    for term in range(SUMS):
        total[term] += sums[term]


@kernel
def _cell_sums(grid: DepthGrid) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's sums, and its misfit to its own plane, which is inf if it has none."""
    rows, columns = grid.depth.shape[0] // CELL, grid.depth.shape[1] // CELL
    sums, roughness = np.zeros((rows, columns, SUMS)), np.full((rows, columns), np.inf)
    for row in range(rows):
        for column in range(columns):
            cell = sums[row, column]
            for v in range(row * CELL, (row + 1) * CELL, 2):
                for u in range(column * CELL, (column + 1) * CELL, 2):
                    if grid.depth[v, u] > 0:
                        x, y = np.float64(grid.ray_x[v, u]), np.float64(grid.ray_y[v, u])
                        w = 1.0 / grid.depth[v, u]
                        terms = (1.0, x, y, w, x * x, x * y, y * y, x * w, y * w, w * w)
                        for term in range(SUMS):
                            cell[term] += terms[term]
            if cell[COUNT] >= MIN_SAMPLES:
                a, b, c = _fit(cell)
                if cell[W] / cell[COUNT] > MIN_FACING * math.sqrt(a * a + b * b + c * c):
                    roughness[row, column] = _misfit(cell, a, b, c)
    return sums, roughness


@kernel
def _grow(
    sums: np.ndarray, roughness: np.ndarray, seeds: np.ndarray, noise: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each cell's plane or NONE, and each plane's sums and its a, b and c."""
    rows, columns = roughness.shape
    owners, visited_by = np.full((rows, columns), NONE), np.full((rows, columns), NONE)
    totals, slopes = np.zeros((len(seeds), SUMS)), np.zeros((len(seeds), 3))
    queue, count = np.empty(len(seeds), np.int64), 0
    for seed in seeds:
        row, column = seed // columns, seed % columns
        if roughness[row, column] > noise or owners[row, column] != NONE:
            continue
        _add(totals[count], sums[row, column])
        owners[row, column], visited_by[row, column] = count, seed
        queue[0], queued, members = seed, 1, 1
        a, b, c = _fit(totals[count])
        for past_obstacles in (False, True):
            done = 0
            while done < queued and (members >= SURE_CELLS or not past_obstacles):
                row, column = queue[done] // columns, queue[done] % columns
                done += 1
                for down, across in NEIGHBOURS:
                    v, u = row + down, column + across
                    if not (0 <= v < rows and 0 <= u < columns) or visited_by[v, u] == seed:
                        continue
                    cell, slack = sums[v, u], _slack(sums[v, u], a, b, c, noise)
                    free = roughness[v, u] <= 2 * noise and owners[v, u] == NONE
                    if free and _misfit(cell, a, b, c) < CELL_TOLERANCE * slack:
                        owners[v, u], members = count, members + 1
                        _add(totals[count], cell)
                        a, b, c = _fit(totals[count])
                    elif not past_obstacles or _behind(cell, a, b, c) > slack:
                        continue
                    queue[queued], visited_by[v, u] = v * columns + u, seed
                    queued += 1
        if members >= MIN_CELLS:
            slopes[count, 0], slopes[count, 1], slopes[count, 2] = a, b, c
            count += 1
        else:
            totals[count] = 0
            for place in queue[:queued]:
                owners[place // columns, place % columns] = NONE
    return owners, totals[:count], slopes[:count]


@kernel
def _join_bent(
    owners: np.ndarray, sums: np.ndarray, totals: np.ndarray, slopes: np.ndarray, noise: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A sensor bends a large plane into several, which are nearly parallel and meet with no step.

    Returns the plane that each has joined, and their new sums and slopes.
    """
    count, (rows, columns) = len(totals), owners.shape
    smoothness = np.zeros((count, count))
    for row in range(rows):
        for column in range(columns):
            for v, u in ((min(row + 1, rows - 1), column), (row, min(column + 1, columns - 1))):
                own, other = owners[row, column], owners[v, u]
                if NONE not in (own, other) and own != other:
                    a, b, c = slopes[own, 0], slopes[own, 1], slopes[own, 2]
                    step = _behind(sums[v, u], a, b, c) - _behind(sums[row, column], a, b, c)
                    vote = 1 - abs(step) / (CELL_TOLERANCE * _slack(sums[v, u], a, b, c, noise))
                    smoothness[own, other] += vote
                    smoothness[other, own] += vote
    numbers, joined, whole = np.arange(count), totals.copy(), slopes.copy()
    for first in range(count):
        for second in range(first):
            kept, gone = numbers[second], numbers[first]
            if smoothness[first, second] > 0 and kept != gone:
                small, large = (
                    (gone, kept) if joined[gone, COUNT] < joined[kept, COUNT] else (kept, gone)
                )
                a, b, c = whole[large, 0], whole[large, 1], whole[large, 2]
                apart = _misfit(joined[small], a, b, c) / _slack(joined[small], a, b, c, noise)
                if _cosine(whole[kept], whole[gone]) > BENT and apart < BEND_TOLERANCE:
                    _add(joined[kept], joined[gone])
                    whole[kept, 0], whole[kept, 1], whole[kept, 2] = _fit(joined[kept])
                    joined[gone, COUNT] = 0
                    for plane in range(count):
                        numbers[plane] = kept if numbers[plane] == gone else numbers[plane]
    return numbers, joined, whole


@inlined
def _cosine(first: np.ndarray, second: np.ndarray) -> float:
    product = first_square = second_square = 0.0
    for axis in range(3):
        product += first[axis] * second[axis]
        first_square, second_square = (
            first_square + first[axis] ** 2,
            second_square + second[axis] ** 2,
        )
    return product / math.sqrt(first_square * second_square)


@kernel
def _label_pixels(
    grid: DepthGrid, owners: np.ndarray, slopes: np.ndarray, names: np.ndarray, noise: float
) -> np.ndarray:
    """Each pixel takes the nearest plane that it lies on, of those in the cells around it."""
    depth, ray_x, ray_y = grid
    height, width = depth.shape
    labels, best = np.zeros((height, width), np.uint8), np.ones((height, width), np.float32)
    tried_in, one, spread = np.full(len(slopes), NONE), np.float32(1), np.float32(noise)
    for top in range(0, height, CELL):
        for left in range(0, width, CELL):
            row, column = top // CELL, left // CELL
            for near_row in range(max(row - REACH, 0), min(row + REACH + 1, owners.shape[0])):
                for near in range(max(column - REACH, 0), min(column + REACH + 1, owners.shape[1])):
                    plane = owners[near_row, near]
                    if plane == NONE or tried_in[plane] == top * width + left:
                        continue
                    tried_in[plane] = top * width + left
                    a, b, c = slopes[plane, 0], slopes[plane, 1], slopes[plane, 2]
                    warp = np.float32(WARP * math.sqrt(a * a + b * b + c * c))
                    # Unsigned indices spare numba its check for negative ones.
                    for v in range(np.uint32(top), np.uint32(min(top + CELL, height))):
                        for u in range(np.uint32(left), np.uint32(min(left + CELL, width))):
                            expected = a * ray_x[v, u] + b * ray_y[v, u] + c
                            error = abs(one - expected * depth[v, u]) / (
                                spread * depth[v, u] + warp
                            )
                            nearer = error < best[v, u]
                            labels[v, u] = names[plane] if nearer else labels[v, u]
                            best[v, u] = min(error, best[v, u])
    return labels
