"""The model file: a NumPy archive of plain arrays, with a format version and no pickle."""

from __future__ import annotations

import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from hise_ros.errors import InputError

FORMAT_VERSION = 1
SHIPPED_MODEL = Path(__file__).resolve().parents[1] / "models" / "hise.npz"
MAX_BYTES = 256 * 2**20


def write_model_file(file: BinaryIO, parts: Mapping[str, np.ndarray]) -> None:
    np.savez_compressed(file, format_version=np.array(FORMAT_VERSION), **parts)  # type: ignore[arg-type]


def read_model_file(path: str | Path | None) -> dict[str, np.ndarray]:
    """The arrays in a model file, or in the shipped one if there is no path."""
    with blaming_model(path) as file:
        with zipfile.ZipFile(file) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise InputError(f"it unpacks to more than {MAX_BYTES >> 20} MB")
        with np.load(file, allow_pickle=False) as stored:
            parts = dict(stored)
        if parts["format_version"] != FORMAT_VERSION:
            raise InputError(
                f"it has format version {parts['format_version']}, and this hise_ros reads "
                f"version {FORMAT_VERSION}: upgrade hise_ros"
            )
    return parts


@contextmanager
def blaming_model(path: str | Path | None) -> Iterator[Path]:
    """Report whatever goes wrong in the block, such as a missing part, as the model's fault."""
    file = Path(path).expanduser() if path else SHIPPED_MODEL
    try:
        yield file
    except (InputError, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot load the model {file}: {cause}") from error
    except Exception as error:  # zipfile, zlib, numpy and onnxruntime share no narrower base.
        raise InputError(
            f"cannot load the model {file}: it is damaged or not a hise_ros model ({error})"
        ) from error
