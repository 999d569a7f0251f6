"""A `transformers` image model without its classifier, for fine-tuning."""

import json
from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModelForImageClassification

from surefoot.encode.checkpoint import Checkpoint
from surefoot.encode.preprocessing import Preprocessing
from surefoot.encode.pretrained import load_with
from surefoot.errors import InputError


class PretrainedBody(nn.Module):
    """Maps normalised images to the (N, width) features that the model's classifier would read."""

    def __init__(self, model: Any, preprocessing: Preprocessing) -> None:
        super().__init__()
        if not hasattr(model, "classifier"):
            raise InputError(f"{type(model).__name__} has no single classifier layer to replace.")
        model.classifier = nn.Flatten()
        self.model = model.eval()
        try:
            with torch.no_grad():
                self.width = self(torch.zeros(1, 3, *preprocessing.size)).shape[1]
        except (RuntimeError, ValueError) as error:
            raise InputError(
                f"{type(model).__name__} cannot take images of {preprocessing.size} pixels. "
                "Leave the image size out."
            ) from error

    @classmethod
    def load(cls, checkpoint: Checkpoint, preprocessing: Preprocessing) -> Self:
        """With the checkpoint's weights."""
        model, report = load_with(
            AutoModelForImageClassification,
            checkpoint,
            dtype=torch.float32,
            output_loading_info=True,
        )
        if missing := [key for key in report["missing_keys"] if not key.startswith("classifier")]:
            raise InputError(f"{checkpoint.name} lacks weights such as {min(missing)}.")
        return cls(model, preprocessing)

    @classmethod
    def from_configuration(cls, settings: dict[str, Any], preprocessing: Preprocessing) -> Self:
        """With random weights, from what `configuration` gave."""
        model = AutoModelForImageClassification.from_config(
            AutoConfig.for_model(**settings), dtype=torch.float32, trust_remote_code=False
        )
        return cls(model, preprocessing)

    @property
    def configuration(self) -> dict[str, Any]:
        """The architecture as JSON data, without the classes that it was first trained on."""
        settings = json.loads(self.model.config.to_json_string())
        return {k: v for k, v in settings.items() if k not in ("id2label", "label2id")}

    def forward(self, images: Tensor) -> Tensor:
        return self.model(pixel_values=images).logits
