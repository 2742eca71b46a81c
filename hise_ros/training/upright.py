"""Fitting the small network that says which quarter turn makes a frame upright."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import torch
from numpy.random import Generator
from torch import nn
from torch.nn.functional import cross_entropy
from tqdm import trange

from hise_ros.training.export import halved, to_onnx
from hise_ros.vision.turning import Turn

WIDTHS = 24, 48, 64
BATCH_SIZE, RATE = 16, 4e-3


def fit_upright(thumbnails: Iterable[np.ndarray], steps: int, rng: Generator) -> bytes:
    """The thumbnails are taken to be upright. A few that are not only make it less sure."""
    upright = list(thumbnails)
    channels, side = upright[0].shape[:2]
    layers: list[nn.Module] = []
    for inputs, outputs in zip((channels, *WIDTHS), WIDTHS, strict=False):
        layers += [nn.Conv2d(inputs, outputs, 4, 2, 1), nn.BatchNorm2d(outputs), nn.ReLU()]
    cells = (side >> len(WIDTHS)) ** 2
    network = nn.Sequential(
        *layers, nn.Flatten(), nn.Dropout(0.3), nn.Linear(WIDTHS[-1] * cells, 4)
    )
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, total_steps=steps)
    answers = torch.arange(4).repeat(BATCH_SIZE)
    for _ in trange(steps, desc="upright"):
        turned = [
            Turn(-answer % 4).geometry(upright[index])
            for index in rng.integers(len(upright), size=BATCH_SIZE)
            for answer in range(4)
        ]
        optimiser.zero_grad()
        cross_entropy(network(torch.from_numpy(np.stack(turned))), answers).backward()
        optimiser.step()
        schedule.step()
    return halved(
        to_onnx(network, {"thumbnail": torch.from_numpy(upright[0][None])}, {}, ["turns"])
    )
