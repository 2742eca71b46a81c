"""Interruptions and full disks."""

import errno
import os
import pickle
import resource
import signal
import subprocess
import sys
from collections import Counter

import pytest
from support.commands import hise
from support.datasets import scenes, write_folder
from support.fleet import record

from hise_ros import InputError
from hise_ros.batch import local
from hise_ros.batch.journal import Journal
from hise_ros.batch.storing import from_bytes
from hise_ros.runtime.files import creating

PICTURES = [frame.color for frame, _ in scenes(5, (160, 120))]
# The command, which sends itself a signal once 30 frames are stored, wherever the others then are.
SIGNALLED = """
import itertools, os, sys
from hise_ros.batch.journal import Journal
from hise_ros.cli import main
add, calls = Journal.add, itertools.count(1)
def add_and_signal(journal, report):
    add(journal, report)
    if next(calls) == 30:
        os.kill(os.getpid(), int(sys.argv[1]))
Journal.add = add_and_signal
sys.exit(main(sys.argv[2:]))
"""
OBJECTS = ("objects", "--preset", "fast", "--threads", 1, "--out", "out.json")


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def worked(monkeypatch):
    """How often each frame is worked on."""
    names, work = Counter(), local._work
    monkeypatch.setattr(local, "_work", lambda job, f: names.update([f.name]) or work(job, f))
    return names


def interrupt_after(count, monkeypatch, *command):
    add, left = Journal.add, iter(range(count, -1, -1))

    def add_or_stop(journal, report):
        if not next(left):
            raise KeyboardInterrupt
        add(journal, report)

    with monkeypatch.context() as patch:
        patch.setattr(Journal, "add", add_or_stop)
        assert hise(*command) == 130


def contents(path):
    files = [path] if path.is_file() else sorted(path.iterdir())
    return [each.read_bytes() for each in files]


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """Two bags, and what an unbroken run makes of them."""
    folder = tmp_path_factory.mktemp("whole")
    for name in "ab":
        record(folder / "fleet" / name, [each for each in PICTURES for _ in range(4)])
    assert hise(*OBJECTS[:-1], folder / "out.json", folder / "fleet") == 0
    return folder / "fleet", (folder / "out.json").read_bytes()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGHUP, signal.SIGTERM, signal.SIGKILL])
def test_the_same_command_carries_on_with_the_same_ids(stop, fleet, worked, tmp_path):
    source, expected = fleet
    command = [sys.executable, "-c", SIGNALLED, *map(str, (int(stop), *OBJECTS, source))]
    first = subprocess.run(command, capture_output=True, text=True)
    assert first.returncode == (-stop if stop == signal.SIGKILL else 130)
    assert "Traceback" not in first.stderr and os.listdir() == ["out.json.hise-partial"]

    assert hise(*OBJECTS, source) == 0
    assert worked == {f"b/{number:06d}": 1 for number in range(10, 20)}
    assert (tmp_path / "out.json").read_bytes() == expected and os.listdir() == ["out.json"]


@pytest.mark.parametrize(
    "command",
    [
        ("convert", "frames", "out"),
        ("propose", "frames", "--preset", "fast", "--out", "out"),
        ("evaluate", "frames", "--preset", "fast", "--out", "out"),
    ],
)
def test_every_kind_of_output(command, monkeypatch, worked, tmp_path, capsys):
    write_folder(tmp_path / "frames")
    (tmp_path / "frames/color/frame1.png").write_text("no picture")
    assert hise(*command) == 1
    expected = contents(tmp_path / "out")
    interrupt_after(2, monkeypatch, *command, "--overwrite")
    assert [
        each.read_bytes() for each in sorted((tmp_path / "out").iterdir()) if each.is_file()
    ] == expected
    worked.clear(), capsys.readouterr()
    assert hise(*command, "--overwrite") == 1
    assert list(worked) == ["frame3"] and "skipped frame frame1" in capsys.readouterr().err
    assert contents(tmp_path / "out") == expected


@pytest.mark.parametrize("change", ["setting", "frame", "mask"])
def test_a_change_starts_afresh(change, monkeypatch, worked, tmp_path):
    write_folder(tmp_path / "frames")
    mask = tmp_path / "mask.png"
    mask.write_bytes((tmp_path / "frames/instances/frame1.png").read_bytes())
    command = [*OBJECTS, "frames", "--ignore-mask", mask]
    interrupt_after(2, monkeypatch, *command)
    if change == "setting":
        command += ["--object-threshold", 0.5]
    else:
        file = mask if change == "mask" else tmp_path / "frames/depth/frame1.png"
        file.write_bytes(file.read_bytes())
    worked.clear()
    assert hise(*command) == 0 and len(worked) == 3


def test_a_mistyped_command_costs_no_work(monkeypatch, worked, tmp_path):
    write_folder(tmp_path / "frames")
    interrupt_after(2, monkeypatch, *OBJECTS, "frames")
    assert hise(*OBJECTS, "frames", "--model", "typo.npz") == 2
    interrupt_after(1, monkeypatch, *OBJECTS, "frames", "--min-size", 1)
    worked.clear()
    assert hise(*OBJECTS, "frames") == 0 and list(worked) == ["frame3"]
    assert sorted(os.listdir()) == ["frames", "out.json"]


def test_no_room_for_the_work(worked, tmp_path, capsys):
    record(tmp_path / "bag", PICTURES * 4)
    (tmp_path / "out.mcap").write_text("earlier")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_500_000, limits[1]))
    try:
        assert hise("convert", "bag", "out.mcap", "--overwrite") == 2
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "cannot be written" in capsys.readouterr().err
    assert (tmp_path / "out.mcap").read_text() == "earlier"
    assert hise("convert", "bag", "out.mcap", "--overwrite") == 0
    assert worked["000000"] == 1 and sorted(os.listdir()) == ["bag", "out.mcap"]


def test_no_room_for_the_output(worked, monkeypatch, tmp_path, capsys):
    def refuse(_):
        raise OSError(errno.EDQUOT, os.strerror(errno.EDQUOT))

    record(tmp_path / "bag", PICTURES)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", refuse)
        assert hise("convert", "bag", "out") == 2
    assert "out cannot be written: Disk quota exceeded" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
    assert hise("convert", "bag", "out") == 0 and set(worked.values()) == {1}


def test_two_runs_cannot_share_an_output(tmp_path):
    with creating(tmp_path / "out", False) as draft:
        with pytest.raises(InputError, match="another run"), creating(tmp_path / "out", False):
            pass
        draft.write_text("first")
    assert (tmp_path / "out").read_text() == "first"


def test_a_run_that_dies_while_it_fills_a_folder_can_be_repeated(tmp_path, monkeypatch):
    def write():
        with creating(tmp_path, False) as draft:
            (draft / "inner").mkdir(parents=True)
            for name in ("a", "b", "inner/c"):
                (draft / name).write_text(name)

    def replace_all_but_b(source, target):
        if source.name == "b":
            raise KeyboardInterrupt
        os.replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(type(tmp_path), "replace", replace_all_but_b)
        write()
    write()
    assert sorted(os.listdir()) == [".hise_output", "a", "b", "inner"]
    (tmp_path / "inner/mine").touch()
    with pytest.raises(InputError, match="did not write"), creating(tmp_path, True):
        pass


def test_loading_stored_work_calls_nothing():
    with pytest.raises(InputError, match="no plain record"):
        from_bytes(pickle.dumps(os.getcwd))
