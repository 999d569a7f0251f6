"""What the prompt tuners share: their inputs, their schedule and their result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from surefoot.train.prompts.encoders import ImageEncoder, TextEncoder

RANDOM_SPREAD = 0.02  # of tokens that start at random, as in every paper


@dataclass(frozen=True)
class Schedule:
    """How long and how hard to train.

    Attributes:
        batch: Examples in a step.
        rate: Adam's peak learning rate, in standard deviations of the checkpoint's word
            embeddings, so that it suits any checkpoint.
        classes: The most classes in a step, since each costs a pass through the text tower.
    """

    steps: int
    batch: int
    rate: float = 0.02
    classes: int = 16


@dataclass(frozen=True)
class Backbone:
    """The frozen checkpoint. It is not a module, so none of it enters a tuner's state."""

    text: TextEncoder
    load_image: Callable[[], ImageEncoder]
    logit_scale: float

    @cached_property
    def image(self) -> ImageEncoder:
        """Loaded only for the tuners that prompt it."""
        return self.load_image()


@dataclass(frozen=True)
class Batch:
    """The classes and examples of one step.

    Attributes:
        labels: Positions in `names`.
        images, text: The frozen unit embeddings of the examples and of `names`.
        pixels: The normalised examples, for a tuner that prompts the image tower.
    """

    names: Sequence[str]
    labels: Tensor
    images: Tensor
    text: Tensor
    pixels: Tensor | None = None


class Tuner(nn.Module):
    """Learned context before the class name, trained by cross-entropy. Each tuner varies this."""

    schedule: ClassVar[Schedule]
    reads_pixels: ClassVar[bool] = False
    # Templates whose embeddings join the user's in the mean that `Batch.text` holds.
    extra_templates: ClassVar[tuple[str, ...]] = ()

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone = backbone
        self.contexts = nn.Parameter(self.first_contexts())

    def first_contexts(self) -> Tensor:
        """The context before training, of shape (prompts, tokens, width): the template's words."""
        return self.backbone.text.opening()[None]

    def random_tokens(self, *shape: int) -> Tensor:
        """Random text tokens. They are drawn on the CPU, so a seed means the same everywhere."""
        return RANDOM_SPREAD * torch.randn(*shape, self.backbone.text.words.embedding_dim)

    def text(self, names: Sequence[str]) -> Tensor:
        """(names, width) tuned unit embeddings."""
        return self.backbone.text(names, self.contexts)[0]

    def logits(self, images: Tensor, text: Tensor) -> Tensor:
        """Scaled cosines of unit embeddings."""
        return self.backbone.logit_scale * images @ text.T

    def loss(self, batch: Batch) -> Tensor:
        """What training lowers."""
        logits = self.logits(batch.images, self.text(batch.names))
        return functional.cross_entropy(logits, batch.labels)

    def backward(self, batch: Batch) -> Tensor:
        """Set the parameters' gradients, and return the loss."""
        loss = self.loss(batch)
        loss.backward()
        return loss

    def after_step(self, progress: float) -> None:
        """Called after each update, with the share of the schedule that is done."""

    def finish(self) -> None:
        """Called once, after the last step."""

    def learned(self) -> dict[str, Tensor]:
        """The result, as `PromptedText` takes it, and under "visual" for `PromptedTower`."""
        return dict(self.named_parameters())
