"""Calibration errors over bins of confidence."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from surefoot.metrics.bins import Binning, Totals, class_totals, mass_edges, top_label_totals
from surefoot.metrics.outcomes import Outcomes, checked_labels, outcomes
from surefoot.scores import Scores


@dataclass(frozen=True)
class ReliabilityBin:
    """One non-empty bin [low, high) of a reliability diagram."""

    low: float
    high: float
    rows: int
    confidence: float
    accuracy: float


def ece(
    scores: Scores | Outcomes, labels: Any = None, bins: int = 15, *, binning: Binning = "width"
) -> float:
    """Top-label expected calibration error, over bins of equal "width" or equal "mass".

    >>> round(ece(Scores.from_probabilities([[0.95, 0.05], [1, 0]]), [0, 1], bins=10), 3)
    0.475
    """
    return float(ece_of(top_label_totals(outcomes(scores, labels), bins, binning)))


def debiased_ece(
    scores: Scores | Outcomes, labels: Any = None, bins: int = 15, *, binning: Binning = "width"
) -> float:
    """ECE less what sampling noise would add to the observed gaps (Kumar et al. 2019)."""
    return float(debiased_ece_of(top_label_totals(outcomes(scores, labels), bins, binning)))


def classwise_ece(scores: Scores, labels: Any, bins: int = 15) -> float:
    """The mean over classes of the ECE of that class's probability (Kull et al. 2019)."""
    return float(ece_of(class_totals(scores, checked_labels(scores, labels), bins)).mean())


def mce(scores: Scores | Outcomes, labels: Any = None, bins: int = 15) -> float:
    """Maximum calibration error: the largest gap in any bin, however few its rows."""
    return float(mce_of(top_label_totals(outcomes(scores, labels), bins)))


def weighted_mce(scores: Scores | Outcomes, labels: Any = None, bins: int = 15) -> float:
    """The largest single term of ECE, which DAC's authors report as MCE."""
    return float(weighted_mce_of(top_label_totals(outcomes(scores, labels), bins)))


def signed_gap(scores: Scores | Outcomes, labels: Any = None) -> float:
    """Mean confidence less accuracy: positive when overconfident."""
    seen = outcomes(scores, labels)
    return float(seen.confidence.mean() - seen.correct.mean())


def ece_if_calibrated(scores: Scores | Outcomes, bins: int = 15) -> float:
    """The ECE to expect from chance alone, were these confidences exactly right."""
    totals = top_label_totals(Outcomes(scores.confidence, np.zeros(len(scores), bool)), bins)
    pairs = zip(totals.rows.tolist(), totals.mean(totals.confidence).tolist(), strict=True)
    return sum(_binomial_deviation(rows, rate) for rows, rate in pairs) / len(scores)


def reliability(
    scores: Scores | Outcomes, labels: Any = None, bins: int = 15, *, binning: Binning = "width"
) -> tuple[ReliabilityBin, ...]:
    """The table behind a reliability diagram."""
    seen = outcomes(scores, labels)
    totals = top_label_totals(seen, bins, binning)
    inner = mass_edges(seen.confidence, bins) if binning == "mass" else np.arange(1, bins) / bins
    edges = [0.0, *inner.tolist(), 1.0]
    confidence, accuracy = totals.mean(totals.confidence), totals.mean(totals.correct)
    return tuple(
        ReliabilityBin(edges[i], edges[i + 1], int(rows), float(confidence[i]), float(accuracy[i]))
        for i, rows in enumerate(totals.rows.tolist())
        if rows
    )


def ece_of(totals: Totals) -> np.ndarray:
    return totals.weighted_gaps.sum(axis=-1)


def mce_of(totals: Totals) -> np.ndarray:
    return totals.mean(np.abs(totals.confidence - totals.correct)).max(axis=-1)


def weighted_mce_of(totals: Totals) -> np.ndarray:
    return totals.weighted_gaps.max(axis=-1)


def debiased_ece_of(totals: Totals) -> np.ndarray:
    """Twice the ECE, less its mean when each bin's accuracy is redrawn from a normal."""
    gaps, accuracy = totals.weighted_gaps, totals.mean(totals.correct)
    spread = np.sqrt(totals.correct * (1 - accuracy)) / totals.rows.sum(axis=-1, keepdims=True)
    ratio = np.minimum(gaps / np.maximum(spread * math.sqrt(2), 1e-300), 10)  # erf(10) is 1
    folded = spread * math.sqrt(2 / math.pi) * np.exp(-(ratio**2))
    folded += gaps * np.vectorize(math.erf)(ratio)
    return np.maximum((2 * gaps - folded).sum(axis=-1), 0)


def _binomial_deviation(trials: int, rate: float) -> float:
    """E|X − EX| for a binomial X, by de Moivre's formula."""
    above = math.floor(trials * rate) + 1
    if not 0 < rate < 1 or above > trials:
        return 0.0
    ways = math.lgamma(trials + 1) - math.lgamma(above + 1) - math.lgamma(trials - above + 1)
    powers = above * math.log(rate) + (trials - above + 1) * math.log1p(-rate)
    return 2 * above * math.exp(ways + powers)
