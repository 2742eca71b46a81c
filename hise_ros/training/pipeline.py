"""Training a whole model, stage by stage."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from hise_ros.hise.model import Model, Preset
from hise_ros.hise.recipe import Recipe
from hise_ros.runtime.sessions import open_session
from hise_ros.settings.method import Method
from hise_ros.settings.training import Training
from hise_ros.training.architecture import with_pretrained_encoder
from hise_ros.training.codebooks import fit_codebooks
from hise_ros.training.export import halved, network_from_onnx, network_to_onnx
from hise_ros.training.network import fit_network, random_batches, with_context
from hise_ros.training.presets import fit_preset
from hise_ros.training.progress import Progress
from hise_ros.training.quantising import quantised_network
from hise_ros.training.transformer import CONTEXT_CHANNELS, context_encoder
from hise_ros.training.upright import fit_upright
from hise_ros.training.views import Views
from hise_ros.vision.detector import Networks, network_inputs
from hise_ros.vision.grid import Grid, make_grid

SCRATCH_STEPS, FINE_TUNING_STEPS = 25_000, 500
# Views that the codebooks and the ranges of the 8-bit network are fitted on.
SAMPLE_VIEWS, SAMPLE_PIXELS = 40, 512 * 384
UPRIGHT_PIXELS = 384 * 288


def train(
    views: Views,
    recipes: Mapping[str, Recipe],
    settings: Training,
    start: Model | None,
    progress: Progress,
) -> Model:
    """Fine-tune `start`, or without one begin from an ImageNet encoder."""
    steps = settings.steps or (FINE_TUNING_STEPS if start else SCRATCH_STEPS)
    earlier = start.networks if start else Networks(b"")
    progress = progress.given(settings.seed, settings.shares, steps, earlier.network or None)

    def grids(count: int, pixels: int) -> Iterator[Grid]:
        examples = views.with_shares(settings.ranking_shares).draw(
            count, np.random.default_rng(settings.seed)
        )
        return (make_grid(frame, pixels) for frame, _ in examples)

    def main_network() -> bytes:
        network = network_from_onnx(earlier.network) if start else with_pretrained_encoder()
        fit_network(network, random_batches(views, settings.seed), steps, progress)
        return network_to_onnx(network)

    def upright() -> bytes:
        rng = np.random.default_rng(settings.seed)
        return fit_upright(grids(settings.views, UPRIGHT_PIXELS), settings.views, rng)

    def once(stage: str, make: Callable[[], bytes], *inputs: object) -> bytes:
        torch.manual_seed(settings.seed)
        return progress.given(*inputs).once(stage, make)

    network, sample = once("network", main_network), list(grids(SAMPLE_VIEWS, SAMPLE_PIXELS))
    examples = (
        {name: each[None] for name, each in network_inputs(grid).items()} for grid in sample
    )
    networks = Networks(
        halved(network),
        once("8bit", lambda: quantised_network(network, examples), settings.ranking_shares),
        # A user's frames may all be from a camera on its side, so they do not teach what is up.
        earlier.upright or once("upright", upright, settings.views, settings.ranking_shares),
    )
    model = Model(networks, fit_codebooks(sample, np.random.default_rng(settings.seed)), {})

    for name, recipe in sorted(recipes.items(), key=lambda item: item[1].context_pixels):
        if recipe.context_pixels and not model.networks.context_network:
            context_steps = settings.context_steps or max(steps // 3, 1)
            progress = progress.given(context_steps, earlier.context_network)
            encoder = earlier.context_encoder or once("context-encoder", context_encoder)

            reader = once(
                "context-network",
                partial(
                    _context_network,
                    earlier.context_network or network,
                    encoder,
                    views,
                    settings.seed,
                    context_steps,
                    progress,
                ),
            )
            model = replace(
                model, networks=networks._replace(context_encoder=encoder, context_network=reader)
            )
        former = start.presets.get(name) if start else None
        fit = partial(_fitted_preset, model, name, recipe, views, settings, former)
        preset = _unpacked(
            once(
                name, fit, recipe, settings.views, settings.ranking_shares, former and former.ranker
            ),
            name,
        )
        model = replace(model, presets={**model.presets, name: preset})
    return model


def _context_network(
    start: bytes, encoder: bytes, views: Views, seed: int, steps: int, progress: Progress
) -> bytes:
    network = network_from_onnx(start, CONTEXT_CHANNELS)
    batches = with_context(
        random_batches(views, seed + 1), open_session(encoder, Method().thread_count)
    )
    fit_network(network, batches, steps, progress)
    return halved(network_to_onnx(network))


def _fitted_preset(
    model: Model, name: str, recipe: Recipe, views: Views, settings: Training, former: Preset | None
) -> bytes:
    preset = fit_preset(model, name, recipe, views, settings, former)
    np.savez(
        packed := io.BytesIO(),
        **replace(model, networks=Networks(b"0"), presets={name: preset}).to_parts(),
    )
    return packed.getvalue()


def _unpacked(packed: bytes, name: str) -> Preset:
    return Model.from_parts(np.load(io.BytesIO(packed))).presets[name]
