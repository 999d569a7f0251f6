"""Each class's figures and their intervals, from confusion matrices that fit the evidence.

Errors are not independent: a class, or a burst of its rows, goes wrong as a whole. So each matrix
draws an accuracy from its interval, an offset to the log-odds of each class's predictions, and a
weight for each class as the truth behind the wrong ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from surefoot._utils.rows import sigmoid
from surefoot.estimate.chances import EDGE, log_odds, shifted_to_means
from surefoot.estimate.result import Z90, Estimate
from surefoot.metrics.intervals import Interval

DRAWS = 400  # the ends of an interval then move by about 3% of its width
MAX_CONFUSIONS = 3
UNFORESEEN = 0.1  # the share of errors that may belong to any class, whatever the scores say


@dataclass(frozen=True)
class Confusion:
    """About `count` of the rows that were given some class truly belong to the class `name`."""

    name: str
    count: float


@dataclass(frozen=True)
class ClassOutlook:
    """One class, estimated without labels. Each figure has a 90% interval.

    Attributes:
        predicted: How many rows were given this class.
        estimated_count: How many truly belong to it.
        precision: The share of its predictions that are right; None if there are none.
        recall: The share of its true rows that were found; None if it seems to have none.
        f1: The harmonic mean of those two; None where `recall` is.
        confusions: What its wrong predictions most likely are, the commonest first.
    """

    name: str
    predicted: int
    estimated_count: float
    precision: float | None
    recall: float | None
    f1: float | None
    count_interval: Interval
    precision_interval: Interval | None
    recall_interval: Interval | None
    f1_interval: Interval | None
    confusions: tuple[Confusion, ...]


@dataclass(frozen=True)
class ExpectedErrors:
    """The errors to expect among the rows that have no label.

    Attributes:
        matrix: (C, C) by predicted class and true class, with a diagonal of 0.
        sizes: (C,) how many of those rows were given each class.
        accuracy: That of those rows.
        spreads: (C,) the standard deviation of the offset to each class's log-odds of being right.
        shapes: (C,) the shape of the gamma distribution of each class's weight, whose mean is 1.
    """

    matrix: np.ndarray
    sizes: np.ndarray
    accuracy: Estimate
    spreads: np.ndarray
    shapes: np.ndarray

    def draw(self) -> tuple[np.ndarray, np.ndarray]:
        """(1 + DRAWS, C) each class's wrong predictions, and its missed rows: the means first."""
        random, shape = np.random.default_rng(0), (DRAWS, len(self.sizes))
        value, low, high = self.accuracy.bounds().values()
        normal = random.normal(size=DRAWS) / Z90
        accuracies = (value + normal * np.where(normal < 0, value - low, high - value)).clip(0, 1)
        expected = self.matrix.sum(axis=1)
        odds = log_odds(1 - (expected + 0.25) / (self.sizes + 0.5))
        offsets = random.normal(size=shape)
        odds = odds + self.spreads * offsets
        wrong = random.binomial(
            self.sizes, sigmoid(-shifted_to_means(odds, accuracies, self.sizes))
        )
        truths = self.matrix / (expected[:, None] + EDGE)
        truths += UNFORESEEN / len(self.sizes)
        np.fill_diagonal(truths, 0)
        weights = (random.gamma(self.shapes, 1 / self.shapes, shape) + EDGE).astype(truths.dtype)
        # A class that is larger than it seems has both more right predictions and more missed rows.
        ranks = (offsets + random.normal(size=shape)).argsort(axis=0).argsort(axis=0)
        weights = np.take_along_axis(np.sort(weights, axis=0), ranks, axis=0)
        missed = weights * ((wrong / (weights @ truths.T)).astype(truths.dtype) @ truths)
        # Binomial, as a class can take no more than the other classes' wrong predictions.
        others = wrong.sum(axis=1, keepdims=True) - wrong
        missed = random.binomial(others, (missed / others.clip(1)).clip(0, 1))
        return np.vstack([expected, wrong]), np.vstack([self.matrix.sum(axis=0), missed])


def class_figures(
    names: Sequence[str],
    predicted: np.ndarray,
    errors: ExpectedErrors,
    known_wrong: np.ndarray,
    known_missed: np.ndarray,
) -> list[ClassOutlook]:
    """Each class's figures, given (C,) counts of its predictions and of its known errors."""
    wrong, missed = errors.draw()
    right = (predicted - known_wrong - wrong).clip(0)
    counts = right + known_missed + missed
    occurs = (predicted > 0) | (counts[0] >= 0.5)
    sizes = _intervals(counts, np.ones(len(names)))
    precisions, recalls = _intervals(right, predicted), _intervals(right, counts)
    f1s = _intervals(2 * right, predicted + counts)

    def one(column: int) -> ClassOutlook:
        row = errors.matrix[column]
        likely = sorted(np.flatnonzero(row >= 0.5).tolist(), key=lambda other: -row[other])
        precision = precisions[column] if predicted[column] else None
        recall, f1 = (recalls[column], f1s[column]) if occurs[column] else (None, None)
        return ClassOutlook(
            name=names[column],
            predicted=int(predicted[column]),
            estimated_count=sizes[column].value,
            precision=precision.value if precision else None,
            recall=recall.value if recall else None,
            f1=f1.value if f1 else None,
            count_interval=sizes[column],
            precision_interval=precision,
            recall_interval=recall,
            f1_interval=f1,
            confusions=tuple(Confusion(names[k], float(row[k])) for k in likely[:MAX_CONFUSIONS]),
        )

    return list(map(one, range(len(names))))


def _intervals(part: np.ndarray, whole: np.ndarray) -> list[Interval]:
    """For each column, the first row's ratio and the middle 90% of the other rows' ratios."""
    ratios = part / np.maximum(whole, EDGE)
    ratios = np.where(whole > 0, ratios, ratios[0])
    low, high = np.quantile(ratios[1:], [0.05, 0.95], axis=0)
    bounds = np.stack([ratios[0], np.minimum(low, ratios[0]), np.maximum(high, ratios[0])], axis=1)
    return [Interval(*row) for row in bounds.tolist()]
