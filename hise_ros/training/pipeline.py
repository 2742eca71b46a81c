"""Training a whole model, part by part."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch

from hise_ros.hise.model import Model
from hise_ros.hise.recipe import Recipe
from hise_ros.settings.training import Training
from hise_ros.training.architecture import with_pretrained_encoder
from hise_ros.training.codebooks import fit_codebooks
from hise_ros.training.export import network_from_onnx, network_to_onnx
from hise_ros.training.network import fit_network
from hise_ros.training.presets import fit_preset
from hise_ros.training.views import Views
from hise_ros.vision.grid import make_grid

SCRATCH_STEPS, SCRATCH_RATE = 13_000, 3e-3
FINE_TUNING_STEPS, FINE_TUNING_RATE = 500, 1e-4
CODEBOOK_FRAMES, CODEBOOK_PIXELS = 40, 512 * 384


def train(
    views: Views, recipes: Mapping[str, Recipe], settings: Training, start: Model | None
) -> Model:
    """Fine-tune `start`, or without one begin from an ImageNet encoder."""
    torch.manual_seed(settings.seed)
    if start is None:
        network, steps, rate = with_pretrained_encoder(), SCRATCH_STEPS, SCRATCH_RATE
    else:
        network, steps, rate = network_from_onnx(start.network), FINE_TUNING_STEPS, FINE_TUNING_RATE
    fit_network(
        network, views.fitted, settings.steps or steps, rate, np.random.default_rng(settings.seed)
    )
    return fit_after_network(network_to_onnx(network), views, recipes, settings, start)


def fit_after_network(
    network: bytes,
    views: Views,
    recipes: Mapping[str, Recipe],
    settings: Training,
    start: Model | None = None,
) -> Model:
    """Fit the codebooks and then each preset, on what the network makes of the frames."""
    rng = np.random.default_rng(settings.seed)
    grids = [make_grid(frame, CODEBOOK_PIXELS) for frame, _ in views.draw(CODEBOOK_FRAMES, rng)]
    base, presets = Model(network, fit_codebooks(grids, rng), {}), {}
    for name, recipe in recipes.items():
        earlier = start.presets.get(name) if start else None
        presets[name] = fit_preset(base, name, recipe, views, settings, earlier)
    return replace(base, presets=presets)
