"""Rendering many frames. Each depends on the settings and its own number alone."""

from __future__ import annotations

import multiprocessing
import signal
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import cv2
from tqdm import tqdm

from hise_ros.settings.method import usable_cores
from hise_ros.settings.rendering import SCENE_SHARES, SENSOR_SHARES, Rendering
from hise_ros.training.rendering.catalogue import make_scene, rota
from hise_ros.training.rendering.chance import Dice
from hise_ros.training.rendering.folder import RenderedFolder, boxes_json, record_of
from hise_ros.training.rendering.parts import OwnPart, mesh_files, photo_files, read_part
from hise_ros.training.rendering.studio import Studio
from hise_ros.training.rendering.viewpoints import camera_path

_VIEWS = 2  # Of each scene, unless it is filmed along a path.
_FRAMES_PER_JOB = 40  # Fewer do not repay starting a process.


@dataclass(frozen=True)
class _Production:
    folder: RenderedFolder
    settings: Rendering
    order: list[str]
    photos: Sequence[Path]
    parts: Sequence[OwnPart]

    def scene_of(self, frame: int) -> int:
        return frame // (self.settings.path or _VIEWS)

    def render(self, frames: list[int]) -> int:
        """Frames of one scene."""
        settings, number = self.settings, self.scene_of(frames[0])
        kind = self.order[number % len(self.order)]
        scene = make_scene(kind, settings.seed, number, self.photos, self.parts)
        poses = camera_path(scene, settings.path, settings.seed + number)
        boxes = boxes_json(scene) if poses else None
        with Studio(scene, settings.shape, number) as studio:
            for frame in frames:
                dice = Dice(settings.seed, number, 0 if poses else frame)
                drawn = dice.weighted(SENSOR_SHARES)
                sensor = settings.sensor or drawn
                if poses:
                    view = studio.view(poses[frame % len(poses)], sensor, frame)
                else:
                    view = studio.random_view(dice, sensor)
                self.folder.write(frame, view, boxes)
        return len(frames)


def render_folder(
    out: Path,
    settings: Rendering,
    kinds: Sequence[str] = (),
    textures: Path | None = None,
    meshes: Path | None = None,
    overwrite: bool = False,
) -> int:
    """Render the frames that the folder lacks, and return how many those were."""
    order = rota(kinds or list(SCENE_SHARES))
    photos, files = photo_files(textures) if textures else [], mesh_files(meshes) if meshes else []
    parts = [read_part(path, settings.mesh_unit) for path in files]
    folder = RenderedFolder(out)
    folder.prepare(record_of(settings, order, textures, files), overwrite)
    production = _Production(folder, settings, order, photos, parts)
    wanted = range(settings.first, settings.first + settings.frames)
    missing = [frame for frame in wanted if not folder.has(frame)]
    tasks = [
        frames[start : start + _FRAMES_PER_JOB]
        for frames in (list(group) for _, group in groupby(missing, production.scene_of))
        for start in range(0, len(frames), _FRAMES_PER_JOB)
    ]
    jobs = settings.jobs or min(usable_cores(), len(missing) // _FRAMES_PER_JOB)
    done = _in_processes(production, tasks, jobs) if jobs > 1 else map(production.render, tasks)
    with tqdm(total=len(missing), unit="frame", disable=None) as progress:
        for count in done:
            progress.update(count)
    return len(missing)


_in_this_worker: _Production


def _start_worker(production: _Production) -> None:
    global _in_this_worker
    _in_this_worker = production
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends the work.
    cv2.setNumThreads(1)


def _work(frames: list[int]) -> int:
    return _in_this_worker.render(frames)


def _in_processes(production: _Production, tasks: list[list[int]], jobs: int) -> Iterator[int]:
    fresh = multiprocessing.get_context("spawn")  # An OpenGL context does not survive a fork.
    pool = ProcessPoolExecutor(jobs, fresh, _start_worker, (production,))
    try:
        yield from pool.map(_work, tasks)
    finally:
        pool.shutdown(cancel_futures=True)
