import gc
import multiprocessing
import pickle
import sys

import numpy as np
import pytest

from hise_ros import InputError, Proposer, RegionProposer
from hise_ros.runtime import sessions
from hise_ros.runtime.sessions import GraphError, is_cpu, open_session

# y = Relu(x), for x of any length, as a serialised ONNX model.
RELU = (
    b'\x08\x07:3\n\x0c\n\x01x\x12\x01y"\x04Relu\x12\x01g'
    b"Z\x0f\n\x01x\x12\n\n\x08\x08\x01\x12\x04\n\x02\x12\x00"
    b"b\x0f\n\x01y\x12\n\n\x08\x08\x01\x12\x04\n\x02\x12\x00B\x02\x10\r"
)
X = {"x": np.float32([-1, 2])}


@pytest.mark.parametrize("device", ["cpu", "CPU", "CPUExecutionProvider"])
def test_a_session_runs_and_pickles(device):
    session = pickle.loads(pickle.dumps(open_session(RELU, 2, device)))
    assert is_cpu(device) and list(session.inputs) == ["x"] and list(session.outputs) == ["y"]
    assert session.run(None, X)[0].tolist() == [0, 2]


@pytest.mark.parametrize("kind", [Proposer, RegionProposer])
def test_a_proposer_pickles(kind, frame):
    proposer = kind(threads=2)
    expected = proposer(frame, 5).boxes
    assert np.array_equal(pickle.loads(pickle.dumps(proposer))(frame, 5).boxes, expected)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("used", [False, True])
def test_a_forked_worker_can_replace_what_it_inherited(used):
    held = [open_session(RELU, 3)]
    held[0].run(None, X)

    def work():
        if used:
            held[0].run(None, X)
        held[0] = open_session(RELU, 3)
        gc.collect()
        assert held.pop().run(None, X)[0].tolist() == [0, 2]

    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_a_bad_graph_or_bad_inputs_are_the_graphs_fault():
    with pytest.raises(GraphError):
        open_session(RELU[:20], 1)
    with pytest.raises(GraphError):
        open_session(RELU, 1).run(None, {"color": X["x"]})


def refusal(device):
    with pytest.raises(InputError) as caught:
        open_session(RELU, 1, device)
    assert not isinstance(caught.value, GraphError)
    return str(caught.value)


@pytest.mark.parametrize("device", ["abacus", "", "azure"])
def test_a_missing_device_is_refused_with_those_installed(device):
    assert "not installed" in refusal(device) and "cpu" in refusal(device)


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_device_that_is_listed_but_does_not_start_is_refused(monkeypatch):
    listed = ["AbacusExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(sessions._onnxruntime(), "get_available_providers", lambda: listed)
    assert "the device 'abacus'" in refusal("abacus")


def test_a_missing_onnxruntime_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert "pip install onnxruntime" in refusal("cpu")
