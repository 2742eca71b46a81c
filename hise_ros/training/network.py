"""Fitting the cue network."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy
from tqdm import trange

from hise_ros.training.architecture import CueNetwork
from hise_ros.training.augment import Example, random_view
from hise_ros.training.targets import targets
from hise_ros.training.views import pick_sources
from hise_ros.vision import cues
from hise_ros.vision.grid import make_grid

VIEW_SIZE = (384, 288)
BATCH_SIZE = 8
# The presets show the network a frame at between 1 and 1.6 times the view's size.
ZOOM_RANGE = (0.9, 2.0)
PAIR_SAMPLES = 256
ENCODER_RATE = 0.5
WARM_UP_SHARE = 0.03

Batch = dict[str, Tensor]


def fit_network(
    network: CueNetwork,
    sources: Sequence[Sequence[Example]],
    steps: int,
    learning_rate: float,
    rng: Generator,
) -> None:
    """Train in place, on random views."""
    network.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimiser = _optimiser(network, learning_rate)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser,
        lambda step: min((step + 1) / (WARM_UP_SHARE * steps), 1, 1.5 * (1 - step / steps)),
    )
    # Half precision is several times faster where the processor has it, and slower elsewhere.
    half = torch.cpu._is_avx512_bf16_supported()
    for _ in (progress := trange(steps, desc="network", mininterval=2)):
        batch = _batch(sources, rng)
        with torch.autocast("cpu", torch.bfloat16, enabled=half):
            edges, maps = network(batch["color"], batch["geometry"])
        losses = _losses(edges, maps, batch)
        optimiser.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 5)
        optimiser.step()
        schedule.step()
        progress.set_postfix({name: loss.item() for name, loss in losses.items()}, refresh=False)


def _optimiser(network: CueNetwork, learning_rate: float) -> torch.optim.Optimizer:
    # Depthwise filters keep their pretrained values: their gradients cost a third of a step.
    for module in network.modules():
        if isinstance(module, nn.Conv2d) and module.groups > 1:
            module.weight.requires_grad_(False)
    groups = [
        {
            "params": [parameter],
            "lr": learning_rate * (ENCODER_RATE if name.startswith(("stem", "blocks")) else 1),
            "weight_decay": 0.05 if parameter.ndim > 1 else 0,
        }
        for name, parameter in network.named_parameters()
        if parameter.requires_grad
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)


def _batch(sources: Sequence[Sequence[Example]], rng: Generator) -> Batch:
    items = []
    for source in pick_sources(sources, BATCH_SIZE, rng):
        zoom = math.exp(rng.uniform(*np.log(ZOOM_RANGE)))
        frame, truth = random_view(source, int(rng.integers(len(source))), VIEW_SIZE, zoom, rng)
        grid = make_grid(frame, VIEW_SIZE[0] * VIEW_SIZE[1])
        inputs = {"color": grid.detail, "geometry": grid.geometry_input}
        items.append({**inputs, **targets(truth, rng)})
    batch = {name: torch.from_numpy(np.stack([item[name] for item in items])) for name in items[0]}
    batch["geometry"] = batch["geometry"].contiguous(memory_format=torch.channels_last)
    return batch


def _losses(edges: Tensor, maps: Tensor, batch: Batch) -> dict[str, Tensor]:
    cells = maps.permute(0, 2, 3, 1).flatten(1, 2)
    sampled = cells.gather(1, batch["cell"][..., None].expand(-1, -1, cues.CUE_CHANNELS)).float()
    weight = batch["weight"]
    extents = sampled[..., cues.EXTENT].clamp(max=5)
    iou = _extent_iou(extents.exp() * cues.EXTENT_UNIT, batch["extent"])
    log_error = (extents - (batch["extent"] / cues.EXTENT_UNIT).log()).abs().mean(dim=-1)
    kind = cross_entropy(sampled[..., cues.KIND].transpose(1, 2), batch["kind"], reduction="none")
    return {
        "edge": 4
        * binary_cross_entropy_with_logits(
            edges[:, 0].float(), batch["edge"], batch["edge_weight"]
        ),
        "box": (weight * (3 * (1 - iou) + 0.3 * log_error)).mean(),
        "confidence": binary_cross_entropy_with_logits(
            sampled[..., cues.CONFIDENCE], iou.detach(), weight
        ),
        "kind": 0.4 * (weight * kind).mean(),
        "embedding": _embedding_loss(sampled[:, :PAIR_SAMPLES, cues.EMBEDDING], batch),
    }


def _extent_iou(first: Tensor, second: Tensor) -> Tensor:
    """IoU of boxes given as distances from one shared point."""

    def area(extent: Tensor) -> Tensor:
        return (extent[..., :2] + extent[..., 2:]).prod(dim=-1)

    shared = area(torch.minimum(first, second))
    return shared / (area(first) + area(second) - shared)


def _embedding_loss(embedding: Tensor, batch: Batch) -> Tensor:
    """Pull cells of one instance together, and push away those of the instances around it."""
    instance, centre, extent, weight = (
        batch[name][:, :PAIR_SAMPLES] for name in ("instance", "centre", "extent", "weight")
    )
    reach = extent.sum(dim=-1, keepdim=True) / 3 + 6
    pair_weight = torch.exp(-(torch.cdist(centre, centre) / reach).square())
    pair_weight = pair_weight * (1 - torch.eye(PAIR_SAMPLES))
    pair_weight = pair_weight * weight[..., None] / (pair_weight.sum(dim=-1, keepdim=True) + 1e-3)
    length = embedding.square().sum(dim=-1, keepdim=True)
    squared = length + length.transpose(1, 2) - 2 * embedding @ embedding.transpose(1, 2)
    same = (instance[..., None] == instance[:, None]).float()
    logits = 4 - 4 * (squared.clamp(min=0) + 0.01).sqrt()
    return 2 * PAIR_SAMPLES * binary_cross_entropy_with_logits(logits, same, pair_weight)
