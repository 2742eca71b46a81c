"""What both proposers return."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from hise_ros.errors import InputError
from hise_ros.settings.method import Selection
from hise_ros.vision.boxes import scale_boxes
from hise_ros.vision.evidence import Evidence
from hise_ros.vision.frame import Frame
from hise_ros.vision.refinement import Guide, enlarged


@dataclass(frozen=True, eq=False)
class Proposals:
    """Ranked regions, best first. Each is a set of superpixels.

    boxes: float (N, 4), x0, y0, x1, y1 on pixel edges of the colour image.
    scores: float (N,) in [0, 1], never increasing.
    membership: bool (N, superpixels).
    grid_labels: the superpixels at working size, which `labels` enlarges on first use.
    size: the colour image's width and height.
    mask_scores: float (N,), each mask's expected IoU with an object, whatever its rank.
    kinds: float (N, 3), each region's share of every `Kind`.
    guide: the colours that `labels` follows.
    timings: seconds by stage.
    evidence: what the list was made from, if HISE made it.
    """

    boxes: np.ndarray
    scores: np.ndarray
    membership: np.ndarray
    grid_labels: np.ndarray
    size: tuple[int, int]
    mask_scores: np.ndarray | None = None
    kinds: np.ndarray | None = None
    timings: dict[str, float] = field(default_factory=dict)
    evidence: Evidence | None = None
    guide: Guide | None = None
    # Shared with the lists that are cut from this one, so that `labels` is made once for them all.
    _labels_by_size: dict[tuple[int, int], np.ndarray] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def labels(self) -> np.ndarray:
        """The superpixel of each pixel, int (H, W)."""
        if self.size not in self._labels_by_size:
            self._labels_by_size[self.size] = enlarged(self.grid_labels, self.guide, self.size)
        return self._labels_by_size[self.size]

    def mask(self, index: int) -> np.ndarray:
        """One proposal's pixels, bool (H, W)."""
        return self.membership[index].take(self.labels)

    def take(self, rows: np.ndarray) -> Proposals:
        """The proposals at these indices."""
        columns = ("boxes", "scores", "membership", "mask_scores", "kinds")
        present = {name: getattr(self, name) for name in columns}
        return replace(
            self, **{k: value[rows] for k, value in present.items() if value is not None}
        )

    def at_size(self, size: tuple[int, int]) -> Proposals:
        """The same proposals, for the image at another (W, H)."""
        return replace(self, boxes=scale_boxes(self.boxes, self.size, size), size=size)


def check_request(frame: Frame, max_proposals: int) -> None:
    """Check the arguments of a call to a proposer."""
    if not isinstance(frame, Frame):
        raise InputError(f"expected a Frame(color, depth, camera), not {type(frame).__name__}")
    Selection(max_proposals=max_proposals)
