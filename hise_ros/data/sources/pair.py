"""One colour image, with its depth image and intrinsics given as options."""

from __future__ import annotations

from pathlib import Path

from hise_ros.data.sources.base import Dataset, Loaded
from hise_ros.data.sources.image_files import load_frame
from hise_ros.errors import InputError
from hise_ros.runtime.files import starts_with
from hise_ros.settings.camera import Placing, Reading

SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"BM", b"P5", b"P6", b"RIFF")


class Pair(Dataset):
    options = ("depth", "intrinsics", "depth_scale")

    @staticmethod
    def recognises(path: Path) -> bool:
        return starts_with(path, *SIGNATURES)

    def __init__(self, path: Path, options: Reading, placing: Placing) -> None:
        super().__init__(path, placing)
        if options.depth and not options.intrinsics:
            raise InputError("a depth image needs its intrinsics: fx, fy, cx and cy")
        self.names, self._facts = [path.stem], options
        self._depth = Path(options.depth).expanduser() if options.depth else None
        self.has_depth = bool(options.depth)

    def load(self, name: str) -> Loaded:
        return load_frame(self._path, self._depth, None, self._facts)
