"""Building up each entry's points over views, and its box from them."""

from __future__ import annotations

from itertools import permutations, product

import cv2
import numpy as np

from hise_ros.objects.mapping.glance import (
    SAMPLES,
    Glance,
    Images,
    Samples,
    into_box,
    out_of_box,
    placements,
    point_at,
)
from hise_ros.objects.mapping.store import MAX_WEIGHT, POINTS, SOLID, Clouds, Store
from hise_ros.objects.mapping.survey import SEEN_THROUGH, SURFACE, judge, slack_at
from hise_ros.runtime.compiled import inlined, kernel

MIN_SIDE, MIN_SPACING = 0.002, 0.003
# A box is the mean of about this many of its latest sightings.
MAX_AVERAGED = 30
# A new point of a well-known entry must be seen again, once for so many earlier sightings.
SIGHTINGS_PER_PROOF = 4
# In slacks: the noise in a face of a detection, and the most that one face alone may slide it.
FACE_NOISE, MAX_SLIDE = 0.4, 1.5
# A detection whose foot is this many times that noise above its entry's is only an upper part.
FOOT_REACH = 8
# Nearer than this many metres, depth gets no better.
MIN_NOISE_RANGE = 0.7
DRIFT_GAIN = 0.3
# The share of the image, along each edge, in which an object may be running out of it.
RIM = 0.08
# One sighting counts as if it were turned by no more than this, in radians.
MAX_TURN = 0.25
# x is the longer level side, but a nearly square box must not swing by quarter turns.
SWAP_RATIO = 1.25

_QUARTER_TURN = np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]])
_SYMMETRIES = np.array(
    [
        turn
        for order in permutations(range(3))
        for signs in product((1, -1), repeat=3)
        if np.linalg.det(turn := np.eye(3)[list(order)] * signs) > 0
    ]
)


def start_shapes(
    store: Store, rows: np.ndarray, detections: np.ndarray, samples: Samples, pose: np.ndarray
) -> None:
    """Give new entries the boxes and points of their detections."""
    entries, placed = store.entries, placements(detections, pose)
    entries["rotation"][rows], entries["centre"][rows] = placed[:, :, :3], placed[:, :, 3]
    entries["size"][rows], entries["averaged"][rows] = detections["size"], 1
    entries["seen_size"][rows] = np.sort(detections["size"], axis=1)
    entries["seen_cut_off"][rows] = detections["is_cut_off"]
    entries["face_weights"][rows] = _precision(detections)[:, None, None]
    weights = np.full(len(rows), SOLID)
    spacings = _spacings(detections["size"])
    _add_points(store.clouds, rows, placements(detections), samples, spacings, weights)


