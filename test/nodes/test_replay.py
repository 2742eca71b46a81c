import json
import sys

import numpy as np
import pytest
from support.camera_cases import NARROW, turning
from support.datasets import write_folder, write_nyu, write_sunrgbd
from support.filming import BOXES, OPTICAL_IN_BODY, counts, info, link, moved
from support.recording import write
from support.ros import ROOT, boxes_of, seconds_of
from vision_msgs.msg import Detection3DArray

from hise_ros import open_source
from hise_ros.cli import main
from hise_ros.regions.proposer import regions_from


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
    rig, launch, write, through_bag, tmp_path, proposer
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
        assert np.allclose(boxes_of(masks), regions_from(proposer(sample.frame), 60).boxes)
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


def test_the_command_on_a_bag_equals_the_node_on_its_replay(rig, tmp_path):
    """The camera turns, names an x-ahead frame and has unaligned depth in an odd unit."""
    film = turning(
        6,
        color_frame="camera_link",
        depth_frame="ir_optical",
        depth_lens=NARROW,
        depth_offset=0.05,
        encode_depth=counts(5000),
        depth_info=info(NARROW, frame_id="ir_optical"),
        static=(link("camera_link", "ir_optical", OPTICAL_IN_BODY @ moved(0.05)),),
        body=("camera_link", OPTICAL_IN_BODY.T),
        tf_late=0.15,
    )
    bag, out = write(tmp_path / "bag", film.records()), tmp_path / "objects.json"
    options = ["--target-frame", "odom", "--depth-scale", "5000", "--out", str(out)]
    assert main(["objects", str(bag), *options]) == 0
    expected = [each for each in json.loads(out.read_text()) if each.get("box3d")]

    results = rig.listen("objects", Detection3DArray)
    process = rig.launch("replay", source="bag", target_frame="odom", depth_scale=5000)
    rig.until(lambda: process.popen.poll() is not None)
    assert process.popen.returncode == 0 and len(results) == film.frames
    assert {each.header.frame_id for each in results} == {"odom"}
    found = [each for result in results for each in result.detections]
    assert [int(each.id) for each in found] == [each["track_id"] for each in expected]
    centres = np.array([[getattr(each.bbox.center.position, a) for a in "xyz"] for each in found])
    assert np.allclose(centres, [each["box3d"]["centre"] for each in expected], atol=1e-3)
    for x, y, _, sides in BOXES:
        assert np.linalg.norm(centres - (x, y, sides[2] / 2), axis=1).min() < 0.015
