"""Correct data is never refused. benchmarks/sources.py checks every frame."""

from itertools import islice

import numpy as np
import pytest
from support.datasets import millimetres
from support.filming import info
from support.images import color_as, raw
from support.recording import stamped, write

from hise_ros import open_source
from hise_ros.camera.pixels import read_image
from hise_ros.camera.units import unit_doubt

TUM = "rgbd_dataset_freiburg1_rpy"
SOURCES = [
    *("nyu", "nyu_raw_depth", "table_top", "kinect_sequence", "sunrgbd", TUM),
    *("unseen/thin_things", "unseen/packed_bins", "unseen/samples/flat_parts"),
]


@pytest.mark.parametrize("name", SOURCES)
def test_real_frames_pass_as_files_and_as_messages(name, data, tmp_path):
    samples, records = [entry.sample() for entry in islice(open_source(data / name), 6)], []
    for number, sample in enumerate(samples, start=1):
        frame = sample.frame
        assert not sample.refusal and not sample.remarks
        assert (sample.world_pose is not None) == (name in (TUM, "kinect_sequence"))
        records += [
            ("/rgb/camera_info", number, info(frame.camera, sample.size)),
            (
                "/depth/image",
                number + 0.001,
                stamped(raw(millimetres(frame.depth), "16UC1"), number),
            ),
            ("/rgb/image", number + 0.002, stamped(color_as(frame.color, "rgb8"), number)),
        ]
    for entry, sample in zip(open_source(write(tmp_path / "bag", records)), samples, strict=True):
        assert np.allclose(entry.sample().frame.depth, sample.frame.depth, atol=0.0006)


def test_real_depth_in_fifths_of_a_millimetre_is_noticed(data):
    files = sorted((data / TUM / "depth").iterdir())[:60:6]
    assert all("5000 counts" in unit_doubt(read_image(file)) for file in files)


def test_real_frames_with_two_clocks_pair_up(data, tmp_path):
    frames = [entry.sample().frame for entry in islice(open_source(data / TUM), 12)]
    records = [("/rgb/camera_info", 9, info(frames[0].camera, (640, 480)))]
    for number, frame in enumerate(frames):
        taken = 10 + number / 5
        records += [
            ("/rgb/image", taken, stamped(color_as(frame.color, "rgb8"), taken)),
            ("/depth/image", taken + 0.01, stamped(raw(frame.depth, "32FC1"), taken - 1)),
        ]
    for entry, frame in zip(open_source(write(tmp_path / "bag", records)), frames, strict=True):
        assert np.array_equal(entry.sample().frame.depth, frame.depth)
