"""The model file: a NumPy archive of plain arrays, with a format version and no pickle."""

from __future__ import annotations

import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import BinaryIO

import numpy as np

from hise_ros.errors import InputError
from hise_ros.runtime.sessions import GraphError

FORMAT_VERSION = 2
SHIPPED_MODEL = Path(__file__).resolve().parents[1] / "models" / "hise.npz"
MAX_BYTES = 256 * 2**20
# What zipfile, numpy and json raise for a broken archive, array or record.
DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RecursionError, TokenError),
    *(KeyError, ValueError, TypeError, AttributeError, OverflowError, MemoryError),
)


def write_model_file(file: BinaryIO, parts: Mapping[str, np.ndarray]) -> None:
    np.savez_compressed(file, format_version=np.array(FORMAT_VERSION), **parts)  # type: ignore[arg-type]


@contextmanager
def open_model_file(path: str | Path | None) -> Iterator[Mapping[str, np.ndarray]]:
    """The arrays of a model file, or of the shipped one, each unpacked when it is asked for.

    A part that the block finds missing or wrong is reported as the file's fault.
    """
    try:
        with zipfile.ZipFile(_file(path)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise InputError(f"it unpacks to more than {MAX_BYTES >> 20} MB")
        with np.load(_file(path), allow_pickle=False) as parts:
            if (version := int(parts["format_version"])) not in range(1, FORMAT_VERSION + 1):
                raise InputError(
                    f"it has format version {version}, and this hise_ros reads versions 1 to "
                    f"{FORMAT_VERSION}: upgrade hise_ros"
                )
            yield parts
    except (InputError, OSError) as error:
        raise model_error(path, getattr(error, "strerror", None) or str(error)) from error
    except DAMAGE as error:
        raise _damaged(path, error) from error


@contextmanager
def blaming_graphs(path: str | Path | None) -> Iterator[None]:
    """Report a graph that cannot be run as the model file's fault."""
    try:
        yield
    except GraphError as error:
        raise _damaged(path, error) from error


def model_error(path: str | Path | None, cause: str) -> InputError:
    return InputError(f"cannot load the model {_file(path)}: {cause}")


def _damaged(path: str | Path | None, error: Exception) -> InputError:
    return model_error(path, f"it is damaged or not a hise_ros model ({error})")


def _file(path: str | Path | None) -> Path:
    return Path(path).expanduser() if path else SHIPPED_MODEL
