"""What scripts/install relies on. Running it takes the network, and minutes."""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hise_ros.runtime.libraries import FOLDER, MADE_FOR, site_packages

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("layout", ["install/hise_ros/lib/python3/site-packages", "build/hise_ros"])
def test_the_workspace_s_libraries_come_before_the_system_s_for_their_own_python(tmp_path, layout):
    for name in ("__init__.py", "runtime/__init__.py", "runtime/libraries.py"):
        copy = tmp_path / layout / "hise_ros" / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / "hise_ros" / name, copy)
    site_packages(tmp_path / FOLDER).mkdir(parents=True)
    (site_packages(tmp_path / FOLDER) / "yaml.py").touch()

    def is_used(prefix):
        (tmp_path / FOLDER / MADE_FOR).write_bytes(os.fsencode(prefix))
        command = [sys.executable, "-c", "import hise_ros, yaml; print(yaml.__file__)"]
        return FOLDER in subprocess.check_output(command, cwd=tmp_path / layout, text=True)

    assert is_used(sys.prefix) and not is_used("/another/python")


@pytest.mark.parametrize(("numpy", "is_old"), [("1.21.5", True), ("1.26.4", False)])
def test_pip_is_asked_for_what_suits_the_system_s_numpy(monkeypatch, numpy, is_old):
    monkeypatch.setattr("importlib.metadata.version", lambda _: numpy)
    wanted = runpy.run_path(str(ROOT / "scripts/requirements.py"))["requirements"]()
    assert {f"numpy=={numpy}", "coverage>=7.6.1"} <= set(wanted)
    assert ("numba<0.58" in wanted) == ("onnxruntime<1.13" in wanted) == is_old
    assert not any("opencv" in each for each in wanted)
