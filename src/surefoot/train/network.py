"""An image classifier with its preprocessing and class names, and its stored form."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from surefoot.encode.preprocessing import Preprocessing
from surefoot.errors import InputError, choose
from surefoot.part import Part
from surefoot.scores import Scores
from surefoot.train.backbones import BACKBONES
from surefoot.train.losses import CosineHead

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
        classes: Sequence[str],
        preprocessing: Preprocessing,
        *,
        cosine: bool = False,
    ) -> None:
        super().__init__()
        self.body, self.architecture = body, architecture
        self.classes, self.preprocessing = tuple(classes), preprocessing
        self.head = (CosineHead if cosine else nn.Linear)(body.width, len(classes))
        for name in ("mean", "std"):
            values = 255 * torch.tensor(getattr(preprocessing, name)).view(3, 1, 1)
            self.register_buffer(name, values, persistent=False)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def features(self, images: Tensor) -> Tensor:
        """(N, width) from uint8 images of shape (N, 3, H, W)."""
        return self.body(images.float().sub_(self.mean).div_(self.std))

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.features(images))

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
        return torch.cat([self(self.batch(batch)).float() for batch in batches]).cpu()

    def scores(self, pixels: np.ndarray, rows: np.ndarray | None = None) -> Scores:
        """Scores for uint8 pixels of shape (N, H, W, 3), or for some rows of them."""
        rows = np.arange(len(pixels)) if rows is None else rows
        return Scores.from_logits(self.logits(pixels, rows).numpy(), self.classes)


@dataclass(frozen=True)
class TrainedNetwork:
    """What `surefoot train` saves.

    Attributes:
        network: The PyTorch module.
        reference: Its scores on the validation images, for estimating accuracy.
        reference_labels: Their labels, as indices into `classes`.
    """

    network: Network
    reference: Scores
    reference_labels: np.ndarray

    @property
    def classes(self) -> tuple[str, ...]:
        return self.network.classes

    @property
    def preprocessing(self) -> Preprocessing:
        return self.network.preprocessing

    def predict(self, images: Sequence[Image.Image]) -> Scores:
        """Scores for one or more decoded RGB images."""
        return self.network.scores(np.stack([self.preprocessing.pixels(i) for i in images]))

    def to_part(self) -> Part:
        settings = {
            "architecture": self.network.architecture,
            "classes": list(self.classes),
            "preprocessing": asdict(self.preprocessing),
            "cosine": isinstance(self.network.head, CosineHead),
        }
        weights = {name: value.cpu().numpy() for name, value in self.network.state_dict().items()}
        reference = {"logits": self.reference.logits, "labels": self.reference_labels}
        parts = {"reference": Part("reference", arrays=reference)}
        return Part("network", json.loads(json.dumps(settings)), weights, parts)

    @classmethod
    def from_part(cls, part: Part) -> Self:
        """Rebuild on the CPU. A fine-tuned network does not need its original checkpoint."""
        settings, reference = part.settings, part.parts["reference"].arrays
        architecture = settings["architecture"]
        preprocessing = Preprocessing.from_settings(settings["preprocessing"])
        if isinstance(architecture, str):
            body: nn.Module = choose(BACKBONES, architecture, "network")()
        else:
            from surefoot.train.pretrained_body import PretrainedBody

            body = PretrainedBody.from_configuration(architecture, preprocessing)
        network = Network(
            body, architecture, settings["classes"], preprocessing, cosine=settings["cosine"]
        )
        try:
            network.load_state_dict({k: torch.tensor(v) for k, v in part.arrays.items()})
        except RuntimeError as error:
            raise InputError("The model's weights do not fit its architecture.") from error
        scores = Scores.from_logits(reference["logits"], network.classes)
        return cls(network.eval(), scores, reference["labels"])
