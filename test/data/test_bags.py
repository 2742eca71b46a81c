from dataclasses import replace

import numpy as np
import pytest
import yaml
from support.camera_cases import CASES
from support.datasets import scenes
from support.images import color_as, compressed, compressed_depth, depth_as, info_fields
from support.recording import stamped, write

from hise_ros import InputError, Reading, open_source

FRAMES = [frame for frame, _ in scenes(4)]


def camera(name="/cam", depth_lead=0.01, color_stamps=True, packed=False, numbers=range(4)):
    """Depth is recorded two frames late, and camera info only once, after the first image."""
    records = [
        (f"{name}/rgb/camera_info", 10.01, stamped(info_fields(FRAMES[0].camera, 320, 240), 0))
    ]
    for number in numbers:
        frame, seconds = FRAMES[number], 10 + number / 10
        color = (
            compressed(frame.color[..., ::-1], "png") if packed else color_as(frame.color, "bgr8")
        )
        depth = compressed_depth(frame.depth) if packed else depth_as(frame.depth, "16UC1")
        records.append(
            (
                f"{name}/rgb/image" + "/compressed" * packed,
                seconds,
                stamped(color, seconds * color_stamps),
            )
        )
        records.append(
            (
                f"{name}/depth/image" + "/compressedDepth" * packed,
                seconds + (0.2 if color_stamps else 0.01),
                stamped(depth, seconds + depth_lead),
            )
        )
    return records


def check(path, **options):
    read = [entry.sample().frame for entry in open_source(path, Reading(**options))]
    for frame, expected in zip(read, FRAMES, strict=True):
        assert np.array_equal(frame.color, expected.color) and np.array_equal(
            frame.depth, expected.depth
        )
        assert np.allclose(frame.camera.matrix, expected.camera.matrix)


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(
    ("name", "storage", "compression"),
    [
        ("a.bag", "", None),
        ("a.bag", "", "LZ4"),
        ("a", "SQLITE3", None),
        ("a", "SQLITE3", "FILE"),
        ("a", "SQLITE3", "MESSAGE"),
        ("a", "MCAP", None),
        ("a", "MCAP", "STORAGE"),
    ],
)
def test_every_storage(name, storage, compression, packed, tmp_path):
    check(write(tmp_path / name, camera(packed=packed), storage, compression))


@pytest.mark.parametrize("storage", ["SQLITE3", "MCAP"])
def test_a_split_bag_and_a_bare_file(storage, tmp_path):
    halves = [
        write(tmp_path / f"part_{n}", camera(numbers=(2 * n, 2 * n + 1)), storage) for n in range(2)
    ]
    files = [next(half.glob("part_*")) for half in halves]
    assert len(open_source(files[0])) == 2
    metadata = yaml.safe_load((halves[0] / "metadata.yaml").read_text())
    metadata["rosbag2_bagfile_information"]["relative_file_paths"].append(files[1].name)
    (halves[0] / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    files[1].rename(halves[0] / files[1].name)
    check(halves[0])


def test_split_ros1_bags(tmp_path):
    for n in range(2):
        write(tmp_path / f"part_{n}.bag", camera(numbers=(2 * n, 2 * n + 1)))
    check(tmp_path)


@pytest.mark.parametrize(
    "timing", [{"depth_lead": -0.04}, {"depth_lead": 0.04}, {"color_stamps": False}]
)
def test_pairing_by_nearest_stamp(timing, tmp_path):
    check(write(tmp_path / "bag", camera(**timing)))


def test_depth_too_far_away_is_reported(tmp_path):
    source = open_source(write(tmp_path / "bag", camera(depth_lead=0.04)), Reading(slop=0.01))
    for sample in (entry.sample() for entry in source):
        assert sample.frame.depth is None and "depth image is 0.040 s away" in sample.refusal


def test_two_cameras_need_an_option(tmp_path):
    path = write(tmp_path / "bag", camera("/left") + camera("/right"))
    with pytest.raises(
        InputError, match="--color-topic with one of: /left/rgb/image, /right/rgb/image"
    ):
        open_source(path)
    check(path, color_topic="right/rgb/image")


@pytest.mark.parametrize("option", ["Depth Units", "Depth_Units"])
def test_the_realsense_sdk_s_depth_unit(option, tmp_path):
    frame, depth, color = FRAMES[0], "/device_0/sensor_0", "/device_0/sensor_1"
    records = {
        f"{color}/Color_0/image/data": stamped(color_as(frame.color, "rgb8"), 1),
        f"{color}/Color_0/info/camera_info": stamped(info_fields(frame.camera, 320, 240), 1),
        f"{depth}/Depth_0/image/data": stamped(depth_as(4 * frame.depth, "mono16"), 1),
        f"{depth}/option/{option}/value": {"data": 0.00025},
    }
    path = write(tmp_path / "l515.bag", [(topic, 1, values) for topic, values in records.items()])
    [entry] = open_source(path)
    assert np.allclose(entry.sample().frame.depth, frame.depth)


def test_the_real_realsense_bag(data):
    [entry] = open_source(data / "bags/single_depth_color_640x480.bag")
    frame = entry.sample().frame
    assert frame.camera.fx == pytest.approx(613.2, abs=0.1) and (frame.depth > 0).mean() > 0.7


@pytest.mark.parametrize("name", ["depth a second late", "depth's clock -3 s off", "jitter"])
def test_reading_from_midway_gives_the_frames_of_a_whole_pass(name, tmp_path):
    film = replace(CASES[name].film, frames=45, body=("optical", np.eye(4)), tf_late=0.2)
    source = open_source(write(tmp_path / "bag", film.records()))
    whole, rest = list(source), list(source.entries(36))
    assert [entry[:3] for entry in rest] == [entry[:3] for entry in whole[36:]]
    for entry in rest:
        sample, expected = entry.sample(), whole[entry.number].sample()
        assert np.array_equal(sample.frame.depth, expected.frame.depth) and not sample.refusal
        assert np.allclose(sample.world_pose, expected.world_pose)
