"""An image classifier in PyTorch: how it is built, and run on pixels."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from surefoot.adapt.network_head import LOGITS_VIEW
from surefoot.encode.checkpoint import Checkpoint
from surefoot.encode.preprocessing import Preprocessing
from surefoot.encode.towers import IMAGENET
from surefoot.errors import InputError, choose
from surefoot.train.backbones import BACKBONES
from surefoot.train.losses import CosineHead
from surefoot.train.recipe import IMAGE_SIZES, NETWORKS, Recipe

PIXELS_PER_BATCH = 128 * 32 * 32  # when predicting; larger batches fall out of a CPU's cache


class Network(nn.Module):
    """A body that gives features, and a last layer that gives logits.

    Args:
        body: A member of `BACKBONES` or a `PretrainedBody`.
        architecture: What rebuilds the body: its name, or its `transformers` configuration.
        cosine: Whether the last layer is a `CosineHead`.
    """

    mean: Tensor
    std: Tensor

    def __init__(
        self,
        body: Any,
        architecture: str | dict[str, Any],
        preprocessing: Preprocessing,
        n_classes: int,
        *,
        cosine: bool,
    ) -> None:
        super().__init__()
        self.body, self.architecture, self.preprocessing = body, architecture, preprocessing
        self.cosine = cosine
        self.head = (CosineHead if cosine else nn.Linear)(body.width, n_classes)
        for name in ("mean", "std"):
            values = 255 * torch.tensor(getattr(preprocessing, name)).view(3, 1, 1)
            self.register_buffer(name, values, persistent=False)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload,unused-ignore]

    @classmethod
    def untrained(cls, recipe: Recipe, preprocessing: Preprocessing, n_classes: int) -> Self:
        """Where the recipe starts: random weights, or a checkpoint's under a new last layer."""
        cosine = recipe.loss == "cosface"
        if not recipe.fine_tunes:
            body = BACKBONES[recipe.model]()
            return cls(body, recipe.model, preprocessing, n_classes, cosine=cosine)
        from surefoot.train.pretrained_body import PretrainedBody

        pretrained = PretrainedBody.load(_checkpoint(recipe), preprocessing)
        return cls(pretrained, pretrained.configuration, preprocessing, n_classes, cosine=cosine)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Logits and features, from uint8 images of shape (N, 3, H, W)."""
        features = self.body(images.float().sub_(self.mean).div_(self.std))
        return self.head(features), features

    def batch(self, pixels: np.ndarray) -> Tensor:
        """The network's input, on its device, from uint8 pixels of shape (N, H, W, 3)."""
        return torch.from_numpy(pixels).to(self.mean.device).permute(0, 3, 1, 2)

    @torch.no_grad()
    def logits(self, pixels: np.ndarray, rows: np.ndarray) -> Tensor:
        """Float32 logits on the CPU for `pixels[rows]`. Leaves the network in evaluation mode."""
        self.eval()
        budget = PIXELS_PER_BATCH * (1 if self.mean.is_cpu else 16)
        size = max(1, budget // (pixels.shape[1] * pixels.shape[2]))
        batches = (pixels[rows[start : start + size]] for start in range(0, len(rows), size))
        return torch.cat([self(self.batch(batch))[0].float() for batch in batches]).cpu()

    @classmethod
    def restored(
        cls,
        architecture: str | dict[str, Any],
        preprocessing: Preprocessing,
        weights: Mapping[str, np.ndarray],
        *,
        cosine: bool,
    ) -> Self:
        """A trained network, on the CPU."""
        if isinstance(architecture, str):
            body: nn.Module = choose(BACKBONES, architecture, "network")()
        else:
            from surefoot.train.pretrained_body import PretrainedBody

            body = PretrainedBody.from_configuration(architecture, preprocessing)
        network = cls(body, architecture, preprocessing, len(weights["head.weight"]), cosine=cosine)
        try:
            network.load_state_dict({k: torch.tensor(v) for k, v in weights.items()})
        except RuntimeError as error:
            raise InputError("The model's weights do not fit its architecture.") from error
        return network.eval()


class LogitsView(nn.Module):
    """A network as a tower's module, which is given normalised images."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        # The cache holds float16, which is most exact near 0, where the likely classes now lie.
        return {LOGITS_VIEW: self.network.head(self.network.body(images)).float().log_softmax(1)}


def preprocessing_for(recipe: Recipe) -> Preprocessing:
    """A checkpoint's own preprocessing, or that of CIFAR's size; either at the recipe's size."""
    own = replace(IMAGENET, size=(IMAGE_SIZES[0],) * 2)
    if recipe.fine_tunes:
        from surefoot.encode.pretrained import load_preprocessing

        own = load_preprocessing(_checkpoint(recipe))
    side = recipe.image_size
    return own if side is None else replace(own, size=(side, side), resize_to=None)


def _checkpoint(recipe: Recipe) -> Checkpoint:
    try:
        return Checkpoint.resolve(recipe.model)
    except InputError as error:
        raise InputError(f"{error} To train from scratch: {', '.join(NETWORKS)}.") from error
