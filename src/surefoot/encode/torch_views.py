"""`transformers` models as modules that return their views by name."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from surefoot.encode.towers import layer_depths, layers_needed


class LanguageViews(nn.Module):
    """SigLIP's or CLIP's image embedding, and the mean token at three depths, or some of those."""

    def __init__(self, model: Any, views: Sequence[str]) -> None:
        super().__init__()
        self.vision, self.views = model.vision_model, views
        self.projection = getattr(model, "visual_projection", nn.Identity())
        layers = self.vision.encoder.layers
        self.depths = layer_depths(len(layers))
        del layers[layers_needed(len(layers), views) :]

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        output = self.vision(pixel_values=pixels, output_hidden_states=True)
        return {
            view: output.hidden_states[self.depths[view]].float().mean(1)
            if view in self.depths
            else self.projection(output.pooler_output)
            for view in self.views
        }


class DinoViews(nn.Module):
    """DINOv2's class token."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        return {"ssl": self.model(pixel_values=pixels).pooler_output}


class ResNetViews(nn.Module):
    """A ResNet's pooled output."""

    def __init__(self, model: Any, weights: Mapping[str, np.ndarray]) -> None:
        super().__init__()
        if weights:
            model.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        self.model = model

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        return {"ssl": self.model(pixel_values=pixels).pooler_output.flatten(1)}
