"""The fixed transform between two frames of a bag's TF tree."""

from __future__ import annotations

from itertools import islice

import numpy as np

from hise_ros.camera import message_types
from hise_ros.camera.assembly import transform_matrix
from hise_ros.data.sources.bag.reader import BagReader

# A camera's own transforms are static, or repeat within this many /tf messages.
TF_MESSAGES = 2000

# For each frame, its parent and the 4x4 into that parent.
Tree = dict[str, tuple[str, np.ndarray]]


def find_transform(bag: BagReader, target: str, source: str) -> np.ndarray | None:
    """4x4 from `source` to `target`, or None if nothing joins them."""
    tree: Tree = {}
    for topic in bag.topics_of(message_types.TRANSFORMS):
        for _, _, message in islice(bag.read([topic]), TF_MESSAGES):
            for link in message.transforms:
                parent = link.header.frame_id.lstrip("/"), transform_matrix(link.transform)
                tree.setdefault(link.child_frame_id.lstrip("/"), parent)
    target_root, target_pose = _pose_in_root(target, tree)
    source_root, source_pose = _pose_in_root(source, tree)
    return np.linalg.inv(target_pose) @ source_pose if target_root == source_root else None


def _pose_in_root(frame: str, tree: Tree) -> tuple[str, np.ndarray]:
    frame, pose = frame.lstrip("/"), np.eye(4)
    for _ in tree:  # Bounded, in case the links form a loop.
        if frame in tree:
            frame, step = tree[frame]
            pose = step @ pose
    return frame, pose
