"""One colour image, with its depth image and intrinsics given as options."""

from __future__ import annotations

from pathlib import Path

from hise_ros.camera.pixels import read_color, read_depth
from hise_ros.data.sources.base import Dataset, Loaded
from hise_ros.errors import InputError
from hise_ros.runtime.files import reading, starts_with
from hise_ros.settings.camera import Reading
from hise_ros.vision.frame import Camera, Frame

SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"BM", b"P5", b"P6", b"RIFF")


class Pair(Dataset):
    options = ("depth", "intrinsics")

    @staticmethod
    def recognises(path: Path) -> bool:
        return starts_with(path, *SIGNATURES)

    def __init__(self, path: Path, options: Reading) -> None:
        if options.depth and not options.intrinsics:
            raise InputError("a depth image needs its intrinsics: fx, fy, cx and cy")
        self.names, self._color, self._depth = [path.stem], path, options.depth
        self.has_depth = bool(options.depth)
        self._camera = Camera(*options.intrinsics[:4]) if options.intrinsics else None  # type: ignore[arg-type]

    def load(self, name: str) -> Loaded:
        color = read_color(self._color)
        depth = read_depth(Path(self._depth).expanduser()) if self._depth else None
        with reading(Path(self._depth)):
            return Frame(color, depth, self._camera), None
