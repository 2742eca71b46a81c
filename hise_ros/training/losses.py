"""How far the cue network is from its targets."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from hise_ros.vision import cues

PAIR_SAMPLES = 256

Batch = dict[str, Tensor]


def losses(edges: Tensor, maps: Tensor, batch: Batch) -> dict[str, Tensor]:
    cells = maps.permute(0, 2, 3, 1).flatten(1, 2)
    sampled = cells.gather(1, batch["cell"][..., None].expand(-1, -1, cues.CUE_CHANNELS)).float()
    # A merged instance has a kind, but its box is that of no one object.
    weight = batch["weight"] * batch["single"]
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
        "kind": 0.4 * (batch["weight"] * kind).mean(),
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
    instance, centre, extent, weight, single = (
        batch[name][:, :PAIR_SAMPLES]
        for name in ("instance", "centre", "extent", "weight", "single")
    )
    reach = extent.sum(dim=-1, keepdim=True) / 3 + 6
    pair_weight = torch.exp(-(torch.cdist(centre, centre) / reach).square())
    pair_weight = pair_weight * (1 - torch.eye(PAIR_SAMPLES))
    pair_weight = pair_weight * weight[..., None] / (pair_weight.sum(dim=-1, keepdim=True) + 1e-3)
    length = embedding.square().sum(dim=-1, keepdim=True)
    squared = length + length.transpose(1, 2) - 2 * embedding @ embedding.transpose(1, 2)
    same = (instance[..., None] == instance[:, None]).float()
    pair_weight = pair_weight * (1 - same * (1 - single[..., None]))
    logits = 4 - 4 * (squared.clamp(min=0) + 0.01).sqrt()
    return 2 * PAIR_SAMPLES * binary_cross_entropy_with_logits(logits, same, pair_weight)
