"""What scores and an accuracy estimate imply for each row and each class."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from surefoot._utils.rows import sigmoid
from surefoot.estimate.chances import (
    EDGE,
    chances_at,
    chances_right,
    check_target,
    log_odds,
    rows_to_check,
)
from surefoot.estimate.confusion import ClassOutlook, ExpectedErrors, class_figures
from surefoot.estimate.result import Z90, Estimate
from surefoot.scores import Scores

__all__ = [
    "ClassOutlook",
    "Outlook",
    "chances_right",
    "check_target",
    "class_outlooks",
    "safe_rows_to_check",
    "shares_if_wrong",
]

UNLABELLED, NO_CLASS = -1, -2
# How far one class strays from the rest, in log-odds: a polynomial in the width of the accuracy's
# interval, chosen so that about 90% of the classes of the shifted and the field sets are covered.
SPREAD_BY_WIDTH = (6.0, 1.6, 0.25)
RAKING_STEPS = 20
NEWTON_STEPS = 10


@dataclass(frozen=True, eq=False)
class Outlook:
    """An accuracy estimate, shared out among the rows and the classes.

    Attributes:
        accuracy: That of all the rows, labelled ones included.
        chances: (N,) the chance that each row is right.
        missed: (C,) in proportion to each class's missed rows, if the scores alone would mislead.
        labels: (N,) each row's true column where that is known, or UNLABELLED or NO_CLASS.
        audited_from: The outlook before `labels` came, if they are a sample of the rows.
    """

    scores: Scores
    accuracy: Estimate
    chances: np.ndarray
    missed: np.ndarray | None = None
    labels: np.ndarray | None = None
    audited_from: "Outlook | None" = None

    @classmethod
    def of(cls, scores: Scores, accuracy: Estimate, labelled: np.ndarray | None = None) -> Self:
        """From calibrated scores. `labelled` marks the predictions that are a person's labels."""
        unlabelled = np.ones(len(scores), bool) if labelled is None else ~labelled
        chances = np.ones(len(scores))
        rest = _among(unlabelled, accuracy, int(np.sum(~unlabelled)))
        chances[unlabelled] = chances_at(scores.confidence[unlabelled], rest.value)
        return cls(
            scores, accuracy, chances, labels=np.where(unlabelled, UNLABELLED, scores.predictions)
        )

    @cached_property
    def classes(self) -> list[ClassOutlook]:
        """Each class's count, precision, recall and F1, with 90% intervals."""
        predictions, count = self.scores.predictions, self.scores.n_classes

        def tally(columns: np.ndarray) -> np.ndarray:
            return np.bincount(columns, minlength=count)

        wrong = ~self.unlabelled & (self._labels != predictions)
        known_missed = tally(self._labels[wrong & (self._labels >= 0)])
        matrix, spreads = self._expected_errors(), np.full(count, self._spread)
        shapes = spreads**-2
        if before := self.audited_from:
            asked = ~self.unlabelled
            variance = before.chances[asked] * (1 - before.chances[asked])
            spreads = (shapes + np.bincount(predictions[asked], variance, count)) ** -0.5
            # Gamma is conjugate to the count of audited errors that turn out to be each class.
            truths = matrix / (matrix.sum(axis=1, keepdims=True) + EDGE)
            gains = (shapes + known_missed) / (shapes + tally(predictions[wrong]) @ truths)
            _rake(matrix, matrix.sum(axis=0) * gains)
            shapes = shapes + known_missed
        errors = ExpectedErrors(
            matrix, tally(predictions[self.unlabelled]), self.rest, spreads, shapes
        )
        names = self.scores.classes
        return class_figures(
            names, tally(predictions), errors, tally(predictions[wrong]), known_missed
        )

    def to_check(self, target: float, confidence: np.ndarray | None = None) -> np.ndarray:
        """A mask of the rows of least `confidence`, without which the rest should meet `target`.

        It plans for the interval's low end, as missing the target costs more than checking.
        """
        confidence = self.scores.confidence if confidence is None else confidence
        return _to_check(confidence, self.chances, self.unlabelled, self.rest, target)

    def audited(self, rows: np.ndarray, labels: np.ndarray, accuracy: Estimate) -> Self:
        """The outlook once the sampled `rows` have `labels`, which gave this `accuracy`."""
        known = self._labels.copy()
        known[rows] = labels
        after = replace(self, accuracy=accuracy, labels=known, audited_from=self)
        unlabelled, predictions = after.unlabelled, self.scores.predictions
        odds = log_odds(chances_at(self.chances, accuracy.value))
        # The most probable offset to each class's log-odds, given its answers.
        offsets, right = np.zeros(self.scores.n_classes), labels == predictions[rows]
        for _ in range(NEWTON_STEPS):
            chances = sigmoid(odds[rows] + offsets[predictions[rows]])
            slope = np.bincount(predictions[rows], right - chances, len(offsets))
            curve = np.bincount(predictions[rows], chances * (1 - chances), len(offsets))
            offsets += ((slope - offsets / after._spread**2) / (curve + after._spread**-2)).clip(
                -1, 1
            )
        chances = (known == predictions).astype(float)
        moved = sigmoid(odds + offsets[predictions])
        chances[unlabelled] = chances_right(moved[unlabelled], after.rest.value)
        return replace(after, chances=chances)

    def of_rows(self, rows: np.ndarray) -> Self:
        """The outlook of a slice, such as a camera, which may stray as far as a class."""
        unlabelled, chances = self.unlabelled[rows], self.chances[rows]
        rest, value = self.rest, float(chances.mean())
        down, up = np.hypot(
            np.diff(log_odds(np.array([rest.low, rest.value, rest.high]))), Z90 * self._spread
        )
        odds = log_odds(chances[unlabelled])
        low, high = (
            (sigmoid(odds + shift).sum() + chances[~unlabelled].sum()) / len(rows)
            for shift in (-down, up)
        )
        if unlabelled.any():
            sampling = Estimate.of_proportion(chances[unlabelled].mean(), unlabelled.sum())
            low = value - np.hypot(value - low, unlabelled.mean() * (sampling.value - sampling.low))
            high = value + np.hypot(
                high - value, unlabelled.mean() * (sampling.high - sampling.value)
            )
        accuracy = replace(
            self.accuracy, value=value, low=max(float(low), 0), high=min(float(high), 1)
        )
        return type(self)(self.scores[rows], accuracy, chances, labels=self._labels[rows])

    @cached_property
    def _labels(self) -> np.ndarray:
        return np.full(len(self.scores), UNLABELLED) if self.labels is None else self.labels

    @cached_property
    def unlabelled(self) -> np.ndarray:
        """(N,) whether each row's true class is unknown."""
        return self._labels == UNLABELLED

    @cached_property
    def rest(self) -> Estimate:
        """The accuracy of the unlabelled rows alone."""
        right = int(np.sum(self._labels == self.scores.predictions))
        return _among(self.unlabelled, self.accuracy, right)

    @cached_property
    def _spread(self) -> float:
        width = self.rest.high - self.rest.low
        if before := self.audited_from:  # an audit tells how right the rows are, not how evenly
            surprise = abs(self.accuracy.value - before.accuracy.value)
            width = max(before.accuracy.high - before.accuracy.low, surprise)
        return float(np.polyval(SPREAD_BY_WIDTH, width))

    def _expected_errors(self) -> np.ndarray:
        """(C, C) the errors among the unlabelled rows, by predicted class and true class."""
        from scipy.sparse import csr_array

        count, start = self.scores.n_classes, 0
        wrong = ((1 - self.chances) * self.unlabelled).astype(np.float32)
        matrix = np.zeros((count, count), np.float32)
        for chunk in self.scores.chunks():
            present, position = np.unique(chunk.predictions, return_inverse=True)
            weights = wrong[start : (start := start + len(chunk))]
            matrix[present] += csr_array(
                (weights, (position, np.arange(len(chunk))))
            ) @ shares_if_wrong(chunk)
        if self.missed is not None:
            _rake(matrix, self.missed)
        return matrix


