"""From the paths that a user names to the sources in them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from hise_ros.camera.stamps import NANOSECONDS
from hise_ros.data.sources.bag.reader import open_bag
from hise_ros.data.sources.bag.source import Bag
from hise_ros.data.sources.bag.storage.parts import METADATA, storage_files
from hise_ros.data.sources.recognise import Kind, kind_of
from hise_ros.data.sources.sunrgbd import SunRgbd
from hise_ros.errors import InputError
from hise_ros.runtime.files import UNFINISHED, natural_order, reading

# The parts of a split recording meet to within this.
SEAM = NANOSECONDS


def find_sources(paths: Sequence[str | Path], output: Path | None = None) -> dict[Path, str]:
    """Each source, with the prefix that keeps its frames' names apart from the others'.

    A folder that is no source itself is searched, all but for `output`. A source that is named
    alone has no prefix.
    """
    given = [Path(os.path.abspath(Path(path).expanduser())) for path in paths]
    given = [path.parent if path.name == METADATA else path for path in given]
    seen, found = set[Path](), list[Path]()
    if output and output.resolve() not in [path.resolve() for path in given]:
        seen.add(output.resolve())
    for path in given:
        with reading(path):
            path.stat()
            if path.resolve() not in seen:
                # If nothing is found there, opening the path itself says what was expected.
                found += list(_search(path, seen)) or [path]
    if found == given[:1]:
        return {found[0]: ""}
    sources = set(found)
    root = os.path.commonpath([path.parent if path in sources else path for path in given + found])
    return {path: f"{_printable(path.relative_to(root))}/" for path in found}


def _search(path: Path, seen: set[Path]) -> Iterator[Path]:
    """Links can lead to one place twice, or in a circle."""
    if path.resolve() in seen:
        return
    seen.add(path.resolve())
    if not path.is_dir() or _is_one_source(path):
        yield path
        return
    inner = [each for folder in _subfolders(path) for each in _search(folder, seen)]
    files = storage_files(path)
    if files and not inner and _is_split_recording(files):
        seen.update(file.resolve() for file in files)
        yield path
    else:
        yield from _in_order([*inner, *(each for file in files for each in _search(file, seen))])


def _is_one_source(folder: Path) -> bool:
    """A folder that cannot be read counts as one, so that it is reported with the others."""
    if not os.access(folder, os.R_OK | os.X_OK) or (folder / METADATA).is_file():
        return True
    if (kind := _kind(folder)) is not SunRgbd:
        return kind not in (None, Bag)
    # Any folder above SUN RGB-D's frames passes for that dataset, whatever else it holds.
    others = (each for each in _subfolders(folder) if _kind(each) is not SunRgbd)
    return not any(any(_search(each, {folder.resolve()})) for each in others)


def _kind(folder: Path) -> Kind | None:
    try:
        return kind_of(folder)
    except PermissionError:  # It is somewhere below, and the search will come to it.
        return None


def _subfolders(folder: Path) -> list[Path]:
    """All but the hidden ones, the file system's own and those of unfinished outputs."""
    shown = (each for each in folder.iterdir() if each.is_dir() and each.name[0] != ".")
    return _in_order([f for f in shown if f.name != "lost+found" and f.suffix != UNFINISHED])


def _is_split_recording(files: list[Path]) -> bool:
    """Recorders number the parts, and each begins where the one before ends."""
    if len(files) == 1:
        return True
    numbers = [re.search(r"_(\d+)\.[a-z][\w.]*$", file.name) for file in files]
    steps = [
        after and before and int(after[1]) - int(before[1]) for before, after in pairwise(numbers)
    ]
    return set(steps) == {1} and all(
        abs(start - last_end) <= SEAM and end > last_end
        for (_, last_end), (start, end) in pairwise(_spans(files))
    )


def _spans(files: list[Path]) -> Iterator[tuple[int, int]]:
    for file in files:
        try:
            with open_bag(file) as bag:
                yield bag.span
        except InputError:
            continue  # A power cut can leave the last part empty. That is reported when it is read.


def _in_order(paths: list[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: natural_order(str(path)))


def _printable(path: Path) -> str:
    """A file's name can hold bytes that are no text."""
    return os.fsencode(path).decode(errors="backslashreplace")
