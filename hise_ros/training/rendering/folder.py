"""Writing rendered frames as a frame folder."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import yaml
from tqdm import tqdm

from hise_ros.settings.rendering import Rendering
from hise_ros.training.rendering.catalogue import make_scene, rota
from hise_ros.training.rendering.chance import Dice
from hise_ros.training.rendering.scene import CLASSES
from hise_ros.training.rendering.studio import Studio, View, camera_for

VIEWS = 2
_SENSOR_SHARES = {"structured_light": 35, "active_stereo": 45, "time_of_flight": 20}
_JPEG_QUALITY = 92


def render_folder(
    out: Path, settings: Rendering, kinds: Sequence[str], photos: Sequence[Path]
) -> None:
    size, order = (512, 384), rota(kinds)
    for name in ("color", "depth", "instances", "classes"):
        (out / name).mkdir(parents=True, exist_ok=True)
    (out / "classes.txt").write_text("\n".join(CLASSES) + "\n")
    matrix = {"rows": 3, "cols": 3, "data": camera_for(size).matrix.ravel().tolist()}
    calibration = {"image_width": size[0], "image_height": size[1], "camera_matrix": matrix}
    (out / "camera.yaml").write_text(yaml.safe_dump(calibration, default_flow_style=None))
    for first in tqdm(range(0, settings.frames, VIEWS), disable=None):
        numbers = range(first, min(first + VIEWS, settings.frames))
        if not (frames := [k for k in numbers if not (out / f"color/{k:06}.jpg").exists()]):
            continue
        number = first // VIEWS
        scene = make_scene(order[number % len(order)], settings.seed, number, photos)
        with Studio(scene, size, number) as studio:
            for k in frames:
                dice = Dice(settings.seed, number, k)
                _write(out, f"{k:06}", studio.random_view(dice, dice.weighted(_SENSOR_SHARES)))


def _write(out: Path, name: str, view: View) -> None:
    assert view.frame.depth is not None
    classes = np.zeros(max(view.truth.class_names) + 1, np.uint8)
    for instance, class_name in view.truth.class_names.items():
        classes[instance] = CLASSES.index(class_name) + 1
    millimetres = np.rint(view.frame.depth * 1000).astype(np.uint16)
    cv2.imwrite(str(out / f"depth/{name}.png"), millimetres)
    cv2.imwrite(str(out / f"instances/{name}.png"), view.truth.instances)
    cv2.imwrite(str(out / f"classes/{name}.png"), classes.take(view.truth.instances))
    # A frame exists once its colour image does.
    quality = cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY
    draft = out / f"color/.{name}.jpg"
    cv2.imencode(".jpg", view.frame.color[..., ::-1], quality)[1].tofile(draft)
    draft.replace(out / f"color/{name}.jpg")
