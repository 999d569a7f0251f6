"""Scores whose true calibration is known."""

import numpy as np
from scipy.special import softmax


def calibrated(rows=2000, classes=5, *, seed=0, spread=2.0):
    """Logits, and labels drawn from their softmax."""
    random = np.random.default_rng(seed)
    logits = spread * random.standard_normal((rows, classes))
    return logits, drawn_from(logits, seed)


def drawn_from(logits, seed=0):
    noise = np.random.default_rng([seed, 1]).gumbel(size=logits.shape)
    return (logits + noise).argmax(axis=1)


def overconfident(rows=2000, classes=5, *, seed=0):
    """Probabilities at half the right temperature, and labels."""
    logits, labels = calibrated(rows, classes, seed=seed)
    return softmax(2 * logits, axis=1), labels
