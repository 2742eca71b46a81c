"""Objects that last, in a fixed frame."""

from __future__ import annotations

import math
from dataclasses import replace
from numbers import Real
from pathlib import Path

import numpy as np

from hise_ros.errors import InputError
from hise_ros.objects.checks import finite_copy
from hise_ros.objects.mapping.glance import Glance, glance_at, sample_points
from hise_ros.objects.mapping.ledger import Ledger
from hise_ros.objects.mapping.locating import Locator
from hise_ros.objects.mapping.map_file import read_map, write_map
from hise_ros.objects.mapping.store import MAP_IDS, SOLID, Store
from hise_ros.objects.objects import Objects
from hise_ros.settings.mapping import MapLimit
from hise_ros.vision.frame import Frame

# How far a pose's axes may be from unit length.
POSE_TOLERANCE = 0.02


class ObjectMap:
    """Gathers what one or more cameras see. Its arrays hold the confirmed objects, by rising id.

    max_objects: past this, the objects that were seen longest ago make way.
    frame_id: the fixed frame's name, which is saved with the map.
    """

    def __init__(self, max_objects: int = MapLimit.max_objects, frame_id: str = "map") -> None:
        self.frame_id, self._store = frame_id, Store(MapLimit(max_objects).max_objects)
        self._locate = Locator(self._store)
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
        if not isinstance(stamp, Real) or not math.isfinite(stamp):
            raise InputError(f"stamp must be a finite number of seconds, not {stamp!r}")
        self._store.advance(stamp)
        self._confirmed_rows = None
        samples = sample_points(glance, phase=self._store.updates * math.sqrt(2))
        ledger = Ledger(self._store, self._locate(glance, samples, pose), glance, samples)
        ledger.refine_known(pose)
        ledger.add_new()
        ledger.count_sightings(stamp)
        ledger.merge_pieces()
        ledger.count_misses()
        ledger.forget_unconfirmed()
        ledger.confirm()
        return ledger.map_ids()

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

    def clear(self) -> None:
        """Forget every object. No id is ever given out twice."""
        self._store.release(np.flatnonzero(self._store.entries["sightings"]))
        self._confirmed_rows = None

    def save(self, path: str | Path) -> None:
        """Write the confirmed objects. An earlier file stays whole until the new one is."""
        write_map(Path(path).expanduser(), self._store, self._rows, self.frame_id)

    @classmethod
    def load(
        cls, path: str | Path, max_objects: int = MapLimit.max_objects, frame_id: str = ""
    ) -> ObjectMap:
        """A map that holds more than `max_objects` raises the limit, so that nothing is lost.

        frame_id: if given, the frame that the map must be in.
        """
        saved = read_map(Path(path).expanduser())
        if frame_id not in ("", saved.frame_id):
            raise InputError(f"{path} is a map in the frame {saved.frame_id!r}, not {frame_id!r}")
        known = cls(max(max_objects, len(saved)), saved.frame_id)
        saved.restore(known._store)
        return known

    @property
    def _rows(self) -> np.ndarray:
        if self._confirmed_rows is None:
            rows = np.flatnonzero(self._store.entries["is_confirmed"])
            self._confirmed_rows = rows[np.argsort(self._store.entries["id"][rows])]
        return self._confirmed_rows

    def _column(self, name: str) -> np.ndarray:
        return self._store.entries[name][self._rows]

    def _cloud(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        entries, clouds = self._store.entries[rows], self._store.clouds
        solid = clouds.weights[rows] >= SOLID
        turned = clouds.positions[rows] @ entries["rotation"].transpose(0, 2, 1).astype(np.float32)
        owners = np.nonzero(solid)[0]
        return turned[solid] + entries["centre"][owners], clouds.colors[rows][solid], owners


def with_map_ids(objects: Objects, map_ids: dict[int, int]) -> Objects:
    ids = [
        map_ids.get(each, each + len(MAP_IDS) * (each >= MAP_IDS.start))
        for each in objects.ids.tolist()
    ]
    return replace(objects, ids=np.array(ids, int))


def _rigid(world_pose: np.ndarray) -> np.ndarray:
    pose = finite_copy("world_pose", world_pose, 4, 4)
    if pose is None:
        raise InputError("a map needs world_pose, the 4x4 transform from the camera to the map")
    left, scales, right = np.linalg.svd(pose[:3, :3])
    if np.abs(scales - 1).max() > POSE_TOLERANCE or np.linalg.det(pose) < 0 or pose[3, :3].any():
        raise InputError(f"world_pose must be a rotation and a shift, but it is {pose.tolist()}")
    # Recorded poses are rounded, and their errors would add up in the boxes.
    pose[:3, :3], pose[3, 3] = left @ right, 1
    return pose
