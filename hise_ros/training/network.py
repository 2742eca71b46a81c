"""Fitting the cue network."""

from __future__ import annotations

import io
import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.func import functional_call
from tqdm import tqdm

from hise_ros.runtime.sessions import Session
from hise_ros.training.architecture import CueNetwork
from hise_ros.training.augment import random_view
from hise_ros.training.losses import Batch, losses
from hise_ros.training.progress import Progress
from hise_ros.training.targets import targets
from hise_ros.training.views import Views
from hise_ros.vision.detector import context_of, network_inputs
from hise_ros.vision.grid import make_grid

VIEW_SIZE = (384, 288)
BATCH_SIZE = 8
# The presets show the network a frame at between 0.9 and 2.1 times the view's size.
ZOOM_RANGE = (0.9, 2.1)
RATE, ENCODER_SHARE = 1.5e-3, 0.5
WARM_UP_SHARE = 0.02
# The last steps train the network as it will be run: without batch normalisation, and with its
# weights rounded to 7 bits. A short training does only that, and so forgets little.
SETTLING_STEPS, SETTLING_RATE = 300, 3e-5
SHORT_STEPS, SHORT_RATE = 1000, 1e-4
WEIGHT_LEVELS = 64
CHECKPOINT_EVERY = 300
# The context encoder takes most of a step, so each of its batches serves several times.
CONTEXT_BATCHES, CONTEXT_PASSES = 100, 3

Batches = Callable[[int], Batch]


def random_batches(views: Views, seed: int) -> Batches:
    """Each step has random numbers of its own, so a training that resumes sees the same views."""
    return lambda step: _batch(views, np.random.default_rng([seed, step]))


def with_context(batches: Batches, encoder: Session) -> Batches:
    """The same views, with the context encoder's features."""

    @lru_cache(CONTEXT_BATCHES)
    def encoded(number: int) -> Batch:
        batch = batches(number)
        features = [context_of(encoder, color) for color in batch["color"].numpy()]
        return batch | {"context": torch.from_numpy(np.stack(features)).half()}

    span = CONTEXT_BATCHES * CONTEXT_PASSES
    return lambda step: encoded(step // span * CONTEXT_BATCHES + step % CONTEXT_BATCHES)


def fit_network(network: CueNetwork, batches: Batches, steps: int, progress: Progress) -> None:
    """Train in place. The network ends up folded."""
    network.to(memory_format=torch.channels_last)
    # Depthwise filters keep their pretrained values: their gradients cost a third of a step.
    for module in network.modules():
        if isinstance(module, nn.Conv2d) and module.groups > 1:
            module.requires_grad_(False)
    if network.context:
        for part in (network.stem, network.geometry, network.blocks):
            part.requires_grad_(False)

    if steps <= SHORT_STEPS:
        _descend(network.fold(), batches, range(steps), SHORT_RATE, progress, settling=True)
        return
    sample = [_inputs(batches(step)) for step in range(4)]
    network.unfold(*map(torch.cat, zip(*sample, strict=True)))
    last = range(steps - SETTLING_STEPS, steps)
    _descend(network, batches, range(last.start), RATE, progress, settling=False)
    _descend(network.fold(), batches, last, SETTLING_RATE, progress, settling=True)


def _descend(
    network: CueNetwork,
    batches: Batches,
    steps: range,
    rate: float,
    progress: Progress,
    settling: bool,
) -> None:
    optimiser, half = _optimiser(network.train()), _has_half_precision()
    stage = "settling" if settling else "descent"
    for step in _with_checkpoints(steps, [network, optimiser], stage, progress):
        batch = batches(step)
        with torch.autocast("cpu", torch.bfloat16, enabled=half):
            weights = _rounded_weights(network) if settling else {}
            edges, maps = functional_call(network, weights, _inputs(batch))
        optimiser.zero_grad()
        torch.stack(list(losses(edges, maps, batch).values())).sum().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 5)
        done = (step - steps.start + 0.5) / len(steps)
        for group in optimiser.param_groups:
            group["lr"] = rate * group["share"] * min(done / WARM_UP_SHARE, 1, 1.3 * (1 - done))
        optimiser.step()


def _inputs(batch: Batch) -> tuple[Tensor, ...]:
    context = [batch["context"].float()] if "context" in batch else []
    return batch["color"], batch["geometry"], *context


def _with_checkpoints(
    steps: range, parts: list[nn.Module | torch.optim.Optimizer], stage: str, progress: Progress
) -> Iterator[int]:
    """The steps that are left, with the state of `parts` restored before and saved in between."""
    done = 0
    if saved := progress.read(stage):
        done, states = torch.load(io.BytesIO(saved), weights_only=True)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    for step in tqdm(steps[done:], f"network: {stage}", len(steps), initial=done, mininterval=2):
        yield step
        done += 1
        if done % CHECKPOINT_EVERY == 0 or done == len(steps):
            torch.save((done, [part.state_dict() for part in parts]), buffer := io.BytesIO())
            progress.write(stage, buffer.getvalue())


def _has_half_precision() -> bool:
    """Half precision is several times faster where the processor has it, and slower elsewhere."""
    features = Path("/proc/cpuinfo")
    return features.exists() and "avx512_bf16" in features.read_text()


def _rounded_weights(network: CueNetwork) -> dict[str, Tensor]:
    """Each filter as 8-bit inference will hold it. Gradients pass as if nothing were rounded."""
    rounded = {}
    for name, weight in network.named_parameters():
        if name.endswith("conv.weight"):
            level = weight.detach().abs().amax(dim=(1, 2, 3), keepdim=True) / WEIGHT_LEVELS + 1e-12
            rounded[name] = weight + ((weight / level).round() * level - weight).detach()
    return rounded


def _optimiser(network: CueNetwork) -> torch.optim.Optimizer:
    groups = [
        {
            "params": [parameter],
            "share": ENCODER_SHARE if name.startswith(("stem", "blocks")) else 1,
            "weight_decay": 0.05 if parameter.ndim > 1 else 0,
        }
        for name, parameter in network.named_parameters()
        if parameter.requires_grad
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)


def _batch(views: Views, rng: Generator) -> Batch:
    items = []
    for source in views.pick(views.fitted, BATCH_SIZE, rng):
        zoom = math.exp(rng.uniform(*np.log(ZOOM_RANGE)))
        frame, truth = random_view(source, int(rng.integers(len(source))), VIEW_SIZE, zoom, rng)
        grid = make_grid(frame, VIEW_SIZE[0] * VIEW_SIZE[1])
        items.append(network_inputs(grid) | targets(truth, rng))
    batch = {name: torch.from_numpy(np.stack([item[name] for item in items])) for name in items[0]}
    batch["geometry"] = batch["geometry"].contiguous(memory_format=torch.channels_last)
    return batch
