import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from support.fleet import KINDS, START, cut, leave_active, leave_log, noise, record

from hise_ros import InputError
from hise_ros.data.sources.bag.reader import is_bag, open_bag

TOPIC = "/color/image"
PICTURES = noise(40, 250)


def read(path, start=0):
    with open_bag(path) as bag:
        found = {number: each.data for _, number, _, each in bag.read_numbered([TOPIC], start)}
        return found, bag.damage


def assert_right(found, pictures=PICTURES):
    assert all(np.array_equal(data, pictures[number].ravel()) for number, data in found.items())


def files_in(folder):
    return {each: each.read_bytes() for each in folder.rglob("*") if each.is_file()}


@pytest.mark.parametrize(("name", "storage", "compression"), KINDS)
def test_whole_and_then_cut(name, storage, compression, tmp_path):
    path = tmp_path / "odd ?#% folder" / name
    file = record(tmp_path / "plain" / name, PICTURES, storage, compression)
    (tmp_path / "plain").rename(path.parent)
    file = path.parent / file.relative_to(tmp_path / "plain")
    found, damage = read(path, START + 7 * 10**8)
    assert list(found) == list(range(7, 40)) and not damage
    assert_right(found)

    cut(file, 0.7)
    before = files_in(tmp_path)
    found, damage = read(path)
    assert_right(found)
    # A compressed block is of no use without its end.
    is_blocked = compression not in ("", "MESSAGE")
    assert list(found) == list(range(len(found))) and 28 >= len(found) >= (17 if is_blocked else 27)
    last = (len(found) - 1) / 10
    assert "cut short" in damage and f"ends at {100 + last:.3f}, {last:.3f} s after" in damage
    assert files_in(tmp_path) == before


@pytest.mark.parametrize(("name", "storage"), [("a.bag", ""), ("a", "SQLITE3"), ("a", "MCAP")])
def test_a_cut_anywhere_gives_exactly_the_whole_messages(name, storage, tmp_path):
    file = record(tmp_path / name, PICTURES, storage)
    whole = file.read_bytes()
    for step, share in enumerate(np.random.default_rng(1).uniform(0.3, 1, 12)):
        file.write_bytes(whole)
        cut(file, share, zeros=step % 2)
        left, found = file.read_bytes(), read(tmp_path / name)[0]
        assert_right(found)
        # The bytes at both ends, since SQLite stores them apart.
        ends = [(each.tobytes()[:12], each.tobytes()[-12:]) for each in PICTURES]
        assert len(found) == sum(first in left and last in left for first, last in ends)


def test_sqlite_rows_below_a_lost_upper_page(tmp_path):
    pictures = noise(700, 56)
    file = record(tmp_path / "a", pictures, "SQLITE3")
    cut(file, 0.5)
    found = read(file)[0]
    assert 340 < len(found) < 351
    assert_right(found, pictures)


def test_sqlite_with_a_write_ahead_log_and_no_metadata(tmp_path):
    leave_log(record(tmp_path / "a", PICTURES[:30], "SQLITE3"), PICTURES[30:], tmp_path / "left")
    before = files_in(tmp_path)
    found, damage = read(tmp_path / "left")
    assert len(found) == 40 and "never closed" in damage and files_in(tmp_path) == before
    assert_right(found)


@pytest.mark.parametrize("compression", ["", "LZ4"])
def test_an_active_ros1_bag(compression, tmp_path):
    active = leave_active(record(tmp_path / "a.bag", PICTURES, "", compression))
    assert is_bag(active) and is_bag(tmp_path)
    for path in (active, tmp_path):
        found, damage = read(path)
        assert len(found) == 40 and "never closed" in damage
        assert_right(found)


@pytest.mark.parametrize("metadata", ["", "rosbag2_bagfile_information: [", "[" * 5000], ids=len)
def test_damaged_metadata(metadata, tmp_path):
    record(tmp_path / "a", PICTURES[:3])
    (tmp_path / "a/metadata.yaml").write_text(metadata)
    found, damage = read(tmp_path / "a")
    assert len(found) == 3 and "metadata.yaml is damaged" in damage


@pytest.mark.parametrize(
    ("name", "storage", "compression"),
    [("a.bag", "", ""), ("a.bag", "", "LZ4"), ("a", "SQLITE3", ""), ("a", "MCAP", "STORAGE")],
)
def test_a_hole_in_the_middle_costs_only_what_is_there(name, storage, compression, tmp_path):
    file = record(tmp_path / name, PICTURES, storage, compression)
    data = bytearray(file.read_bytes())
    data[1_000_000:1_200_000] = bytes(200_000)
    file.write_bytes(data)
    found, damage = read(tmp_path / name)
    kept = {each.tobytes() for each in found.values()}
    assert damage and len(found) < 40
    assert {PICTURES[number].tobytes() for number in (34, 39)} <= kept


@pytest.mark.parametrize(("name", "storage"), [("a.bag", ""), ("a", "SQLITE3"), ("a", "MCAP")])
def test_scrambled_bytes_raise_nothing_but_an_input_error(name, storage, tmp_path):
    file, random = record(tmp_path / name, noise(5, 8), storage), np.random.default_rng(2)
    whole, outcomes = np.fromfile(file, np.uint8), set()
    used = np.flatnonzero((whole != 0) & (whole != ord(" ")))
    for step in range(60):
        data = whole.copy()
        data[random.choice(used, 3)] = random.integers(0, 256, 3)
        data[: len(data) - step % 2].tofile(copy := tmp_path / f"{step}{file.suffix}")
        try:
            outcomes.add(len(read(copy)[0]))
        except InputError:
            outcomes.add(0)
    assert {0, 5} <= outcomes


@pytest.mark.parametrize("content", [b"", b"\x89MCAP0\r\n\x01", b"text"])
def test_nothing_left(content, tmp_path):
    (tmp_path / "a.mcap").write_bytes(content)
    with pytest.raises(InputError, match=r"a\.mcap: the bag is truncated or damaged"):
        read(tmp_path / "a.mcap")


def test_a_real_bag_reads_as_with_rosbags(data):
    path = data / "bags/single_depth_color_640x480.bag"
    with AnyReader([path]) as reference, open_bag(path) as bag:
        for topic, about in reference.topics.items():
            expected = [
                (recorded, repr(reference.deserialize(raw, each.msgtype)))
                for each, recorded, raw in reference.messages(about.connections)
            ]
            assert [(time, repr(each)) for _, time, each in bag.read([topic])] == expected
