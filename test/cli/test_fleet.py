"""Many sources, some of them damaged."""

import shutil

import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from support.commands import frame_names, hise, load
from support.datasets import scenes, write_folder, write_sunrgbd
from support.fleet import START, cut, leave_active, record
from support.scenes import THREE_BOXES, camera_pose

from hise_ros import open_source
from hise_ros.batch.search import find_sources

QUICK = ("--preset", "fast", "--max-proposals", 3)
PICTURES = [frame.color for frame, _ in scenes(2, (160, 120))] * 5


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def fleet(tmp_path):
    """Three robots that recorded at the same time, with two frames each."""
    for name, storage in (("x/run", "MCAP"), ("y/run", "SQLITE3"), ("run10.bag", "")):
        record(tmp_path / "fleet" / name, PICTURES[:2], storage)
    (tmp_path / "fleet/notes.txt").write_text("not a source")
    (tmp_path / "fleet/x/up").symlink_to("..")
    return tmp_path / "fleet"


def test_names_and_ids_are_unique_and_each_source_is_tracked_alone(fleet):
    assert hise("objects", fleet, "--out", "all.json", "--preset", "fast") == 0
    assert hise("objects", fleet / "y/run", "--out", "one.json", "--preset", "fast") == 0
    sources = ("run10.bag", "x/run", "y/run")
    assert frame_names("all.json") == [f"{each}/00000{n}" for each in sources for n in range(2)]
    together, alone = load("all.json"), load("one.json")
    assert together == [
        {**each, "image_id": f"{name}/{each['image_id']}", "track_id": each["track_id"] + first}
        for name, first in zip(sources, (0, 10**7, 2 * 10**7), strict=True)
        for each in alone
    ]


def test_sources_named_one_by_one(fleet):
    named = [fleet / "y/run/metadata.yaml", fleet / "x/run", fleet / "y/run"]
    assert list(find_sources(named).values()) == ["y/run/", "x/run/"]
    assert hise("propose", fleet, "typo", "--out", "out.json") == 2


def test_a_dataset_hides_no_source_beside_it(tmp_path):
    write_sunrgbd(tmp_path)
    assert find_sources(["."]) == {tmp_path: ""}
    record(tmp_path / "robots/a", PICTURES[:1])
    assert sorted(find_sources(["."]).values()) == ["SUNRGBD/", "robots/a/"]


def test_loose_files_are_one_source_only_if_they_are_parts_of_one_recording(tmp_path):
    for folder, step in (("split", 2 * 10**8), ("robots", 0), ("days", 10**14)):
        for number in range(3):
            record(tmp_path / folder / f"a_{number}.bag", PICTURES[:2], start=START + number * step)
    (tmp_path / "split/a_3.bag.active").touch()
    assert find_sources(["split"]) == {tmp_path / "split": ""}
    assert len(find_sources(["robots"])) == len(find_sources(["days"])) == 3
    assert len(find_sources(["."])) == 7


@pytest.mark.parametrize(
    ("options", "numbers"),
    [
        (("--start", 0.3, "--end", 0.6), [3, 4, 5]),
        (("--stride", 4), [0, 4, 8]),
        (("--start", 0.65, "--stride", 2), [7, 9]),
    ],
)
def test_a_time_range_and_a_stride(options, numbers, tmp_path):
    record(tmp_path / "bag", PICTURES)
    assert hise("convert", "bag", "part", *options) == 0
    assert [(entry.name, entry.stamp) for entry in open_source("part")] == [
        (f"{number:06d}", START + number * 10**8) for number in numbers
    ]


def test_poses_place_objects_also_through_a_thinned_bag(tmp_path, capsys):
    write_folder(tmp_path / "frames")
    (tmp_path / "frames/poses").mkdir()
    for number in range(3):
        np.savetxt(tmp_path / f"frames/poses/frame{number + 1}.txt", camera_pose(yaw=25 * number))
    assert hise("convert", "frames", "bag") == hise("convert", "bag", "thin", "--stride", 2) == 0
    options = "--preset", "fast", "--target-frame"
    assert hise("objects", "frames", "--stride", 2, "--out", "a.json", *options, "odom") == 0
    assert hise("objects", "thin", "--out", "b.json", *options, "odom") == 0
    for records in (load("a.json"), load("b.json")):
        last = [each for each in records if each["image_id"] == "frame3" and each["box3d"]]
        assert {each["frame_id"] for each in last} == {"odom"}
        centres = np.array([each["box3d"]["centre"] for each in last])
        for x, y, _, sides in THREE_BOXES:
            assert np.linalg.norm(centres - (x, y, sides[2] / 2), axis=1).min() < 0.03

    assert hise("objects", "thin", "--out", "c.json", *options, "elsewhere") == 1
    assert {each["box3d"] for each in load("c.json")} == {None}
    assert "target_frame 'elsewhere'" in capsys.readouterr().err


