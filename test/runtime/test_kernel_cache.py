import os
import subprocess
import sys
from pathlib import Path

import numba
import pytest

from hise_ros.runtime import kernel_cache

SOURCES = {
    "__init__.py": "",
    "unrelated.py": "A = 1",
    "numbers.py": "STEP = 1",
    "steps.py": """
from hise_ros.runtime.compiled import inlined
from .numbers import STEP
@inlined
def step(x): return x + STEP
""",
    "top.py": """
from hise_ros.runtime.compiled import kernel
from toy import steps
@kernel
def top(x): return steps.step(x)
""",
}


@pytest.fixture
def toy(tmp_path):
    (tmp_path / "toy").mkdir()
    for name, text in SOURCES.items():
        (tmp_path / "toy" / name).write_text(text)
    return tmp_path / "toy"


def test_only_an_edit_that_reaches_a_kernel_compiles_it_again(toy):
    def answer_and_cache_hits():
        code = "from toy.top import top; print(top(10), len(top.stats.cache_hits))"
        path = os.pathsep.join([str(toy.parent), str(Path(kernel_cache.__file__).parents[2])])
        environment = os.environ | {"PYTHONPATH": path, "NUMBA_CACHE_DIR": str(toy.parent / "c")}
        return subprocess.check_output([sys.executable, "-Bc", code], env=environment).split()

    assert answer_and_cache_hits() == [b"11", b"0"]
    (toy / "unrelated.py").write_text("A = 2")
    assert answer_and_cache_hits() == [b"11", b"1"]
    (toy / "numbers.py").write_text("STEP = 2")
    assert answer_and_cache_hits() == [b"12", b"0"]


def folder_now(toy):
    return kernel_cache.cache_folder.__wrapped__("toy.top", toy / "top.py")


def test_old_folders_go_and_used_ones_stay(toy, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr(kernel_cache, "MOST_FOLDERS", 3)
    folders = []
    for step in [1, 2, 3, 1, 4]:
        (toy / "numbers.py").write_text(f"STEP = {step}")
        folders.append(folder_now(toy))
        for age, folder in enumerate(folders[:-1]):
            if folder != folders[-1] and folder.exists():
                os.utime(folder, (age, age))
    assert set(folders[0].parent.iterdir()) == set(folders[2:])


def test_bounds_checks_have_their_own_folder(toy, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    before = folder_now(toy)
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", not numba.config.BOUNDSCHECK)
    assert folder_now(toy) != before


def test_an_install_that_cannot_be_written_uses_the_users_cache_or_none(toy, monkeypatch):
    (toy / "__pycache__").touch()  # A file stops even root from making the folder.
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setenv("XDG_CACHE_HOME", str(toy.parent / "home"))
    assert folder_now(toy).is_relative_to(toy.parent / "home")
    monkeypatch.setenv("XDG_CACHE_HOME", str(toy / "__pycache__"))
    assert folder_now(toy) is None
