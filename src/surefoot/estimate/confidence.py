"""Published estimators that read accuracy from each row's confidence."""

import numpy as np

from surefoot.calibrate import Isotonic
from surefoot.estimate.base import Estimator, Reference
from surefoot.scores import Scores


class AverageConfidence(Estimator):
    """The mean confidence."""

    name = "average-confidence"

    def _score(self, scores: Scores, shares: np.ndarray) -> float:
        return scores.confidence.mean()


class DoC(Estimator):
    """The reference's accuracy, less the fall in mean confidence (Guillory et al. 2021)."""

    name = "doc"
    needs_reference = True

    def _fit(self, reference: Reference) -> None:
        self.gap_ = reference.correct.mean() - reference.scores.confidence.mean()

    def _score(self, scores: Scores, shares: np.ndarray) -> float:
        return np.clip(scores.confidence.mean() + self.gap_, 0, 1)


class Threshold:
    """The value that a given share of the reference lies below. Ties at it count in part."""

    def __init__(self, values: np.ndarray, weights: np.ndarray, share_below: float) -> None:
        levels, level_of = np.unique(values, return_inverse=True)
        mass = np.bincount(level_of, weights) / weights.sum()
        cumulative = mass.cumsum()
        # With no errors this is the lowest level: the reference says nothing of rows below it.
        index = min(int(np.searchsorted(cumulative, share_below + 1e-12)), len(levels) - 1)
        self.level = levels[index]
        self.tied_share = min(max((cumulative[index] - share_below) / mass[index], 0.0), 1.0)

    def share_above(self, values: np.ndarray, weights: np.ndarray | None = None) -> float:
        passed = (values > self.level) + self.tied_share * (values == self.level)
        return float(np.average(passed, weights=weights))


class ATC(Estimator):
    """The share of rows above the confidence that fits the reference's error (Garg et al. 2022)."""

    name = "atc"
    needs_reference = True

    def _fit(self, reference: Reference) -> None:
        confidence = reference.scores.confidence
        error = 1 - reference.correct.mean()
        self.threshold_ = Threshold(confidence, np.ones_like(confidence), error)

    def _score(self, scores: Scores, shares: np.ndarray) -> float:
        return self.threshold_.share_above(scores.confidence)


class CBPE(Estimator):
    """The mean probability of the predicted class, after one-against-rest isotonic calibration."""

    name = "cbpe"
    needs_reference = True
    calibrates = False

    def _fit(self, reference: Reference) -> None:
        self.isotonic_ = Isotonic().fit(reference.scores, reference.labels)

    def _score(self, scores: Scores, shares: np.ndarray) -> float:
        return self._chances(scores).mean()

    def _chances(self, scores: Scores) -> np.ndarray:
        chunks = scores.chunks(2**22)
        logs = [self.isotonic_.transform(c).log_probability_of(c.predictions) for c in chunks]
        return np.exp(np.concatenate(logs))
