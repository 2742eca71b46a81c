"""The map file: a NumPy archive of plain arrays, with a format version and no pickle."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hise_ros.errors import InputError
from hise_ros.objects.mapping.archive import check_arrays, read_arrays
from hise_ros.objects.mapping.shaping import MAX_AVERAGED
from hise_ros.objects.mapping.store import ENTRY, MAP_IDS, MAX_WEIGHT, POINTS, SOLID, Store
from hise_ros.runtime.files import creating, reading
from hise_ros.settings.mapping import MAX_OBJECTS

FORMAT_VERSION = 1
MAX_BYTES = 5000 * MAX_OBJECTS
# No object reaches further from its centre, in metres.
MAX_REACH = 1000.0

# The file's arrays with a row for each object, and the field of an entry that each one holds.
_COLUMNS = {
    "ids": "id",
    "centres": "centre",
    "sizes": "size",
    "rotations": "rotation",
    "scores": "score",
    "sightings": "sightings",
    "last_seen": "last_seen",
    "colors": "color",
    "surrounds": "surround",
    "were_whole": "was_whole",
}
# And those with a row for each point, in the order of `Clouds`.
_POINT_ARRAYS = ("points", "point_colors", "point_weights")


@dataclass(frozen=True)
class SavedMap:
    frame_id: str
    arrays: Mapping[str, np.ndarray]

    def __len__(self) -> int:
        return len(self.arrays["ids"])

    def restore(self, store: Store) -> None:
        """Fill an empty store."""
        rows, arrays = store.claim(len(self)), self.arrays
        entries, store.next_id = store.entries, int(arrays["next_id"])
        for name, field in _COLUMNS.items():
            entries[field] = arrays[name]
        entries["is_confirmed"] = True
        entries["averaged"] = np.minimum(entries["sightings"], MAX_AVERAGED)
        entries["face_weights"] = entries["averaged"][:, None, None]
        entries["seen_size"] = np.sort(entries["size"], axis=1)
        entries["seen_time"] = -np.inf
        entries["seen_update"] = np.argsort(np.argsort(entries["last_seen"])) - 2 * MAX_OBJECTS
        used = np.arange(POINTS) < arrays["point_counts"][:, None]
        for column, name in zip(store.clouds, _POINT_ARRAYS, strict=True):
            column[: len(rows)][used] = arrays[name]


def write_map(path: Path, store: Store, rows: np.ndarray, frame_id: str) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder, and a map is one file")
    solid = store.clouds.weights[rows] >= SOLID
    arrays = {name: store.entries[field][rows] for name, field in _COLUMNS.items()}
    for column, name in zip(store.clouds, _POINT_ARRAYS, strict=True):
        arrays[name] = column[rows][solid]
    arrays |= {
        "format_version": np.array(FORMAT_VERSION),
        "frame_id": np.array(frame_id),
        "next_id": np.array(store.next_id),
        "point_counts": solid.sum(axis=1),
    }
    with reading(path), creating(path, overwrite=True) as draft, draft.open("wb") as file:
        np.savez(file, **arrays)  # type: ignore[arg-type]


def read_map(path: Path) -> SavedMap:
    with reading(path), path.open("rb") as file:
        arrays = read_arrays(file, MAX_BYTES)
        if "format_version" not in arrays or "point_counts" not in arrays:
            raise InputError("it is not an object map")
        if not np.array_equal(arrays["format_version"], FORMAT_VERSION):
            raise InputError(
                f"it has format version {arrays['format_version']}, and this hise_ros reads "
                f"version {FORMAT_VERSION}: upgrade hise_ros"
            )
        _check(arrays)
    return SavedMap(str(arrays["frame_id"]), arrays)


def _check(arrays: Mapping[str, np.ndarray]) -> None:
    counts, count = arrays["point_counts"], arrays["point_counts"].size
    check_arrays(arrays, {"point_counts": ("i", (count,))})
    if count > MAX_OBJECTS:
        raise InputError(f"it holds {count} objects, and the limit is {MAX_OBJECTS}")
    points = int(counts.sum())
    layout = {
        name: (column.dtype.kind, (count, *column.shape[1:]))
        for name, field in _COLUMNS.items()
        for column in [np.zeros(0, ENTRY)[field]]
    }
    check_arrays(
        arrays,
        layout
        | {
            "frame_id": ("U", ()),
            "next_id": ("i", ()),
            "points": ("f", (points, 3)),
            "point_colors": ("u", (points, 3)),
            "point_weights": ("u", (points,)),
        },
    )
    ids, turns = arrays["ids"], arrays["rotations"]
    sound = {
        "ids": (np.diff(ids, prepend=0) > 0) & (ids < arrays["next_id"]),
        "next_id": np.array(int(arrays["next_id"]) in MAP_IDS),
        "sightings": arrays["sightings"] > 0,
        "sizes": (arrays["sizes"] > 0) & (arrays["sizes"] < MAX_REACH),
        "rotations": np.abs(turns @ turns.transpose(0, 2, 1) - np.eye(3)) < 1e-3,
        "point_counts": (counts >= 0) & (counts <= POINTS),
        "points": np.abs(arrays["points"]) < MAX_REACH,
        "point_weights": arrays["point_weights"] <= MAX_WEIGHT,
    }
    for name, values in sound.items():
        if not values.all():
            raise InputError(f"it is damaged: {name} holds impossible values")
