import os
import subprocess
import sys

import numpy as np
import pytest

from hise_ros import InputError, Proposer, RegionProposer
from hise_ros.hise.model import Model
from hise_ros.vision.model_file import SHIPPED_MODEL, read_model_file, write_model_file


def test_a_model_survives_saving(tmp_path, frame, proposer):
    with open(tmp_path / "model", "wb") as file:
        write_model_file(file, Model.load().to_parts())
    assert np.array_equal(Proposer(model=tmp_path / "model")(frame).boxes, proposer(frame).boxes)
    assert SHIPPED_MODEL.stat().st_size < 5_000_000


@pytest.mark.parametrize("kind", [Proposer, RegionProposer])
@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:9000] + b"x" * 9 + b[9009:]]
)
def test_a_damaged_file(kind, damage, tmp_path):
    (tmp_path / "bad.npz").write_bytes(damage(SHIPPED_MODEL.read_bytes()))
    with pytest.raises(InputError, match=r"bad\.npz: it is damaged"):
        kind(model=tmp_path / "bad.npz")


@pytest.mark.parametrize(
    ("part", "value", "cause"),
    [
        ("format_version", 2, "format version 2"),
        ("default.tree", np.zeros((3, 24)), "default.tree should be"),
        ("sift", np.full((32, 128), np.nan), "sift should be"),
        ("network", np.zeros(9, np.uint8), "damaged"),
        ("recipes", "{}", "no preset 'default'"),
    ],
)
def test_a_wrong_part(part, value, cause, tmp_path):
    np.savez(tmp_path / "model.npz", **{**read_model_file(None), part: value})
    with pytest.raises(InputError, match=cause):
        Proposer(model=tmp_path / "model.npz")


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        Proposer(model=tmp_path / "absent")


def test_a_pickle_is_never_run(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    np.savez(tmp_path / "model.npz", **read_model_file(None), extra=np.array([MakesAFolder()]))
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
