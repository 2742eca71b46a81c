"""The threads that share one frame's work."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import partial
from typing import Any


class _SameThread(Executor):
    """Runs each job at once, so that several callers can share one single-threaded proposer."""

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future:
        future: Future = Future()
        future.set_result(function(*args, **kwargs))
        return future


class _Pool(Executor):
    """A forked process inherits no threads, so each process starts its own."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._by_process: dict[int, Executor] = defaultdict(
            partial(ThreadPoolExecutor, threads, "hise")
        )

    def __reduce__(self) -> tuple:
        return _Pool, (self._threads,)

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future:
        return self._by_process[os.getpid()].submit(function, *args, **kwargs)


def start_workers(threads: int) -> Executor:
    return _Pool(threads) if threads > 1 else _SameThread()
