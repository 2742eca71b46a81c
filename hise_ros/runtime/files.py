"""Errors that name their file, and outputs that appear whole or not at all."""

from __future__ import annotations

import errno
import fcntl
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from hise_ros.errors import InputError

# Lists what was written to a folder, since --overwrite must never remove someone's own files.
MARKER = ".hise_output"
UNFINISHED = ".hise-partial"
# What an unfinished output's folder holds. PLACING tells a rerun that it may replace the output.
LOCK, DRAFT, KEPT, PLACING = "lock", "draft", "kept", "placing"
CANNOT_WRITE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.EIO)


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


def starts_with(path: Path, *signatures: bytes) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(32).startswith(signatures)


def natural_order(name: str) -> list[str]:
    """So that frame2 comes before frame10."""
    return [part.zfill(24) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


@contextmanager
def creating(path: Path, overwrite: bool, *sources: str | Path) -> Iterator[Path]:
    """A scratch path for a file or folder, which becomes `path` if the block succeeds.

    The scratch lies in NAME.hise-partial. Whatever a killed run leaves there, the next one clears.
    """
    path = path.resolve()
    if any(Path(source).expanduser().resolve().is_relative_to(path) for source in sources):
        raise InputError(f"{path} is the source, or holds it: choose another path")
    workspace = path.parent / (path.name + UNFINISHED)
    # A folder that exists stays, since it may be a mount point or someone's working directory.
    if path.is_dir() and not workspace.exists():
        workspace = path / workspace.name
    overwrite = overwrite or (workspace / PLACING).exists()
    _replaceable(path, overwrite)
    with _writing(path), _holding(workspace):
        draft = workspace / DRAFT / path.name
        yield draft
        _place(draft, path, overwrite)
        shutil.rmtree(kept_for(draft))
        (workspace / PLACING).unlink()


def kept_for(draft: Path) -> Path:
    """A folder for work towards this draft. It outlasts a run that fails, and no other."""
    return draft.parents[1] / KEPT


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in CANNOT_WRITE:
            raise
        raise InputError(f"{path} cannot be written: {error.strerror}") from error


@contextmanager
def _holding(workspace: Path) -> Iterator[None]:
    """Keep other runs out, and leave only what is worth keeping."""
    workspace.parent.mkdir(parents=True, exist_ok=True)
    workspace.mkdir(0o700, exist_ok=True)
    if workspace.is_symlink():
        raise InputError(f"{workspace} is a link: remove it")
    with (workspace / LOCK).open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another run is writing {workspace.with_suffix('')}") from None
        try:
            shutil.rmtree(workspace / DRAFT, ignore_errors=True)
            (workspace / KEPT).mkdir(exist_ok=True)
            (workspace / DRAFT).mkdir()
            yield
        finally:
            shutil.rmtree(workspace / DRAFT, ignore_errors=True)
            if not any((workspace / KEPT).glob("*")) and not (workspace / PLACING).exists():
                shutil.rmtree(workspace, ignore_errors=True)


def _place(draft: Path, path: Path, overwrite: bool) -> None:
    """An earlier output is touched only once the new one is safe on the disk."""
    outdated = _replaceable(path, overwrite)
    parts = sorted(draft.iterdir()) if draft.is_dir() else []
    written = list(_listing(draft, parts))
    if draft.is_dir():
        # Until the old files are gone, they must stay known as ours.
        (draft / MARKER).write_text(json.dumps([*written, *_listing(path, outdated)]))
    for each in [draft, *draft.rglob("*")]:
        _flush(each)
    if path.is_dir() and not draft.is_dir():
        raise InputError(f"{path} is a folder: choose another path")
    (draft.parents[1] / PLACING).touch()
    if not path.is_dir():
        if draft.is_dir():
            path.unlink(missing_ok=True)
        draft.replace(path)
        _flush(path.parent)
        return
    (draft / MARKER).replace(path / MARKER)
    for each in outdated:
        shutil.rmtree(each) if each.is_dir() and not each.is_symlink() else each.unlink()
    for each in parts:
        each.replace(path / each.name)
    (draft / MARKER).write_text(json.dumps(written))
    (draft / MARKER).replace(path / MARKER)
    _flush(path)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:  # Some file systems cannot flush a folder.
            raise
    finally:
        os.close(descriptor)


def _replaceable(path: Path, overwrite: bool) -> list[Path]:
    """What writing `path` would remove."""
    files = [path] if path.exists() else []
    if path.is_dir():
        files = [each for each in path.iterdir() if UNFINISHED not in each.name]
        with reading(path / MARKER):
            ours = json.loads((path / MARKER).read_text()) if path / MARKER in files else []
        if not {MARKER, *ours}.issuperset(_listing(path, files)):
            raise InputError(f"{path} holds files that hise did not write: choose another folder")
    if files and not overwrite:
        raise InputError(f"{path} already exists: choose another path, or pass --overwrite")
    return [each for each in files if each.name != MARKER]


def _listing(folder: Path, parts: list[Path]) -> Iterator[str]:
    """These parts of a folder and all that is in them, so that a file added anywhere is noticed."""
    for part in parts:
        yield from (str(each.relative_to(folder)) for each in chain([part], part.rglob("*")))
