"""Choose the rows most worth labelling, and combine their labels with the scores."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from surefoot.errors import InputError
from surefoot.estimate.auto import Auto
from surefoot.estimate.result import Z90, Estimate
from surefoot.scores import Scores

MIN_VARIANCE = 0.02  # added to each row's, since rows that look sure may be wrong all the same
LOPSIDED = 4.0  # standard errors; a uniform sample strays this far once in 16,000 draws
GOLDEN_RATIO = (5**0.5 - 1) / 2
PRIOR_ROWS = (
    10  # a few labels say little about the variance, so it starts at that of a plain sample
)


@dataclass(frozen=True)
class Audit:
    """Rows to label, in order. Any first few of them are a proper sample too.

    The rows are cut into as many strata as there will be labels, narrower where the answer is
    less certain, and one is drawn from each. The labels correct the mean of the rows' chances of
    being right, so wrong chances cost precision but cause no bias.

    Attributes:
        rows: (n,) the rows to label.
        weights: (n,) the size of each one's stratum over the mean size.
        strata: (n,) each one's stratum. Strata with close numbers hold similar rows.
        chances: (N,) the chance that each row of the scores is right.
    """

    rows: np.ndarray
    weights: np.ndarray
    strata: np.ndarray
    chances: np.ndarray

    @classmethod
    def draw(
        cls, scores: Scores, size: int = 100, *, chances: np.ndarray | None = None, seed: int = 0
    ) -> Self:
        """Choose `size` rows, or all if there are fewer. `chances` default to `Auto.chances`."""
        if size < 1:
            raise InputError(f"An audit needs at least 1 row, not {size}.")
        chances = Auto().chances(scores) if chances is None else chances
        total = len(scores)
        size, steps = min(size, total), np.arange(min(size, total) + 1)
        # Shift hurts some predicted classes more than their chances show, so strata follow them.
        # Chances rise and fall in turn, to keep rows alike where two classes meet.
        classes = scores.predictions * (size > scores.n_classes)
        order = np.lexsort((np.where(classes % 2, -chances, chances), classes))
        effort = np.sqrt(chances * (1 - chances) + MIN_VARIANCE)[order].cumsum()
        edges = np.searchsorted(effort, steps * effort[-1] / size, "right")
        edges = np.maximum.accumulate(edges - steps).clip(0, total - size) + steps  # none is empty
        edges[-1] = total
        random = np.random.default_rng(seed)
        # Golden-ratio steps from a random start spread each first few evenly over the strata.
        strata = (
            (steps[:-1] * GOLDEN_RATIO % 1).argsort().argsort() + random.integers(size)
        ) % size
        rows = order[random.integers(edges[strata], edges[strata + 1])]
        return cls(rows, np.diff(edges)[strata] * size / total, strata, chances)

    @classmethod
    def of_rows(cls, scores: Scores, rows: np.ndarray, chances: np.ndarray) -> Self:
        """The audit of distinct rows that have no weights: `draw`'s own, or a uniform sample."""
        drawn = cls.draw(scores, len(rows), chances=chances)
        if set(drawn.rows) == set(rows):
            return drawn
        lean = (chances[rows].mean() - chances.mean()) * len(rows) ** 0.5
        if len(rows) >= PRIOR_ROWS and abs(lean) > LOPSIDED * chances.std() + 0.01:
            raise InputError(
                f"its rows are far {'more' if lean > 0 else 'less'} confident than a random sample "
                "would be, so they would bias the estimate. Draw the rows with --draw-audit."
            )
        return cls(rows, np.ones(len(rows)), np.zeros(len(rows), int), chances)

    def estimate(self, correct: Any) -> Estimate:
        """The accuracy, from whether the predictions of the first `len(correct)` rows are right.

        None or NaN marks a row that was passed over. People pass over hard rows, so the interval
        allows for all of those being wrong, or right.
        """
        answers = np.array(correct, dtype=float)
        if not 0 < len(answers) <= len(self.rows):
            raise InputError(f"There are {len(answers)} answers for {len(self.rows)} audited rows.")
        passed = np.isnan(answers)
        guesses = (self.chances[self.rows[: len(answers)]], 0, 1)
        middle, worst, best = (self._estimate(np.where(passed, g, answers)) for g in guesses)
        return Estimate(middle.value, min(worst.low, middle.low), max(best.high, middle.high))

    def _estimate(self, answers: np.ndarray) -> Estimate:
        count, total = len(answers), len(self.chances)
        if count == total:
            exact = float(answers.mean())
            return Estimate(exact, exact, exact)
        weights, strata = self.weights[:count], self.strata[:count]
        surprises = answers - self.chances[self.rows[:count]]
        value = float(np.clip(self.chances.mean() + weights @ surprises / count, 0, 1))
        # Neighbouring strata stand in for the second row that a stratum's variance would need.
        order = np.argsort(strata, kind="stable")
        spread = np.square(np.diff((weights * surprises)[order])).sum() / 2
        unevenness = float(np.square(weights).mean())
        plain = unevenness * value * (1 - value)
        variance = (spread + PRIOR_ROWS * plain) / (count - 1 + PRIOR_ROWS)
        # Wilson's interval, about this variance: errors that the sample missed may lie anywhere,
        # so away from the estimate the variance changes as that of a plain sample would.
        sampling = Z90**2 * (1 / count - 1 / total)
        bend = sampling * unevenness
        low, high = value + np.sort(
            np.roots([1 + bend, bend * (2 * value - 1), -sampling * variance])
        )
        return Estimate(value, max(float(low), 0.0), min(float(high), 1.0))
