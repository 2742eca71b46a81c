"""Objects that last, in a fixed frame."""

from __future__ import annotations

import math
from dataclasses import replace
from numbers import Real
from pathlib import Path

import numpy as np

from hise_ros.errors import InputError
from hise_ros.objects.checks import finite_copy
from hise_ros.objects.mapping.glance import (
    MIN_SAMPLES,
    Glance,
    Samples,
    glance_at,
    sample_points,
)
from hise_ros.objects.mapping.locating import Locator, Reading
from hise_ros.objects.mapping.map_file import read_map, write_map
from hise_ros.objects.mapping.shaping import (
    MAX_AVERAGED,
    absorb_points,
    refine_shapes,
    start_shapes,
)
from hise_ros.objects.mapping.store import SOLID, Store
from hise_ros.objects.objects import Objects
from hise_ros.objects.tracking import MAP_IDS
from hise_ros.settings.mapping import MapLimit
from hise_ros.vision.frame import Frame

# An entry is confirmed by this much evidence; or by less, spread over this many seconds.
SURE_EVIDENCE, ENOUGH_EVIDENCE, MIN_SPAN = 5.0, 3.0, 0.35
MISS_COST = 0.5
# An unconfirmed entry is dropped when it has gone unseen for both so long and so many updates.
PATIENCE_SECONDS, PATIENCE_UPDATES = 3.0, 20
MAX_EMPTY_VIEWS = 5
# A piece gives way to the whole after half as many views as it had to itself, within these limits.
OUTVOTING_VIEWS = 3, 60
# Each update refines this many entries at most, and those in view take turns.
MAX_REFINED = 24
# Room for unconfirmed entries, on top of `max_objects`.
SPARE_ROWS = 1000
# Cameras' stamps may be this many seconds out of order. Further back, time has started again.
MAX_DISORDER = 2.0


