"""What a cluster's worker runs."""

from __future__ import annotations

import threading
from argparse import Namespace
from copy import deepcopy
from dataclasses import dataclass, field
from functools import lru_cache, partial

from distributed import get_worker

from hise_ros.batch.fingerprint import software
from hise_ros.batch.jobs import Job, Piece, Report
from hise_ros.batch.local import prepare_process, run_here
from hise_ros.batch.recordings import Frames, Recording
from hise_ros.errors import InputError

JOBS_KEPT, RECORDINGS_KEPT = 2, 8
_STARTING = threading.Lock()


@dataclass(frozen=True)
class Order:
    """One run's job. Orders of one run are equal, so a worker sets it up once."""

    kind: type[Job]
    options: Namespace = field(compare=False)
    run: str
    software: str


def run_piece(order: Order, piece: Piece) -> tuple[Report, str]:
    """The piece's report, and this worker's address."""
    worker = get_worker().address
    if order.software != software():
        raise InputError(f"the worker {worker} has another version of hise_ros than this machine")
    with _STARTING:
        job = _job(order)
    # Dask may run a piece twice, and each time it must start from the same memory.
    reports = list(run_here(job, [deepcopy(piece)], 1, partial(_opened, order)))
    frames = tuple(frame for report in reports for frame in report.frames)
    return reports[-1]._replace(first=piece.first, frames=frames), worker


@lru_cache(JOBS_KEPT)
def _job(order: Order) -> Job:
    prepare_process()
    return order.kind(order.options)


@lru_cache(RECORDINGS_KEPT)
def _opened(_order: Order, recording: Recording) -> Frames:
    return recording.open()
