import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from hise_ros import InputError, Proposer, RegionProposer
from hise_ros.data.sources.demo import motorcycle
from hise_ros.hise.model import Model
from hise_ros.runtime.model_file import SHIPPED_MODEL, write_model_file
from hise_ros.vision.boxes import iou_table

VERSION_1 = Path(__file__).with_name("version_1.npz")
PARTS = dict(np.load(VERSION_1))


def test_a_model_survives_saving(tmp_path, frame):
    for path in (VERSION_1, SHIPPED_MODEL):
        with open(tmp_path / "model", "wb") as file:
            write_model_file(file, Model.load(path, "fast").to_parts())
        before, after = (Proposer("fast", each)(frame) for each in (path, tmp_path / "model"))
        assert np.array_equal(before.boxes, after.boxes)
    assert SHIPPED_MODEL.stat().st_size < 30_000_000


@pytest.mark.parametrize(
    ("preset", "boxes", "best_score"),
    [
        ("default", [[505, 263, 684, 457], [611, 186, 685, 279], [552, 184, 618, 256]], 0.703),
        ("fast", [[506, 265, 686, 457], [180, 0, 303, 98], [610, 183, 682, 281]], 0.676),
        ("paper", [[331, 0, 741, 301], [529, 94, 741, 301], [40, 0, 741, 458]], 0.298),
    ],
)
def test_a_version_1_model_means_what_it_did_on_release(preset, boxes, best_score):
    found = Proposer(preset, VERSION_1)(motorcycle(), 30)
    assert iou_table(boxes, found.boxes).max(axis=1).min() > 0.85
    assert found.scores[0] == pytest.approx(best_score, abs=0.03)


@pytest.mark.parametrize("kind", [Proposer, RegionProposer])
@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:9000] + b"x" * 9 + b[9009:]]
)
def test_a_damaged_file(kind, damage, tmp_path):
    (tmp_path / "bad.npz").write_bytes(damage(VERSION_1.read_bytes()))
    with pytest.raises(InputError, match=r"bad\.npz: it is damaged"):
        kind(model=tmp_path / "bad.npz")


@pytest.mark.parametrize(
    ("part", "value", "cause"),
    [
        ("format_version", 3, "format version 3"),
        ("default.tree", np.zeros((3, 24)), "default.tree should be"),
        ("sift", np.full((32, 128), np.nan), "sift should be"),
        ("textons", np.full_like(PARTS["textons"], 1e30), "textons should be"),
        ("fast.calibration", np.tile(np.linspace(1, 0, 24), (2, 1)), "should rise"),
        ("network", np.zeros(9, np.uint8), "damaged"),
        ("network", PARTS["fast.ranker"], "should take color, geometry"),
        ("default.ranker", PARTS["network"], "should take features, anchors"),
        ("upright", PARTS["network"], "should take thumbnails"),
        ("recipes", "[" * 100_000, "damaged"),
        ("recipes", "{}", "no preset 'default'"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_wrong_part(part, value, cause, tmp_path):
    np.savez(tmp_path / "model.npz", **{**PARTS, part: value})
    with pytest.raises(InputError, match=cause):
        Proposer(model=tmp_path / "model.npz")


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        Proposer(model=tmp_path / "absent")


def test_a_pickle_is_never_run(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    np.savez(tmp_path / "model.npz", **PARTS | {"network": np.array([MakesAFolder()])})
    with pytest.raises(InputError):
        Proposer(model=tmp_path / "model.npz")
    assert not (tmp_path / "ran").exists()


def test_onnxruntime_leaves_no_telemetry_identifier(tmp_path):
    code = "from hise_ros import Proposer; Proposer()"
    environment = {"HOME": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)
    assert [
        path
        for path in tmp_path.rglob("*")
        if "onnxruntime" in str(path.relative_to(tmp_path)).lower()
    ] == []
