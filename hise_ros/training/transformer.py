"""DINOv2-small (Oquab et al. 2024), the frozen encoder that gives `accurate` its context."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, interpolate

from hise_ros.training.architecture import published_weights
from hise_ros.training.export import halved, to_onnx
from hise_ros.training.quantising import quantised_transformer
from hise_ros.vision.detector import PATCH

REPOSITORY = "facebook/dinov2-small"
WIDTH, HEADS, BLOCKS = 384, 6, 12
# Early blocks know where borders are, and late ones what things are.
READ_AFTER = (4, 8, 12)
CONTEXT_CHANNELS = WIDTH * len(READ_AFTER)
# ImageNet's, in 8-bit levels.
MEAN, SPREAD = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)


def _linear(weight: Tensor, bias: Tensor, gain: Tensor | None = None) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], len(weight))
    gain = torch.ones_like(bias) if gain is None else gain
    layer.load_state_dict({"weight": weight * gain[:, None], "bias": bias * gain})
    return layer


def _standardised(tokens: Tensor) -> Tensor:
    return nn.functional.layer_norm(tokens, [WIDTH], torch.ones(WIDTH), torch.zeros(WIDTH), 1e-6)


class Block(nn.Module):
    """The norms' scales are moved into the layers after them, which suits 8-bit activations."""

    def __init__(self, weights: dict[str, Tensor], index: int) -> None:
        super().__init__()

        def part(name: str) -> tuple[Tensor, Tensor]:
            prefix = f"encoder.layer.{index}.{name}"
            return weights[f"{prefix}.weight"], weights[f"{prefix}.bias"]

        def after_norm(norm: str, name: str, gain: float = 1) -> nn.Linear:
            (scale, shift), (weight, bias) = part(norm), part(name)
            return _linear(gain * weight * scale, gain * (bias + weight @ shift))

        def scaled(name: str, scale: str) -> nn.Linear:
            return _linear(*part(name), weights[f"encoder.layer.{index}.{scale}.lambda1"])

        self.query = after_norm("norm1", "attention.attention.query", (WIDTH // HEADS) ** -0.5)
        self.key = after_norm("norm1", "attention.attention.key")
        self.value = after_norm("norm1", "attention.attention.value")
        self.mix = scaled("attention.output.dense", "layer_scale1")
        self.widen = after_norm("norm2", "mlp.fc1")
        self.narrow = scaled("mlp.fc2", "layer_scale2")

    def forward(self, tokens: Tensor) -> Tensor:
        plain = _standardised(tokens)
        query, key, value = (
            layer(plain).reshape(-1, HEADS, WIDTH // HEADS).transpose(0, 1)
            for layer in (self.query, self.key, self.value)
        )
        attended = (query @ key.transpose(1, 2)).softmax(dim=-1) @ value
        tokens = tokens + self.mix(attended.transpose(0, 1).reshape(1, -1, WIDTH))
        return tokens + self.narrow(gelu(self.widen(_standardised(tokens))))


class Transformer(nn.Module):
    """uint8 RGB patches (h, w, 14 * 14 * 3) to features (h * w, CONTEXT_CHANNELS)."""

    def __init__(self) -> None:
        super().__init__()
        weights = published_weights(REPOSITORY)
        kernel = weights["embeddings.patch_embeddings.projection.weight"].permute(0, 2, 3, 1)
        kernel = (kernel / torch.tensor(SPREAD)).flatten(1)
        shift = kernel @ torch.tensor(MEAN).repeat(PATCH * PATCH)
        self.embed = _linear(kernel, weights["embeddings.patch_embeddings.projection.bias"] - shift)
        places = weights["embeddings.position_embeddings"]
        self.first = nn.Parameter(weights["embeddings.cls_token"] + places[:, :1])
        side = round((places.shape[1] - 1) ** 0.5)
        self.places = nn.Parameter(places[0, 1:].T.reshape(1, WIDTH, side, side))
        self.blocks = nn.ModuleList(Block(weights, index) for index in range(BLOCKS))

    def forward(self, patches: Tensor) -> Tensor:
        places = interpolate(self.places, patches.shape[:2], mode="bilinear")
        tokens = self.embed(patches.float().flatten(0, 1)[None]) + places.flatten(2).transpose(1, 2)
        tokens, read = torch.cat([self.first, tokens], dim=1), []
        for number, block in enumerate(self.blocks, start=1):
            tokens = block(tokens)
            if number in READ_AFTER:
                read.append(_standardised(tokens)[0, 1:])
        return torch.cat(read, dim=1)


def context_encoder() -> bytes:
    """The transformer from the Hugging Face hub, as an 8-bit ONNX graph."""
    example = {"patches": torch.zeros(4, 4, PATCH * PATCH * 3, dtype=torch.uint8)}
    graph = to_onnx(Transformer(), example, {"patches": [0, 1]}, ["context"])
    return halved(quantised_transformer(graph))
