"""What sets one preset apart. A model file keeps the recipe that each preset was trained with."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial

from hise_ros.errors import InputError
from hise_ros.vision.evidence import Carving


@dataclass(frozen=True)
class Recipe:
    """The defaults are what a recipe of format 1, which lacks the later fields, meant."""

    pixels: int  # in the image that the network sees
    superpixels: int
    degrees: tuple[int, ...]
    pace: float = 0.4  # the share of regions that each stage keeps
    size_power: float = 0.5  # see `Carving`
    learned_ranking: bool = True  # or else MTSE and EdgeBoxes
    features: str = "all"  # a key of FEATURE_SETS
    focus: float = 0.0  # see `Carving`
    smoothing: bool = False  # see `Carving`
    bridges: bool = False  # between the pieces of an object
    context_pixels: int = 0  # in the image that the network with context sees, if it looks
    # Among the many regions that only one branch made, some are bound to be overrated. So merit is
    # multiplied by the share of the tree's paths that hold the region, to this power.
    agreement_power: float = 0.4
    # The rest matters only in training.
    diversity: float = 2.0  # c, where the orthogonality term's weight is c / alpha^2
    size_prior: float = 0.5  # holds large regions back, so that small objects form before they end
    contrast: float = 1.2  # how far siblings lean apart along one cue, beyond the orthogonality
    loss: str = "soft"  # or "hard" or "hinge"

    def __post_init__(self) -> None:
        paths = math.prod(max(degree, 0) for degree in self.degrees)
        if not (1 <= len(self.degrees) <= 12 and 1 <= paths <= 512):
            raise InputError(
                f"a tree needs 1 to 12 stages and 1 to 512 leaves, not the degrees {self.degrees}"
            )
        if not (2**14 <= self.pixels <= 2**21 and 2 <= self.superpixels <= 10_000):
            raise InputError(
                f"{self.pixels} pixels or {self.superpixels} superpixels is out of range"
            )
        if not (0 < self.pace < 1 and 0 <= self.size_power <= 2 and 0 <= self.agreement_power <= 2):
            raise InputError(f"pace {self.pace}, or one of the powers, is out of range")
        if not (
            0 <= self.focus <= 2
            and (self.context_pixels == 0 or 2**14 <= self.context_pixels <= 2**20)
        ):
            raise InputError(
                f"focus {self.focus} or {self.context_pixels} context pixels is out of range"
            )

    @property
    def carving(self) -> Carving:
        return Carving(self.superpixels, self.size_power, self.focus, self.smoothing)

    @property
    def has_histograms(self) -> bool:
        return self.features != "cues"


_learned = partial(
    Recipe,
    features="cues",
    focus=0.5,
    smoothing=True,
    bridges=True,
    agreement_power=0.2,
    size_prior=0.3,
    contrast=2.5,
)
RECIPES = {
    "default": _learned(512 * 384, 1000, (2, 2, 2, 2)),
    "fast": _learned(384 * 288, 500, (2, 2, 2, 1)),
    "accurate": _learned(832 * 640, 2000, (3, 2, 2, 2), context_pixels=576 * 416),
    "paper": Recipe(
        640 * 480,
        1800,
        (4, 3, 3, 2),
        size_power=0,
        learned_ranking=False,
        features="paper",
        size_prior=0,
        contrast=0,
    ),
}
