"""Measured precision, recall and F1 of each class, and the confusion matrix."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from surefoot.metrics.intervals import Interval, proportion

MAX_MATRIX_CLASSES = 1000
MAX_CONFUSIONS = 20


@dataclass(frozen=True)
class ClassMetrics:
    """One class of labelled rows. A figure with nothing to divide by is None.

    Attributes:
        count: How many rows truly belong to it.
        predicted: How many were given it.
    """

    name: str
    count: int
    predicted: int
    precision: float | None
    recall: float | None
    f1: float | None
    precision_interval: Interval | None
    recall_interval: Interval | None
    f1_interval: Interval | None


@dataclass(frozen=True)
class Mistake:
    """How many rows of the class `true` were given the class `predicted`."""

    true: str
    predicted: str
    count: int


def class_metrics(
    names: Sequence[str], predicted: np.ndarray, labels: np.ndarray, level: float = 0.9
) -> tuple[ClassMetrics, ...]:
    """Each class's figures with Wilson's intervals, from (N,) predicted and true columns."""
    tallies = (
        np.bincount(columns, minlength=len(names)).tolist()
        for columns in (labels, predicted, labels[labels == predicted])
    )
    return tuple(_one_class(level, *row) for row in zip(names, *tallies, strict=True))


def confusion_matrix(count: int, predicted: np.ndarray, labels: np.ndarray) -> np.ndarray | None:
    """(C, C) rows by true class, then by predicted class; None past `MAX_MATRIX_CLASSES`."""
    if count > MAX_MATRIX_CLASSES:
        return None
    cells = labels.astype(np.int64) * count + predicted
    return np.bincount(cells, minlength=count**2).reshape(count, count)


def commonest_mistakes(
    names: Sequence[str], predicted: np.ndarray, labels: np.ndarray
) -> tuple[Mistake, ...]:
    """The largest cells off the diagonal of the confusion matrix."""
    wrong = predicted != labels
    cells = labels[wrong].astype(np.int64) * len(names) + predicted[wrong]
    cells, counts = np.unique(cells, return_counts=True)
    return tuple(
        Mistake(names[cells[at] // len(names)], names[cells[at] % len(names)], int(counts[at]))
        for at in np.argsort(-counts, kind="stable")[:MAX_CONFUSIONS]
    )


def _one_class(level: float, name: str, count: int, predicted: int, right: int) -> ClassMetrics:
    precision, recall = proportion(right, predicted, level), proportion(right, count, level)
    # F1 rises with the Jaccard index, which is a proportion.
    jaccard = proportion(right, count + predicted - right, level)
    f1 = jaccard and Interval(
        *(2 * j / (1 + j) for j in (jaccard.value, jaccard.low, jaccard.high))
    )
    return ClassMetrics(
        name,
        count,
        predicted,
        precision.value if precision else None,
        recall.value if recall else None,
        f1.value if f1 else None,
        precision,
        recall,
        f1,
    )