class ObjectMap:
    """Gathers what one or more cameras see. Its arrays hold the confirmed objects, by rising id.

    max_objects: past this, the objects that were seen longest ago make way.
    frame_id: the fixed frame's name, which is saved with the map.
    """

    def __init__(self, max_objects: int = MapLimit.max_objects, frame_id: str = "map") -> None:
        self.frame_id, self._max_objects = frame_id, MapLimit(max_objects).max_objects
        self._store = Store(max_objects + SPARE_ROWS)
        self._locate = Locator(self._store)
        self._next_id, self._updates = MAP_IDS.start, 0
        # The map's own clock never runs backwards.
        self._time, self._newest_stamp = 0.0, math.inf
        self._confirmed_rows: np.ndarray | None = None

    def update(
        self, frame: Frame, objects: Objects, world_pose: np.ndarray, stamp: float
    ) -> Objects:
        """Take in a frame's objects, and return them with the ids of those that are in the map.

        world_pose: 4x4, from the camera's optical frame to the map's. stamp: in seconds.
        """
        return with_map_ids(objects, self.take_in(glance_at(frame, objects), world_pose, stamp))

    def take_in(self, glance: Glance, world_pose: np.ndarray, stamp: float) -> dict[int, int]:
        """As `update`. Returns the map's id for each per-frame id that has one."""
        pose = _rigid(world_pose)
        self._advance(stamp)
        samples = sample_points(glance, phase=self._updates * math.sqrt(2))
        reading = self._locate(glance, samples, pose, self._updates, self._time)
        self._refine(reading, glance, samples, pose)
        owners = self._add_new(reading, glance, samples)
        self._note_sightings(owners, reading, glance, samples, stamp)
        self._merge_pieces(reading, owners)
        self._forget(reading)
        self._confirm(reading, owners)
        self._confirmed_rows = None
        ids = self._ids_of(reading, owners)
        return dict(
            zip(glance.detections["id"][ids > 0].tolist(), ids[ids > 0].tolist(), strict=True)
        )

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def ids(self) -> np.ndarray:
        return self._column("id")

    @property
    def centres(self) -> np.ndarray:
        return self._column("centre")

    @property
    def sizes(self) -> np.ndarray:
        return self._column("size")

    @property
    def rotations(self) -> np.ndarray:
        return self._column("rotation")

    @property
    def scores(self) -> np.ndarray:
        return self._column("score")

    @property
    def sightings(self) -> np.ndarray:
        return self._column("sightings")

    @property
    def last_seen(self) -> np.ndarray:
        return self._column("last_seen")

    def points(self, index: int) -> np.ndarray:
        """One object's points, (n, 3), in the map's frame."""
        return self._cloud(self._rows[[index]])[0]

    def cloud(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every object's points (n, 3), their uint8 RGB colours, and the index of their object."""
        return self._cloud(self._rows)

    def save(self, path: str | Path) -> None:
        """Write the confirmed objects. An earlier file stays whole until the new one is."""
        write_map(Path(path).expanduser(), self._store, self._rows, self.frame_id, self._next_id)

    @classmethod
    def load(cls, path: str | Path, max_objects: int = MapLimit.max_objects) -> ObjectMap:
        """A map that holds more than `max_objects` raises the limit, so that nothing is lost."""
        saved = read_map(Path(path).expanduser())
        known = cls(max(max_objects, len(saved)), saved.frame_id)
        saved.restore(known._store)
        known._next_id = max(saved.next_id, known._next_id)
        return known

    @property
    def _rows(self) -> np.ndarray:
        if self._confirmed_rows is None:
            ids = self._store.entries["id"]
            rows = np.flatnonzero(ids)
            self._confirmed_rows = rows[np.argsort(ids[rows])]
        return self._confirmed_rows

    def _column(self, name: str) -> np.ndarray:
        return self._store.entries[name][self._rows]

    def _cloud(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        entries, clouds = self._store.entries[rows], self._store.clouds
        solid = clouds.weights[rows] >= SOLID
        turned = clouds.positions[rows] @ entries["rotation"].transpose(0, 2, 1).astype(np.float32)
        owners = np.nonzero(solid)[0]
        return turned[solid] + entries["centre"][owners], clouds.colors[rows][solid], owners

    def _advance(self, stamp: float) -> None:
        if not isinstance(stamp, Real) or not math.isfinite(stamp):
            raise InputError(f"stamp must be a finite number of seconds, not {stamp!r}")
        elapsed = stamp - self._newest_stamp
        if elapsed > 0 or elapsed < -MAX_DISORDER:
            self._time, self._newest_stamp = self._time + max(elapsed, 0), stamp
        self._updates += 1

    def _refine(
        self, reading: Reading, glance: Glance, samples: Samples, given_pose: np.ndarray
    ) -> None:
        entries, verdicts = self._store.entries, reading.verdicts
        # A detection that has swallowed another known object would spoil the shape.
        swallowing = verdicts.piece_of[entries["id"][reading.rows] > 0]
        clean = np.flatnonzero((verdicts.detection >= 0) & ~np.isin(verdicts.detection, swallowing))
        waited = entries["shaped_update"][reading.rows[clean]]
        clean = clean[np.argsort(waited, kind="stable")[:MAX_REFINED]]
        if len(clean):
            rows, seen = reading.rows[clean], verdicts.detection[clean]
            refine_shapes(self._store, rows, glance, seen, samples, reading.pose, given_pose)
            entries["shaped_update"][rows] = self._updates

    def _add_new(self, reading: Reading, glance: Glance, samples: Samples) -> np.ndarray:
        """Start an entry for each detection without one. Returns each detection's row, or -1."""
        owners, matched = np.full(len(glance.detections), -1), reading.verdicts.detection >= 0
        owners[reading.verdicts.detection[matched]] = reading.rows[matched]
        new = np.flatnonzero((owners < 0) & (samples.counts >= MIN_SAMPLES))
        if len(new):
            rows = self._store.claim(len(new))
            new = new[: len(rows)]
            start_shapes(self._store, rows, glance.detections[new], samples.take(new), reading.pose)
            self._store.entries["born_time"][rows], owners[new] = self._time, rows
        return owners

    def _note_sightings(
        self, owners: np.ndarray, reading: Reading, glance: Glance, samples: Samples, stamp: float
    ) -> None:
        matched = (reading.verdicts.detection >= 0) & reading.survey.surround.any(axis=1)
        self._store.entries["surround"][reading.rows[matched]] = reading.survey.surround[matched]
        rows, detections = owners[owners >= 0], glance.detections[owners >= 0]
        seen = self._store.entries[rows]
        seen["sightings"] += 1
        seen["evidence"] = np.minimum(seen["evidence"] + 1, SURE_EVIDENCE)
        seen["outvoted"] = np.maximum(seen["outvoted"] - 1, 0)
        seen["empty_views"] = 0
        gain = 1 / np.minimum(seen["sightings"], MAX_AVERAGED)
        seen["score"] += gain * (detections["score"] - seen["score"])
        seen["was_whole"] |= ~detections["is_cut_off"]
        centres = detections["centre"] @ reading.pose[:3, :3].T + reading.pose[:3, 3]
        seen["seen_offset"] = np.einsum("ni,nij->nj", centres - seen["centre"], seen["rotation"])
        seen["seen_size"] = np.sort(detections["size"], axis=1)
        seen["color"] = samples.mean_colors[owners >= 0]
        seen["last_seen"], seen["seen_time"], seen["seen_update"] = stamp, self._time, self._updates
        self._store.entries[rows] = seen

    def _merge_pieces(self, reading: Reading, owners: np.ndarray) -> None:
        """An entry that is mostly seen as a piece of another joins it."""
        entries, verdicts = self._store.entries, reading.verdicts
        pieces = np.flatnonzero((verdicts.piece_of >= 0) & (entries["id"][reading.rows] > 0))
        pieces = pieces[owners[verdicts.piece_of[pieces]] >= 0]
        rows = reading.rows[pieces]
        entries["outvoted"][rows] += 1
        due = entries["outvoted"][rows] >= np.clip(entries["sightings"][rows] / 2, *OUTVOTING_VIEWS)
        for piece in pieces[due][np.argsort(-entries["sightings"][rows[due]], kind="stable")]:
            row, whole = reading.rows[piece], owners[verdicts.piece_of[piece]]
            if verdicts.is_alike[piece]:
                absorb_points(self._store, whole, row)
                if not entries["id"][whole]:
                    entries["id"][whole] = entries["id"][row]
                    entries["sightings"][whole] += entries["sightings"][row]
            self._store.release(row)

    def _forget(self, reading: Reading) -> None:
        entries, rows, verdicts = self._store.entries, reading.rows, reading.verdicts
        entries["evidence"][rows[verdicts.is_missed]] -= MISS_COST
        entries["empty_views"][rows[verdicts.is_gone]] += 1
        still_there = rows[verdicts.is_missed & ~verdicts.is_gone]
        entries["empty_views"][still_there] = np.maximum(
            entries["empty_views"][still_there] - 0.5, 0
        )
        gone = entries["empty_views"][rows] >= np.minimum(
            entries["sightings"][rows], MAX_EMPTY_VIEWS
        )
        self._store.release(rows[gone])

        unconfirmed = np.flatnonzero((entries["id"] == 0) & (entries["sightings"] > 0))
        stale = entries["seen_time"][unconfirmed] < self._time - PATIENCE_SECONDS
        stale &= entries["seen_update"][unconfirmed] < self._updates - PATIENCE_UPDATES
        self._store.release(unconfirmed[stale | (entries["evidence"][unconfirmed] <= 0)])

    def _confirm(self, reading: Reading, owners: np.ndarray) -> None:
        entries, verdicts = self._store.entries, reading.verdicts
        # Another outline of a known object is no new object.
        known = entries["id"][reading.rows] > 0
        ready = (owners >= 0) & ~verdicts.parts[known].any(axis=0)
        ready[verdicts.piece_of[known & (verdicts.piece_of >= 0)]] = False
        rows = owners[ready][entries["id"][owners[ready]] == 0]
        lasting = self._time - entries["born_time"][rows] >= MIN_SPAN
        rows = rows[entries["evidence"][rows] >= np.where(lasting, ENOUGH_EVIDENCE, SURE_EVIDENCE)]
        entries["id"][rows] = self._next_id + np.arange(len(rows))
        self._next_id += len(rows)

        if len(rows) and (excess := np.count_nonzero(entries["id"]) - self._max_objects) > 0:
            ages = np.where(entries["id"] > 0, entries["seen_update"], self._updates + 1)
            self._store.release(np.argpartition(ages, excess)[:excess])

    def _ids_of(self, reading: Reading, owners: np.ndarray) -> np.ndarray:
        """Each detection's map id, or 0. An unmatched object lends its id to its largest part."""
        entries, verdicts = self._store.entries, reading.verdicts
        ids = np.where(owners >= 0, entries["id"][owners] if len(entries) else 0, 0)
        lent = entries["id"][reading.rows] * (verdicts.detection < 0) * verdicts.is_alike
        for index in np.flatnonzero(lent * verdicts.parts.any(axis=1)):
            part = (reading.survey.on[index] * verdicts.parts[index]).argmax()
            ids[part] = ids[part] or lent[index]
        return ids


def with_map_ids(objects: Objects, map_ids: dict[int, int]) -> Objects:
    return replace(
        objects, ids=np.array([map_ids.get(each, each) for each in objects.ids.tolist()], int)
    )


def _rigid(world_pose: np.ndarray) -> np.ndarray:
    pose = finite_copy("world_pose", world_pose, 4, 4)
    if pose is None:
        raise InputError("a map needs world_pose, the 4x4 transform from the camera to the map")
    left, scales, right = np.linalg.svd(pose[:3, :3])
    if np.abs(scales - 1).max() > 0.02 or np.linalg.det(pose) < 0 or pose[3, :3].any():
        raise InputError(f"world_pose must be a rotation and a shift, but it is {pose.tolist()}")
    # Recorded poses are rounded, and their errors would add up in the boxes.
    pose[:3, :3], pose[3, 3] = left @ right, 1
    return pose
