"""Errors that name their file, and outputs that appear whole or not at all."""

from __future__ import annotations

import json
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hise_ros.errors import InputError

# Lists what was written to a folder, since --overwrite must never remove someone's own files.
MARKER = ".hise_output"
PARTIAL = ".hise-partial-"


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
    _replaceable(path, overwrite)
    # A folder that exists stays, since it may be a mount point or someone's working directory.
    home = path if path.is_dir() else path.parent
    home.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=home) as scratch:
        draft = Path(scratch) / path.name
        yield draft
        outdated = _replaceable(path, overwrite)
        if not draft.is_dir():
            draft.replace(path)
            return
        (draft / MARKER).write_text(json.dumps(os.listdir(draft)))
        for file in outdated:
            file.unlink()
        if path.is_dir():
            for file in list(draft.iterdir()):
                file.replace(path / file.name)
        else:
            draft.replace(path)


def _replaceable(path: Path, overwrite: bool) -> list[Path]:
    """The files that writing `path` would remove."""
    files = [path] if path.exists() else []
    if path.is_dir():
        files = [each for each in path.iterdir() if not each.name.startswith(PARTIAL)]
        with reading(path / MARKER):
            ours = json.loads((path / MARKER).read_text()) if path / MARKER in files else []
        if {each.name for each in files} - {MARKER, *ours}:
            raise InputError(f"{path} holds files that hise did not write: choose another folder")
    if files and not overwrite:
        raise InputError(f"{path} already exists: choose another path, or pass --overwrite")
    return files


def starts_with(path: Path, *signatures: bytes) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(32).startswith(signatures)


def natural_order(name: str) -> list[str]:
    """So that frame2 comes before frame10."""
    return [part.zfill(24) if part.isdigit() else part for part in re.split(r"(\d+)", name)]
