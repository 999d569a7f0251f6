"""What a training run reports. The terminal, JSON and the plot all render these."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from surefoot import metrics
from surefoot.io.images.folders import Skipped
from surefoot.scores import Scores
from surefoot.train.recipe import Recipe


@dataclass(frozen=True)
class Epoch:
    """β at an epoch's end, its mean training loss, and what validation showed during it."""

    beta: float | None
    loss: float
    accuracy: float
    confidence: float
    ece: float


@dataclass(frozen=True)
class Quality:
    """A finished network on labelled images. Errors are top-label, over 15 bins."""

    images: int
    accuracy: float
    confidence: float
    ece: float
    mce: float
    ada_ece: float

    @classmethod
    def of(cls, scores: Scores, labels: np.ndarray) -> Self:
        return cls(
            len(scores),
            metrics.accuracy(scores, labels),
            float(scores.confidence.mean()),
            metrics.ece(scores, labels),
            metrics.mce(scores, labels),
            metrics.ece(scores, labels, binning="mass"),
        )


@dataclass(frozen=True)
class TrainingSummary:
    """A finished run.

    Attributes:
        validation: On the images that were held out of `train/`, which the controller saw.
        test: On `test/`, which nothing saw. None without that folder.
        conflicts: The paths of each picture that is filed under several classes.
    """

    recipe: Recipe
    classes: tuple[str, ...]
    train_images: int
    history: list[Epoch]
    validation: Quality
    test: Quality | None
    skipped: list[Skipped]
    conflicts: list[list[str]]
