"""Running a job over a source on all cores, in order and in bounded memory."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from tqdm import tqdm

from hise_ros.data.sources.base import Entry, Sample, Source
from hise_ros.errors import InputError

Outcome = TypeVar("Outcome")


class Batch:
    """A bad frame is reported and skipped. So is the rest of a source that breaks off."""

    def __init__(self, source: Source, workers: int) -> None:
        self._source, self._workers = source, workers
        self.done, self.failed = 0, 0

    def map(self, job: Callable[[Sample], Outcome], title: str) -> Iterator[Outcome]:
        def run(entry: Entry) -> Outcome:
            return job(entry.sample())

        pending: deque[tuple[str, Future[Outcome]]] = deque()
        # Without a terminal, a log gets a line now and then.
        interval = 0.1 if sys.stderr.isatty() else 10
        progress = tqdm(desc=title, total=len(self._source), unit="frame", mininterval=interval)

        def drain(until: int) -> Iterator[Outcome]:
            while len(pending) > until:
                name, future = pending.popleft()
                try:
                    outcome = future.result()
                except InputError as error:
                    self._report(f"skipped frame {name}: {error}")
                else:
                    self.done += 1
                    yield outcome
                progress.update()

        with progress, ThreadPoolExecutor(self._workers) as pool:
            for entry in self._entries():
                pending.append((entry.name, pool.submit(run, entry)))
                yield from drain(2 * self._workers)
            yield from drain(0)
        if not self.done:
            raise InputError("no frame could be used")

    def _entries(self) -> Iterator[Entry]:
        try:
            yield from self._source
        except InputError as error:
            self._report(f"stopped early: {error}")

    def _report(self, problem: str) -> None:
        self.failed += 1
        tqdm.write(problem, sys.stderr)

    @property
    def summary(self) -> str:
        return f"{self.done} frame{'s' * (self.done != 1)} done, {self.failed} failed"
