"""Map a score to an accuracy, by a line through labelled shifted sets (Deng et al. 2023)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from surefoot.errors import InputError
from surefoot.estimate.result import Estimate

EDGE = 1e-3  # keeps the probits of 0 and 1 from outweighing all the other sets


def probit(fractions: Sequence[float] | np.ndarray | float) -> np.ndarray:
    from scipy.special import ndtri

    return ndtri(np.clip(fractions, EDGE, 1 - EDGE))


@dataclass(frozen=True)
class ProbitLine:
    """probit(accuracy) = slope · probit(score) + intercept, by least squares.

    Attributes:
        r_squared: The share of the variance of probit(accuracy) that the line explains.
        probits: The probits of the scores that it was fitted to.
        scatter: The standard deviation about the line.
    """

    slope: float
    intercept: float
    r_squared: float
    probits: tuple[float, ...]
    scatter: float

    @classmethod
    def fit(cls, scores: Sequence[float], accuracies: Sequence[float]) -> Self:
        """From each set's score, between 0 and 1, and its true accuracy."""
        x, y = probit(scores), probit(accuracies)
        if len(x) < 3 or not np.ptp(x) or not np.ptp(y):
            raise InputError(
                "A line needs 3 or more labelled sets that differ in score and in accuracy."
            )
        slope, intercept = np.polyfit(x, y, 1).tolist()
        missed = float(np.square(y - slope * x - intercept).sum())
        r_squared = 1 - missed / float(len(y) * y.var())
        return cls(slope, intercept, r_squared, tuple(x.tolist()), (missed / (len(x) - 2)) ** 0.5)

    def estimate(self, score: float) -> Estimate:
        """The accuracy and its prediction interval, for a set like those that were fitted."""
        from scipy.special import ndtr, stdtrit

        x, known = probit(score), np.array(self.probits)
        leverage = (1 + (x - known.mean()) ** 2 / known.var()) / len(known)
        margin = stdtrit(len(known) - 2, 0.95) * self.scatter * np.sqrt(1 + leverage)
        return Estimate(
            *ndtr(self.slope * x + self.intercept + margin * np.array([0, -1, 1])).tolist()
        )
