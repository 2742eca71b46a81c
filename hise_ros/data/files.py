"""Errors that name their file, and outputs that appear whole or not at all."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hise_ros.errors import InputError

# Marks a folder as ours, since --overwrite must never empty a folder of someone's own files.
MARKER = ".hise_output"


@contextmanager
def reading(path: Path, *library_errors: type[Exception]) -> Iterator[None]:
    """Put the file's name before whatever is wrong with it."""
    expected: tuple[type[Exception], ...] = (OSError, ValueError, *library_errors)
    try:
        yield
    except expected as error:
        cause = getattr(error, "strerror", None) or str(error) or "it is damaged or cut short"
        raise InputError(f"{path}: {cause}") from error


def read_text(path: Path) -> str:
    with reading(path):
        return path.read_text(encoding="utf-8-sig")


def child(folder: Path, name: str) -> Path:
    """`folder / name`, in whatever letter case it has there."""
    if not (folder / name).exists() and folder.is_dir():
        for path in sorted(folder.iterdir()):
            if path.name.lower() == name.lower():
                return path
    return folder / name


@contextmanager
def creating(path: Path, overwrite: bool, source: str = "") -> Iterator[Path]:
    """A scratch path for a file or folder, which becomes `path` if the block succeeds."""
    path = path.resolve()
    if source and Path(source).expanduser().resolve().is_relative_to(path):
        raise InputError(f"{path} is the source, or holds it: choose another path")
    _check_replaceable(path, overwrite)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".hise-partial-", dir=path.parent) as scratch:
        draft = Path(scratch) / path.name
        yield draft
        if draft.is_dir():
            (draft / MARKER).touch()
        _check_replaceable(path, overwrite)
        if path.is_dir():
            shutil.rmtree(path)
        elif draft.is_dir():
            path.unlink(missing_ok=True)
        draft.replace(path)


def _check_replaceable(path: Path, overwrite: bool) -> None:
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    if path.is_dir():
        marker = path / MARKER
        written = marker.stat().st_mtime_ns if marker.exists() else -1
        if any(entry.lstat().st_ctime_ns > written for entry in path.iterdir()):
            raise InputError(f"{path} holds files that hise did not write: choose another folder")
    if not overwrite:
        raise InputError(f"{path} already exists: choose another path, or pass --overwrite")


def starts_with(path: Path, *signatures: bytes) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(32).startswith(signatures)
