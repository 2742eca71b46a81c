"""Running a job on this machine's cores, in order and in bounded memory."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import cv2

from hise_ros.batch.jobs import Finished, Job, Piece, Report
from hise_ros.batch.recordings import Frames, Recording
from hise_ros.data.sources.base import Entry
from hise_ros.errors import InputError
from hise_ros.runtime.memory import reuse_large_blocks

# Frames that wait for a thread. They keep the cores busy, and are what an interruption loses.
SPARE_FRAMES = 1


def prepare_process() -> None:
    cv2.setNumThreads(1)  # Whole frames already fill the cores.
    reuse_large_blocks()


def run_here(
    job: Job,
    pieces: Iterable[Piece],
    threads: int,
    open_recording: Callable[[Recording], Frames] = Recording.open,
) -> Generator[Report, None, None]:
    """A report for each frame, or one for a piece that has none."""
    pending: deque[tuple[Piece, Report, Future[Finished] | None]] = deque()
    pool, memory = ThreadPoolExecutor(threads), None

    def drain(until: int) -> Iterator[Report]:
        nonlocal memory
        while len(pending) > until:
            piece, report, future = pending.popleft()
            if future:
                memory = piece.memory if report.first == piece.first else memory
                finished, memory = _follow(job, future.result(), memory, piece.place)
                report = report._replace(frames=(finished,), memory=memory)
            yield report

    try:
        for piece in pieces:
            for report, frame in _frames(piece, open_recording):
                pending.append((piece, report, frame and pool.submit(_work, job, frame)))
                yield from drain(threads + SPARE_FRAMES)
        yield from drain(0)
    finally:
        pool.shutdown(cancel_futures=True)


def _frames(
    piece: Piece, open_recording: Callable[[Recording], Frames]
) -> Iterator[tuple[Report, Entry | None]]:
    try:
        frames = open_recording(piece.recording)
    except InputError as error:
        yield Report(piece.place, 0, str(error)), None
        return
    damage = frames.damage and f"{piece.recording.path}: {frames.damage}"
    report = Report(piece.place, len(frames), damage, piece.first)
    if piece.first >= len(frames):
        yield report, None
    for position, frame in enumerate(frames.between(piece.first, piece.stop), piece.first):
        yield report._replace(first=position), frame


def _work(job: Job, frame: Entry) -> Finished:
    try:
        sample = frame.sample()
        return Finished(frame.name, job.work(sample), refusal=sample.refusal)
    except InputError as error:
        return Finished(frame.name, problem=str(error))


def _follow(job: Job, worked: Finished, memory: Any, place: int) -> tuple[Finished, Any]:
    if worked.problem:
        return worked, memory
    try:
        outcome, memory = job.follow(worked.outcome, memory, place)
    except InputError as error:
        return Finished(worked.name, problem=str(error)), memory
    return worked._replace(outcome=outcome), memory
