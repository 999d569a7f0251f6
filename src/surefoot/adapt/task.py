"""What a head learns from."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from surefoot._utils.rows import unit

# Features by view name, each float32 of shape (images, width) and not normalised.
Views = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Task:
    """A few-shot problem on features.

    Attributes:
        classes: The C class names. A class may have no example.
        examples: Features of the n labelled images. n may be 0.
        labels: (n,) index into `classes`.
        groups: (n,) integers. Examples that share one never lie on both sides of a split.
        pool: Features of the unlabelled images. There may be none.
        text: (C, width) unit text embeddings, in the space of the view "embedding".
        logit_scale: What the checkpoint multiplies cosines by to give zero-shot logits.
        prior: (C,) expected class shares, if the user knows them.
    """

    classes: tuple[str, ...]
    examples: Views
    labels: np.ndarray
    groups: np.ndarray
    pool: Views
    text: np.ndarray
    logit_scale: float
    prior: np.ndarray | None = None


def zero_shot_logits(views: Views, text: np.ndarray, logit_scale: float) -> np.ndarray:
    """Scaled cosines between images and class names, of shape (images, classes)."""
    return unit(views["embedding"]) @ (np.float32(logit_scale) * text.astype(np.float32)).T


def is_mixed(taught: np.ndarray) -> bool:
    """Whether some classes have examples and some do not."""
    return bool(taught.any() and not taught.all())


def spread_over_classes(labels: np.ndarray) -> np.ndarray:
    """Positions in an order that gives each class its first example before any has a second."""
    by_class = np.argsort(labels, kind="stable")
    turn = np.arange(len(labels)) - np.searchsorted(labels[by_class], labels[by_class])
    return by_class[np.argsort(turn, kind="stable")]
