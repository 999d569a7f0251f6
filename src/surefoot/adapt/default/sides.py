"""Signs that an image belongs to a class with only a name, and not to one with examples.

The two sides' logits rest on different evidence and cannot be compared. So the names only rank the
classes within each side, and these signs weigh the sides against each other.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from surefoot._utils.rows import normalise, row_dots
from surefoot.adapt.default.names import NAME_UNIT
from surefoot.adapt.default.space import Affine
from surefoot.adapt.task import is_mixed, spread_over_classes

SIDE_SIGNS = 6
SIDE_FACTS = 14
MAX_EXAMPLES = 2048
NOISE = 0.1  # of a Gaussian process on the examples, for rows of length 1
SHARPNESS = 8.0  # of the choice of the nearest class, whose fit is about 1 for its own examples


@dataclass(frozen=True)
class Sides:
    """Gives no signs, and leaves the names alone, unless the classes are mixed.

    Attributes:
        taught: (C,) whether each class has examples.
        linear: From a row to each taught class's fit, then to the part that the examples explain.
        usual: (taught, 4) the mean of `_measures` over each class's examples, each held out.
        spread: (4,) their deviation, over all the examples.
        strange: (3,) how those after the first move when an example's whole class is held out.
    """

    taught: np.ndarray
    linear: Affine
    usual: np.ndarray
    spread: np.ndarray
    strange: np.ndarray

    @classmethod
    def fit(
        cls, points: np.ndarray, names: np.ndarray, labels: np.ndarray, groups: np.ndarray
    ) -> Self:
        """From the examples' rows, which are centred on the examples and the pool together."""
        taught = np.bincount(labels, minlength=names.shape[1]) > 0
        nothing = np.zeros(0, np.float32)
        if not is_mixed(taught):
            return cls(taught, Affine(points[:0].T, nothing), nothing, nothing, nothing)
        rows = spread_over_classes(labels)[: max(MAX_EXAMPLES, taught.sum())]
        points, labels, odds = points[rows], labels[rows], _by_side(names[rows], taught)[1]
        own = np.equal.outer(labels, np.flatnonzero(taught)).astype(np.float32)
        noise = NOISE * np.eye(len(rows), dtype=np.float32)
        root = np.linalg.inv(np.linalg.cholesky(points @ points.T + noise))
        precision = root.T @ root
        familiar, strange = (
            _measures(odds, *_held_out(precision, own, blocks)) for blocks in (groups[rows], labels)
        )
        weights = points.T @ np.hstack([precision @ own, root.T])
        linear = Affine(weights, np.zeros(weights.shape[1], np.float32))
        usual = normalise(own.T.copy()) @ familiar
        return cls(taught, linear, usual, familiar.std(axis=0), (strange - familiar).mean(0)[1:])

    def after(self, first: Affine) -> Self:
        """The same, for rows that `first` has yet to map."""
        return replace(self, linear=first.then(self.linear))

    def __call__(
        self, points: np.ndarray, squares: np.ndarray, names: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """(N, C) the names within each side, and (N, SIDE_SIGNS) the signs.

        Args:
            squares: (N,) the rows' squared lengths, before any projection.
        """
        if not is_mixed(self.taught):
            return names, names[:, :0]
        within, odds = _by_side(names, self.taught)
        fits, explained = np.split(self.linear(points), [len(self.usual)], axis=1)
        measures = _measures(odds, fits, squares - row_dots(explained, explained))
        centre = self.usual.mean(axis=0)
        nearest = normalise(np.exp(SHARPNESS * (fits - fits.max(axis=1, keepdims=True))))
        # Some classes look like a new name, or vary more, so their own usual counts too.
        usual = nearest @ (self.usual - centre)[:, [0, 3]]
        return within, np.hstack([measures[:, :1], (measures - centre)[:, 1:], usual])

    def facts(self, signs: np.ndarray, mass: np.ndarray) -> np.ndarray:
        """(SIDE_FACTS,) how far the signs can be trusted, and what they say of the pool."""
        if not is_mixed(self.taught):
            return self.spread
        centre, pooled = self.usual.mean(axis=0), mass @ signs[:, :4]
        pooled[0] -= centre[0] * mass.sum()
        share = 2 * np.mean(~self.taught) - 1
        return np.r_[share, centre[:2], self.spread, self.strange, pooled].clip(-3, 3)


def _by_side(names: np.ndarray, taught: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The names' log-probabilities within each side, and their log-odds for the untaught one."""
    logits = names * NAME_UNIT
    totals = []
    for side in (taught, ~taught):
        top = logits[:, side].max(axis=1, keepdims=True)
        totals.append(top + np.log(np.exp(logits[:, side] - top).sum(axis=1, keepdims=True)))
    return (logits - np.where(taught, *totals)) / NAME_UNIT, (totals[1] - totals[0])[:, 0]


def _measures(odds: np.ndarray, fits: np.ndarray, unexplained: np.ndarray) -> np.ndarray:
    """Each is about 1 in size, and rises for an image of an untaught class."""
    columns = [
        np.arcsinh(odds / 3),
        2 - 3 * fits.max(axis=1),
        -fits.sum(axis=1),
        2 * np.log(unexplained.clip(0) + 0.02),
    ]
    return np.stack(columns, axis=1)


def _held_out(
    precision: np.ndarray, targets: np.ndarray, blocks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each example's fits and unexplained variance, from the examples outside its block."""
    fits, unexplained, weights = targets.copy(), np.empty_like(targets[:, 0]), precision @ targets
    for block in np.unique(blocks):
        rows = np.flatnonzero(blocks == block)
        covariance = np.linalg.inv(precision[np.ix_(rows, rows)])
        fits[rows] -= covariance @ weights[rows]
        unexplained[rows] = covariance.diagonal() - NOISE
    return fits, unexplained
