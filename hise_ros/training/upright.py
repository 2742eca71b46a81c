"""Fitting the small network that says which quarter turn makes a frame upright."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from tqdm import trange

from hise_ros.training.export import to_onnx
from hise_ros.vision.grid import Grid
from hise_ros.vision.turning import thumbnails

WIDTH = 32
BATCH_SIZE, RATE = 32, 2e-2


class Uprightness(nn.Module):
    """Thumbnails (N, C, S, S) to scores (N,).

    Each pixel speaks alone, from its geometry and its place. A network that saw whole layouts
    would learn its training rooms, and not that floors and tables face up.
    """

    places: Tensor

    def __init__(self, channels: int, side: int) -> None:
        super().__init__()
        axis = torch.linspace(-1, 1, side)
        self.register_buffer("places", torch.cartesian_prod(axis, axis))
        self.geometry, self.place = nn.Linear(channels, WIDTH), nn.Linear(2, WIDTH)
        self.pixel = nn.Sequential(nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU())
        self.whole = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1))

    def forward(self, thumbnails: Tensor) -> Tensor:
        pixels = self.geometry(thumbnails.flatten(2).transpose(1, 2)) + self.place(self.places)
        return self.whole(self.pixel(pixels).mean(dim=1))[:, 0]


def fit_upright(grids: Iterable[Grid], steps: int, rng: Generator) -> bytes:
    """The views are taken to be upright. A few that are not only make it less sure."""
    views = [thumbnails(grid) for grid in grids if grid.has_depth]
    if not views:
        return b""
    turned = torch.from_numpy(np.stack(views))
    network = Uprightness(*turned.shape[2:4])
    optimiser = torch.optim.AdamW(network.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, total_steps=steps)
    for _ in trange(steps, desc="upright"):
        batch = turned[rng.integers(len(turned), size=BATCH_SIZE)]
        scores = network(batch.flatten(0, 1)).view(BATCH_SIZE, 4)
        optimiser.zero_grad()
        (-scores.log_softmax(dim=1)[:, 0]).mean().backward()
        optimiser.step()
        schedule.step()
    return to_onnx(network, {"thumbnails": turned[0]}, {}, ["scores"])
