"""What the default head reads of SimCLR's ResNet."""

from typing import Any

import torch
from torch import Tensor, nn


class PooledStages(nn.Module):
    """The mean and the maximum of each channel, in the last stage but one.

    As a further view it serves as well as the last stage or better, and costs less.
    """

    def __init__(self, model: Any) -> None:
        super().__init__()
        del model.encoder.stages[-1]
        self.model = model

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        maps = self.model(pixel_values=pixels).last_hidden_state
        return {"simclr": torch.cat([maps.mean((2, 3)), maps.amax((2, 3))], dim=1)}
