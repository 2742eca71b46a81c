import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from support.mapping import FOUR_BOXES, Robot, looking

from hise_ros import InputError, ObjectMap

# Written by the release that began the format, from FOUR_BOXES. Never write it again.
VERSION_1 = Path(__file__).with_name("map_version_1.npz")
COLUMNS = ("ids", "centres", "sizes", "rotations", "scores", "sightings", "last_seen")


def assert_same(first, second):
    for name in COLUMNS:
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name))
    for one, other in zip(first.cloud(), second.cloud(), strict=True):
        np.testing.assert_array_equal(one, other)


def test_a_saved_map_comes_back_the_same(tmp_path):
    robot = Robot(ObjectMap(frame_id="hall"))
    robot.see(times=6)
    robot.known.save(tmp_path / "new folder/map")
    loaded = ObjectMap.load(str(tmp_path / "new folder/map"), max_objects=1)
    assert_same(loaded, robot.known)
    assert len(loaded) == 4 and loaded.frame_id == "hall"
    assert [each.name for each in (tmp_path / "new folder").iterdir()] == ["map"]
    with pytest.raises(InputError, match="in the frame 'hall', not 'map'"):
        ObjectMap.load(tmp_path / "new folder/map", frame_id="map")


def test_an_empty_map_comes_back_empty(tmp_path):
    ObjectMap().save(tmp_path / "map.npz")
    assert ObjectMap.load(tmp_path / "map.npz").rotations.shape == (0, 3, 3)


def test_a_map_of_version_1_opens_and_carries_on():
    robot = Robot(ObjectMap.load(VERSION_1))
    ids = robot.ids_of()
    assert ids == [1000000, 1000001, 1000002, 1000003]
    assert robot.see(pose=looking(90)).ids.tolist() == ids
    boxes = [*FOUR_BOXES[:3], (0.3, -0.3, 0, (0.1, 0.1, 0.2))]
    robot.see(boxes, times=10)
    assert robot.ids_of(boxes) == [*ids[:3], 1000004]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 2}, "format version 2.*upgrade"),
        ({"point_counts": None}, "not an object map"),
        ({"sizes": None}, "sizes is missing"),
        ({"centres": np.full((4, 3), np.nan)}, "centres is not finite"),
        ({"centres": np.zeros((3, 3))}, "centres is missing, or of the wrong"),
        ({"rotations": np.zeros((4, 3, 3))}, "rotations holds impossible"),
        ({"ids": np.full(4, 1000000)}, "ids holds impossible"),
        ({"next_id": 2**40}, "next_id holds impossible"),
        ({"ids": np.array([print] * 4)}, "damaged.*allow_pickle"),
    ],
)
def test_a_file_with_a_wrong_part_is_refused(tmp_path, change, cause):
    parts = dict(np.load(VERSION_1)) | change
    np.savez(tmp_path / "map.npz", **{k: part for k, part in parts.items() if part is not None})
    with pytest.raises(InputError, match=f"map.npz.*{cause}"):
        ObjectMap.load(tmp_path / "map.npz")


def test_a_damaged_file_is_refused_or_unharmed(tmp_path):
    whole, path, rng = VERSION_1.read_bytes(), tmp_path / "map.npz", np.random.default_rng(0)
    for cut in (0, 10, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:cut])
        with pytest.raises(InputError, match="damaged"):
            ObjectMap.load(path)
    for place in rng.integers(len(whole), size=200):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            assert_same(ObjectMap.load(path), ObjectMap.load(VERSION_1))
        except InputError as error:
            assert "map.npz" in str(error)


def test_other_things_are_no_maps(tmp_path):
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive:
        archive.writestr("points.npy", b"")
        archive.getinfo("points.npy").file_size = 2 * 10**9
    for name, cause in (
        ("huge.npz", "more than 500 MB"),
        ("missing", "No such"),
        ("", "directory"),
    ):
        with pytest.raises(InputError, match=cause):
            ObjectMap.load(tmp_path / name)
    with pytest.raises(InputError, match="is a folder"):
        ObjectMap().save(tmp_path)


def test_a_process_killed_while_it_saves_leaves_the_earlier_map(tmp_path):
    path = tmp_path / "map.npz"
    path.write_bytes(VERSION_1.read_bytes())
    # The system ends a process whose file passes this size, so it dies half way through.
    code = f"""
import resource, signal
from hise_ros import ObjectMap
known = ObjectMap.load({str(path)!r})
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
known.save({str(path)!r})
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode < 0
    assert path.read_bytes() == VERSION_1.read_bytes()
    ObjectMap().save(path)
    assert len(ObjectMap.load(path)) == 0
