import sys

import numpy as np
import pytest
from support.datasets import write_folder, write_nyu, write_sunrgbd
from support.ros import ROOT, boxes_of, seconds_of

from hise_ros import open_source
from hise_ros.cli import main


@pytest.mark.parametrize(
    ("launch", "write", "through_bag"),
    [
        ("nyu", write_nyu, True),
        ("sunrgbd", write_sunrgbd, True),
        ("nyu", write_nyu, False),
        ("replay", write_folder, False),
    ],
)
def test_every_frame_gives_the_python_call_s_boxes(
    rig, launch, write, through_bag, tmp_path, proposer, region_proposer
):
    source = tmp_path / "2024"
    write(source)
    if through_bag:
        assert main(["convert", str(source), str(tmp_path / "bag")]) == 0
    proposals, regions, truths = (rig.listen(topic) for topic in ("proposals", "regions", "truth"))
    process = rig.launch(
        launch, source="bag" if through_bag else "2024", regions="true", max_proposals=60
    )
    rig.until(lambda: process.popen.poll() is not None)
    assert process.popen.returncode == 0
    for entry, boxes, masks, truth in zip(
        open_source(source), proposals, regions, truths, strict=True
    ):
        sample = entry.sample()
        assert seconds_of(boxes) == seconds_of(truth) == sample.stamp / 1e9
        assert np.allclose(boxes_of(boxes), proposer(sample.frame, 60).boxes)
        assert np.allclose(boxes_of(masks), region_proposer(sample.frame, 60).boxes)
        assert np.array_equal(boxes_of(truth), sample.truth.boxes()[1])


def test_a_loop_at_a_set_rate_keeps_going(rig, tmp_path):
    write_folder(tmp_path / "frames")
    results = rig.listen("regions")
    rig.launch("replay", source="frames", rate=8, loop="True", proposals="false", regions="true")
    rig.until(lambda: (np.diff([seconds_of(each) for each in results]) < 0).sum() >= 3)
    assert {seconds_of(each) for each in results} <= {1, 2, 3}


def test_a_bad_frame_is_skipped_and_fails_the_launch(rig, tmp_path):
    write_folder(tmp_path / "frames")
    (tmp_path / "frames/depth/frame2.png").write_text("nothing")
    results, process = rig.listen("proposals"), rig.launch("replay", source="frames")
    rig.until(lambda: process.popen.poll() is not None)
    assert process.popen.returncode != 0 and "frame2.png: the image is damaged" in process.log
    assert [seconds_of(each) for each in results] == [1, 3]


def test_a_source_without_depth_plays(rig, tmp_path):
    write_folder(tmp_path / "frames", 1)
    results, process = (
        rig.listen("proposals"),
        rig.launch("replay", source="frames/color/frame1.png"),
    )
    rig.until(lambda: process.popen.poll() is not None)
    assert process.popen.returncode == 0 and len(results) == 1


def test_launching_needs_none_of_the_nodes_libraries(rig):
    """`ros2 launch` runs under the system's Python, which may lack them."""
    code = (
        "import runpy, sys; sys.argv.pop(0);"
        "sys.modules.update(dict.fromkeys(['numba', 'onnxruntime', 'rosbags', 'cv2', 'skimage']));"
        "runpy.run_path(sys.argv[0], run_name='__main__')"
    )
    write_folder(rig.folder / "frames", 1)
    launch = [ROOT / "scripts/run_launch.py", "replay.launch.py", "source:=frames"]
    results, process = rig.listen("proposals"), rig.spawn([sys.executable, "-c", code, *launch])
    rig.until(lambda: process.popen.poll() is not None)
    assert process.popen.returncode == 0 and len(results) == 1
