"""Rendered frames as a frame folder, which an interrupted run can carry on with."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import cv2
import numpy as np
import yaml

from hise_ros.camera.pixels import write_image
from hise_ros.camera.units import MILLIMETRES_PER_METRE, SATURATED
from hise_ros.errors import InputError
from hise_ros.runtime.files import read_text, reading
from hise_ros.settings.rendering import Rendering
from hise_ros.training.rendering.physics import rests_on
from hise_ros.training.rendering.scene import CLASSES, Scene
from hise_ros.training.rendering.studio import View, camera_for

RECORD = "rendering.json"
_SUBFOLDERS = ("color", "depth", "instances", "classes", "poses", "boxes")
_OWN_FILE = re.compile(r"\.?\d{6,}\.(jpg|png|txt|json)")
_JPEG_QUALITY = 92


def record_of(
    settings: Rendering, order: list[str], textures: Path | None, meshes: Sequence[Path]
) -> dict:
    """All that the frames depend on."""
    record = asdict(settings) | {"size": list(settings.shape), "scenes": sorted(set(order))}
    for name in ("frames", "first", "jobs"):
        del record[name]
    digests = [hashlib.sha256(path.read_bytes()).hexdigest()[:16] for path in meshes]
    return record | {"textures": textures and textures.resolve().name, "meshes": digests}


class RenderedFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def prepare(self, record: dict, overwrite: bool) -> None:
        """Keep frames that were made in the same way. Never mix two ways, or touch other files."""
        if (self.path / RECORD).exists():
            text = read_text(self.path / RECORD)
            with reading(self.path / RECORD, TypeError):
                former = dict(json.loads(text))
            changed = [name for name in record if former.get(name) != record[name]]
            if overwrite:
                for file in list(self._own_files()):
                    file.unlink()
            elif changed:
                raise InputError(
                    f"{self.path} was rendered with other settings ({', '.join(changed)}): "
                    "choose another path, or pass --overwrite"
                )
        elif self.path.exists() and any(self.path.iterdir()):
            raise InputError(f"{self.path} holds files that were not rendered: choose another path")
        self.path.mkdir(parents=True, exist_ok=True)
        (self.path / RECORD).write_text(json.dumps(record))
        (self.path / "classes.txt").write_text("\n".join(CLASSES) + "\n")
        width, height = record["size"]
        numbers = camera_for((width, height)).matrix.ravel().tolist()
        matrix = {"rows": 3, "cols": 3, "data": numbers}
        calibration = {"image_width": width, "image_height": height, "camera_matrix": matrix}
        (self.path / "camera.yaml").write_text(yaml.safe_dump(calibration, default_flow_style=None))

    def has(self, number: int) -> bool:
        return (self.path / f"color/{number:06}.jpg").exists()

    def write(self, number: int, view: View, boxes: str | None) -> None:
        """The colour image comes last and whole, since a frame exists once that does."""
        assert view.frame.depth is not None
        classes = np.zeros(max(view.truth.class_names) + 1, np.uint8)
        for instance, class_name in view.truth.class_names.items():
            classes[instance] = CLASSES.index(class_name) + 1
        millimetres = np.rint(np.minimum(view.frame.depth * MILLIMETRES_PER_METRE, SATURATED))
        write_image(self._file("depth", number, ".png"), millimetres.astype(np.uint16))
        write_image(self._file("instances", number, ".png"), view.truth.instances)
        write_image(self._file("classes", number, ".png"), classes.take(view.truth.instances))
        if boxes is not None:
            np.savetxt(self._file("poses", number, ".txt"), view.pose, "%.9f")
            self._file("boxes", number, ".json").write_text(boxes)
        colour = self._file("color", number, ".jpg")
        draft, quality = (
            colour.with_name("." + colour.name),
            (cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY),
        )
        draft.write_bytes(cv2.imencode(".jpg", view.frame.color[..., ::-1], quality)[1].tobytes())
        draft.replace(colour)

    def _file(self, subfolder: str, number: int, suffix: str) -> Path:
        (self.path / subfolder).mkdir(exist_ok=True)
        return self.path / subfolder / f"{number:06}{suffix}"

    def _own_files(self) -> Iterator[Path]:
        for name in _SUBFOLDERS:
            yield from (f for f in (self.path / name).glob("*") if _OWN_FILE.fullmatch(f.name))


def boxes_json(scene: Scene) -> str:
    """Every item's true box in the world, and what bears it."""
    bearers = rests_on(scene)
    rows = [
        {"id": item.id, "class": item.class_name, "rests_on": sorted(bearers[item.id])}
        | {name: getattr(item, name).round(6).tolist() for name in ("centre", "size", "rotation")}
        for item in scene.items.values()
    ]
    return json.dumps(rows)
