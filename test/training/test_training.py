from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import check_grad
from support.datasets import scenes
from support.scenes import THREE_BOXES, render

from hise_ros import Proposer
from hise_ros.evaluation.metrics import match_proposals
from hise_ros.hise.features import FEATURES
from hise_ros.hise.model import Model, Preset
from hise_ros.hise.recipe import RECIPES
from hise_ros.hise.scene import analyse
from hise_ros.runtime.stopwatch import Stopwatch
from hise_ros.runtime.workers import start_workers
from hise_ros.training.augment import random_view, reframe
from hise_ros.training.calibration import UNCALIBRATED, fit_calibration
from hise_ros.training.classifiers import (
    fit_siblings,
    fit_tree,
    labelled_root,
    sibling_objective,
)
from hise_ros.training.codebooks import fit_codebooks
from hise_ros.training.labels import merged_instances
from hise_ros.training.progress import Progress
from hise_ros.training.split import hold_out
from hise_ros.training.targets import close_gaps, targets
from hise_ros.vision.boxes import iou_table
from hise_ros.vision.detector import CueDetector
from hise_ros.vision.geometry import organised_cloud
from hise_ros.vision.grid import make_grid
from hise_ros.vision.truth import Truth


@pytest.mark.parametrize("hinge", [False, True])
def test_the_objective_s_gradient(hinge):
    rng = np.random.default_rng(0)
    objective = sibling_objective(rng.normal(size=(50, 4)), rng.random(50).round(), hinge, 0.7, 2.0)
    assert (
        check_grad(lambda w: objective(w)[0], lambda w: objective(w)[1], rng.normal(size=12)) < 1e-4
    )


def test_the_orthogonality_term_parts_siblings_that_still_classify():
    rng = np.random.default_rng(0)
    labels = rng.random(3000).round()
    inputs = rng.normal(size=(3000, len(FEATURES))) + 0.6 * labels[:, None]
    for diversity, low, high in ((0, 0.99, 1.01), (2, -0.2, 0.2)):
        recipe = replace(RECIPES["default"], diversity=diversity, size_prior=0)
        weights = fit_siblings(inputs, labels, 2, recipe, rng)
        a, b = weights[:, :-1]
        assert low < a @ b / np.linalg.norm(a) / np.linalg.norm(b) < high
        assert ((inputs @ weights[:, :-1].T + weights[:, -1] > 0) == labels[:, None]).mean() > 0.75


@pytest.mark.kernels
def test_codebooks_a_tree_and_scores_fitted_without_torch_find_their_objects():
    examples, shipped, rng = scenes(4), Model.load(only="paper"), np.random.default_rng(0)
    recipe = replace(RECIPES["paper"], pixels=160 * 128, superpixels=150, degrees=(2, 1))
    grids, detector = (
        [make_grid(frame, recipe.pixels) for frame, _ in examples],
        CueDetector(shipped.networks, 1),
    )
    codebooks = fit_codebooks(grids, rng)
    tools = recipe, codebooks, start_workers(1), Stopwatch()
    roots = [
        labelled_root(analyse(grid, detector(grid), *tools), truth)
        for grid, (_, truth) in zip(grids, examples, strict=True)
    ]
    preset = Preset(recipe, fit_tree(roots, recipe, rng), b"", UNCALIBRATED)

    def proposer(preset):
        parts = Model(shipped.networks, codebooks, {"paper": preset}).to_parts()
        return Proposer("paper", Model.from_parts(parts))

    calibration = fit_calibration((proposer(preset)(frame), truth) for frame, truth in examples)
    frame, truth = examples[0]
    found = proposer(replace(preset, calibration=calibration))(frame)
    assert match_proposals(truth, found).recall(1000, 0.7) == 1
    best_ious = iou_table(found.boxes, truth.boxes()[1]).max(axis=1)
    assert found.scores.mean() == pytest.approx(best_ious.mean(), abs=0.08)


def test_thin_gaps_close_and_wide_ones_stay():
    closed = close_gaps(
        np.tile(np.repeat([1, 0, 2, 0, 3], [9, 4, 9, 20, 9]), (9, 1)).astype(np.uint16)
    )
    assert closed[4].tolist() == np.repeat([1, 2, 0, 3], [11, 11, 20, 9]).tolist()


def test_a_turned_camera_sees_the_same_distances():
    def distances(frame, truth):
        ranges = np.linalg.norm(organised_cloud(frame)[0], axis=0)
        return [np.nanmedian(ranges[truth.instances == i]) for i in (1, 2, 3)]

    example = render(THREE_BOXES)
    for seed in range(6):
        turned = reframe(example, (320, 240), 1.0, np.random.default_rng(seed))
        assert np.allclose(distances(*turned), distances(*example), atol=0.01)


def test_views_are_seeded():
    examples = [render(THREE_BOXES, size=(320, 240))]
    first, again, other = (
        random_view(examples, 0, (160, 128), 1.2, np.random.default_rng(n))[0] for n in (1, 1, 2)
    )
    assert np.array_equal(first.color, again.color) and not np.array_equal(first.color, other.color)


def test_frames_are_held_out_in_runs():
    fitted, held = hold_out(range(240))
    assert held == [*range(40, 50), *range(120, 130), *range(200, 210)] and len(fitted) == 210
    assert hold_out([7]) == ([7], [])


def test_nothing_is_taught_inside_unlabelled_areas_or_merged_instances():
    instances = np.repeat(np.tile([1, 2, 0], (60, 1)), 60, axis=1).astype(np.uint16)
    found = targets(Truth(instances, merged=frozenset([2])), np.random.default_rng(0))
    assert (found["edge_weight"][15, [15, 30, 45, 60, 75]] > 0).tolist() == [1, 1, 0, 1, 0]
    assert set(found["instance"][found["weight"] * found["single"] > 0]) == {1}


@pytest.mark.parametrize("row", ["a\t3\tmerged", "a,3,Merged,,\r", '"a";"3";"merged"'])
def test_the_list_of_merged_instances(row, tmp_path):
    (tmp_path / "instance_quality.tsv").write_text(
        f"frame\tinstance\tquality\n\na\t1\texact\n{row}\n"
    )
    assert merged_instances(tmp_path) == {"a": {3}}


def test_progress_is_used_only_for_the_same_inputs(tmp_path):
    progress = Progress(tmp_path / "progress")
    assert progress.given(1).once("stage", lambda: b"first") == b"first"
    assert progress.given(1).once("stage", lambda: b"again") == b"first"
    assert progress.given(2).once("stage", lambda: b"other") == b"other"
