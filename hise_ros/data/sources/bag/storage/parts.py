"""Which files make up a bag, and in what format each is."""

from __future__ import annotations

import shutil
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path, PurePath

import yaml

from hise_ros.data.sources.bag.storage import mcap, ros1, sqlite
from hise_ros.data.sources.bag.storage.base import CUT_SHORT, DamageError, Storage
from hise_ros.data.sources.bag.storage.chunked import zstd
from hise_ros.runtime.files import natural_order, read_text, starts_with

METADATA = "metadata.yaml"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
SUFFIXES = (".bag", ".bag.active", ".db3", ".mcap", ".db3.zstd", ".mcap.zstd")
FORMATS = {mcap.MAGIC: mcap.Mcap, ros1.MAGIC: ros1.Ros1Bag, sqlite.MAGIC: sqlite.open_sqlite}


def is_storage(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES) and not path.is_dir()


def storage_files(folder: Path) -> list[Path]:
    """A compressed file counts only once the recorder has removed its original."""
    files = {each for each in folder.iterdir() if is_storage(each) and each.name[0] != "."}
    files -= {each.with_name(each.name + ".zstd") for each in files}
    return sorted(files, key=lambda each: natural_order(each.name))


def parts_of(path: Path) -> tuple[list[Path], str]:
    """A bag's files, and what is amiss with its list of them."""
    if not path.is_dir():
        return [path], ""
    files = storage_files(path)
    if not (path / METADATA).exists():
        # The other formats show by themselves whether they were closed.
        is_unclosed = any(each.suffix == ".db3" for each in files)
        return files, f"it has no {METADATA}, so it was never closed" * is_unclosed
    with suppress(ValueError, yaml.YAMLError, RecursionError, KeyError, TypeError):
        listed = yaml.safe_load(read_text(path / METADATA))["rosbag2_bagfile_information"]
        return [path / PurePath(name).name for name in listed["relative_file_paths"]], ""
    return files, f"its {METADATA} is damaged"


def open_storage(path: Path) -> Storage:
    for magic, open_format in FORMATS.items():
        if starts_with(path, magic):
            return open_format(path)
    if starts_with(path, ZSTD_MAGIC) and path.suffix == ".zstd":
        return _open_compressed(path)
    if not path.exists():
        raise DamageError("is missing")
    raise DamageError("does not start as a bag does" if path.stat().st_size else "is empty")


def _open_compressed(path: Path) -> Storage:
    """Nothing can be looked up in a file that is compressed as a whole, so a copy is unpacked."""
    folder = tempfile.TemporaryDirectory(prefix="hise-")
    copy, damage = Path(folder.name, "unpacked"), ""
    with zstd.open(path) as packed, copy.open("wb") as unpacked:
        try:
            shutil.copyfileobj(packed, unpacked)
        except (EOFError, zstd.ZstdError):
            damage = CUT_SHORT
    storage = open_storage(copy)
    storage.damage = storage.damage or damage
    weakref.finalize(storage, folder.cleanup)
    return storage
