"""A bounded sample of rows, and what its predictions are worth once the logits are offset."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from surefoot._utils.rows import column_dots, pick, row_dots, softmax
from surefoot.calibrate.base import zero_floor
from surefoot.scores import Scores

MAX_ROWS = 20_000  # sampling then adds at most a third of a point
DEEPEST_GAP = 25.0  # masked classes and zeros must not swamp the means of the logits
ZEROS_MASS = 0.02  # the most probability that a row's zeros, rounded down, are taken to hide
WIDEST_OFFSET = 40.0  # with DEEPEST_GAP, this keeps float32 products normal
QUIET = 1e-2  # a variance of logits that is too small to matter; keeps ratios finite


def floored_logits(scores: Scores) -> np.ndarray:
    """A new float32 array whose rows peak at 0 and go no lower than `DEEPEST_GAP`."""
    floor = min(zero_floor(scores), ZEROS_MASS / scores.n_classes)
    logits = scores.floored(floor).shifted_logits()
    return np.maximum(logits, -DEEPEST_GAP, out=logits).astype(np.float32, copy=False)


def probabilities_of(logits: np.ndarray) -> np.ndarray:
    """The softmax of each row, in float32, with nothing so small that it slows a product."""
    shifted = np.subtract(logits, logits.max(axis=1, keepdims=True), dtype=np.float32)
    return softmax(np.maximum(shifted, -DEEPEST_GAP, out=shifted))


class Tally(NamedTuple):
    """(C,) for each class, how many of its predictions are right and how many rows it truly has."""

    right: np.ndarray
    true: np.ndarray


@dataclass(frozen=True)
class Sample:
    """Logits whose rows average 0, and the predictions being judged."""

    logits: np.ndarray
    predictions: np.ndarray

    @classmethod
    def of(cls, scores: Scores) -> Self:
        logits = floored_logits(scores)
        logits -= logits.mean(axis=1, keepdims=True)
        return cls(logits, scores.predictions)

    def __len__(self) -> int:
        return len(self.logits)

    @cached_property
    def probabilities(self) -> np.ndarray:
        return probabilities_of(self.logits)

    @cached_property
    def confidence(self) -> np.ndarray:
        return self.predicted(self.probabilities)

    @cached_property
    def mean(self) -> np.ndarray:
        return self.logits.mean(axis=0, dtype=np.float64)

    @cached_property
    def centred(self) -> np.ndarray:
        return self.logits - self.mean.astype(np.float32)

    @cached_property
    def covariance(self) -> np.ndarray:
        return (self.centred.T @ self.centred).astype(np.float64) / len(self)

    @cached_property
    def deviations(self) -> np.ndarray:
        """(C,) the standard deviation of each class's logit."""
        return np.sqrt(column_dots(self.centred, self.centred) / len(self) + QUIET)

    @cached_property
    def counts(self) -> np.ndarray:
        """(C,) how often each class is predicted."""
        return np.bincount(self.predictions, minlength=self.logits.shape[1])

    @cached_property
    def class_confidence(self) -> np.ndarray:
        """(C,) the mean confidence of each predicted class, with one more row of the mean."""
        sums = np.bincount(self.predictions, self.confidence, len(self.counts))
        return (sums + self.confidence.mean()) / (self.counts + 1)

    @cached_property
    def energy(self) -> np.ndarray:
        """(N,) the squared length of each row."""
        return row_dots(self.logits, self.logits).astype(np.float64)

    @cached_property
    def spread(self) -> float:
        """The root of the logits' total variance."""
        return float(np.sqrt(max(self.energy.mean() - self.mean @ self.mean, 0) + QUIET))

    def predicted(self, matrix: np.ndarray) -> np.ndarray:
        """(N,) each row's entry for its predicted class."""
        return pick(matrix, self.predictions).astype(np.float64)

    def tally(self, posterior: np.ndarray) -> Tally:
        """What follows if `posterior` holds each row's true chance of each class."""
        right = np.bincount(self.predictions, self.predicted(posterior), len(self.counts))
        return Tally(right, posterior.sum(axis=0, dtype=np.float64))

    def shares_if(self, offsets: np.ndarray) -> np.ndarray:
        """(C,) the class shares, if softmax(logits + offsets) were the truth."""
        weights, inverse = self._reweighed(offsets)
        return (inverse @ self.probabilities * weights).astype(np.float64) / len(self)

    def offset_by(self, offsets: np.ndarray) -> Tally:
        """`tally` of softmax(logits + offsets)."""
        weights, inverse = self._reweighed(offsets)
        right = np.bincount(self.predictions, self.confidence * inverse, len(weights)) * weights
        return Tally(right, self.shares_if(offsets) * len(self))

    def _reweighed(self, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weights = np.exp(np.maximum(offsets - offsets.max(), -WIDEST_OFFSET), dtype=np.float32)
        return weights, 1 / (self.probabilities @ weights)
