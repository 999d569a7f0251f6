"""`transformers` models as modules that return their views by name."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from surefoot.encode.towers import layer_depths


def _mean_tokens(states: Sequence[Tensor]) -> dict[str, Tensor]:
    depths = layer_depths(len(states) - 1)
    return {view: states[depth].float().mean(1) for view, depth in depths.items()}


class LanguageViews(nn.Module):
    """SigLIP's or CLIP's image embedding, and the mean token at three depths."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.vision = model.vision_model
        self.projection = getattr(model, "visual_projection", nn.Identity())

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        output = self.vision(pixel_values=pixels, output_hidden_states=True)
        embedding = self.projection(output.pooler_output)
        return {"embedding": embedding, **_mean_tokens(output.hidden_states)}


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
