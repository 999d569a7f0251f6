"""How much is lost among the images that are called background, and which of them to check."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from surefoot.errors import InputError
from surefoot.estimate.result import Z90, Estimate
from surefoot.scores import Scores

# The true log-odds of "not background" may lie this far from the stated ones, as a 90% margin.
MIN_SHIFT = 0.4
SHIFT_PER_WIDTH = 2.0  # and further, for each unit of width of the accuracy's interval
# A very small chance is an extrapolation, so the high end draws log-odds towards zero.
FLATTENING = 0.9


def check_recall(target: float, has_background: bool) -> None:
    """Refuse a target recall that is not a fraction, or that has no background to apply to."""
    if not 0 < target <= 1:
        raise InputError(f"The target recall is {target:g}. Give a fraction, such as 0.98.")
    if not has_background:
        raise InputError(
            "--target-recall needs the class that means 'nothing here'. "
            "Name it with --background, to classify or fit."
        )


def not_background(scores: Scores, background: int) -> np.ndarray:
    """(N,) each row's chance of belonging to any other class."""
    return -np.expm1(scores.log_probability_of(np.full(len(scores), background))) + 0.0


@dataclass(frozen=True, eq=False)
class Discards:
    """The bursts, or lone images, that are wholly called background and have no label.

    Attributes:
        places: (N,) each row's place among them, from the most doubtful. -1 for the other rows.
        chances: (3, D) that each is not background after all: as stated, at least and at most.
        found: How many of the other bursts are expected not to be background.
    """

    places: np.ndarray
    chances: np.ndarray
    found: float

    @classmethod
    def of(
        cls,
        scores: Scores,
        background: int,
        accuracy: Estimate,
        labelled: np.ndarray | None = None,
        bursts: np.ndarray | None = None,
    ) -> Self:
        """The doubt about `accuracy` sets the doubt about the chances."""
        rows = np.arange(len(scores))
        units = rows if bursts is None else np.unique(bursts, return_inverse=True)[1]
        chances = np.zeros(units.max() + 1)
        np.maximum.at(chances, units, not_background(scores, background))
        kept = np.bincount(units, scores.predictions != background) > 0
        open_rows = np.ones(len(rows)) if labelled is None else ~labelled
        (discarded,) = np.nonzero(~kept & (np.bincount(units, open_rows) > 0))
        discarded = discarded[np.argsort(-chances[discarded], kind="stable")]
        places = np.full(len(chances), -1)
        places[discarded] = np.arange(len(discarded))
        log_odds = logit(chances[discarded].clip(1e-9, 1 - 1e-9))
        shift = MIN_SHIFT + SHIFT_PER_WIDTH * (accuracy.high - accuracy.low)
        highest = np.maximum(log_odds, FLATTENING * log_odds) + shift
        bounds = expit(np.stack([log_odds, log_odds - shift, highest]))
        return cls(np.where(open_rows, places[units], -1), bounds, float(chances[kept].sum()))

    def to_check(self, target: float) -> np.ndarray:
        """(N,) the fewest rows without which even the high end of `missed` meets the target."""
        count = np.argmax(self._shares()[2] <= 1 - target)
        return (self.places >= 0) & (self.places < count)

    def missed(self, check: np.ndarray | None = None) -> Estimate:
        """The share of all that is not background which is called background and not checked."""
        unchecked = np.ones(self.chances.shape[1], bool)
        if check is not None:
            unchecked[self.places[check & (self.places >= 0)]] = False
        return Estimate(*self._shares(unchecked)[:, 0].tolist())

    def _shares(self, unchecked: np.ndarray | bool = True) -> np.ndarray:
        """(3, D + 1) the missed share and its interval, as ever more are checked."""

        def from_each(values: np.ndarray) -> np.ndarray:
            return np.pad(values * unchecked, ((0, 0), (0, 1)))[:, ::-1].cumsum(axis=1)[:, ::-1]

        spread = Z90 * np.sqrt(from_each(self.chances * (1 - self.chances)))
        counts = from_each(self.chances)
        # The chances' own error and the luck of the draw are independent.
        margins = np.hypot(counts - counts[0], spread[0]) * np.array([0, -1, 1])[:, None]
        everything = self.found + self.chances.sum(axis=1, keepdims=True)
        shares = ((counts[0] + margins) / everything.clip(1e-9)).clip(0, 1)
        return np.stack([shares[0], shares[:2].min(axis=0), shares[::2].max(axis=0)])
