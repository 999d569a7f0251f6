"""What calibrated scores and an accuracy estimate imply for each row and each class."""

from dataclasses import dataclass

import numpy as np

from surefoot.errors import InputError
from surefoot.estimate.result import Estimate
from surefoot.scores import Scores

_EDGE = 1e-6  # keeps odds finite
_BISECTIONS = 30


@dataclass(frozen=True)
class ClassOutlook:
    """One class, estimated without labels.

    Attributes:
        predicted: How many rows were given this class.
        estimated_count: How many truly belong to it.
        precision: The share of its predictions that are right; None if there are none.
        recall: The share of its true rows that were found; None if it seems to have none.
    """

    name: str
    predicted: int
    estimated_count: float
    precision: float | None
    recall: float | None


def chances_right(confidence: np.ndarray, accuracy: float) -> np.ndarray:
    """The confidences, with their odds multiplied alike so that their mean is `accuracy`."""
    clipped = confidence.clip(_EDGE, 1 - _EDGE)
    odds_against = (1 - clipped) / clipped
    low, high = -30.0, 30.0
    for _ in range(_BISECTIONS):
        shift = (low + high) / 2
        chances = 1 / (1 + odds_against * np.exp(-shift))
        low, high = (shift, high) if chances.mean() < accuracy else (low, shift)
    return chances


def shares_if_wrong(scores: Scores) -> np.ndarray:
    """(N, C) the chance of each class, given that the prediction is wrong."""
    others = scores.shifted_logits()
    others[np.arange(len(scores)), scores.predictions] = -np.inf
    others = np.exp(others - others.max(axis=1, keepdims=True))
    return others / others.sum(axis=1, keepdims=True)


def class_outlooks(scores: Scores, accuracy: float) -> list[ClassOutlook]:
    """Each class's share of the expected confusion matrix whose accuracy is `accuracy`."""
    chances = chances_right(scores.confidence, accuracy)

    def missed(chunk: Scores, rows: slice) -> np.ndarray:
        return (1 - chances[rows]) @ shares_if_wrong(chunk)

    predicted = np.bincount(scores.predictions, minlength=scores.n_classes)
    found = np.bincount(scores.predictions, chances, scores.n_classes)
    counts = found + np.sum(scores.map_chunks(missed), axis=0)
    return [
        ClassOutlook(
            name, n, count, right / n if n else None, right / count if n or count >= 0.5 else None
        )
        for name, n, count, right in zip(
            scores.classes, predicted.tolist(), counts.tolist(), found.tolist(), strict=True
        )
    ]


def check_target(target: float) -> None:
    """Refuse a target accuracy that is not a fraction."""
    if not 0 < target <= 1:
        raise InputError(f"The target accuracy is {target:g}. Give a fraction, such as 0.95.")


def safe_rows_to_check(confidence: np.ndarray, accuracy: Estimate, target: float) -> np.ndarray:
    """`rows_to_check` between the estimate and its lower end, as missing the target costs more."""
    return rows_to_check(confidence, (accuracy.value + accuracy.low) / 2, target)


def rows_to_check(confidence: np.ndarray, accuracy: float, target: float) -> np.ndarray:
    """A mask of the fewest least-sure rows without which the rest are expected to meet `target`."""
    check_target(target)
    _, level_of, counts = np.unique(-confidence, return_inverse=True, return_counts=True)
    right = np.bincount(level_of, chances_right(confidence, accuracy))
    # The running mean only falls, and rows of equal confidence stand or fall together.
    return (np.cumsum(right) < target * np.cumsum(counts))[level_of]
