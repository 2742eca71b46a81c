"""Everything that HISE learns, and how it maps to the arrays of a model file."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from hise_ros.errors import InputError
from hise_ros.hise.features import FEATURES
from hise_ros.hise.recipe import Recipe
from hise_ros.hise.texture import SIFT_LENGTH, TEXTON_FILTERS, WORDS, Codebooks
from hise_ros.hise.tree import MergeTree
from hise_ros.runtime.model_file import open_model_file
from hise_ros.vision.detector import Networks

CALIBRATION_KNOTS = 24
FORMAT_1_FEATURES = 23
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
    """The networks and the codebooks serve all presets."""

    networks: Networks
    codebooks: Codebooks
    presets: Mapping[str, Preset]

    def to_parts(self) -> dict[str, np.ndarray]:
        graphs = {name: graph for name, graph in self.networks._asdict().items() if graph}
        parts = {name: np.frombuffer(graph, np.uint8) for name, graph in graphs.items()}
        parts |= self.codebooks._asdict()
        recipes = {name: asdict(preset.recipe) for name, preset in self.presets.items()}
        parts["recipes"] = np.array(json.dumps(recipes))
        for name, preset in self.presets.items():
            parts[f"{name}.tree"] = preset.tree.weights
            parts[f"{name}.ranker"] = np.frombuffer(preset.ranker, np.uint8)
            parts[f"{name}.calibration"] = preset.calibration
        return parts

    @classmethod
    def from_parts(cls, parts: Mapping[str, np.ndarray], only: str = "") -> Model:
        """With `only`, what that preset does not need is left out."""

        def checked(name: str, *shape: int) -> np.ndarray:
            # The kernels check no bounds, so no array of another shape may reach them.
            if parts[name].shape != shape or not (np.abs(parts[name]) < MAX_WEIGHT).all():
                raise ValueError(f"{name} should be {shape} numbers within ±{MAX_WEIGHT:g}")
            return np.ascontiguousarray(parts[name], np.float32)

        presets = {}
        known = FORMAT_1_FEATURES if parts.get("format_version") == 1 else len(FEATURES)
        for name, fields in json.loads(str(parts["recipes"])).items():
            recipe = Recipe(**{**fields, "degrees": tuple(fields["degrees"])})
            weights = checked(f"{name}.tree", np.cumprod(recipe.degrees).sum(), known + 1)
            # Features that came later get no weight. The bias stays last.
            weights = np.insert(weights, [known] * (len(FEATURES) - known), 0, axis=1)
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
        if only and only not in presets:
            raise InputError(f"it has no preset {only!r}, only {', '.join(presets)}")
        presets = {only: presets[only]} if only else presets
        with_context = any(preset.recipe.context_pixels for preset in presets.values())
        return cls(Networks.from_parts(parts, with_context), Codebooks(*codebooks), presets)

    @classmethod
    def load(cls, path: str | Path | None = None, only: str = "") -> Model:
        """Read a model file, or the shipped one."""
        with open_model_file(path) as parts:
            return cls.from_parts(parts, only)
