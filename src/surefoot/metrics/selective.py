"""What is gained by answering only the surest rows."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from surefoot.metrics.intervals import check_fraction, wilson
from surefoot.metrics.outcomes import Outcomes, outcomes
from surefoot.scores import Scores

USUAL_TARGET = 0.95


@dataclass(frozen=True, eq=False)
class RiskCoverage:
    """The error rate among the rows at or above each distinct confidence, surest first.

    Attributes:
        aurc: The mean of the risk over rows, each at its own confidence. Lower is better.
    """

    thresholds: np.ndarray
    coverage: np.ndarray
    risk: np.ndarray
    aurc: float

    def thinned(self, points: int) -> "RiskCoverage":
        """At most `points` of the curve, evenly spread in coverage, for a plot or JSON."""
        keep = np.unique(self.coverage.searchsorted(np.arange(1, points + 1) / points))
        return RiskCoverage(self.thresholds[keep], self.coverage[keep], self.risk[keep], self.aurc)


@dataclass(frozen=True)
class Threshold:
    """Accept the rows whose confidence is at least `confidence`: infinite if none will do.

    Attributes:
        coverage: The share of the labelled rows that are accepted.
        accuracy: Their accuracy, or NaN if there are none.
    """

    target: float
    confidence: float
    coverage: float
    accuracy: float


def risk_coverage(scores: Scores | Outcomes, labels: Any = None) -> RiskCoverage:
    """The risk-coverage curve. Tied rows enter together, so row order never matters."""
    seen = outcomes(scores, labels)
    thresholds, accepted, errors = _cumulative(seen)
    risk = errors / accepted
    area = float((risk * np.diff(accepted, prepend=0)).sum()) / len(seen)
    return RiskCoverage(thresholds, accepted / len(seen), risk, area)


def aurc(scores: Scores | Outcomes, labels: Any = None) -> float:
    """The area under the risk-coverage curve."""
    return risk_coverage(scores, labels).aurc


def threshold_for_accuracy(
    scores: Scores | Outcomes,
    labels: Any = None,
    target: float = USUAL_TARGET,
    *,
    level: float = 0.95,
) -> Threshold:
    """The lowest confidence above which accuracy is at least `target`.

    Args:
        level: The one-sided Wilson bound that has to clear the target, so that the threshold
            holds on new rows too. At 0.5 the observed accuracy is enough.
    """
    check_fraction(target, "target accuracy")
    check_fraction(level, "level")
    seen = outcomes(scores, labels)
    thresholds, accepted, errors = _cumulative(seen)
    accuracy = (accepted - errors) / accepted
    enough = np.flatnonzero(wilson(accuracy, accepted, -NormalDist().inv_cdf(level)) >= target)
    if not len(enough):
        return Threshold(target, np.inf, 0.0, np.nan)
    last = enough[-1]
    coverage = int(accepted[last]) / len(seen)
    return Threshold(target, float(thresholds[last]), coverage, float(accuracy[last]))


def _cumulative(seen: Outcomes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each distinct confidence, falling, with the rows and the errors at or above it."""
    # Non-negative floats sort as their bits do, so a plain sort can carry each outcome along.
    keys = np.sort((seen.confidence.view(np.uint64) << 1) | ~seen.correct)[::-1]
    confidence = (keys >> 1).view(np.float64)
    ends = np.flatnonzero(np.append(confidence[1:] != confidence[:-1], True))
    return confidence[ends], ends + 1, np.cumsum(keys & 1, dtype=np.int64)[ends]
