"""The choices behind a training run. This module does not import PyTorch."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

from surefoot.errors import InputError, choose
from surefoot.train.pid import Gains

NETWORKS = ("small", "resnet18", "resnet34", "vgg16")
AUGMENTATIONS = ("crop-flip", "crop", "flip", "none")
SCHEDULES = ("cosine", "steps")
IMAGE_SIZES = (32, 1024)
# A small data set gets smaller batches, so that an epoch still has this many steps.
MIN_STEPS, MIN_BATCH = 16, 16

# Each optimiser's learning rate and weight decay: from scratch, and when fine-tuning.
OPTIMIZERS = {
    "sgd": ((0.1, 1e-4), (0.005, 1e-4)),
    "adam": ((1e-3, 1e-4), (1e-4, 0.0)),
    "adamw": ((1e-3, 0.05), (1e-4, 0.05)),
}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How to train. None stands for the default that suits the model and the optimiser.

    Attributes:
        model: One of `NETWORKS`, trained from scratch, or a checkpoint to fine-tune.
        loss: A name in `losses.LOSSES`. "pid" is gradient decay under Surefoot's controller, and
            "pid-published" under the rule of the authors' code.
        beta: β for "gradient-decay", or the first β under a controller.
        schedule: "cosine", or "steps": a tenth of the rate at half and at three quarters.
        image_size: The side that images are resized to.
        train_images: Train on at most this many images.
        gains, compensate, supply_decay: As for `PIDController`.
    """

    model: str = "small"
    loss: str = "pid"
    beta: float = 1.0
    optimizer: str | None = None
    learning_rate: float | None = None
    weight_decay: float | None = None
    epochs: int | None = None
    batch_size: int | None = None
    schedule: str = "cosine"
    augment: str = "crop-flip"
    image_size: int | None = None
    train_images: int | None = None
    gains: tuple[float, float, float] = Gains()
    compensate: bool = True
    supply_decay: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        choose(OPTIMIZERS, self.optimizer or "sgd", "optimiser")
        choose(dict.fromkeys(SCHEDULES), self.schedule, "schedule")
        choose(dict.fromkeys(AUGMENTATIONS), self.augment, "augmentation")
        if self.beta != 1 and self.loss not in ("pid", "pid-published", "gradient-decay"):
            raise InputError(f"The loss {self.loss} has no β. Use gradient-decay or pid.")
        ranges = {
            "learning_rate": (1e-12, 1e3),
            "weight_decay": (0, 1e3),
            "epochs": (1, math.inf),
            "batch_size": (2, math.inf),
            "image_size": IMAGE_SIZES,
            "train_images": (2, math.inf),
            "seed": (0, 2**32),
        }
        for name, (low, high) in ranges.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                span = f"at least {low}" if high == math.inf else f"from {low:g} to {high:g}"
                raise InputError(f"The {name.replace('_', ' ')} must be {span}, not {value}.")

    @property
    def fine_tunes(self) -> bool:
        return self.model not in NETWORKS

    def to_settings(self) -> dict[str, Any]:
        """The stored form, in checkpoints and models."""
        return {
            "model": self.model,
            "loss": self.loss,
            "beta": self.beta,
            "optimizer": self.optimizer,
            "learning_rate": self.learning_rate,
            "weight_decay": self.weight_decay,
            "epochs": self.epochs,
            "batch_size": self.batch_size,
            "schedule": self.schedule,
            "augment": self.augment,
            "image_size": self.image_size,
            "train_images": self.train_images,
            "gains": self.gains,
            "compensate": self.compensate,
            "supply_decay": self.supply_decay,
            "seed": self.seed,
        }

    def completed(self, images: int) -> Self:
        """With the defaults for so many training images. A checkpoint brings its image size."""
        optimizer = self.optimizer or ("adamw" if self.fine_tunes else "sgd")
        learning_rate, weight_decay = OPTIMIZERS[optimizer][self.fine_tunes]
        usual = 32 if self.fine_tunes else 100
        batch_size = self.batch_size or min(usual, max(MIN_BATCH, images // MIN_STEPS))
        if optimizer == "sgd" and batch_size < usual:
            learning_rate *= batch_size / usual
        defaults: dict[str, Any] = {
            "optimizer": optimizer,
            "learning_rate": learning_rate,
            "weight_decay": weight_decay,
            "epochs": 10 if self.fine_tunes else 30,
            "batch_size": batch_size,
        }
        return replace(self, **{k: v for k, v in defaults.items() if getattr(self, k) is None})
