"""Running a model's networks."""

from __future__ import annotations

from pathlib import Path

from hise_ros.runtime.model_file import blaming_model, read_model_file
from hise_ros.vision.cues import CueDetector


def load_detector(model: str | Path | None, threads: int, device: str = "cpu") -> CueDetector:
    """The cue network of a model file, or of the shipped one."""
    parts = read_model_file(model)
    with blaming_model(model):
        return CueDetector(parts["network"].tobytes(), threads)
