"""hise evaluate"""

from __future__ import annotations

import json
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import nullcontext

from hise_ros.cli.common import batch_from, finish, proposer_from, selecting, source_from, truth_of
from hise_ros.data.sources.base import Sample
from hise_ros.errors import InputError
from hise_ros.evaluation.external import match_records
from hise_ros.evaluation.metrics import Matches, Tally, match_proposals, tally_objects
from hise_ros.evaluation.report import summarise, table
from hise_ros.objects.selection import select_objects
from hise_ros.results.coco import CocoResults
from hise_ros.runtime.files import creating

Scored = tuple[Matches, int, Tally | None]


def run(options: Namespace) -> int:
    batch = batch_from(source_from(options.source, options, "test"), options)
    with (
        creating(options.out, options.overwrite, options.source)
        if options.out
        else nullcontext() as folder
    ):
        score = _file_scorer(options) if options.results else _method_scorer(options)
        frames, counts, tallies = zip(*batch.map(score, "evaluate"), strict=True)
        if options.results and not any(counts):
            raise InputError(f"{options.results}: no image_id in it is the name of a frame")
        if options.results and not all(counts):
            print(f"{counts.count(0)} frames have no results, and count as missed", file=sys.stderr)

        matches, limit = Matches.pooled(frames), options.max_proposals
        summary = {"frames": batch.done, "failed": batch.failed, **summarise(matches, limit)}
        text = table(summary, limit)
        if tallies[0] is not None:
            summary["object_f1"] = Tally.pooled(tallies).f1
            text += f"\n\nObject F1: {summary['object_f1']:.3f}"
        print(text)
        if folder:
            from hise_ros.evaluation.plots import write_plots

            folder.mkdir()
            (folder / "table.md").write_text(text + "\n")
            (folder / "scores.json").write_text(json.dumps(summary, indent=1) + "\n")
            write_plots(matches, limit, folder)
    return finish(batch, options.out)


def _method_scorer(options: Namespace) -> Callable[[Sample], Scored]:
    regions = options.method == "regions"
    propose = selecting(proposer_from(options, regions), options)

    def score(sample: Sample) -> Scored:
        truth = truth_of(sample)
        found, tally = propose(sample.frame), None
        if found.mask_scores is not None:
            tally = tally_objects(truth, select_objects(sample.frame, found).labels)
        return match_proposals(truth, found), len(found), tally

    return score


def _file_scorer(options: Namespace) -> Callable[[Sample], Scored]:
    if options.min_depth or options.max_depth:
        raise InputError("--min-depth and --max-depth do not apply to --results")
    results = CocoResults(options.results)

    def score(sample: Sample) -> Scored:
        records = results.of(sample.name)[: options.max_proposals]
        if options.min_score:
            records = [record for record in records if record["score"] >= options.min_score]
        return match_records(truth_of(sample), records), len(records), None

    return score
