"""The cue network in torch: a MobileNetV4-Conv-Small encoder (Qin et al. 2024) and a decoder."""

from __future__ import annotations

import re
from collections.abc import Mapping
from itertools import zip_longest

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, interpolate, max_pool2d, pixel_shuffle
from torch.nn.utils.fusion import fuse_conv_bn_eval

from hise_ros.vision.cues import CUE_CHANNELS
from hise_ros.vision.grid import GEOMETRY_CHANNELS

ENCODER_REPOSITORY = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
# For each bottleneck: first depthwise kernel, middle depthwise kernel, hidden width.
SIXTEENTH_BLOCKS = ((5, 5, 192), (0, 3, 192), (0, 3, 192), (0, 3, 192), (0, 3, 192), (3, 0, 384))
DEEPEST_BLOCKS = ((3, 3, 576), (5, 5, 512), (0, 5, 512), (0, 5, 384), (0, 3, 512), (0, 3, 512))
# ImageNet's mean and deviation, in 8-bit levels, which the encoder was trained with.
COLOR_MEAN, COLOR_SPREAD = 114.0, 57.6
# 8-bit convolutions are three times faster on a multiple of four channels, so one is a dummy.
COLOR_CHANNELS = 4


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

    @torch.no_grad()
    def unfold(self, x: Tensor) -> None:
        """Take the normalisation out of the weights again, with no change to the output for `x`."""
        conv, output = self.conv, self.conv(x)
        self.bn = norm = nn.BatchNorm2d(conv.out_channels)
        norm.weight.copy_(output.std(dim=(0, 2, 3)))
        norm.bias.copy_(output.mean(dim=(0, 2, 3)))
        # Filters of one length learn at one pace.
        conv.weight /= conv.weight.square().sum(dim=(1, 2, 3), keepdim=True).sqrt() + 1e-8
        conv.bias = None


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


class Residual(nn.Sequential):
    """Two convolutions that start by adding nothing, so that a trained network can grow them."""

    def __init__(self, width: int) -> None:
        last = Layer(width, width, 3, active=False)
        nn.init.constant_(last.bn.weight, 0.01)
        super().__init__(Layer(width, width, 3), last)

    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class Rise(nn.Module):
    """One decoder step: double the size, add the encoder's features and mix."""

    def __init__(self, coarse: int, skipped: int, width: int, *mix: nn.Module) -> None:
        super().__init__()
        self.coarse = Layer(coarse, width, active=False)
        self.skipped = nn.Conv2d(skipped, width, 1)
        self.mix = nn.Sequential(*mix)

    def forward(self, coarse: Tensor, skipped: Tensor, extra: Tensor | None) -> Tensor:
        joined = self.skipped(skipped) + interpolate(self.coarse(coarse), scale_factor=2.0)
        return self.mix((joined if extra is None else joined + extra).relu_())


class Context(nn.Module):
    """A larger encoder's features, as additions to two decoder steps that start at zero."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.read = nn.Sequential(Layer(channels, 192), Layer(192, 192, 3))
        self.sixteenth, self.eighth = nn.Conv2d(192, 128, 1), nn.Conv2d(192, 4 * 64, 1)
        for parameter in (*self.sixteenth.parameters(), *self.eighth.parameters()):
            nn.init.zeros_(parameter)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        read = self.read(features.permute(0, 3, 1, 2))
        return self.sixteenth(read), pixel_shuffle(self.eighth(read), 2)


class CueNetwork(nn.Module):
    """uint8 colour (B, H, W, 4) and geometry (B, 8, H/2, W/2) to edge logits and cues.

    Edges are (B, 1, H/2, W/2). Cues are (B, 16, H/4, W/4), laid out as `vision.cues` says.
    With `context_channels` it also reads a larger encoder's features, (B, H/16, W/16, channels).
    """

    def __init__(self, context_channels: int = 0) -> None:
        super().__init__()
        self.context_channels = context_channels
        self.context = Context(context_channels) if context_channels else None
        self.stem = Layer(COLOR_CHANNELS, 32, 3, stride=2, active=False)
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
                Rise(128, 96, 128, Layer(128, 128, 3), Layer(128, 128, 3), Residual(128)),
                Rise(128, 64, 64, Layer(64, 64, 3), Layer(64, 64, 3), Residual(64)),
                Rise(64, 32, 48, Layer(48, 48, 3)),
                Rise(48, 32, 16, Layer(16, 16, 3)),
            ]
        )
        self.cues = nn.Conv2d(48, CUE_CHANNELS, 1)
        self.edges = nn.Conv2d(16, 1, 1)

    def forward(
        self, color: Tensor, geometry: Tensor, context: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        color = ((color.float() - COLOR_MEAN) * (1 / COLOR_SPREAD)).permute(0, 3, 1, 2)
        features = [(self.stem(color) + self.geometry(geometry)).relu_()]
        for stage in self.blocks:
            features.append(stage(features[-1]))
        decoded = [features.pop()]
        added = self.context(context) if self.context else ()
        for rise, extra in zip_longest(self.rises, added):
            decoded.append(rise(decoded[-1], features.pop(), extra))
        if decoded[-1].requires_grad:
            # A one-channel head hands back a planar gradient, which halves the training speed.
            decoded[-1].register_hook(lambda grad: grad.to(memory_format=torch.channels_last))
        return self.edges(decoded[-1]), self.cues(decoded[-2])

    @property
    def layers(self) -> list[Layer]:
        return [module for module in self.modules() if isinstance(module, Layer)]

    def fold(self) -> CueNetwork:
        """Drop batch normalisation, as in a model file."""
        for layer in self.layers:
            layer.fold()
        return self

    @torch.no_grad()
    def unfold(self, *inputs: Tensor) -> CueNetwork:
        """Bring batch normalisation back, which long training needs, fitted to these views."""
        hooks = [
            layer.register_forward_pre_hook(lambda each, given: each.unfold(*given))
            for layer in self.layers
            if isinstance(layer.bn, nn.Identity) and layer.conv.weight.requires_grad
        ]
        self.train()(*inputs)
        for hook in hooks:
            hook.remove()
        return self

    @torch.no_grad()
    def adopt(self, weights: Mapping[str, Tensor]) -> CueNetwork:
        """Take the weights that have a place here. Input channels that they lack start at zero."""
        for name, own in self.state_dict().items():
            if (given := weights.get(name)) is not None:
                own.zero_()[tuple(map(slice, given.shape))] = given
        return self


def published_weights(repository: str) -> dict[str, Tensor]:
    """A model's weights from the Hugging Face hub."""
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    return load_file(hf_hub_download(repository, "model.safetensors"))


def with_pretrained_encoder() -> CueNetwork:
    """A new network whose encoder has its ImageNet weights."""
    published = published_weights(ENCODER_REPOSITORY)
    renamed = {
        re.sub(r"^bn1", "stem.bn", name)
        .replace("conv_stem", "stem.conv")
        .replace(".bn1.", ".bn."): value
        for name, value in published.items()
    }
    return CueNetwork().adopt(renamed)
