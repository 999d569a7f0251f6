"""Histogram binning (Zadrozny and Elkan 2001)."""

import numpy as np

from surefoot._utils.rows import normalise
from surefoot.calibrate.base import ChunkCalibrator, supported
from surefoot.metrics.bins import check_bins, class_totals, past_first_bin
from surefoot.scores import Scores


class Histogram(ChunkCalibrator):
    """Replace each class's probability with how often it was right in that bin, then normalise.

    Attributes:
        rates_: (C, bins). An empty bin keeps its midpoint.
    """

    name = "histogram"
    stored = ("bins", "rates_")
    rates_: np.ndarray

    def __init__(self, *, bins: int = 10) -> None:
        check_bins(bins)
        self.bins = int(bins)

    def _fit(self, scores: Scores, labels: np.ndarray) -> None:
        totals = class_totals(scores, labels, self.bins)
        midpoints = (np.arange(self.bins) + 0.5) / self.bins
        rates = np.where(totals.rows > 0, totals.mean(totals.correct), midpoints)
        self.rates_ = supported(rates, len(scores), scores.n_classes)

    def _probabilities(self, chunk: Scores) -> np.ndarray:
        block = chunk.new_probabilities()
        cells, index = past_first_bin(block, self.bins)
        block[:] = self.rates_[:, 0].astype(block.dtype)
        block.ravel("A")[cells] = self.rates_.take(index)
        return normalise(block)
