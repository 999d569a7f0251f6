"""Accuracy and the proper scoring rules."""

from typing import Any

import numpy as np

from surefoot.scores import Scores

# What a label of probability 0 costs, as in scikit-learn: 36.04.
LOG_OF_ZERO = float(np.log(np.finfo(np.float64).eps))


def accuracy(scores: Scores, labels: Any) -> float:
    """The share of rows whose prediction is the label."""
    return float(np.mean(scores.predictions == scores.encode_labels(labels)))


def nll(scores: Scores, labels: Any) -> float:
    """The mean negative log-likelihood, in nats."""
    logs = scores.log_probability_of(scores.encode_labels(labels))
    return float(-np.where(np.isfinite(logs), logs, LOG_OF_ZERO).mean())
