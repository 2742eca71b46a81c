import json

import cv2
import numpy as np
import pytest
from support.scenes import THREE_BOXES, camera_pose, placed, proposals_of, render

from hise_ros import Frame, InputError, objects_at
from hise_ros.camera.view import View
from hise_ros.cli import main
from hise_ros.objects.history import MAX_FRAMES, History, KeptFrame

SECOND = 10**9


@pytest.fixture(scope="module")
def scene(proposer):
    frame, truth = render(THREE_BOXES, noisy=True)
    return frame, truth, proposer(frame, 100)


def middles(truth):
    boxes = truth.boxes()[1]
    return (boxes[:, :2] + boxes[:, 2:]) / 2


@pytest.mark.parametrize("kind", ["points", "boxes", "loose boxes"])
@pytest.mark.parametrize("from_network", [True, False])
def test_a_prompt_gives_its_object(scene, kind, from_network):
    frame, truth, proposals = scene
    boxes = truth.boxes()[1] + np.array([-8, -8, 8, 8]) * (kind == "loose boxes")
    prompts = {"points": middles(truth)} if kind == "points" else {"boxes": boxes}
    proposals = proposals if from_network else proposals_of(truth.instances)
    asked = objects_at(frame, proposals, pose=camera_pose(), **prompts)
    assert asked.problems == ("",) * 3
    for row, (centre, _, sides) in enumerate(map(placed, THREE_BOXES)):
        mask, true = asked.mask(row), truth.instances == row + 1
        assert (mask & true).sum() > 0.85 * (mask | true).sum()
        assert np.allclose(asked.centres[row], centre, atol=0.015)
        assert np.allclose(sorted(asked.sizes[row]), sorted(sides), atol=0.025)
        assert len(asked.points(row)) > 0.7 * true.sum()


def test_a_prompt_with_no_answer_says_why(scene):
    frame, truth, proposals = scene
    points = [(640, 5), (-1, 5), (np.nan, 1), middles(truth)[0]]
    boxes = [(700, 0, 800, 50), (5, 5, 5, 9), (9, 9, 5, 5), (-50, -50, 2000, 2000)]
    asked = objects_at(Frame(frame.color), proposals, points=points, boxes=boxes)
    outside = "outside the image"
    assert asked.problems[:4] == (outside, outside, "not finite", "no depth")
    assert asked.problems[4:] == (outside, "empty", "empty", "no depth")
    assert [row for row in range(8) if asked.mask(row).any()] == [3, 7]
    assert np.isnan(asked.centres).all() and not len(asked.cloud().points)
    assert len(objects_at(frame, proposals, points=[]).labels) == 480


@pytest.mark.parametrize(
    "prompts",
    [{}, {"points": [(1, 2, 3)]}, {"boxes": [(1, 2), (3,)]}, {"points": np.zeros((1001, 2))}],
)
def test_malformed_prompts_are_refused(scene, prompts):
    with pytest.raises(InputError, match=r"points|boxes|too many"):
        objects_at(scene[0], scene[2], **prompts)


def test_a_kept_frame_answers_as_the_frame_did(scene):
    frame, truth, proposals = scene
    view = View(frame=frame, stamp=1, frame_id="a", size=(640, 480), space="a")
    kept = KeptFrame(view, proposals).prompter().ask(truth.boxes()[1])
    fresh = objects_at(frame, proposals, boxes=truth.boxes()[1])
    assert np.array_equal(kept.labels, fresh.labels)
    assert np.allclose(kept.centres, fresh.centres, atol=0.001)


@pytest.mark.parametrize("rate", [1, 30, 90])
def test_the_history_covers_a_second_in_bounded_memory(rate):
    history, frame = History(), Frame(np.zeros((4, 4, 3), np.uint8))
    proposals, stamps = proposals_of(np.ones((4, 4), int)), np.arange(5 * rate) * SECOND // rate
    for stamp in stamps.tolist():
        view = View(frame=frame, stamp=stamp, frame_id="a", size=(4, 4), space="a")
        history.add(KeptFrame(view, proposals))
    assert all(history.at(stamp) for stamp in stamps[-rate - 1 :]) and history.at(0) is None
    assert len({history.at(stamp) for stamp in stamps}) <= MAX_FRAMES + 1


def test_the_commands(scene, tmp_path):
    frame, truth, _ = scene
    source = tmp_path / "frames"
    for name, image in (("color", frame.color[..., ::-1]), ("depth", np.uint16(frame.depth * 1e3))):
        (source / name).mkdir(parents=True)
        cv2.imwrite(str(source / name / "7.png"), image)
    matrix = {"data": frame.camera.matrix.ravel().tolist()}
    camera = {"image_width": 640, "image_height": 480, "camera_matrix": matrix}
    (source / "camera.yaml").write_text(json.dumps(camera))
    x0, y0, x1, y1 = truth.boxes()[1][1].tolist()
    detection = {"image_id": 7, "bbox": [x0, y0, x1 - x0, y1 - y0], "score": 0.5, "category_id": 9}
    (tmp_path / "found.json").write_text(json.dumps([detection]))

    def run(command, out, *options):
        assert main([command, str(source), "--out", str(tmp_path / out), *options]) == 0
        return tmp_path / out

    prompts = "--point", "-5,5", "--results", str(tmp_path / "found.json")
    outside, cube = json.loads(run("prompt", "a.json", *prompts).read_text())
    assert outside["problem"] == "outside the image" and outside["box3d"] is None
    assert cube["category_id"] == 9 and np.allclose(cube["box3d"]["size"], 0.1, atol=0.02)
    for form, name in (("overlay", "7.png"), ("crops", "7_2.png"), ("clouds", "7_2.ply")):
        folder = run("prompt", form, *prompts, "--format", form)
        assert [each.name for each in folder.glob("7*")] == [name]
    header, body = (folder / name).read_bytes().split(b"end_header\n")
    assert f"element vertex {len(body) // 15}\n".encode() in header

    table = json.loads(run("supports", "b.json").read_text())[0]
    assert np.dot(table["normal"], camera_pose()[2, :3]) > 0.999 and len(table["outline"]) > 3
    records = json.loads(run("objects", "c.json").read_text())
    assert sum(each["is_free"] and each["stands_on"] == 1 for each in records) >= 3
    assert main(["prompt", str(source), "--out", str(tmp_path / "d.json")]) == 2
