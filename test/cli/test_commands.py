import json

import cv2
import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from support.commands import hise, load
from support.datasets import write_folder, write_nyu, write_sunrgbd

from hise_ros import open_source, select_objects


@pytest.fixture
def examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_folder(tmp_path / "frames")


@pytest.fixture
def coco_mask():
    return pytest.importorskip("pycocotools.mask", reason="rosdep has no key for pycocotools")


def test_info(examples, capsys):
    assert hise("info", "frames") == hise("info", "frames/color/frame1.png") == 0
    answers = list(map(json.loads, capsys.readouterr().out.splitlines()))
    assert answers == [{"frames": 3, "depth": True}, {"frames": 1, "depth": False}]


def test_demo_keeps_an_earlier_picture(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert hise("demo") == hise("demo", "--preset", "fast") == 0
    assert cv2.imread("hise_demo.png").shape == cv2.imread("hise_demo_2.png").shape == (500, 741, 3)


@pytest.mark.parametrize(
    ("command", "fixture"), [("propose", "proposer"), ("regions", "region_proposer")]
)
def test_json_equals_the_python_call(command, fixture, examples, request, tmp_path, coco_mask):
    assert hise(command, "frames", "--out", "out.json", "--max-proposals", 30) == 0
    records = [each for each in load(tmp_path / "out.json") if each["image_id"] == "frame2"]
    expected = request.getfixturevalue(fixture)(examples[1][0], 30)
    boxes = np.array([each["bbox"] for each in records])
    assert np.allclose(
        np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]), expected.boxes, atol=0.002
    )
    assert all(
        (coco_mask.decode(each["segmentation"]) == expected.mask(i)).all()
        for i, each in enumerate(records)
    )


def test_objects_equal_the_python_call(examples, proposer, tmp_path, coco_mask):
    assert hise("objects", "frames", "--out", "out.json") == 0
    records = [each for each in load(tmp_path / "out.json") if each["image_id"] == "frame1"]
    expected = select_objects(examples[0][0], proposer(examples[0][0]))
    assert len(records) == len(expected) >= 3
    assert np.allclose(
        [each["box3d"]["centre"] for each in records[: expected.located]],
        expected.centres[: expected.located],
        atol=1e-4,
    )
    assert (coco_mask.decode(records[1]["segmentation"]) == (expected.labels == 2)).all()


def test_our_scores_agree_with_pycocotools(examples, tmp_path, coco_mask):
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    hise("propose", "frames", "--out", "out.json", "--max-proposals", 100)
    assert hise("evaluate", "frames", "--out", "own", "--max-proposals", 100) == 0
    assert (
        hise("evaluate", "frames", "--out", "file", "--max-proposals", 100, "--results", "out.json")
        == 0
    )
    own, from_file = (load(tmp_path / name / "scores.json")["all"] for name in ("own", "file"))
    assert len(list((tmp_path / "own").glob("recall_by_*.png"))) == 4

    truth = COCO()
    truth.dataset = {"info": {}, "images": [], "annotations": [], "categories": [{"id": 1}]}
    for number, (_, labelled) in enumerate(examples, start=1):
        truth.dataset["images"].append({"id": f"frame{number}", "width": 320, "height": 240})
        for instance in (1, 2, 3):
            mask = coco_mask.encode(np.asfortranarray(labelled.instances == instance, np.uint8))
            shape = {
                "segmentation": mask,
                "bbox": coco_mask.toBbox(mask).tolist(),
                "area": 1,
                "iscrowd": 0,
            }
            truth.dataset["annotations"].append(
                {
                    "id": 9 * number + instance,
                    "image_id": f"frame{number}",
                    "category_id": 1,
                    **shape,
                }
            )
    truth.createIndex()
    best = {}
    for kind in ("bbox", "segm"):
        scorer = COCOeval(truth, truth.loadRes("out.json"), kind)
        scorer.evaluate()
        best[kind] = np.concatenate([ious.max(axis=0) for ious in scorer.ious.values()])
    for scores in (own, from_file):
        assert scores["AR@100"] == pytest.approx(
            2 * np.maximum(best["bbox"] - 0.5, 0).mean(), abs=1e-4
        )
        assert scores["coverage@100"] == pytest.approx(best["segm"].mean())


