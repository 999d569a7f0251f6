"""Networks for small images, trained from scratch. Each maps (N, 3, H, W) to (N, width)."""

from collections.abc import Callable, Sequence
from functools import partial

from torch import Tensor, nn
from torch.nn import functional


class Backbone(nn.Sequential):
    """Layers that end in `width` features."""

    def __init__(self, layers: Sequence[nn.Module], width: int) -> None:
        super().__init__(*layers)
        self.width = width


class _Grid(nn.Module):
    """The means over a `side` × `side` grid, as one row for each image."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self.size = (side, side)

    def forward(self, x: Tensor) -> Tensor:
        if x.shape[2:] != self.size:
            x = functional.adaptive_avg_pool2d(x, self.size)
        return x.permute(0, 2, 3, 1).flatten(1)  # no copy, in channels-last layout


class _Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            *_convolution(inputs, outputs, stride=stride),
            nn.ReLU(inplace=True),
            *_convolution(outputs, outputs),
        )
        projection = _convolution(inputs, outputs, size=1, stride=stride) if stride > 1 else []
        self.shortcut = nn.Sequential(*projection)

    def forward(self, x: Tensor) -> Tensor:
        return (self.body(x) + self.shortcut(x)).relu_()


def _convolution(inputs: int, outputs: int, *, size: int = 3, stride: int = 1) -> list[nn.Module]:
    padding = (size - 1) // 2
    return [nn.Conv2d(inputs, outputs, size, stride, padding, bias=False), nn.BatchNorm2d(outputs)]


def resnet(depths: Sequence[int]) -> Backbone:
    """A ResNet with the CIFAR stem: one 3 × 3 convolution and no pooling."""
    width = 64
    layers = [*_convolution(3, width), nn.ReLU(inplace=True)]
    for stage, depth in enumerate(depths):
        for block in range(depth):
            stride = 2 if stage and not block else 1
            layers.append(_Residual(width, width * stride, stride))
            width *= stride
    return Backbone([*layers, _Grid(1)], width)


def vgg16() -> Backbone:
    """The 13 convolutions of VGG-16, with batch normalisation."""
    layers: list[nn.Module] = []
    width = 3
    for outputs, depth in ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3)):
        for _ in range(depth):
            layers += [*_convolution(width, outputs), nn.ReLU(inplace=True)]
            width = outputs
        layers.append(nn.MaxPool2d(2, ceil_mode=True))
    return Backbone([*layers, _Grid(1)], width)


def small() -> Backbone:
    """Three convolutions that each halve the image, and a dense layer: what a CPU can afford."""
    layers: list[nn.Module] = []
    width = 3
    for outputs, size in ((32, 4), (64, 3), (128, 3)):
        layers += [*_convolution(width, outputs, size=size, stride=2), nn.ReLU(inplace=True)]
        width = outputs
    dense = [nn.Linear(width * 4 * 4, 256, bias=False), nn.BatchNorm1d(256), nn.ReLU(inplace=True)]
    return Backbone([*layers, _Grid(4), *dense], 256)


BACKBONES: dict[str, Callable[[], Backbone]] = {
    "small": small,
    "resnet18": partial(resnet, (2, 2, 2, 2)),
    "resnet34": partial(resnet, (3, 4, 6, 3)),
    "vgg16": vgg16,
}