def refine_shapes(
    store: Store,
    rows: np.ndarray,
    glance: Glance,
    seen: np.ndarray,
    samples: Samples,
    pose: np.ndarray,
    given_pose: np.ndarray,
) -> None:
    """Fold the detections `seen` into the entries in `rows`.

    Each is first slid onto its entry, so that noise in the pose does not blur the points. The
    entry's place is the mean of where `given_pose` has put it.
    """
    entries, detections, samples = store.entries[rows], glance.detections[seen], samples.take(seen)
    entries["averaged"] = np.minimum(entries["averaged"] + 1, MAX_AVERAGED)
    gain, slack = 1 / entries["averaged"][:, None], slack_at(detections["centre"][:, 2:])

    placed = placements(entries, np.linalg.inv(pose))
    turn = _turn_towards(placed[:, :, :3], detections["rotation"], gain)
    _rebase(store.clouds, rows, entries, turn, np.zeros((len(rows), 3)))
    placed[:, :, :3] = placed[:, :, :3] @ turn
    seen_faces, is_cut = _seen_faces(glance.images, samples, placed, detections, slack)
    slide = _slide(seen_faces, is_cut, entries["size"] / 2, placed, slack)
    placed[:, :, 3] += np.einsum("nij,nj->ni", placed[:, :, :3], slide)
    _follow(entries, placed[:, :, 3] @ given_pose[:3, :3].T + given_pose[:3, 3], gain, slack)

    spacings = _spacings(np.maximum(entries["size"], seen_faces[:, 1] - seen_faces[:, 0]))
    proofs = np.minimum(entries["sightings"] // SIGHTINGS_PER_PROOF, SOLID - 1)
    detected = placements(glance.detections), glance.detections["size"] / 2
    _vote(glance.images, *detected, store.clouds, rows, placed, seen + 1)
    _add_points(store.clouds, rows, placed, samples, spacings, SOLID - proofs)

    seen_faces -= slide[:, None]
    faces = _fit_faces(store.clouds, rows, entries, detections, seen_faces, spacings)
    offsets = np.einsum("ni,nij->nj", detections["centre"] - placed[:, :, 3], placed[:, :, :3])
    size = np.maximum(faces[:, 1] - faces[:, 0], MIN_SIDE)
    swapped = size[:, 1] > SWAP_RATIO * size[:, 0]
    entries["size"] = np.where(swapped[:, None], size[:, [1, 0, 2]], size)
    turn = np.where(swapped[:, None, None], _QUARTER_TURN, np.eye(3))
    _rebase(store.clouds, rows, entries, turn, faces.mean(axis=1))
    entries["face_weights"][swapped] = entries["face_weights"][swapped][:, :, [1, 0, 2]]
    entries["seen_offset"] = np.einsum("ni,nij->nj", offsets - faces.mean(axis=1), turn)
    entries["seen_size"] = np.sort(detections["size"], axis=1)
    entries["seen_cut_off"] = detections["is_cut_off"]
    store.entries[rows] = entries


def absorb_points(store: Store, row: int, piece: int) -> None:
    """Add a piece's points to an entry, whose box takes them in at its next sighting."""
    clouds, rows = store.clouds, np.array([row])
    solid = clouds.weights[piece] >= SOLID
    (turn, centre), whole = store.entries[["rotation", "centre"]][piece], store.entries[rows]
    positions = clouds.positions[piece, solid] @ turn.T + (centre - whole["centre"])
    samples = Samples(
        positions[None].astype(np.float32), clouds.colors[piece, solid][None], solid.sum()[None]
    )
    whole["centre"] = 0
    _add_points(
        clouds, rows, placements(whole), samples, _spacings(whole["size"]), np.array([SOLID])
    )


def _spacings(sizes: np.ndarray) -> np.ndarray:
    """Between points, so that POINTS about cover a box."""
    areas = 2 * np.einsum("ni,ni->n", sizes, sizes[:, [1, 2, 0]])
    return np.maximum(np.sqrt(0.7 * areas / POINTS), MIN_SPACING)


def _turn_towards(axes: np.ndarray, seen_axes: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """A step, in each box's own frame, towards the nearest way to name the seen box's axes."""
    between = axes.transpose(0, 2, 1) @ seen_axes
    nearest = _SYMMETRIES[np.einsum("nij,sji->ns", between, _SYMMETRIES).argmax(axis=1)]
    between = between @ nearest
    turn = (between - between.transpose(0, 2, 1))[:, [2, 0, 1], [1, 2, 0]] / 2
    return np.array([cv2.Rodrigues(each)[0] for each in np.clip(turn, -MAX_TURN, MAX_TURN) * gain])


def _rebase(
    clouds: Clouds, rows: np.ndarray, entries: np.ndarray, turn: np.ndarray, origin: np.ndarray
) -> None:
    """Give each box another origin and other axes, while its points stay where they are."""
    shifted = clouds.positions[rows] - origin[:, None].astype(np.float32)
    clouds.positions[rows] = shifted @ turn.astype(np.float32)
    entries["centre"] += np.einsum("nij,nj->ni", entries["rotation"], origin)
    entries["rotation"] = entries["rotation"] @ turn


def _seen_faces(
    images: Images, samples: Samples, placed: np.ndarray, detections: np.ndarray, slack: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The least and greatest of each detection along its entry's axes, (N, 2, 3); and which of
    these are only where the image ends.
    """
    axes, origins = placed[:, :, :3], placed[:, :, 3]
    local = (samples.positions - origins[:, None]) @ axes
    valid = np.arange(SAMPLES) < samples.counts[:, None]
    faces = _extremes(local, valid)
    rays = samples.positions[..., :2] / np.maximum(samples.positions[..., 2:], MIN_SIDE)
    across = np.abs((rays * images.lens[:2] + images.lens[2:]) / images.depth.shape[::-1] - 0.5)
    inner = _extremes(local, valid & (np.maximum(across[..., 0], across[..., 1]) < 0.5 - RIM))
    is_cut = (np.abs(faces - inner) > slack[:, None] / 2) & detections["is_cut_off"][:, None, None]
    # Along an axis that they share, the detection's box knows better: it is made from every pixel,
    # and reaches down to what the object stands on.
    cosines = np.abs(axes.transpose(0, 2, 1) @ detections["rotation"])
    middles = np.einsum("ni,nij->nj", detections["centre"] - origins, axes)
    halves = np.take_along_axis(detections["size"], cosines.argmax(axis=2), axis=1) / 2
    shared = cosines.max(axis=2) > np.cos(np.radians(5))
    boxed = np.stack([middles - halves, middles + halves], axis=1)
    return np.where(shared[:, None], boxed, faces), is_cut


def _slide(
    faces: np.ndarray, is_cut: np.ndarray, halves: np.ndarray, placed: np.ndarray, slack: np.ndarray
) -> np.ndarray:
    """How far each detection lies from its entry, along the entry's axes.

    Where their lengths differ, one of them is partial, and only the face that fits counts.
    """
    low = np.where(is_cut[:, 0], np.nan, faces[:, 0] + halves)
    high = np.where(is_cut[:, 1], np.nan, faces[:, 1] - halves)
    camera = -np.einsum("ni,nij->nj", placed[:, :, 3], placed[:, :, :3])
    # The face towards the camera is the likelier to be all there.
    is_low = is_cut[:, 1] | (np.abs(low) + slack * np.sign(camera) / 2 < np.abs(high))
    fitting = np.where(is_low, low, high)
    fitting = np.where(np.abs(fitting) < MAX_SLIDE * slack, fitting, 0)
    return np.where(np.abs(high - low) < slack / 2, (low + high) / 2, fitting)


def _follow(entries: np.ndarray, places: np.ndarray, gain: np.ndarray, slack: np.ndarray) -> None:
    """Average the entries' places, but go at once with one that keeps being somewhere else."""
    offsets = places - entries["centre"]
    entries["drift"] += DRIFT_GAIN * (offsets - entries["drift"])
    moved = np.linalg.norm(entries["drift"], axis=1) > 1.5 * slack[:, 0]
    entries["centre"] += np.where(moved[:, None], 1, gain) * offsets
    entries["drift"][moved], entries["averaged"][moved] = 0, 1


def _precision(detections: np.ndarray) -> np.ndarray:
    """Depth is noisier, and pixels are wider, further away."""
    return np.maximum(detections["centre"][:, 2], MIN_NOISE_RANGE) ** -3.0


def _fit_faces(
    clouds: Clouds,
    rows: np.ndarray,
    entries: np.ndarray,
    detections: np.ndarray,
    seen_faces: np.ndarray,
    spacings: np.ndarray,
) -> np.ndarray:
    """The points say where each face is to within their spacing, and the sightings say the rest."""
    outward = np.array([[-1], [1]])
    solid = clouds.weights[rows] >= SOLID
    reach, seen = entries["size"][:, None] / 2, seen_faces * outward
    held = _extremes(clouds.positions[rows], solid) * outward
    held = np.where(solid.any(axis=1)[:, None, None], held, reach)
    noise = FACE_NOISE * slack_at(detections["centre"][:, 2, None, None])
    most = held + np.maximum(spacings[:, None, None], noise)
    # An object's foot is often hidden, or taken for the ground, so no point need be there.
    most[:, 0, 2] = np.maximum(most[:, 0, 2], np.maximum(seen, reach)[:, 0, 2])
    seen = np.minimum(seen, most)

    # A sighting that falls short of a face has not seen it. One that passes it has seen more.
    weight = _precision(detections)[:, None, None]
    earlier = np.minimum(
        entries["face_weights"], np.where(seen > reach + noise, 2, MAX_AVERAGED) * weight
    )
    counts = seen > np.minimum(reach, held + noise) - noise
    # But a detection's box reaches to the ground, where stray points are never seen to be wrong.
    shortfall = reach[:, 0, 2] - seen[:, 0, 2]
    is_grounded = (shortfall < FOOT_REACH * noise[:, 0, 0]) & ~detections["is_cut_off"]
    counts[:, 0, 2] |= is_grounded
    entries["face_weights"] = np.where(counts, earlier + weight, entries["face_weights"])
    reach = reach + counts * weight / (earlier + weight) * (seen - reach)
    ground = np.where(is_grounded, reach[:, 0, 2] + noise[:, 0, 0], np.inf)
    clouds.weights[rows] *= -clouds.positions[rows, :, 2] < ground[:, None]
    held[:, 0, 2] = np.minimum(held[:, 0, 2], ground)
    return np.clip(reach, held - noise, most) * outward


def _extremes(points: np.ndarray, valid: np.ndarray) -> np.ndarray:
    planes = np.ascontiguousarray(points.transpose(0, 2, 1))
    low = planes.min(axis=2, where=valid[:, None], initial=np.inf)
    return np.stack([low, planes.max(axis=2, where=valid[:, None], initial=-np.inf)], axis=1)


@kernel
def _vote(
    images: Images,
    detected: np.ndarray,
    detected_halves: np.ndarray,
    clouds: Clouds,
    rows: np.ndarray,
    placed: np.ndarray,
    labels: np.ndarray,
) -> None:
    """A point gains weight when it is seen on its object, and loses it when it is seen off it."""
    for entry, row in enumerate(rows):
        for slot in range(POINTS):
            weight = np.int64(clouds.weights[row, slot])
            if not weight:
                continue
            point = out_of_box(placed, entry, point_at(clouds.positions, row, slot))
            _, _, verdict, label = judge(images, detected, detected_halves, point, 0.4)
            if verdict == SURFACE and label == labels[entry]:
                clouds.weights[row, slot] = min(weight + 1, MAX_WEIGHT)
            elif verdict in (SURFACE, SEEN_THROUGH):
                weight -= 1 if verdict == SURFACE else 3
                clouds.weights[row, slot] = weight if weight >= SOLID else 0


@kernel
def _add_points(
    clouds: Clouds,
    rows: np.ndarray,
    placed: np.ndarray,
    samples: Samples,
    spacings: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Average each sample into a point that is near it, or else keep it with the given weight."""
    for entry, row in enumerate(rows):
        _make_room(clouds, row, spacings[entry])
        free = 0
        for sample in range(samples.counts[entry]):
            point = into_box(placed, entry, point_at(samples.positions, entry, sample))
            slot, share = _slot_near(clouds, row, point, spacings[entry], 0), 1.0
            if slot >= 0:
                share = 1 / max(clouds.weights[row, slot] - SOLID + 2, 2)
            else:
                while free < POINTS and clouds.weights[row, free]:
                    free += 1
                if free == POINTS:
                    continue
                slot, clouds.weights[row, free] = free, weights[entry]
            for axis in range(3):
                position, color = clouds.positions[row, slot, axis], clouds.colors[row, slot, axis]
                clouds.positions[row, slot, axis] = (1 - share) * position + share * point[axis]
                new_color = samples.colors[entry, sample, axis]
                clouds.colors[row, slot, axis] = (1 - share) * color + share * new_color + 0.5


@inlined
def _make_room(clouds: Clouds, row: int, spacing: float) -> None:
    """Thin a nearly full cloud, so that a side that comes into view finds free slots."""
    free = 0
    for slot in range(POINTS):
        free += clouds.weights[row, slot] == 0
    while free < POINTS // 8:
        for slot in range(POINTS):
            if clouds.weights[row, slot]:
                point = point_at(clouds.positions, row, slot)
                other = _slot_near(clouds, row, point, spacing, slot + 1)
                if other >= 0:
                    is_lighter = clouds.weights[row, slot] < clouds.weights[row, other]
                    clouds.weights[row, slot if is_lighter else other] = 0
                    free += 1
        spacing *= 1.3


@inlined
def _slot_near(
    clouds: Clouds, row: int, point: tuple[float, float, float], spacing: float, first: int
) -> int:
    for slot in range(first, POINTS):
        x, y, z = point_at(clouds.positions, row, slot)
        distance = (x - point[0]) ** 2 + (y - point[1]) ** 2 + (z - point[2]) ** 2
        if distance < spacing**2 and clouds.weights[row, slot]:
            return slot
    return -1
