"""`transformers` models as modules that return their views by name."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn


class ClipViews(nn.Module):
    """SigLIP's or CLIP's mean token at some depths, and its embedding for a depth of None."""

    def __init__(self, model: Any, depths: Mapping[str, int | None]) -> None:
        super().__init__()
        self.vision, self.depths = model.vision_model, depths
        self.projection = getattr(model, "visual_projection", nn.Identity())
        layers = self.vision.encoder.layers
        del layers[max(depth or len(layers) for depth in depths.values()) :]

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        output = self.vision(pixel_values=pixels, output_hidden_states=True)
        return {
            view: output.hidden_states[depth].float().mean(1)
            if depth
            else self.projection(output.pooler_output)
            for view, depth in self.depths.items()
        }


class DinoViews(nn.Module):
    """DINOv2's mean normed token at some depths, and its class token for a depth of None."""

    def __init__(self, model: Any, depths: Mapping[str, int | None]) -> None:
        super().__init__()
        self.model, self.depths = model, depths

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        output = self.model(pixel_values=pixels, output_hidden_states=any(self.depths.values()))
        return {
            view: self.model.layernorm(output.hidden_states[depth]).float().mean(1)
            if depth
            else output.pooler_output
            for view, depth in self.depths.items()
        }


class ResNetViews(nn.Module):
    """A ResNet's pooled output."""

    def __init__(self, model: Any, weights: Mapping[str, np.ndarray]) -> None:
        super().__init__()
        if weights:
            model.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        self.model = model

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        return {"ssl": self.model(pixel_values=pixels).pooler_output.flatten(1)}
