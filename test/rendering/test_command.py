import json
from importlib.util import find_spec

import cv2
import numpy as np
import pytest

# Not imported here, since the package must choose how it draws first.
if not find_spec("mujoco"):
    pytest.skip("rendering needs the render extra", allow_module_level=True)
pytest.importorskip("trimesh")

import trimesh
from PIL import Image

from hise_ros import InputError, open_source
from hise_ros.cli import main
from hise_ros.training.rendering import parts
from hise_ros.training.rendering.painting import Painter
from hise_ros.training.rendering.parts import read_part


def render(out, *options, frames=4):
    arguments = ["--out", out, "--size", "96x64", "--frames", frames, *options]
    return main(["render", *map(str, arguments)])


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_a_frame_depends_on_its_seed_and_number_alone(tmp_path):
    whole, pieces, other = (tmp_path / name for name in "abc")
    assert render(whole, "--jobs", 2) == render(other, "--seed", 1) == 0
    assert render(pieces, "--first", 3, frames=1) == 0
    written = (pieces / "color/000003.jpg").stat().st_mtime_ns
    assert render(pieces) == 0
    assert (pieces / "color/000003.jpg").stat().st_mtime_ns == written
    assert contents(whole) == contents(pieces)
    assert (whole / "depth/000000.png").read_bytes() != (other / "depth/000000.png").read_bytes()
    samples = [entry.sample() for entry in open_source(whole)]
    assert len(samples) == 4 and all(sample.truth.instances.all() for sample in samples)
    assert "object" in samples[0].truth.class_names.values()


def test_a_path_comes_with_poses_and_boxes_that_fit_its_depth(tmp_path):
    assert render(tmp_path, "--path", 4, "--scenes", "stacks", "--sensor", "perfect") == 0
    sample = list(open_source(tmp_path))[2].sample()
    pose, camera = np.loadtxt(tmp_path / "poses/000002.txt"), sample.frame.camera
    boxes = {row["id"]: row for row in json.loads((tmp_path / "boxes/000002.json").read_text())}
    for y, x in np.random.default_rng(0).integers(0, 64, (100, 2)):
        point = np.linalg.solve(camera.matrix, (x, y, 1)) * sample.frame.depth[y, x]
        box = boxes[sample.truth.instances[y, x]]
        local = (pose[:3] @ (*point, 1) - box["centre"]) @ box["rotation"]
        assert (2 * np.abs(local) < np.add(box["size"], 0.004)).all()
    assert any(boxes[i]["class"] == "object" for row in boxes.values() for i in row["rests_on"])


