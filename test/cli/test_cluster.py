"""A real Dask cluster, on loopback."""

import os
import signal
import socket
import subprocess
import sys

import pytest
from support.commands import frame_names, hise
from support.datasets import scenes
from support.fleet import cut, record

from hise_ros.batch.journal import Journal

distributed = pytest.importorskip("distributed", reason="Dask is an extra")
PICTURES = [frame.color for frame, _ in scenes(4, (160, 120))]


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as started:
        yield started


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    """Named by a relative path, which means nothing to a worker."""
    monkeypatch.chdir(tmp_path)
    record(tmp_path / "fleet/long", PICTURES * 7)
    cut(record(tmp_path / "fleet/cut", PICTURES * 3, "SQLITE3"), 0.9)
    (tmp_path / "fleet/empty.bag").touch()
    return "fleet"


@pytest.mark.parametrize("command", ["propose", "objects"])
def test_results_equal_one_process_though_a_worker_is_killed(
    command, cluster, fleet, tmp_path, monkeypatch, capsys
):
    options = command, fleet, "--preset", "fast", "--max-proposals", 5
    assert hise(*options, "--out", "here.json") == 1
    with distributed.Client(cluster, set_as_default=False) as client:
        client.wait_for_workers(2)
        victims, add = list(client.run(os.getpid).values())[:1], Journal.add

    def add_and_kill(journal, report):
        add(journal, report)
        if report.frames and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    monkeypatch.setattr(Journal, "add", add_and_kill)
    capsys.readouterr()
    assert hise(*options, "--out", "there.json", "--scheduler", cluster.scheduler_address) == 1
    assert not victims and len(frame_names("there.json")) >= 36
    assert (tmp_path / "there.json").read_bytes() == (tmp_path / "here.json").read_bytes()
    log = capsys.readouterr().err
    assert log.count("cut.db3 is cut short") == 1 and "2 of 3 sources not whole" in log


def test_a_run_on_the_cluster_can_be_finished_here(cluster, fleet, tmp_path, monkeypatch):
    assert hise("convert", fleet, "out.mcap") == 1
    expected, add = (tmp_path / "out.mcap").read_bytes(), Journal.add

    def add_until_the_last_piece(journal, report):
        """Losing one in the middle leaves a gap."""
        if report.first != 16:
            add(journal, report)
        if report.first == 24:
            raise KeyboardInterrupt

    command = "convert", fleet, "out.mcap", "--overwrite"
    with monkeypatch.context() as patch:
        patch.setattr(Journal, "add", add_until_the_last_piece)
        assert hise(*command, "--scheduler", cluster.scheduler_address) == 130
    assert hise(*command) == 1 and (tmp_path / "out.mcap").read_bytes() == expected


def test_a_worker_s_error_is_the_command_s(cluster, fleet, capsys):
    options = "--out", "out.json", "--model", "none.npz", "--scheduler", cluster.scheduler_address
    assert hise("propose", fleet, *options) == 2
    assert "none.npz" in capsys.readouterr().err and os.listdir() == ["fleet"]


def test_no_scheduler_at_the_address(fleet, monkeypatch, capsys):
    monkeypatch.setattr("hise_ros.batch.cluster.CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = "tcp://{}:{}".format(*closed.getsockname())
        assert hise("convert", fleet, "out", "--scheduler", address) == 2
    assert f"no Dask scheduler answers at {address}" in capsys.readouterr().err


def test_without_an_address_there_is_no_socket_and_no_dask(fleet):
    code = """
import sys
from hise_ros.cli import main
events, watched = [], ("socket.bind", "socket.connect")
sys.addaudithook(lambda event, _: event in watched and events.append(event))
main(["convert", "fleet", "out"])
print(events, "distributed" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[] False"
