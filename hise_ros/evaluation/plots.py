"""The paper's plots: recall against count and IoU, by class and by size."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hise_ros.evaluation.metrics import Matches
from hise_ros.evaluation.report import by_class, by_size, counts_up_to


def write_plots(matches: Matches, limit: int, folder: Path) -> None:
    """Of the objects protocol, but for the chart of classes, which has them all."""
    objects, counts = matches.under("objects"), counts_up_to(limit)

    def by_count(axes: Axes) -> None:
        for iou in (0.5, 0.7):
            axes.semilogx(counts, [objects.recall(n, iou) for n in counts], label=f"IoU {iou}")
        axes.semilogx(counts, [objects.average_recall(n) for n in counts], "--", label="AR")
        axes.set(xlabel="Proposals", ylabel="Recall")

    def by_iou(axes: Axes) -> None:
        ious = np.linspace(0.5, 1, 26)
        for count in sorted({*({10, 100, 500} & set(counts)), counts[-1]}):
            axes.plot(
                ious, [objects.recall(count, iou) for iou in ious], label=f"{count} proposals"
            )
        axes.set(xlabel="IoU", ylabel="Recall")

    def sizes(axes: Axes) -> None:
        for name, part in by_size(objects).items():
            axes.semilogx(counts, [part.average_recall(n) for n in counts], label=f"{name} px")
        axes.set(xlabel="Proposals", ylabel="AR, by the square root of box area")

    def classes(axes: Axes) -> None:
        parts = by_class(matches) or {"unnamed": matches}
        recalls = [part.recall(counts[-1], 0.7) for part in parts.values()]
        axes.bar(range(len(parts)), recalls, label=f"{counts[-1]} proposals")
        # Between dollar signs, matplotlib would read a name as a formula.
        axes.set_xticks(
            range(len(parts)), [name.replace("$", r"\$") for name in parts], rotation=90
        )
        axes.set(ylabel="Recall at IoU 0.7")

    for name, draw in {"count": by_count, "iou": by_iou, "size": sizes, "class": classes}.items():
        figure = Figure((9 if draw is classes else 6, 4.2), constrained_layout=True)
        axes = figure.subplots()
        draw(axes)
        axes.set_ylim(0, 1)
        axes.grid(alpha=0.3)
        axes.legend()
        figure.savefig(folder / f"recall_by_{name}.png", dpi=110)
