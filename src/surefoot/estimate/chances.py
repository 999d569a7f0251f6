"""Each row's chance of being right, once an estimate has corrected the confidence."""

from collections.abc import Callable

import numpy as np

from surefoot._utils.rows import sigmoid
from surefoot.errors import InputError

EDGE = 1e-6  # keeps odds finite
BISECTIONS = 30
FLATTENING = 0.5  # the log-odds shrink by a factor of e for each 1 / FLATTENING that they must fall


def log_odds(chances: np.ndarray) -> np.ndarray:
    clipped = chances.clip(EDGE, 1 - EDGE)
    return np.log(clipped / (1 - clipped))


def chances_right(confidence: np.ndarray, accuracy: float) -> np.ndarray:
    """The confidences, with their odds multiplied alike so that their mean is `accuracy`."""
    odds = log_odds(confidence)[None]
    return sigmoid(shifted_to_means(odds, np.array([accuracy]), np.ones(len(confidence)))[0])


def chances_at(confidence: np.ndarray, accuracy: float) -> np.ndarray:
    """`chances_right`, but where `accuracy` is the lower, the surest rows lose the most.

    Errors that the confidence did not foresee are also ranked less well by it.
    """
    odds, mean, weights = log_odds(confidence)[None], np.array([accuracy]), np.ones(len(confidence))
    shift = (shifted_to_means(odds, mean, weights) - odds).min(initial=0)
    return sigmoid(shifted_to_means(odds * np.exp(FLATTENING * shift), mean, weights)[0])


def chances_by_class(confidence: np.ndarray, classes: np.ndarray, means: np.ndarray) -> np.ndarray:
    """`chances_right` within each class, whose accuracies are the (C,) `means`."""
    odds = log_odds(confidence)
    against, wanted = np.exp(-odds), means * np.bincount(classes, minlength=len(means))

    def shortfall(factors: np.ndarray) -> np.ndarray:
        return wanted - np.bincount(classes, 1 / (1 + against * factors[classes]), len(means))

    return sigmoid(odds + _bisect(shortfall, len(means))[classes])


def shifted_to_means(odds: np.ndarray, means: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Log-odds, with each row shifted so that its chances have that row's weighted mean."""
    against, wanted = np.exp(-odds), means * weights.sum()

    def shortfall(factors: np.ndarray) -> np.ndarray:
        return wanted - 1 / (1 + against * factors[:, None]) @ weights

    return odds + _bisect(shortfall, len(means))[:, None]


def _bisect(shortfall: Callable[[np.ndarray], np.ndarray], count: int) -> np.ndarray:
    """The shifts of log-odds at which `shortfall(exp(-shifts))` is 0."""
    shifts = np.zeros(count)
    for step in 15 * 0.5 ** np.arange(BISECTIONS):
        shifts += step * np.sign(shortfall(np.exp(-shifts)))
    return shifts


def check_target(target: float) -> None:
    """Refuse a target accuracy that is not a fraction."""
    if not 0 < target <= 1:
        raise InputError(f"The target accuracy is {target:g}. Give a fraction, such as 0.95.")


def rows_to_check(confidence: np.ndarray, chances: np.ndarray, target: float) -> np.ndarray:
    """A mask of the fewest least sure rows without which the rest's `chances` average `target`."""
    check_target(target)
    _, level_of, counts = np.unique(-confidence, return_inverse=True, return_counts=True)
    # Rows of equal confidence stand or fall together.
    enough = np.flatnonzero(np.bincount(level_of, chances).cumsum() >= target * counts.cumsum())
    return level_of > enough.max(initial=-1)
