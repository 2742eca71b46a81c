"""Everything that HISE learns, and how it maps to the arrays of a model file."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from hise_ros.hise.features import FEATURES
from hise_ros.hise.recipe import Recipe
from hise_ros.hise.texture import SIFT_LENGTH, TEXTON_FILTERS, WORDS, Codebooks
from hise_ros.hise.tree import MergeTree
from hise_ros.runtime.model_file import blaming_model, read_model_file

CALIBRATION_KNOTS = 24
# Far above any trained value, and low enough that no merge cost overflows.
MAX_WEIGHT = 1e9


@dataclass(frozen=True, eq=False)
class Preset:
    """ranker: an ONNX graph, or empty. calibration: (2, knots), from merit to expected IoU."""

    recipe: Recipe
    tree: MergeTree
    ranker: bytes
    calibration: np.ndarray


@dataclass(frozen=True, eq=False)
class Model:
    """The cue network, as ONNX, and the codebooks serve all presets."""

    network: bytes
    codebooks: Codebooks
    presets: Mapping[str, Preset]

    def to_parts(self) -> dict[str, np.ndarray]:
        parts = {"network": np.frombuffer(self.network, np.uint8), **self.codebooks._asdict()}
        recipes = {name: asdict(preset.recipe) for name, preset in self.presets.items()}
        parts["recipes"] = np.array(json.dumps(recipes))
        for name, preset in self.presets.items():
            parts[f"{name}.tree"] = preset.tree.weights
            parts[f"{name}.ranker"] = np.frombuffer(preset.ranker, np.uint8)
            parts[f"{name}.calibration"] = preset.calibration
        return parts

    @classmethod
    def from_parts(cls, parts: Mapping[str, np.ndarray]) -> Model:
        def checked(name: str, *shape: int) -> np.ndarray:
            # The kernels check no bounds, so no array of another shape may reach them.
            if parts[name].shape != shape or not (np.abs(parts[name]) < MAX_WEIGHT).all():
                raise ValueError(f"{name} should be {shape} numbers within ±{MAX_WEIGHT:g}")
            return np.ascontiguousarray(parts[name], np.float32)

        presets = {}
        for name, fields in json.loads(str(parts["recipes"])).items():
            recipe = Recipe(**{**fields, "degrees": tuple(fields["degrees"])})
            weights = checked(f"{name}.tree", np.cumprod(recipe.degrees).sum(), len(FEATURES) + 1)
            calibration = checked(f"{name}.calibration", 2, CALIBRATION_KNOTS)
            scores = calibration[1]
            if (np.diff(calibration) < 0).any() or scores[0] < 0 or scores[-1] > 1:
                raise ValueError(f"{name}.calibration should rise, with scores from 0 to 1")
            presets[name] = Preset(
                recipe,
                MergeTree(recipe.degrees, recipe.pace, weights),
                parts[f"{name}.ranker"].tobytes(),
                calibration,
            )
        codebooks = checked("textons", WORDS, TEXTON_FILTERS), checked("sift", WORDS, SIFT_LENGTH)
        return cls(parts["network"].tobytes(), Codebooks(*codebooks), presets)

    @classmethod
    def load(cls, path: str | Path | None = None) -> Model:
        """Read a model file, or the shipped one."""
        parts = read_model_file(path)
        with blaming_model(path):
            return cls.from_parts(parts)
