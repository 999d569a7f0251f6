"""Smooth ECE (Błasiok and Nakkiran 2024), which has no bins to choose."""

from typing import Any

import numpy as np

from surefoot.metrics.outcomes import Outcomes, outcomes
from surefoot.scores import Scores

CELLS = 2048  # resolves bandwidths down to 0.001, which needs about 10⁸ rows to matter
HALVINGS = 20  # finds the bandwidth to 1e-6


def smooth_ece(scores: Scores | Outcomes, labels: Any = None) -> float:
    """The mean |residual| under a reflected Gaussian kernel whose bandwidth equals the result."""
    seen = outcomes(scores, labels)
    position = seen.confidence * CELLS
    left = np.minimum(position.astype(np.intp), CELLS - 1)
    residuals = seen.confidence - seen.correct
    grid = np.bincount(left, residuals, CELLS + 1)
    moved = np.bincount(left, residuals * (position - left), CELLS)
    grid[:-1] -= moved
    grid[1:] += moved
    # Reflection at 0 and 1 is a periodic convolution of the mirrored grid.
    grid[[0, -1]] *= 2
    spectrum = np.fft.rfft(np.concatenate([grid, grid[-2:0:-1]]))
    decay = -0.5 * (np.pi * np.arange(CELLS + 1)) ** 2

    low, high = 0.0, 1.0
    for _ in range(HALVINGS):
        bandwidth = (low + high) / 2
        smoothed = np.fft.irfft(spectrum * np.exp(np.maximum(decay * bandwidth**2, -100)))
        error = float(np.abs(smoothed).sum()) / (2 * len(seen))
        low, high = (bandwidth, high) if error > bandwidth else (low, bandwidth)
    return error
