"""Whether an image belongs to the classes with examples or to those with only a name.

What was learned from examples cannot be compared with what a name says. The gate reads instead the
frozen names, and how near the image lies to an example. Every head weighs the two kinds with it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from surefoot._utils.chunks import LARGE_CHUNK_CELLS, row_slices
from surefoot.adapt.neighbours import nearest

ZERO_SHOT = np.array([1.0, 0.0, 0.0])  # the weights at which the gate is the frozen model's
PULL = np.array([5.0, 0.1, 5.0])  # towards those; nearness varies least, so its weight is freest
# In log-odds. Taught classes are told apart more sharply, so at even odds they win too often.
FAVOUR_NAMES = 0.25
NEAREST = 1e-4  # a cosine distance below this is rounding


@dataclass(frozen=True)
class Gate:
    """A logistic model of "belongs to a taught class", for equally likely classes.

    Attributes:
        taught: (C,) whether each class has examples. Some do, and some do not.
        examples: (n, width) their features, at unit length.
        weights: Of the frozen model's log-odds, of nearness to an example, and of 1.
    """

    taught: np.ndarray
    examples: np.ndarray
    weights: np.ndarray

    @classmethod
    def fit(
        cls, examples: np.ndarray, labels: np.ndarray, groups: np.ndarray, frozen_logits: np.ndarray
    ) -> Self:
        """Each example plays both parts: itself, and an image of a class with only a name."""
        own = labels[:, None] == np.arange(frozen_logits.shape[1])
        taught = own.any(axis=0)
        # With no other example of its class, an example cannot show what a taught image is like.
        spread = np.bincount(np.unique(np.c_[labels, groups], axis=0)[:, 0])
        rows = np.flatnonzero(spread[labels] > 1)
        if taught.sum() < 2 or not len(rows):
            return cls(taught, examples, ZERO_SHOT)
        apart = np.empty((2, len(rows)))
        for part in row_slices(len(rows), len(examples), LARGE_CHUNK_CELLS):
            chosen = rows[part]
            cosines = np.where(groups[chosen, None] == groups, -1, examples[chosen] @ examples.T)
            others = np.where(labels[chosen, None] == labels, -1, cosines)
            apart[:, part] = _nearness(cosines), _nearness(others)
        odds = [_log_odds(frozen_logits[rows], side) for side in (taught, taught & ~own[rows])]
        centre = apart.mean()
        weights = _logistic(np.stack([odds, apart - centre, np.ones_like(apart)], axis=-1))
        weights[2] -= weights[1] * centre + FAVOUR_NAMES
        # Examples from one session lie nearer to each other than later images will, which the
        # fit cannot see. Going half way keeps its mean gain, and most of the loss is avoided.
        return cls(taught, examples, (weights + ZERO_SHOT) / 2)

    @classmethod
    def of_names(cls, taught: np.ndarray) -> Self:
        """The gate that leaves each side its zero-shot probability."""
        return cls(taught, np.zeros((0, 0), np.float32), ZERO_SHOT)

    def log_odds(self, frozen_logits: np.ndarray, images: np.ndarray) -> np.ndarray:
        """Of one taught class against one with only a name, for each unit row of `images`."""
        by_names, by_nearness, offset = self.weights
        odds = by_names * _log_odds(frozen_logits, self.taught) + offset
        if by_nearness:
            odds += by_nearness * _nearness(nearest(images, self.examples, 1)[1])
        return odds

    def share_out(
        self, logits: np.ndarray, frozen_logits: np.ndarray, images: np.ndarray
    ) -> np.ndarray:
        """Log-probabilities: the gate's between the sides, and those of `logits` within each."""
        odds = self.log_odds(frozen_logits, images)
        odds += np.log(self.taught.sum() / (~self.taught).sum())
        shared = np.empty_like(logits)
        for side, against in (self.taught, -odds), (~self.taught, odds):
            total = np.logaddexp.reduce(logits[:, side], axis=1) + np.logaddexp(0, against)
            shared[:, side] = logits[:, side] - total[:, None]
        return shared


def _nearness(cosines: np.ndarray) -> np.ndarray:
    return -np.log(np.maximum(1 - cosines.max(axis=1), NEAREST))


def _log_odds(logits: np.ndarray, side: np.ndarray) -> np.ndarray:
    """The mean probability of the classes on `side` over that of the rest, as a logarithm."""
    inside, outside = (
        np.logaddexp.reduce(np.where(mask, logits, -np.inf), axis=1) - np.log(mask.sum(axis=-1))
        for mask in (side, ~side)
    )
    return inside - outside


def _logistic(evidence: np.ndarray) -> np.ndarray:
    """Weights that tell `evidence[0]` from `evidence[1]`, each of shape (examples, 3)."""
    from scipy.optimize import minimize
    from scipy.special import expit

    signed = np.concatenate([evidence[0], -evidence[1]])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        margins, moved = signed @ weights, weights - ZERO_SHOT
        value = np.logaddexp(0, -margins).sum() + PULL @ moved**2 / 2
        return value, PULL * moved - expit(-margins) @ signed

    return minimize(loss, ZERO_SHOT, jac=True, bounds=[(0, None), (0, None), (None, None)]).x
