"""Where compiled kernels are kept.

numba notices a change to a kernel's own file only, though it compiles in the functions and
constants of other files. So each module's folder is named after all that it imports.
"""

from __future__ import annotations

import ast
import hashlib
import os
import shutil
import tempfile
from contextlib import suppress
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

import numba

FOLDER_NAME = "hise_kernels"
# The package needs about 30. The rest serve other installations, and going back to a branch.
MOST_FOLDERS = 120


@cache
def cache_folder(module: str, file: Path) -> Path | None:
    """A writable folder for a module's kernels, if there is one."""
    root = file.parents[module.count(".") + (file.stem == "__init__")]
    try:
        name = f"{module}-{_digest(root, file)}"
    except OSError:  # Installed without its sources.
        return None
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    beside_package = root / module.partition(".")[0] / "__pycache__"
    for home in filter(None, (numba.config.CACHE_DIR, beside_package, user_cache)):
        with suppress(OSError):
            return _claim(Path(home, FOLDER_NAME, name))
    return None


def _claim(folder: Path) -> Path:
    is_new = not folder.is_dir()
    folder.mkdir(parents=True, exist_ok=True)
    # This fails where it cannot be written, and marks it as used where it can.
    tempfile.TemporaryFile(dir=folder).close()
    os.utime(folder)
    if is_new:
        with suppress(FileNotFoundError):  # Another process is clearing up too.
            for stale in sorted(folder.parent.iterdir(), key=os.path.getmtime)[:-MOST_FOLDERS]:
                shutil.rmtree(stale, ignore_errors=True)
    return folder


def _digest(root: Path, file: Path) -> str:
    reached, pending = set(), [file]
    while pending:
        if (path := pending.pop()) not in reached:
            reached.add(path)
            pending += _imported_files(root, path)
    # numba's own key leaves out its bounds checks.
    digest = hashlib.sha256(f"{root} {numba.config.BOUNDSCHECK}".encode())
    for path in sorted(reached):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


@cache
def _imported_files(root: Path, file: Path) -> list[Path]:
    """The files of its own package that a file imports as it loads."""
    package, names = file.parent.relative_to(root).parts, []
    for node in ast.parse(file.read_bytes()).body:
        if isinstance(node, ast.Import):
            names += [each.name for each in node.names]
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), ".".join(package))
            names += [f"{source}.{each.name}" for each in node.names]
    files = []
    for parts in (name.split(".") for name in names):
        if tuple(parts[:1]) == package[:1]:
            path = root.joinpath(*parts)  # A module, or a name in one.
            options = (
                path.with_suffix(".py"),
                path / "__init__.py",
                path.parent.with_suffix(".py"),
            )
            files.append(next(filter(Path.is_file, options), path.parent / "__init__.py"))
    return files
