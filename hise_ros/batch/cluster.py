"""Running a job on a Dask cluster. Only paths, options and results travel."""

from __future__ import annotations

import logging
import queue
import time
from argparse import Namespace
from collections.abc import Generator, Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import partial
from uuid import uuid4

from distributed import Client, Future, KilledWorker
from distributed.client import ClosedClientError

from hise_ros.batch.fingerprint import software
from hise_ros.batch.jobs import END, Job, Piece, Report
from hise_ros.batch.remote import Order, run_piece
from hise_ros.errors import InputError

LOG = logging.getLogger(__name__)
CONNECT_SECONDS = 10
# How often to ask how large the cluster is now.
CENSUS_SECONDS = 2
# One piece at work and one that waits, so that no thread idles between them.
PIECES_PER_THREAD = 2
# A piece is a small share of its recording, since an interruption loses those under way. It is
# long enough to be worth sending, and short enough that its results fit in memory.
PIECES_PER_RECORDING, FEWEST_FRAMES, MOST_FRAMES = 64, 8, 64
# Before a recording's length is known. A short one is then done in one piece.
FIRST_FRAMES = 16


@dataclass(eq=False)
class Lane:
    """What is left to hand out of one recording, and the worker that has it open."""

    rest: Piece
    busy: int = 0
    worker: str = ""

    @property
    def left(self) -> int:
        return self.rest.stop - self.rest.first

    @property
    def is_measured(self) -> bool:
        return self.rest.stop != END

    def take(self) -> Piece:
        share = self.rest.stop // PIECES_PER_RECORDING if self.is_measured else FIRST_FRAMES
        stop = self.rest.first + min(max(share, FEWEST_FRAMES), MOST_FRAMES, self.left)
        piece, self.rest = self.rest._replace(stop=stop), self.rest._replace(first=stop)
        self.busy += 1
        return piece

    def learn(self, report: Report, worker: str) -> None:
        self.rest = self.rest._replace(stop=min(self.rest.stop, report.total), memory=report.memory)
        self.busy, self.worker = self.busy - 1, worker


class Plan:
    """A recording stays with one worker, and is shared out only when no other is left to start."""

    def __init__(self, pieces: Iterator[Piece], in_order: bool) -> None:
        self._pieces, self._in_order, self._lanes = pieces, in_order, list[Lane]()

    def next_lane(self) -> Lane | None:
        self._lanes = [lane for lane in self._lanes if lane.left > 0]
        if idle := next((lane for lane in self._lanes if not lane.busy), None):
            return idle
        if piece := next(self._pieces, None):
            self._lanes.append(Lane(piece))
            return self._lanes[-1]
        divisible = [lane for lane in self._lanes if lane.is_measured and not self._in_order]
        return max(divisible, key=lambda lane: lane.left / lane.busy, default=None)


def run_on_cluster(
    kind: type[Job], options: Namespace, pieces: Iterator[Piece]
) -> Generator[Report, None, None]:
    """Reports come as they are ready. Few pieces are out at a time, so memory stays flat."""
    order, plan = Order(kind, options, uuid4().hex, software()), Plan(pieces, kind.in_order)
    try:
        client = Client(options.scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {options.scheduler}: {error}") from error
    with client:
        try:
            yield from _reports(client, order, plan)
        except (CancelledError, ClosedClientError, OSError) as error:
            raise InputError(f"the cluster at {options.scheduler} was lost: {error}") from error
        except ImportError as error:
            raise InputError(f"a worker lacks hise_ros or its libraries: {error}") from error


def _reports(client: Client, order: Order, plan: Plan) -> Iterator[Report]:
    out: dict[Future, tuple[Lane, Piece]] = {}
    ready: queue.SimpleQueue[Future] = queue.SimpleQueue()
    threads, next_census = 1, 0.0
    while True:
        if time.monotonic() >= next_census:
            threads, next_census = _census(client, threads), time.monotonic() + CENSUS_SECONDS
        while len(out) < PIECES_PER_THREAD * max(threads, 1) and (lane := plan.next_lane()):
            near = [lane.worker] if lane.worker and not lane.busy else None
            piece = lane.take()
            # As one call, since Dask would search separate arguments for tasks.
            task, key = partial(run_piece, order, piece), f"hise-{uuid4().hex}"
            future = client.submit(task, key=key, workers=near, allow_other_workers=bool(near))
            out[future] = lane, piece
            future.add_done_callback(ready.put)
        if not out:
            return
        try:
            future = ready.get(timeout=CENSUS_SECONDS)
        except queue.Empty:
            continue
        lane, piece = out.pop(future)
        try:
            report, worker = future.result()
        except KilledWorker:
            problem = f"{piece.recording.path}: every worker that read it died"
            report, worker = Report(piece.place, 0, problem), ""
        future.release()
        lane.learn(report, worker)
        yield report


def _census(client: Client, before: int) -> int:
    threads = sum(client.nthreads().values())
    if before and not threads:
        LOG.warning("The cluster has no workers. Waiting for one")
    return threads
