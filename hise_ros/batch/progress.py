"""Counting a batch's frames, and telling the user of those that fail."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator

from tqdm import tqdm

from hise_ros.batch.jobs import Report
from hise_ros.errors import InputError


class Progress:
    """A bad frame or source is named, and the others go on."""

    def __init__(self, sources: int) -> None:
        self.done, self.skipped, self.refused = 0, 0, 0
        self._sources, self._totals, self._total = sources, dict[int, int](), 0
        self._problems: dict[int, set[str]] = {}
        self._first_refusal = ""

    @property
    def failed(self) -> int:
        """Frames and sources that gave less than they should."""
        return self.skipped + self.refused + len(self._problems)

    @property
    def summary(self) -> str:
        text = f"{_count(self.done, 'frame')} done, {self.skipped} failed"
        if self.refused:
            text += f", {self.refused} without 3D results (such as {self._first_refusal})"
        if self._problems:
            text += f"; {len(self._problems)} of {_count(self._sources, 'source')} not whole"
        return text

    def watch(self, reports: Iterable[Report], title: str) -> Iterator[Report]:
        # Without a terminal, a log gets a line now and then.
        interval = 0.1 if sys.stderr.isatty() else 10
        before = self.done + self.skipped
        with tqdm(desc=title, initial=before, unit="frame", mininterval=interval) as bar:
            for report in reports:
                self.note(report)
                bar.total = self._total if len(self._totals) == self._sources else None
                if self._sources > 1:
                    bar.set_postfix_str(f"{len(self._totals)}/{self._sources} sources", False)
                bar.update(len(report.frames))
                yield report

    def note(self, report: Report) -> None:
        if report.place not in self._totals:
            self._totals[report.place] = report.total
            self._total += report.total
        if report.problem and report.problem not in self._problems.get(report.place, ()):
            if self._sources == 1 and not self._total:
                raise InputError(report.problem)
            self._problems.setdefault(report.place, set()).add(report.problem)
            tqdm.write(report.problem, sys.stderr)
        for frame in report.frames:
            if frame.problem:
                self.skipped += 1
                tqdm.write(f"skipped frame {frame.name}: {frame.problem}", sys.stderr)
                continue
            self.done += 1
            if frame.refusal:
                self.refused += 1
                self._first_refusal = self._first_refusal or f"{frame.name}: {frame.refusal}"

    def check_some_done(self) -> None:
        if not self.done:
            raise InputError(
                "no frame could be used" if self.failed else "no frame lies between start and end"
            )


def _count(number: int, thing: str) -> str:
    return f"{number} {thing}{'s' * (number != 1)}"
