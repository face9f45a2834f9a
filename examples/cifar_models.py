"""ResNet-18 and VGG-13 for ten classes. `width` is that of the first layer."""

import torch
from torch import nn


def _convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> list[nn.Module]:
    return [
        nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False),
        nn.BatchNorm2d(outputs),
    ]


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.body = nn.Sequential(
            *_convolution(inputs, outputs, 3, stride), nn.ReLU(), *_convolution(outputs, outputs)
        )
        self.shortcut = nn.Sequential(
            *_convolution(inputs, outputs, 1, stride) if stride > 1 else []
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.relu(self.body(x) + self.shortcut(x))


def _classifier(features: int) -> list[nn.Module]:
    return [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(features, 10)]


def resnet18(width: int = 64, small_images: bool = True) -> nn.Module:
    """Without `small_images`, it starts as for ImageNet, by shrinking the image four times."""
    stem = [*_convolution(3, width), nn.ReLU()]
    if not small_images:
        stem = [*_convolution(3, width, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    widths = [width * factor for factor in (1, 1, 1, 2, 2, 4, 4, 8, 8)]
    return nn.Sequential(*stem, *map(_Block, widths, widths[1:]), *_classifier(widths[-1]))


def vgg13(width: int = 64) -> nn.Module:
    layers: list[nn.Module] = []
    inputs = 3
    for outputs in (width * factor for factor in (1, 2, 4, 8, 8)):
        layers += [
            *_convolution(inputs, outputs),
            nn.ReLU(),
            *_convolution(outputs, outputs),
            nn.ReLU(),
            nn.MaxPool2d(2),
        ]
        inputs = outputs
    return nn.Sequential(*layers, *_classifier(inputs))
