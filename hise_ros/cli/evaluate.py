"""hise evaluate"""

from __future__ import annotations

import json
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from hise_ros.batch.jobs import Job
from hise_ros.cli.batches import finish, open_batch, running
from hise_ros.cli.common import proposer_from, truth_of
from hise_ros.cli.options import settings_from
from hise_ros.data.sources.bag.reader import is_bag
from hise_ros.data.sources.base import Sample
from hise_ros.errors import InputError
from hise_ros.evaluation.external import score_records, score_stored
from hise_ros.evaluation.metrics import Matches, match_proposals
from hise_ros.evaluation.report import object_lines, summarise, summarise_objects, table
from hise_ros.evaluation.scores import Scores, score_objects
from hise_ros.objects.finder import ObjectFinder
from hise_ros.results.coco import CocoResults
from hise_ros.results.result_bags import BagResults
from hise_ros.settings.method import Selection
from hise_ros.vision.filtering import propose_candidates, shortlist


def run(options: Namespace) -> int:
    batch, limit = open_batch(options, "test"), options.max_proposals
    with running(batch, _job(options), options) as (outcomes, folder):
        frames: list[Scores] = list(outcomes)
        if options.results:
            _check_covered(frames, options.results)
        matches = Matches.pooled(each.matches for each in frames)
        summary: dict[str, Any] = {"frames": len(frames), "failed": batch.progress.failed}
        summary |= summarise(matches, limit)
        text = table(summary, limit)
        objects = [each.objects for each in frames if each.objects]
        if len(objects) == len(frames):
            summary |= (of_objects := summarise_objects(objects))
            text += "\n\n" + object_lines(of_objects)
        print(text)
        folder.mkdir()
        if options.out:
            from hise_ros.evaluation.plots import write_plots

            (folder / "table.md").write_text(text + "\n")
            (folder / "scores.json").write_text(json.dumps(summary, indent=1) + "\n")
            write_plots(matches, limit, folder)
    return finish(batch, options.out)


def _job(options: Namespace) -> type[Job]:
    if not options.results:
        return ScoringMethod
    if options.min_depth or options.max_depth:
        raise InputError("--min-depth and --max-depth do not apply to --results")
    if is_bag(path := Path(options.results)):
        return ScoringBag
    if path.is_dir():
        raise InputError(f"{path}: this is neither a COCO file nor a bag of results")
    return ScoringFile


def _check_covered(frames: list[Scores], results: str) -> None:
    missed = sum(not each.results for each in frames)
    if missed == len(frames):
        raise InputError(f"{results}: no image_id, name or stamp in it is that of a frame")
    if missed:
        print(f"{missed} frames have no results, and count as missed", file=sys.stderr)


class ScoringMethod(Job):
    def __init__(self, options: Namespace) -> None:
        self._proposer = proposer_from(options, regions=options.method == "regions")
        self._selection = settings_from(options, Selection)
        self._finder = ObjectFinder(self._proposer, selection=self._selection)

    def work(self, sample: Sample) -> Scores:
        truth, frame, objects = truth_of(sample), sample.frame, None
        candidates = propose_candidates(self._proposer, frame, self._selection)
        if candidates.mask_scores is not None:
            chosen = self._finder.select(frame, world_pose=sample.world_pose, proposals=candidates)
            objects = score_objects(truth, chosen.labels)
        listed = shortlist(candidates, frame, self._selection)
        return Scores(match_proposals(truth, listed), len(listed), objects)


class ScoringFile(Job):
    def __init__(self, options: Namespace) -> None:
        self._results = CocoResults(Path(options.results))
        self._selection = settings_from(options, Selection)

    def work(self, sample: Sample) -> Scores:
        return score_records(truth_of(sample), self._results.of(sample.name), self._selection)


class ScoringBag(Job):
    def __init__(self, options: Namespace) -> None:
        self._results = BagResults(Path(options.results))
        self._selection = settings_from(options, Selection)

    def work(self, sample: Sample) -> Scores:
        stored = self._results.of(sample.name, sample.stamp)
        scores = score_stored(truth_of(sample), stored, self._selection)
        return scores if self._results.has_objects else scores._replace(objects=None)
