"""Scores as JSON and as a table."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from hise_ros.evaluation.metrics import COUNTS, PROTOCOLS, Matches, Tally
from hise_ros.evaluation.scores import ObjectScores

TABLE_COUNTS = (10, 100, 500, 1000, 1500, 2000, 3000, 5000)
SIZE_EDGES = (0, 16, 32, 96, math.inf)
SIZE_NAMES = ("under 16", "16 to 32", "32 to 96", "96 and over")
CLASSES_SHOWN = 40


def counts_up_to(limit: int, counts: Sequence[int] = COUNTS) -> list[int]:
    """The usual counts below `limit`, and then `limit` itself."""
    return [*(count for count in counts if count < limit), limit]


def by_size(matches: Matches) -> dict[str, Matches]:
    return {
        name: matches.where((matches.sides >= low) & (matches.sides < high))
        for name, (low, high) in zip(SIZE_NAMES, pairwise(SIZE_EDGES), strict=True)
    }


def by_class(matches: Matches) -> dict[str, Matches]:
    """The commonest classes."""
    names = Counter(name for name in matches.class_names if name).most_common(CLASSES_SHOWN)
    return {name: matches.where(matches.class_names == name) for name, _ in names}


def summarise(matches: Matches, limit: int) -> dict[str, Any]:
    """For each protocol, every score at every count, and then by size and by class."""

    def scores(part: Matches, counts: Sequence[int]) -> dict[str, float | None]:
        found: dict[str, float] = {"instances": len(part.sides)}
        for count in counts:
            found[f"AR@{count}"] = part.average_recall(count)
            found |= {f"recall{iou}@{count}": part.recall(count, iou) for iou in (0.5, 0.7)}
            found[f"coverage@{count}"] = part.coverage(count)
        return {name: None if math.isnan(value) else value for name, value in found.items()}

    counts, summary = counts_up_to(limit), {}
    for protocol in PROTOCOLS:
        part = matches.under(protocol)
        summary[protocol] = {
            **scores(part, counts),
            "by_size": {name: scores(each, counts[-1:]) for name, each in by_size(part).items()},
            "by_class": {name: scores(each, counts[-1:]) for name, each in by_class(part).items()},
        }
    return summary


def summarise_objects(frames: Sequence[ObjectScores]) -> dict[str, float]:
    tally = Tally.pooled(each.tally for each in frames)
    boundaries = np.concatenate([each.boundaries for each in frames])
    return {
        "object_precision": tally.precision,
        "object_recall": tally.recall,
        "object_f1": tally.f1,
        "boundary_f": float(boundaries.sum() / max(len(boundaries), 1)),
    }


def object_lines(summary: dict[str, float]) -> str:
    names = ("Object precision", "Object recall", "Object F1", "Boundary F")
    scores = zip(names, summary.values(), strict=True)
    return "\n".join(f"{name}: {score:.3f}" for name, score in scores)


def table(summary: dict[str, Any], limit: int) -> str:
    scores = ("AR", "recall0.5", "recall0.7", "coverage")
    rows = [
        [f"{protocol} ({summary[protocol]['instances']})", str(count)]
        + [summary[protocol][f"{score}@{count}"] for score in scores]
        for protocol in PROTOCOLS
        for count in counts_up_to(limit, TABLE_COUNTS)
    ]
    return markdown(
        ["Instances", "Proposals", "AR", "Recall, IoU 0.5", "Recall, IoU 0.7", "Coverage"], rows
    )


def markdown(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """A table that reads well in a terminal too. Floats get three places."""
    cells = [
        [
            "-" if cell is None else f"{cell:.3f}" if isinstance(cell, float) else str(cell)
            for cell in row
        ]
        for row in (headings, *rows)
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(
        "| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) + " |"
        for row in cells
    )
