"""The last frames, kept small, for prompts that arrive after their frame."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import replace

import cv2
import numpy as np

from hise_ros.camera.stamps import NANOSECONDS
from hise_ros.camera.view import View
from hise_ros.objects.checks import Placement
from hise_ros.objects.prompts import Prompter
from hise_ros.vision.filtering import CANDIDATES
from hise_ros.vision.frame import Frame
from hise_ros.vision.geometry import clean_depth
from hise_ros.vision.proposals import Proposals
from hise_ros.vision.refinement import Guide

# A frame is kept for this long, and the last few for longer. A frame takes about 2 MB.
KEPT_FOR, MIN_FRAMES, MAX_FRAMES = 1.25 * NANOSECONDS, 3, 38
# Past MAX_FRAMES, frames are thinned. A prompt for a frame that was skipped gets one this near.
NEAR_ENOUGH = 0.07 * NANOSECONDS
MAX_PIXELS = 640 * 480
MILLIMETRES = 1000.0


class KeptFrame:
    """`view` has the colour image alone."""

    def __init__(self, view: View, proposals: Proposals) -> None:
        frame = view.frame
        shrink = min(math.sqrt(MAX_PIXELS / (frame.width * frame.height)), 1)
        frame = frame.resized(*(max(round(side * shrink), 1) for side in frame.color.shape[1::-1]))
        self._depth = None
        if frame.depth is not None and not view.refusal:
            self._depth = cv2.multiply(clean_depth(frame.depth), MILLIMETRES, dtype=cv2.CV_16U)
        # A copy, since a decoded image can hold on to its whole message.
        self.view = replace(view, frame=Frame(frame.color.copy(), None, frame.camera))
        self._proposals = _lightened(proposals, self.view.frame.color)

    def prompter(self) -> Prompter:
        view, labels = self.view, self._proposals.grid_labels.astype(np.int32)
        depth = None if self._depth is None else self._depth / np.float32(MILLIMETRES)
        frame = Frame(view.frame.color, depth, view.frame.camera)
        proposals = replace(self._proposals, grid_labels=labels, _labels_by_size={})
        return Prompter(frame, proposals, Placement(view.pose, view.world_pose))


def _lightened(proposals: Proposals, color: np.ndarray) -> Proposals:
    labels, evidence = proposals.grid_labels.astype(np.uint16), proposals.evidence
    if evidence is not None:
        superpixels = replace(evidence.superpixels, labels=labels)
        evidence = evidence._replace(grid=None, cues=None, superpixels=superpixels)  # type: ignore[arg-type]
    return replace(
        proposals.take(np.arange(min(len(proposals), CANDIDATES))),
        grid_labels=labels,
        evidence=evidence,
        guide=proposals.guide and Guide(proposals.guide.coarse, color),
        _labels_by_size={},
    )


class History:
    """Stamps are in nanoseconds."""

    def __init__(self) -> None:
        self._frames: deque[KeptFrame] = deque()

    @property
    def newest(self) -> KeptFrame | None:
        return self._frames[-1] if self._frames else None

    def add(self, frame: KeptFrame) -> None:
        frames, stamp = self._frames, frame.view.stamp
        if frames and stamp <= frames[-1].view.stamp:
            frames.clear()
        frames.append(frame)
        while len(frames) > MIN_FRAMES and stamp - frames[0].view.stamp > KEPT_FOR:
            frames.popleft()
        if len(frames) > MAX_FRAMES:
            stamps = np.array([each.view.stamp for each in frames])
            del frames[int((stamps[2:] - stamps[:-2]).argmin()) + 1]

    def at(self, stamp: int) -> KeptFrame | None:
        nearest = min(self._frames, key=lambda each: abs(each.view.stamp - stamp), default=None)
        return nearest if nearest and abs(nearest.view.stamp - stamp) <= NEAR_ENOUGH else None

    def clear(self) -> None:
        self._frames.clear()
