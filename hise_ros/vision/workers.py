"""The threads that share one frame's work."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any


class _SameThread(Executor):
    """Runs each job at once, so that several callers can share one single-threaded proposer."""

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future:
        future: Future = Future()
        future.set_result(function(*args, **kwargs))
        return future


def start_workers(threads: int) -> Executor:
    return ThreadPoolExecutor(threads, "hise") if threads > 1 else _SameThread()
