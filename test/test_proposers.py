"""What both methods promise, under every preset."""

import multiprocessing
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.scenes import THREE_BOXES, render

from hise_ros import (
    Camera,
    Frame,
    InputError,
    Proposer,
    Reading,
    RegionProposer,
    open_source,
    select_objects,
)
from hise_ros.evaluation.metrics import Matches, Tally, match_proposals, tally_objects
from hise_ros.hise.model import Model
from hise_ros.settings.method import Selection
from hise_ros.vision.boxes import iou_table
from hise_ros.vision.detector import CueDetector
from hise_ros.vision.filtering import propose_selected
from hise_ros.vision.grid import make_grid
from hise_ros.vision.truth import Truth

pytestmark = pytest.mark.kernels
every_method = pytest.mark.parametrize(
    ("kind", "preset"),
    [
        (Proposer, "default"),
        (Proposer, "fast"),
        (Proposer, "accurate"),
        (Proposer, "paper"),
        (RegionProposer, "default"),
        (RegionProposer, "paper"),
    ],
)


@cache
def made(kind, preset, threads=2):
    return kind(preset, threads=threads)


def check_contract(found, frame):
    assert len(found) and found.boxes.shape == (len(found), 4)
    assert (found.boxes[:, :2] >= 0).all() and (found.boxes[:, 2:] > found.boxes[:, :2]).all()
    assert (found.boxes[:, 2:] <= (frame.width, frame.height)).all()
    assert (np.diff(found.scores) <= 0).all() and 0 <= found.scores[-1] <= found.scores[0] <= 1
    assert found.labels.shape == frame.color.shape[:2]
    assert np.unique(found.labels).tolist() == list(range(found.membership.shape[1]))
    assert found.membership.any(axis=1).all()
    assert len({row.tobytes() for row in found.membership}) == len(found)
    assert (found.mask(0) == found.membership[0][found.labels]).all()


@every_method
def test_a_real_frame(kind, preset, frame):
    found = made(kind, preset)(frame, 300)
    check_contract(found, frame)
    assert len(found) == 300
    bounds = np.vstack([Truth(found.mask(i).view(np.uint8)).boxes()[1] for i in range(50)])
    assert np.median(iou_table(bounds, found.boxes[:50]).diagonal()) > 0.8


@every_method
def test_neither_threads_nor_the_limit_change_the_result(kind, preset, frame):
    results = [
        made(kind, preset, threads)(frame, limit) for threads, limit in ((1, 20), (2, 200), (3, 50))
    ]
    for other in results[1:]:
        for name in ("boxes", "scores", "membership"):
            assert np.array_equal(getattr(results[0], name), getattr(other, name)[:20])


@every_method
def test_plain_objects_are_found(kind, preset):
    frame, truth = render(THREE_BOXES, noisy=True)
    matches = match_proposals(truth, made(kind, preset)(frame))
    assert matches.recall(100, 0.7) == 1 and matches.coverage(100) > 0.8


@every_method
@pytest.mark.parametrize("missing", [0, np.nan, np.inf, -np.inf])
def test_no_valid_depth_is_the_same_as_no_depth(kind, preset, missing, frame):
    blind = made(kind, preset)(Frame(frame.color, np.full_like(frame.depth, missing), frame.camera))
    check_contract(blind, frame)
    assert np.array_equal(blind.boxes, made(kind, preset)(Frame(frame.color)).boxes)


@every_method
@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (120, 160), (1, 900), (900, 2)])
def test_uniform_and_tiny_images(kind, preset, shape):
    frame = Frame(
        np.full((*shape, 3), 90, np.uint8), np.ones(shape, np.float32), Camera(50, 50, 0, 0)
    )
    check_contract(made(kind, preset)(frame), frame)


@every_method
@settings(max_examples=8)
@given(
    st.integers(1, 200), st.integers(1, 200), st.integers(0, 99), st.sampled_from([1e-3, 500, 1e7])
)
def test_any_frame(kind, preset, width, height, seed, focal):
    rng = np.random.default_rng(seed)
    depth = rng.choice([0, np.nan, np.inf, -1, 1e-30, 1, 2, 3e38], (height, width))
    frame = Frame(
        rng.integers(0, 256, (height, width, 3), np.uint8), depth, Camera(focal, focal, 3, 4)
    )
    found = made(kind, preset)(frame)
    check_contract(found, frame)
    assert select_objects(frame, found).labels.shape == (height, width)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_used_proposer_works_in_a_forked_process(frame):
    proposer, fork = made(Proposer, "fast"), multiprocessing.get_context("fork")
    expected, answers = proposer(frame, 5).boxes, fork.Queue()
    child = fork.Process(target=lambda: answers.put(proposer(frame, 5).boxes), daemon=True)
    child.start()
    assert np.array_equal(answers.get(timeout=60), expected)


def test_a_depth_range_and_a_score_threshold_filter(proposer, frame):
    near = propose_selected(proposer, frame, Selection(20, max_depth=3))
    assert len(near) == 20
    for index in range(20):
        depths = frame.depth[near.mask(index)]
        assert (depths[depths > 0] < 3).mean() > 0.4
    everything = proposer(frame, 100)
    sure = propose_selected(proposer, frame, Selection(100, min_score=everything.scores[9]))
    assert np.array_equal(sure.boxes, everything.boxes[everything.scores >= everything.scores[9]])


@pytest.mark.parametrize("kind", [Proposer, RegionProposer])
def test_bad_arguments(kind, frame):
    with pytest.raises(InputError, match="preset must be one of"):
        kind("best")
    with pytest.raises(InputError, match="expected a Frame"):
        made(kind, "default")(frame.color)
    for count in (0, 2.5, 10**9):
        with pytest.raises(InputError, match="max_proposals"):
            made(kind, "default")(frame, count)


def test_recall_on_real_frames(data, proposer):
    samples = [
        entry.sample() for entry in list(open_source(data / "nyu", Reading(split="test")))[::10]
    ]
    matches = Matches.pooled(match_proposals(each.truth, proposer(each.frame)) for each in samples)
    assert matches.under("objects").average_recall(100) > 0.36


def test_a_rolled_camera_finds_the_same_objects(proposer):
    frame, truth = render(THREE_BOXES, noisy=True)
    upright = match_proposals(truth, proposer(frame)).average_recall(10)
    instances = truth.instances
    for _ in range(3):
        camera = frame.camera
        camera = Camera(camera.fy, camera.fx, camera.cy, frame.width - 1 - camera.cx)
        frame = Frame(np.rot90(frame.color), np.rot90(frame.depth), camera)
        instances = np.rot90(instances).copy()
        rolled = match_proposals(Truth(instances, truth.class_names), proposer(frame))
        assert rolled.average_recall(10) > upright - 0.05


def test_identical_boxes_in_a_bin_come_apart(data, proposer):
    samples = [entry.sample() for entry in open_source(data / "unseen/packed_bins")]
    tally = Tally.pooled(
        tally_objects(each.truth, select_objects(each.frame, proposer(each.frame)).labels)
        for each in samples
    )
    assert tally.f1 > 0.6


def test_8_bits_give_what_floating_point_does(frame):
    networks, grid = Model.load(only="default").networks, make_grid(frame, 384 * 288)
    quick, exact = (
        CueDetector(each, 1)(grid) for each in (networks, networks._replace(network_8bit=b""))
    )
    assert 0 < np.abs(quick.edges - exact.edges).mean() < 0.02
    assert np.median(np.abs(quick.boxes - exact.boxes)) < 1
