"""Telling whether two runs would give the same results."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from hise_ros.runtime.files import UNFINISHED

PACKAGE = Path(__file__).parents[1]
DIGEST_BYTES = 12


@cache
def software() -> str:
    """Of this package's code and shipped models, wherever they are installed."""
    digest = hashlib.blake2b(digest_size=DIGEST_BYTES)
    for file in sorted([*PACKAGE.rglob("*.py"), *filter(Path.is_file, PACKAGE.glob("models/*"))]):
        digest.update(file.read_bytes())
    return digest.hexdigest()


def fingerprint(settings: object, inputs: Iterable[Path], output: Path | None) -> str:
    """Inputs are known by their sizes and times, since reading them would take hours."""
    digest = hashlib.blake2b(f"{software()} {settings!r}".encode(), digest_size=DIGEST_BYTES)
    seen = {os.path.realpath(output)} if output else set()
    for path in inputs:
        for file in _files(path, seen):
            with suppress(OSError):
                state = file.stat()
                digest.update(repr((file, state.st_size, state.st_ctime_ns)).encode())
    return digest.hexdigest()


def _files(path: Path, seen: set[str]) -> Iterator[Path]:
    if not path.is_dir():
        # SQLite keeps the newest rows beside a database, and NYU its splits.
        yield from (path, Path(f"{path}-wal"), path.with_name("splits.mat"))
        return
    for folder, inner, names in os.walk(path, followlinks=True):
        if os.path.realpath(folder) in seen or folder.endswith(UNFINISHED):
            inner.clear()
            continue
        seen.add(os.path.realpath(folder))
        inner.sort()
        yield from (Path(folder, name) for name in sorted(names))
