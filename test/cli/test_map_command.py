import shutil

import numpy as np
import pytest
import yaml
from support.commands import hise
from support.datasets import millimetres, save
from support.mapping import FOUR_BOXES, Robot, looking
from support.scenes import render

from hise_ros import ObjectFinder, ObjectMap, open_source


@pytest.fixture
def tour(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tour/poses").mkdir(parents=True)
    for number, yaw in enumerate(range(0, 120, 20)):
        frame, _ = render(FOUR_BOXES, looking(yaw), (320, 240))
        save(tmp_path / f"tour/color/{number}.png", frame.color[..., ::-1])
        save(tmp_path / f"tour/depth/{number}.png", millimetres(frame.depth))
        np.savetxt(f"tour/poses/{number}.txt", looking(yaw))
    matrix = {"data": frame.camera.matrix.ravel().tolist()}
    camera = {"image_width": 320, "image_height": 240, "camera_matrix": matrix}
    (tmp_path / "tour/camera.yaml").write_text(yaml.safe_dump(camera))


def test_a_folder_and_its_bag_give_the_map_that_python_does(tour, proposer):
    known, find = ObjectMap(), ObjectFinder(proposer)
    for sample in (entry.sample() for entry in open_source("tour")):
        objects = find(sample.frame, world_pose=sample.world_pose)
        known.update(sample.frame, objects, sample.world_pose, sample.stamp / 1e9)
    assert hise("convert", "tour", "bag") == 0
    for source in ("tour", "bag"):
        assert hise("map", source, "--out", f"{source}.npz") == 0
        made = ObjectMap.load(f"{source}.npz")
        assert Robot(made).ids_of(within=0.04) == Robot(known).ids_of(within=0.04)
        np.testing.assert_allclose(made.centres, known.centres, atol=0.005)

    assert hise("map", "tour", "--out", "tour.npz") == 2
    assert hise("map", "bag", "--extend", "tour.npz", "--out", "tour.npz", "--overwrite") == 0
    extended = ObjectMap.load("tour.npz")
    assert (extended.ids == known.ids).all() and (extended.sightings > known.sightings).all()


def test_a_source_without_poses_gives_no_map(tour, tmp_path, capsys, caplog):
    shutil.rmtree("tour/poses")
    assert hise("map", "tour", "--out", "map.npz") == 2
    assert "no pose in the frame 'map'" in capsys.readouterr().err + caplog.text
    assert [each.name for each in tmp_path.iterdir()] == ["tour"]
