"""The settings of a SimCLR run. This module does not import PyTorch."""

from dataclasses import dataclass

from surefoot.errors import InputError

RESNET_CHECKPOINT = "microsoft/resnet-18"


@dataclass(frozen=True)
class Schedule:
    """How long and how hard to train. The default suits a laptop's CPU.

    Attributes:
        steps: Optimiser steps, so the time does not grow with the number of images.
        batch: Images a step, each seen in two views.
        image_size: The side of the square to which images are resized, in training and in use.
        learning_rate: AdamW's peak, after a linear warm-up and before a cosine decay.
        temperature: Of the contrastive loss.
    """

    steps: int = 1000
    batch: int = 64
    image_size: int = 128
    learning_rate: float = 3e-4
    temperature: float = 0.5
    seed: int = 0

    def __post_init__(self) -> None:
        # A batch needs a negative, and a ResNet shrinks its input 32 times.
        for name, least in (("steps", 1), ("batch", 2), ("image_size", 32)):
            if getattr(self, name) < least:
                raise InputError(f"SimCLR's {name} must be at least {least}.")
        if not (self.learning_rate > 0 and self.temperature > 0):
            raise InputError("SimCLR's learning_rate and temperature must be positive.")

    @property
    def view_size(self) -> int:
        """The mean crop spans 3/4 of a side, so views of this size show things at full scale."""
        return self.image_size * 3 // 4