def test_other_frames_and_other_files_are_never_mixed_in_or_lost(tmp_path, capsys):
    (tmp_path / "notes.txt").write_text("mine")
    assert render(tmp_path, "--overwrite") == 2
    out = tmp_path / "out"
    assert render(out, frames=2) == 0
    (out / "color/mine.txt").write_text("mine")
    before = contents(out)
    assert render(out, "--seed", 1) == 2 and "(seed)" in capsys.readouterr().err
    assert contents(out) == before
    assert render(out, "--seed", 1, "--overwrite", frames=1) == 0
    assert {path.name for path in (out / "color").iterdir()} == {"000000.jpg", "mine.txt"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--size", "640"], "like 640x480"),
        (["--size", "9000x9000"], "from 64 to 2048"),
        (["--scenes", "garden"], "one of packed"),
        (["--textures", "nowhere"], "no such folder"),
        (["--meshes", "."], "holds no file"),
    ],
)
def test_bad_options_write_nothing(options, cause, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert render("out", *options) == 2
    assert cause in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_photographs_are_printed(tmp_path):
    cv2.imwrite(str(tmp_path / "GREEN.PNG"), np.tile(np.uint8([0, 255, 0]), (9, 9, 1)))
    assert (Painter(parts.photo_files(tmp_path), 0).crop(5, 7) == (0, 255, 0)).all()


@pytest.mark.parametrize("kind", ["dumped", "packed"])
def test_own_parts_fill_the_bins_at_their_size(kind, tmp_path):
    (tmp_path / "parts").mkdir()
    trimesh.creation.annulus(10, 30, 20).export(tmp_path / "parts/Ring.STL", "stl")
    options = "--meshes", tmp_path / "parts", "--mesh-unit", "mm", "--scenes", kind, "--path", 1
    assert render(tmp_path / "out", *options, frames=3) == 0
    rows = [r for p in (tmp_path / "out/boxes").iterdir() for r in json.loads(p.read_text())]
    rings = [row for row in rows if np.allclose(row["size"], (0.06, 0.06, 0.02), atol=1e-4)]
    assert len(rings) > 8 and np.mean([bool(row["rests_on"]) for row in rings]) > 0.8


@pytest.mark.parametrize("suffix", parts.MESH_SUFFIXES)
def test_a_fine_mesh_is_simplified_and_keeps_its_size(suffix, tmp_path):
    egg = trimesh.creation.icosphere(4).apply_scale((1, 3, 2)).apply_translation((50, 0, 0))
    egg.export(tmp_path / f"egg{suffix}")
    made = read_part(tmp_path / f"egg{suffix}", "cm")(Painter((), 0))
    assert made.size == pytest.approx((0.06, 0.04, 0.02), abs=0.001)
    assert 1000 < len(made.mesh.faces) <= 2 * parts.MOST_TRIANGLES < 2 * len(egg.faces)


@pytest.mark.parametrize("suffix", [".obj", ".glb"])
def test_a_mesh_keeps_its_texture(suffix, tmp_path):
    mesh = trimesh.creation.box((0.1, 0.1, 0.1))
    green = Image.new("RGB", (8, 8), (0, 255, 0))
    mesh.visual = trimesh.visual.TextureVisuals(mesh.vertices[:, :2] * 9 + 0.5, image=green)
    mesh.export(tmp_path / f"box{suffix}")
    assert (read_part(tmp_path / f"box{suffix}")(Painter((), 0)).mesh.look == (0, 255, 0)).all()


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.obj", "v 0 0 0\nv 80 0 0\nv 0 80 0\nf 1 2 3", "--mesh-unit to mm"),
        ("a.obj", "v 0 0 0\nv .1 0 0\nv 0 .1 0", "no triangles"),
        ("a.obj", "v 0 0 0\nv nan 0 0\nv 0 .1 0\nf 1 2 3", "not numbers"),
        ("a.obj", "v 0 0 0\nf 1 2 9", "damaged|lacks"),
        ("a.stl", "", "damaged"),
        ("a.glb", "<html>", "damaged"),
    ],
)
def test_a_bad_mesh_is_named(name, text, cause, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}: .*({cause})"):
        read_part(tmp_path / name)


@pytest.mark.parametrize(
    ("start", "gap", "end"),
    [(b"\xef\xbb\xbf", b" ", b"\r\n"), (b"# Geh\xe4use\n", b" ", b"\n"), (b"", b"\t", b"\n  ")],
)
def test_an_obj_file_reads_the_same_however_it_was_saved(start, gap, end, tmp_path):
    text = b"v 0 0 0\nv .1 0 0\nv 0 .2 .05\nv .3 .3 .3\nf 1 2 3\n"
    (tmp_path / "a.obj").write_bytes(start + text.replace(b" ", gap).replace(b"\n", end))
    assert read_part(tmp_path / "a.obj")(Painter((), 0)).size == pytest.approx((0.2, 0.1, 0.05))


def test_a_flat_sheet_can_be_piled(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/sheet.obj").write_text("v 0 0 0\nv .1 0 .05\nv 0 .1 .05\nf 1 2 3")
    assert render(tmp_path / "out", "--meshes", tmp_path / "parts", "--scenes", "dumped") == 0
    assert len(list(open_source(tmp_path / "out"))) == 4
