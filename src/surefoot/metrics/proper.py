"""Accuracy and the proper scoring rules."""

from typing import Any

import numpy as np

from surefoot._utils.rows import pick, row_dots
from surefoot.metrics.outcomes import Outcomes, checked_labels, correctness
from surefoot.scores import MASKED, Scores

# The most that a given probability costs, as in scikit-learn, and the cost of a masked logit.
LOSS_AT_ZERO = -float(np.log(np.finfo(np.float64).eps))  # 36.04


def accuracy(scores: Scores | Outcomes, labels: Any = None) -> float:
    """The share of rows whose prediction is the label."""
    correct = correctness(scores, labels)
    return int(np.count_nonzero(correct)) / len(correct)


def nll(scores: Scores, labels: Any) -> float:
    """The mean negative log-likelihood, in nats."""
    return float(log_losses(scores, checked_labels(scores, labels)).mean())


def brier(scores: Scores, labels: Any) -> float:
    """The mean squared distance from the one-hot label, from 0 to 2 for any number of classes."""
    return float(squared_errors(scores, checked_labels(scores, labels)).mean())


def log_losses(scores: Scores, labels: np.ndarray) -> np.ndarray:
    """(N,) each row's term of `nll`."""
    losses = -scores.log_probability_of(labels)
    limit = LOSS_AT_ZERO if scores.kind == "probabilities" else -MASKED / 2
    losses[losses > limit] = LOSS_AT_ZERO
    return losses


def squared_errors(scores: Scores, labels: np.ndarray) -> np.ndarray:
    """(N,) each row's term of `brier`."""

    def errors(chunk: Scores, rows: slice) -> np.ndarray:
        block = chunk.new_probabilities()
        return row_dots(block, block) - 2 * pick(block, labels[rows]) + 1

    return np.concatenate(scores.map_chunks(errors), dtype=np.float64)
