"""SimCLR's random views, made for a whole batch at once on the training device."""

import math

import torch
from torch import Tensor
from torch.nn import functional

# SVL-Adapter's recipe, which has no blur.
CROP_AREA = (0.2, 1.0)
CROP_ASPECT = (3 / 4, 4 / 3)
JITTER_CHANCE = 0.8
JITTER_STRENGTH = 0.4  # brightness, contrast and saturation each vary by this share
HUE_TURNS = 0.1
GREY_CHANCE = 0.2

# In this colour space (NTSC), saturation scales the last two axes and hue rotates them.
RGB_TO_YIQ = torch.tensor([[0.299, 0.587, 0.114], [0.596, -0.274, -0.322], [0.211, -0.523, 0.312]])


def random_views(images: Tensor, size: int) -> Tensor:
    """One random view of each square image: (B, 3, H, H) to (B, 3, size, size), both in [0, 1].

    Draws from PyTorch's global CPU generator, so a seed gives the same views on every device.
    """
    return jitter_colours(zoom_and_flip(images, size))


def zoom_and_flip(images: Tensor, size: int) -> Tensor:
    """Resample a random rectangle of each image, mirrored half of the time."""
    count = len(images)
    area = _uniform(count, *CROP_AREA)
    aspect = _uniform(count, *map(math.log, CROP_ASPECT)).exp()
    width, height = (area * aspect).sqrt().clamp(max=1), (area / aspect).sqrt().clamp(max=1)
    maps = torch.zeros(count, 2, 3)
    maps[:, 0, 0] = torch.where(_chance(count, 0.5), -width, width)
    maps[:, 1, 1] = height
    maps[:, 0, 2] = (1 - width) * _uniform(count, -1, 1)
    maps[:, 1, 2] = (1 - height) * _uniform(count, -1, 1)
    grid = functional.affine_grid(maps.to(images), [count, 3, size, size], align_corners=False)
    return functional.grid_sample(images, grid, padding_mode="reflection", align_corners=False)


def jitter_colours(images: Tensor) -> Tensor:
    """Vary brightness, contrast, saturation and hue, and turn some images grey."""
    count = len(images)
    jittered = _chance(count, JITTER_CHANCE)
    brightness, contrast, saturation = (
        1 + jittered * _uniform(count, -JITTER_STRENGTH, JITTER_STRENGTH) for _ in range(3)
    )
    angle = jittered * 2 * math.pi * _uniform(count, -HUE_TURNS, HUE_TURNS)
    saturation = saturation * ~_chance(count, GREY_CHANCE)

    # All five changes are linear, so together they are one matrix and one offset an image.
    turn = torch.zeros(count, 3, 3)
    turn[:, 0, 0] = 1
    turn[:, 1, 1] = turn[:, 2, 2] = saturation * angle.cos()
    turn[:, 2, 1] = saturation * angle.sin()
    turn[:, 1, 2] = -turn[:, 2, 1]
    matrices = (brightness * contrast)[:, None, None] * (RGB_TO_YIQ.inverse() @ turn @ RGB_TO_YIQ)
    mean_grey = images.mean((2, 3)) @ RGB_TO_YIQ[0].to(images)
    offsets = (brightness * (1 - contrast)).to(images) * mean_grey
    pixels = torch.baddbmm(offsets[:, None, None], matrices.to(images), images.flatten(2))
    return pixels.clamp_(0, 1).view_as(images)


def _uniform(count: int, low: float, high: float) -> Tensor:
    return low + (high - low) * torch.rand(count)


def _chance(count: int, probability: float) -> Tensor:
    return torch.rand(count) < probability