@pytest.mark.parametrize("write", [write_folder, write_nyu, write_sunrgbd])
def test_a_converted_bag_holds_the_same_frames_and_scores_the_same(write, tmp_path):
    source, bag = tmp_path / "source", tmp_path / "bag"
    write(source)
    assert hise("convert", source, bag) == 0
    assert "version: 8" in (bag / "metadata.yaml").read_text()
    for original, copy in zip(open_source(source), open_source(bag), strict=True):
        original, copy = original.sample(), copy.sample()
        assert (original.name, original.stamp) == (copy.name, copy.stamp)
        assert original.frame.camera == copy.frame.camera
        assert np.array_equal(original.frame.depth, copy.frame.depth)
    hise("evaluate", source, "--out", tmp_path / "a")
    split = [] if write is write_folder else ["--split", "test"]
    hise("convert", source, bag, "--overwrite", *split)
    hise("evaluate", bag, "--out", tmp_path / "b")
    assert load(tmp_path / "a/scores.json") == load(tmp_path / "b/scores.json")


@pytest.mark.parametrize(
    ("command", "format_"),
    [
        ("propose", "overlay"),
        ("regions", "overlay"),
        ("objects", "overlay"),
        ("regions", "hierarchy"),
    ],
)
def test_pictures(command, format_, examples):
    assert hise(command, "frames", "--out", "pictures", "--format", format_) == 0
    picture = cv2.imread("pictures/frame3.png")[..., ::-1]
    assert picture.std() > 10 and not np.array_equal(picture, examples[2][0].color)


def test_a_bag_of_results(examples, proposer, tmp_path):
    assert hise("propose", "frames", "--out", "bag", "--format", "bag", "--max-proposals", 7) == 0
    with AnyReader([tmp_path / "bag"]) as bag:
        last = {each.topic: bag.deserialize(data, each.msgtype) for each, _, data in bag.messages()}
    expected = proposer(examples[2][0], 7)
    assert [
        each.results[0].hypothesis.score for each in last["/proposals"].detections
    ] == expected.scores.tolist()
    assert np.array_equal(last["/proposals/membership"].data > 0, expected.membership.ravel())


def test_one_bad_frame_does_not_end_a_batch(examples, tmp_path, capsys):
    (tmp_path / "frames/depth/frame2.png").unlink()
    assert hise("propose", "frames", "--out", "out.json") == 1
    assert {each["image_id"] for each in load(tmp_path / "out.json")} == {"frame1", "frame3"}
    log = capsys.readouterr().err
    assert "depth/frame2.png: there is no such image" in log and "2 frames done, 1 failed" in log


def test_nothing_is_overwritten_unasked(examples, tmp_path, capsys):
    (tmp_path / "out.json").write_text("mine")
    assert hise("propose", "frames", "--out", "out.json") == 2
    assert (
        tmp_path / "out.json"
    ).read_text() == "mine" and "--overwrite" in capsys.readouterr().err
    assert hise("propose", "frames", "--out", "out.json", "--overwrite") == 0

    assert hise("propose", "frames", "--out", "pictures") == 0
    assert hise("propose", "frames", "--out", "pictures", "--overwrite") == 0
    (tmp_path / "pictures/notes.txt").write_text("mine")
    for folder in ("pictures", "frames", "frames/color", "."):
        assert hise("propose", "frames", "--out", folder, "--overwrite") == 2
    assert (tmp_path / "pictures/notes.txt").exists() and len(open_source("frames")) == 3


def test_an_empty_folder_is_filled_and_not_replaced(examples, tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir("here")
    assert hise("propose", "../frames", "--out", ".") == 0
    assert cv2.imread("frame1.png") is not None


@pytest.mark.parametrize("kind", ["16-bit", "transparent"])
def test_an_ignore_mask_and_a_workspace_with_negative_numbers(kind, examples, tmp_path):
    left = np.indices((240, 320))[1] < 160
    white = np.full((240, 320, 3), 255)
    cv2.imwrite(
        "mask.png",
        left.astype(np.uint16)
        if kind == "16-bit"
        else np.dstack([white, 255 * left]).astype(np.uint8),
    )
    assert (
        hise(
            "objects",
            "frames",
            "--out",
            "o.json",
            "--ignore-mask",
            "mask.png",
            "--workspace",
            "-1,-1,0,1,1,2",
        )
        == 0
    )
    assert min(each["bbox"][0] for each in load(tmp_path / "o.json")) >= 159
