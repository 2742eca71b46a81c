"""The cue network in torch: a MobileNetV4-Conv-Small encoder (Qin et al. 2024) and a decoder."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, interpolate, max_pool2d
from torch.nn.utils.fusion import fuse_conv_bn_eval

from hise_ros.vision.cues import CUE_CHANNELS
from hise_ros.vision.grid import GEOMETRY_CHANNELS

ENCODER_REPOSITORY = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
# For each bottleneck: first depthwise kernel, middle depthwise kernel, hidden width.
SIXTEENTH_BLOCKS = ((5, 5, 192), (0, 3, 192), (0, 3, 192), (0, 3, 192), (0, 3, 192), (3, 0, 384))
DEEPEST_BLOCKS = ((3, 3, 576), (5, 5, 512), (0, 5, 512), (0, 5, 384), (0, 3, 512), (0, 3, 512))
# ImageNet's mean and deviation, in 8-bit levels, which the encoder was trained with.
COLOR_MEAN = (123.7, 116.3, 103.5)
COLOR_SPREAD = 57.6


class Layer(nn.Module):
    """Convolution, batch normalisation and, if `active`, ReLU."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int = 1,
        stride: int = 1,
        groups: int = 1,
        active: bool = True,
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(
            inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False
        )
        self.bn: nn.Module = nn.BatchNorm2d(outputs)
        self.active = active

    def forward(self, x: Tensor) -> Tensor:
        conv = self.conv
        if self.training and conv.groups > 1 and conv.stride[0] > 1:
            # The same result, but torch's strided depthwise backward pass is ten times slower.
            x = conv2d(x, conv.weight, conv.bias, 1, conv.padding, 1, conv.groups)
            x = self.bn(max_pool2d(x, 1, conv.stride))
        else:
            x = self.bn(conv(x))
        return x.relu_() if self.active else x

    def fold(self) -> None:
        """Move the normalisation into the convolution's weights."""
        if isinstance(self.bn, nn.BatchNorm2d):
            self.conv, self.bn = fuse_conv_bn_eval(self.conv.eval(), self.bn.eval()), nn.Identity()


class Bottleneck(nn.Sequential):
    """The universal inverted bottleneck. Its parts are named as in the published weights."""

    def __init__(
        self, inputs: int, outputs: int, first: int, middle: int, hidden: int, stride: int = 1
    ) -> None:
        super().__init__()
        self.residual = stride == 1
        if first:
            self.dw_start = Layer(inputs, inputs, first, groups=inputs, active=False)
        self.pw_exp = Layer(inputs, hidden)
        if middle:
            self.dw_mid = Layer(hidden, hidden, middle, stride, groups=hidden)
        self.pw_proj = Layer(hidden, outputs, active=False)

    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x) if self.residual else super().forward(x)


def _stage(inputs: int, outputs: int, blocks: tuple[tuple[int, int, int], ...]) -> nn.Sequential:
    rest = (Bottleneck(outputs, outputs, *block) for block in blocks[1:])
    return nn.Sequential(Bottleneck(inputs, outputs, *blocks[0], stride=2), *rest)


class Rise(nn.Module):
    """One decoder step: double the size, add the encoder's features and mix."""

    def __init__(self, coarse: int, skipped: int, width: int, *mix: nn.Module) -> None:
        super().__init__()
        self.coarse = Layer(coarse, width, active=False)
        self.skipped = nn.Conv2d(skipped, width, 1)
        self.mix = nn.Sequential(*mix)

    def forward(self, coarse: Tensor, skipped: Tensor) -> Tensor:
        joined = self.skipped(skipped) + interpolate(self.coarse(coarse), scale_factor=2.0)
        return self.mix(joined.relu_())


class CueNetwork(nn.Module):
    """uint8 colour (B, H, W, 3) and geometry (B, 6, H/2, W/2) to edge logits and cues.

    Edges are (B, 1, H/2, W/2). Cues are (B, 16, H/4, W/4), laid out as `vision.cues` says.
    """

    color_mean: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("color_mean", torch.tensor(COLOR_MEAN).view(1, 3, 1, 1))
        self.stem = Layer(3, 32, 3, stride=2, active=False)
        self.geometry = nn.Conv2d(GEOMETRY_CHANNELS, 32, 3, padding=1, bias=False)
        self.blocks = nn.ModuleList(
            [
                nn.Sequential(Layer(32, 32, 3, stride=2), Layer(32, 32)),
                nn.Sequential(Layer(32, 96, 3, stride=2), Layer(96, 64)),
                _stage(64, 96, SIXTEENTH_BLOCKS),
                _stage(96, 128, DEEPEST_BLOCKS),
            ]
        )
        self.rises = nn.ModuleList(
            [
                Rise(128, 96, 128, Layer(128, 128, 3), Layer(128, 128, 3)),
                Rise(128, 64, 64, Layer(64, 64, 3), Layer(64, 64, 3)),
                Rise(64, 32, 48, Layer(48, 48, 3)),
                Rise(48, 32, 16, Layer(16, 16, 3)),
            ]
        )
        self.cues = nn.Conv2d(48, CUE_CHANNELS, 1)
        self.edges = nn.Conv2d(16, 1, 1)

    def forward(self, color: Tensor, geometry: Tensor) -> tuple[Tensor, Tensor]:
        color = (color.permute(0, 3, 1, 2).float() - self.color_mean) * (1 / COLOR_SPREAD)
        features = [(self.stem(color) + self.geometry(geometry)).relu_()]
        for stage in self.blocks:
            features.append(stage(features[-1]))
        decoded = [features.pop()]
        for rise in self.rises:
            decoded.append(rise(decoded[-1], features.pop()))
        if decoded[-1].requires_grad:
            # A one-channel head hands back a planar gradient, which halves the training speed.
            decoded[-1].register_hook(lambda grad: grad.to(memory_format=torch.channels_last))
        return self.edges(decoded[-1]), self.cues(decoded[-2])

    def fold(self) -> CueNetwork:
        """Drop batch normalisation, as in a model file."""
        for layer in [module for module in self.modules() if isinstance(module, Layer)]:
            layer.fold()
        return self


def with_pretrained_encoder() -> CueNetwork:
    """A new network whose encoder has its ImageNet weights, from the Hugging Face hub."""
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    published = load_file(hf_hub_download(ENCODER_REPOSITORY, "model.safetensors"))
    network = CueNetwork()
    weights = network.state_dict()
    for name, value in published.items():
        name = name.replace("conv_stem", "stem.conv").replace(".bn1.", ".bn.")
        name = name.replace("bn1.", "stem.bn.")
        if name in weights:
            weights[name] = value
    network.load_state_dict(weights)
    return network
