"""Running a job over many recordings."""

from __future__ import annotations

import logging
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from hise_ros.batch.jobs import Job, Piece
from hise_ros.batch.journal import open_journal
from hise_ros.batch.local import run_here
from hise_ros.batch.progress import Progress
from hise_ros.batch.recordings import Recording
from hise_ros.data.sources.base import Sample
from hise_ros.errors import InputError

Outcome = TypeVar("Outcome")
LOG = logging.getLogger(__name__)


class Batch:
    """Bad frames and sources are reported and skipped, and `progress` counts them."""

    def __init__(self, recordings: Sequence[Recording], threads: int) -> None:
        self.recordings, self._threads = recordings, threads
        self.progress = Progress(len(recordings))

    def map(self, work: Callable[[Sample], Outcome], title: str) -> Iterator[tuple[int, Outcome]]:
        """Each frame's outcome in order, after its recording's place. Nothing is kept."""
        pieces = [Piece(*each) for each in enumerate(self.recordings)]
        with closing(run_here(_Call(work), pieces, self._threads)) as reports:
            for report in self.progress.watch(reports, title):
                yield from ((report.place, f.outcome) for f in report.frames if not f.problem)
        self.progress.check_some_done()

    @contextmanager
    def run(
        self, kind: type[Job], options: Namespace, folder: Path, fingerprint: str
    ) -> Iterator[Iterator[Any]]:
        """Do what the journal in `folder` still lacks, here or on `options.scheduler`.

        The block gets every frame's outcome, in order.
        """
        with open_journal(folder, fingerprint) as journal:
            for report in journal.earlier():
                self.progress.note(report)
            if self.progress.done:
                LOG.info("Carrying on after the %d frames of an earlier run", self.progress.done)
            pieces = journal.remaining(self.recordings)
            if not options.scheduler:
                reports = run_here(kind(options), pieces, self._threads)
            elif find_spec("distributed"):
                from hise_ros.batch.cluster import run_on_cluster

                reports = run_on_cluster(kind, options, pieces)
            else:
                raise InputError("--scheduler needs Dask: run pip install '.[cluster]'")
            with closing(reports):
                for report in self.progress.watch(reports, options.command):
                    journal.add(report)
            self.progress.check_some_done()
            yield journal.outcomes()


class _Call(Job):
    def __init__(self, work: Callable[[Sample], object]) -> None:
        self._work = work

    def work(self, sample: Sample) -> object:
        return self._work(sample)