def test_a_range_with_no_frames(fleet, tmp_path, capsys):
    assert hise("convert", fleet, "part", "--start", 5) == 2
    assert "no frame lies between" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [fleet]


def test_damaged_bags_give_what_they_hold(tmp_path, capsys):
    cut(record(tmp_path / "fleet/cut", PICTURES, "MCAP"), 0.55)
    leave_active(record(tmp_path / "fleet/live.bag", PICTURES[:2]))
    (tmp_path / "fleet/empty.mcap").touch()
    assert hise("propose", "fleet", "--out", "out.json", *QUICK) == 1
    assert frame_names("out.json") == [
        *(f"cut/00000{number}" for number in range(5)),
        *(f"live.bag.active/00000{number}" for number in range(2)),
    ]
    log = capsys.readouterr().err
    assert "cut.mcap is cut short" in log and "0.400 s after it starts" in log
    assert "empty.mcap: the bag is truncated" in log and "3 of 3 sources not whole" in log
    assert hise("propose", "fleet/cut", "--out", "one.json", *QUICK) == 1
    assert hise("propose", "fleet/empty.mcap", "--out", "none.json", *QUICK) == 2


def test_a_damaged_message_is_one_failed_frame(tmp_path, capsys):
    file = record(tmp_path / "bag", PICTURES[:4], "MCAP")
    parts = file.read_bytes().split(b"rgb8")
    file.write_bytes(b"rgb8".join(parts[:2]) + b"\xff\xff\xff\xff" + b"rgb8".join(parts[2:]))
    assert hise("convert", "bag", "copy") == 1
    assert [entry.name for entry in open_source("copy")] == ["000000", "000002", "000003"]
    assert "skipped frame 000001" in capsys.readouterr().err


def test_an_output_inside_the_folder_is_no_source(fleet):
    assert hise("convert", fleet, fleet / "all") == 0
    assert hise("convert", fleet, fleet / "all", "--overwrite") == 0
    assert len(open_source(fleet / "all")) == 6


def test_a_forgotten_output_costs_no_bag(fleet):
    before = (fleet / "run10.bag").read_bytes()
    assert hise("convert", fleet / "x/run", fleet / "run10.bag", "--overwrite") == 2
    assert hise("convert", fleet / "x/run", fleet / "y/run", "--overwrite") == 2
    assert (fleet / "run10.bag").read_bytes() == before and len(open_source(fleet / "y/run")) == 2


@pytest.mark.parametrize("output", [("out", "--storage", "mcap"), ("out.mcap",)])
def test_mcap(output, tmp_path):
    examples = write_folder(tmp_path / "frames", 2)
    assert hise("convert", "frames", *output) == 0
    [file] = [each for each in tmp_path.rglob("*.mcap") if each.is_file()]
    with AnyReader([tmp_path / output[0]]) as bag:
        assert bag.topics["/color/image"].msgcount == 2
    assert np.array_equal(list(open_source(file))[1].sample().frame.color, examples[1][0].color)
    assert hise("propose", "frames", "--out", *output, "--overwrite", *QUICK) == 0
    with AnyReader([tmp_path / output[0]]) as bag:
        assert bag.topics["/proposals"].msgcount == 2


@pytest.mark.parametrize(("format_", "suffix"), [("clouds", ".ply"), ("crops", ".png")])
def test_a_file_for_each_object(format_, suffix, tmp_path):
    write_folder(tmp_path / "sets" / ("long" * 62), 1)
    shutil.copytree(tmp_path / "sets" / ("long" * 62), tmp_path / "sets/short")
    assert hise("objects", "sets", "--out", "out", "--format", format_, "--preset", "fast") == 0
    short = list((tmp_path / "out").glob(f"short%2Fframe1_*{suffix}"))
    assert len(list((tmp_path / "out").glob(f"*{suffix}"))) == 2 * len(short) >= 6
