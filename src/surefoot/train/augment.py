"""Augmentation of a whole batch at once, on whichever device holds it."""

import torch
from torch import Tensor
from torch.nn import functional


def crop_and_flip(images: Tensor, *, padding: int, flip: bool = True) -> Tensor:
    """Shift each image by up to `padding` pixels, filling with zeros, and mirror half of them.

    Takes (N, C, H, W) of any dtype, and returns the same in channels-last layout. Draws from
    PyTorch's global CPU generator, so a seed gives the same crops on every device.
    """
    count, channels, height, width = images.shape
    top, left = torch.randint(2 * padding + 1, (2, count, 1)).to(images.device)
    rows = top + torch.arange(height, device=images.device)
    columns = left + torch.arange(width, device=images.device)
    if flip:
        mirrored = (torch.rand(count, 1) < 0.5).to(images.device)
        columns = torch.where(mirrored, columns.flip(1), columns)
    padded = functional.pad(images.permute(0, 2, 3, 1), (0, 0, *[padding] * 4))
    rows += torch.arange(count, device=images.device)[:, None] * padded.shape[1]
    sources = rows[:, :, None] * padded.shape[2] + columns[:, None, :]
    pixels = padded.reshape(-1, channels).index_select(0, sources.flatten())
    return pixels.view(count, height, width, channels).permute(0, 3, 1, 2)
