"""Calibration errors over bins of confidence."""

from typing import Any

import numpy as np

from surefoot.scores import Scores


def ece(scores: Scores, labels: Any, bins: int = 15) -> float:
    """Top-label expected calibration error over equal-width bins."""
    correct = scores.predictions == scores.encode_labels(labels)
    index = np.minimum((scores.confidence * bins).astype(np.intp), bins - 1)
    return float(np.abs(np.bincount(index, scores.confidence - correct)).sum() / len(scores))
