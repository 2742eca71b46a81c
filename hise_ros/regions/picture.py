"""A picture of the hierarchy, for tuning it."""

from __future__ import annotations

import numpy as np
from matplotlib.figure import Figure

from hise_ros.regions.proposer import Analysis
from hise_ros.vision.drawing import draw_labels, paint_masks
from hise_ros.vision.frame import resize_color

COLUMNS = 5
SEGMENTS_PER_PANEL = 20


def hierarchy_figure(color: np.ndarray, analysis: Analysis) -> Figure:
    """Rows: the segments of five levels, their PageRank, and the selected segments by gain."""
    labels, levels = analysis.superpixels.labels, analysis.hierarchy.levels
    color = resize_color(color, labels.shape[1], labels.shape[0])
    figure = Figure((12, 7.8 * labels.shape[0] / labels.shape[1]), constrained_layout=True)
    panels = figure.subplots(3, COLUMNS)
    for panel in panels.ravel():
        panel.set_axis_off()

    numbers = np.linspace(0, 0.75 * len(levels), COLUMNS).astype(int) if levels else []
    for column, number in enumerate(numbers):
        segments, ranks = levels[number]
        owner = analysis.members[segments].argmax(axis=0)[labels]
        panels[0, column].imshow(draw_labels(color, owner + 1, segments))
        panels[0, column].set_title(f"Level {number + 1}: {len(segments)} segments", size=10)
        panels[1, column].imshow(ranks[owner], cmap="gray")
        panels[1, column].set_title("PageRank (white goes first)", size=10)

    for column, panel in enumerate(panels[2]):
        start = column * SEGMENTS_PER_PANEL
        shown = analysis.selected[start : start + SEGMENTS_PER_PANEL]
        panel.imshow(draw_labels(color, paint_masks(analysis.members[shown], labels), shown))
        panel.set_title(f"Selected, {start + 1} to {start + len(shown)} by gain", size=10)
    return figure