def class_outlooks(
    scores: Scores, accuracy: Estimate, labelled: np.ndarray | None = None
) -> list[ClassOutlook]:
    """`Outlook.classes` of calibrated scores."""
    return Outlook.of(scores, accuracy, labelled).classes


def safe_rows_to_check(
    confidence: np.ndarray, accuracy: Estimate, target: float, labelled: np.ndarray | None = None
) -> np.ndarray:
    """`Outlook.to_check` of calibrated confidences."""
    unlabelled = np.ones(len(confidence), bool) if labelled is None else ~labelled
    rest = _among(unlabelled, accuracy, int(np.sum(~unlabelled)))
    chances = np.ones(len(confidence))
    chances[unlabelled] = chances_at(confidence[unlabelled], rest.value)
    return _to_check(confidence, chances, unlabelled, rest, target)


def shares_if_wrong(scores: Scores) -> np.ndarray:
    """(N, C) the chance of each class, given that the prediction is wrong."""
    others = scores.shifted_logits()
    others[np.arange(len(scores)), scores.predictions] = -np.inf
    others = np.exp(others - others.max(axis=1, keepdims=True))
    return others / others.sum(axis=1, keepdims=True)


def _to_check(
    confidence: np.ndarray,
    chances: np.ndarray,
    unlabelled: np.ndarray,
    rest: Estimate,
    target: float,
) -> np.ndarray:
    check = np.zeros(len(confidence), bool)
    check[unlabelled] = rows_to_check(
        confidence[unlabelled], chances_at(chances[unlabelled], rest.low), target
    )
    return check


def _among(unlabelled: np.ndarray, accuracy: Estimate, known_right: int) -> Estimate:
    """The accuracy of the `unlabelled` rows, from that of all and the others' right count."""
    right = np.array([accuracy.value, accuracy.low, accuracy.high]) * len(unlabelled) - known_right
    return Estimate(*(right / max(np.count_nonzero(unlabelled), 1)).clip(0, 1).tolist())


def _rake(matrix: np.ndarray, columns: np.ndarray) -> None:
    """Keep the row sums of `matrix`, and bring its column sums near `columns` in shape."""
    rows = matrix.sum(axis=1)
    # A class whose logit has sunk is no row's runner-up, and must still be able to take errors.
    matrix += (1e-3 / len(rows)) * rows[:, None]
    np.fill_diagonal(matrix, 0)
    wanted = (columns * rows.sum() / (columns.sum() + EDGE) + EDGE).astype(matrix.dtype)
    scales = np.ones_like(rows)
    for _ in range(RAKING_STEPS):
        factors = wanted / (scales @ matrix + EDGE)
        scales = rows / (matrix @ factors + EDGE**2)
    matrix *= factors
    matrix *= scales[:, None]
