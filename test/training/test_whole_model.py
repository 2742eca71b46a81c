"""`hise train` from rendering to the model file."""

from pathlib import Path

import numpy as np
import pytest

from hise_ros import Proposer, open_source
from hise_ros.cli import main
from hise_ros.evaluation.metrics import Matches, match_proposals
from hise_ros.hise.model import Model
from hise_ros.settings.method import PRESETS

torch = pytest.importorskip("torch", reason="training needs the train extra")


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rendered") / "frames"
    assert main(["render", "--out", str(folder), "--frames", "8", "--size", "320x240"]) == 0
    return folder


@pytest.fixture
def short_stages(monkeypatch):
    """Every phase of a long training, in a few steps."""
    from hise_ros.training import network

    for name, value in {
        "SHORT_STEPS": 2,
        "SETTLING_STEPS": 2,
        "CHECKPOINT_EVERY": 2,
        "RATE": 1e-5,
    }.items():
        monkeypatch.setattr(network, name, value)
    return network


def train(frames, out, *options):
    return main(["train", str(frames), "--out", str(out), "--views", "6", *map(str, options)])


def recall(frames, preset, model):
    proposer, samples = Proposer(preset, model), [entry.sample() for entry in open_source(frames)]
    matches = Matches.pooled(
        match_proposals(each.truth, proposer(each.frame)) for each in samples[:3]
    )
    return matches.under("objects").recall(1000, 0.5)


def test_every_preset_is_trained_and_works(frames, tmp_path):
    assert train(frames, tmp_path / "model", "--steps", 2, "--degrees", 3, 1) == 0
    model, shipped = Model.load(tmp_path / "model"), Model.load()
    assert set(model.presets) == set(PRESETS) and model.presets["default"].tree.degrees == (
        3,
        1,
    )
    for name in ("network", "network_8bit", "context_network"):
        assert getattr(model.networks, name) not in (b"", getattr(shipped.networks, name))
    assert all(recall(frames, preset, model) > 0.5 for preset in model.presets)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_an_interrupted_training_carries_on_to_the_same_model(
    frames, tmp_path, short_stages, monkeypatch
):
    """It starts from a model of format 1, as the shipped model did."""
    options = (
        "--steps",
        7,
        "--presets",
        "fast",
        "--model",
        Path(__file__).parents[1] / "hise/version_1.npz",
    )
    assert train(frames, tmp_path / "whole", *options) == 0

    losses, calls = short_stages.losses, []

    def interrupting(*arguments):
        calls.append(None)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return losses(*arguments)

    monkeypatch.setattr(short_stages, "losses", interrupting)
    assert train(frames, tmp_path / "resumed", *options) == 130
    assert train(frames, tmp_path / "resumed", *options) == 0
    assert len(calls) == 4 + 7 - 2
    whole, resumed = (dict(np.load(tmp_path / name)) for name in ("whole", "resumed"))
    assert all(np.array_equal(part, resumed[name]) for name, part in whole.items())
    assert "upright" in whole and recall(frames, "fast", tmp_path / "whole") > 0.4
