"""The tuners that put prompts into several layers of both towers."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from surefoot.train.prompts import losses
from surefoot.train.prompts.tuner import RANDOM_SPREAD, Backbone, Batch, Schedule, Tuner

DEPTH = 9  # layers that get prompts, or all of a shallower tower


class DeepTuner(Tuner):
    """Context in the first layer, `deep` text prompts in the next ones, and visual prompts."""

    # Each example costs a pass through the image tower.
    schedule = Schedule(steps=40, batch=5)
    reads_pixels = True
    tokens: int

    def __init__(self, backbone: Backbone) -> None:
        super().__init__(backbone)
        self.depth = min(DEPTH, len(backbone.text.layers.layers), len(backbone.image.layers.layers))
        # Deep prompts overwrite context, and must not reach the class name.
        count = min(self.tokens, self.contexts.shape[1])
        self.deep = nn.Parameter(self.random_tokens(self.depth - 1, count))

    def visual_prompts(self) -> Tensor:
        """(depth, tokens, width) for the image tower."""
        raise NotImplementedError

    def text(self, names: Sequence[str]) -> Tensor:
        return self.backbone.text(names, self.contexts, deep=self.deep)[0]

    def images(self, batch: Batch) -> Tensor:
        """The examples' tuned unit embeddings."""
        return functional.normalize(self.backbone.image(batch.pixels, self.visual_prompts()))

    def learned(self) -> dict[str, Tensor]:
        return {"contexts": self.contexts, "deep": self.deep, "visual": self.visual_prompts()}


class Maple(DeepTuner):
    """Visual prompts that are linear maps of the text prompts (Khattak et al. 2023)."""

    tokens = 2

    def __init__(self, backbone: Backbone) -> None:
        super().__init__(backbone)
        widths = self.contexts.shape[-1], backbone.image.width
        self.maps = nn.ModuleList(nn.Linear(*widths) for _ in range(self.depth))

    def first_contexts(self) -> Tensor:
        return self.random_tokens(1, self.tokens)

    def visual_prompts(self) -> Tensor:
        text = torch.cat([self.contexts, self.deep])
        return torch.stack([to_image(row) for to_image, row in zip(self.maps, text, strict=True)])

    def loss(self, batch: Batch) -> Tensor:
        logits = self.logits(self.images(batch), self.text(batch.names))
        return functional.cross_entropy(logits, batch.labels)


class PromptSrc(DeepTuner):
    """Independent prompts, held to the frozen model and averaged (Khattak et al. 2023)."""

    tokens = 4
    extra_templates = (
        "a close view of a {}.",
        "a distant view of a {}.",
        "a dim picture of a {}.",
        "a sharp picture of the {}.",
        "an image that shows a {}.",
        "an example of {}.",
        "this is a {}.",
    )
    TEXT_WEIGHT, IMAGE_WEIGHT = 25, 10
    AVERAGE_AT = AVERAGE_SPREAD = 30 / 50  # the authors' 30 epochs, of 50
    weighted_sum: Tensor
    total_weight: Tensor

    def __init__(self, backbone: Backbone) -> None:
        super().__init__(backbone)
        shape = self.depth, self.tokens, backbone.image.width
        self.visual = nn.Parameter(RANDOM_SPREAD * torch.randn(shape))
        self.register_buffer("weighted_sum", torch.zeros(sum(map(torch.numel, self.parameters()))))
        self.register_buffer("total_weight", torch.zeros(()))

    def visual_prompts(self) -> Tensor:
        return self.visual

    def loss(self, batch: Batch) -> Tensor:
        images, text = self.images(batch), self.text(batch.names)
        logits = self.logits(images, text)
        return (
            functional.cross_entropy(logits, batch.labels)
            + self.TEXT_WEIGHT * functional.l1_loss(text, batch.text)
            + self.IMAGE_WEIGHT * functional.l1_loss(images, batch.images)
            + losses.divergence(logits, self.logits(batch.images, batch.text))
        )

    def after_step(self, progress: float) -> None:
        weight = math.exp(-(((progress - self.AVERAGE_AT) / self.AVERAGE_SPREAD) ** 2) / 2)
        self.weighted_sum += weight * nn.utils.parameters_to_vector(self.parameters()).detach()
        self.total_weight += weight

    def finish(self) -> None:
        nn.utils.vector_to_parameters(self.weighted_sum / self.total_weight, self.parameters())
