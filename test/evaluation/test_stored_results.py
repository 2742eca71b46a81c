import json

import numpy as np
import pytest
from support.commands import hise, load
from support.datasets import write_folder

from hise_ros import InputError, open_source
from hise_ros.data.sources.bag.reader import open_bag
from hise_ros.evaluation.external import score_records
from hise_ros.results.bag_writer import frame_messages, write_bag
from hise_ros.results.camera_topics import sample_header
from hise_ros.results.run_lengths import run_lengths
from hise_ros.results.topics import Result, result_topics
from hise_ros.settings.method import Selection
from hise_ros.vision.truth import Truth

OBJECT_SCORES = ("object_precision", "object_recall", "object_f1", "boundary_f")
INSTANCES = (
    np.array([[1, 1, 0, 2], [1, 1, 0, 2], [0, 0, 0, 0]], np.uint16).repeat(8, 0).repeat(8, 1)
)


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """Two labelled folders, and the scores of a run on them."""
    folder = tmp_path_factory.mktemp("sets")
    for name in "ab":
        write_folder(folder / name, 2)
    return folder, scores(folder, tmp_path_factory.mktemp("own"))


def scores(source, folder, *options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hise_ros.evaluation.plots.write_plots", lambda *_: None)
        assert hise("evaluate", source, "--out", folder / "s", "--max-proposals", 20, *options) == 0
    return load(folder / "s/scores.json")


@pytest.mark.parametrize("output", [("r.json",), ("r", "--format", "bag"), ("r.mcap",)])
@pytest.mark.parametrize("command", ["propose", "objects"])
def test_stored_results_score_as_the_run_itself(command, output, own, tmp_path):
    (source, expected), results = own, tmp_path / output[0]
    assert hise(command, source, "--out", results, *output[1:], "--max-proposals", 20) == 0
    found = scores(source, tmp_path, "--results", results)
    if command == "objects":
        assert [found[name] for name in OBJECT_SCORES] == [expected[name] for name in OBJECT_SCORES]
        assert found["object_f1"] > 0.5
    else:
        assert "object_f1" not in found
        for name in ("AR@20", "coverage@20"):
            assert found["all"][name] == pytest.approx(expected["all"][name], abs=1e-4)


def test_a_recording_of_a_node_is_matched_by_stamp(own, proposer, tmp_path):
    source = own[0] / "a"
    samples = [entry.sample() for entry in open_source(source)]
    topics = [topic._replace(name=f"robot/{topic.name}") for topic in result_topics("proposals")]
    results = [
        Result(sample_header(each), each.frame, proposer(each.frame, 20)) for each in samples
    ]
    frames = [frame_messages(0, topics, each) for each in reversed(results)]
    write_bag(tmp_path / "recorded", frames, "mcap")
    with open_bag(tmp_path / "recorded") as bag:
        assert not bag.count("/source_frame")
    found = scores(source, tmp_path, "--results", tmp_path / "recorded")
    assert found["all"]["AR@20"] == pytest.approx(own[1]["all"]["AR@20"])


def records(*masks):
    counts = [run_lengths(mask.astype(np.int32), np.array([[False, True]]))[0] for mask in masks]
    shapes = [{"size": list(INSTANCES.shape), "counts": each} for each in counts]
    return [{"bbox": [0, 0, 1, 1], "score": 1, "segmentation": each} for each in shapes]


def test_precision_counts_a_wrong_object_but_not_one_on_unlabelled_pixels():
    corner = np.zeros_like(INSTANCES, bool)
    corner[:2, -2:] = True
    found = records(INSTANCES == 1, corner, INSTANCES == 0)
    tally = score_records(Truth(INSTANCES), found, Selection()).objects.tally
    assert (tally.precision, tally.recall, tally.f1) == (0.5, 0.5, 0.5)
    overlapping = score_records(Truth(INSTANCES), records(corner, INSTANCES > 0), Selection())
    assert overlapping.objects is None
    assert overlapping.matches.coverage(10) == pytest.approx((2 / 3 + 1 / 3) / 2)


def test_polygons_and_plain_counts():
    pytest.importorskip("pycocotools", reason="rosdep has no key for pycocotools")
    found = records(INSTANCES == 1, INSTANCES == 2)
    found[0]["segmentation"] = [[0, 0, 16, 0, 16, 16, 0, 16]]
    found[1]["segmentation"]["counts"] = [24 * 24, *[16, 8] * 8]
    assert score_records(Truth(INSTANCES), found, Selection()).matches.coverage(2) == 1


@pytest.mark.parametrize(
    "mask",
    [
        {"size": [24, 32], "counts": "é"},
        {"size": [24, 32], "counts": "o"},
        {"size": [24, 32], "counts": [800, -32]},
        {"size": [24, 32], "counts": []},
        {"size": [32, 24], "counts": [768]},
        "text",
    ],
    ids=json.dumps,
)
def test_bad_masks(mask):
    with pytest.raises(InputError, match="run lengths"):
        record = {"bbox": [0, 0, 1, 1], "score": 1, "segmentation": mask}
        score_records(Truth(INSTANCES), [record], Selection())


def test_what_is_no_result(own, tmp_path, capsys):
    assert hise("convert", own[0], tmp_path / "images") == 0
    for path, cause in ((own[0], "neither a COCO file"), (tmp_path / "images", "has no results")):
        assert hise("evaluate", own[0], "--results", path) == 2
        assert cause in capsys.readouterr().err
