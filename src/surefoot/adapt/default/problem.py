"""What self-training starts from: the rows, and what the names and the examples say of each."""

from dataclasses import dataclass

import numpy as np

from surefoot.adapt.default.sides import Sides
from surefoot.adapt.default.space import Affine

RIDGE = 0.1  # the penalty of the fit to the examples, for rows of length 1
# Counts are capped at the largest that the networks were fitted on.
MAX_ROWS, MAX_CLASSES, MAX_SHOTS = 800, 100, 64
FACTS = 15
MAIN_AXES = 3


@dataclass(frozen=True)
class Problem:
    """N rows and C classes. Arrays over both are (C, N), and may have leading axes.

    Attributes:
        directions: (N, k) the rows on their principal axes, each axis scaled to length 1.
        variances: (k,) the sum of squares along each axis.
        known: (C, N) 1 where a row is an example of a class.
        free: (1, N) 1 where a row has no label.
        mass: (1, N) each row's share of the pool, which is 0 for an example.
        remoteness: (1, N) as `Space.join` gives it.
        signals: (C, 3, N) the ridge fit to the labels, the names' logits, and the ridge fit to
            those logits on the examples, through which the examples correct the names.
        sides: (S, N) the signs of `Sides`, of which there are none unless the classes are mixed.
        expected: (C, 1) the class shares to expect.
        facts: (C, FACTS) what is known of each class before self-training, and then any facts of
            `Sides`.
    """

    directions: np.ndarray
    variances: np.ndarray
    known: np.ndarray
    free: np.ndarray
    mass: np.ndarray
    remoteness: np.ndarray
    signals: np.ndarray
    sides: np.ndarray
    expected: np.ndarray
    facts: np.ndarray


@dataclass(frozen=True)
class Rows:
    """The examples and the pool, examples first, before any label is looked at.

    Attributes:
        points: (N, k) on their principal axes.
        variances: (k,) the sum of squares along each axis.
        squares: (N,) their squared lengths before that.
        remoteness: (N,) as `Space.join` gives it.
        names: (N, C) as `name_signal` gives it.
        copies: (N,) how many images each row stands for.
    """

    points: np.ndarray
    variances: np.ndarray
    squares: np.ndarray
    remoteness: np.ndarray
    names: np.ndarray
    copies: np.ndarray

    def pose(
        self, shown: np.ndarray, labels: np.ndarray, groups: np.ndarray, prior: np.ndarray | None
    ) -> tuple[Problem, Affine, Sides]:
        """The problem in which only the rows `shown` have `labels`, and the fits to those rows."""
        count, classes = self.names.shape
        known = np.zeros((classes, count), np.float32)
        known[labels, shown] = 1
        free = 1 - known.sum(axis=0, keepdims=True)
        # Copies count only towards a prior, which is a claim about the pool as it was given.
        mass = free if prior is None else free * self.copies.astype(np.float32)
        mass = mass / max(mass.sum(), 1)
        sides = Sides.fit(self.points[shown], self.names[shown], labels, groups)
        names, signs = sides(self.points, self.squares, self.names)
        targets = np.hstack([known[:, shown].T - 1 / classes, names[shown]])
        ridge = _ridge(self.points[shown], targets)
        fitted, names_fitted = np.split(ridge(self.points).T, 2)
        signals = np.stack([fitted, names.T, names_fitted], axis=1)
        even = np.full(classes, 1 / classes)
        expected = even if prior is None else 0.999 * prior + 0.001 * even
        shots = np.bincount(np.unique(np.c_[labels, groups], axis=0)[:, 0], minlength=classes)
        facts = self._facts(known, mass[0], shots, prior is not None)
        side_facts = np.tile(sides.facts(signs, mass[0]), (classes, 1))
        facts = np.hstack([facts, side_facts], dtype=np.float32)
        directions = self.points / np.sqrt(self.variances)
        expected = expected.astype(np.float32)[:, None]
        by_row = known, free, mass, self.remoteness[None], signals, signs.T
        return Problem(directions, self.variances, *by_row, expected, facts), ridge, sides

    def _facts(
        self, known: np.ndarray, mass: np.ndarray, shots: np.ndarray, has_prior: bool
    ) -> np.ndarray:
        classes, counts = len(known), known.sum(axis=1)
        examples = known / np.maximum(counts, 1)[:, None]
        pool = int(np.count_nonzero(mass))
        bias = mass @ self.names
        spread = np.sqrt(mass @ np.square(self.names - bias).mean(axis=1))
        votes = np.bincount(self.names.argmax(axis=1), mass, classes)
        # How well the names fit the examples, in standard deviations.
        fit = np.einsum("cn,nc->c", examples, self.names - bias) / (spread + 0.1)
        trust = fit @ shots / (shots.sum() + 4)
        # The examples' mean strays from the pool's by more than chance if the pool is skewed.
        weights = examples.sum(axis=0) / max(np.count_nonzero(counts), 1)
        chance = np.square(weights).sum() + 1 / (pool + 1)
        stray = np.square((weights - mass) @ self.points).sum() / chance
        tail = mass @ np.square(self.remoteness)
        # Where one class dominates, the main axes run out to the rare ones and have heavy tails.
        main = np.square(self.points[:, -MAIN_AXES:]).sum(axis=1)
        kurtosis = mass @ np.square(main) / (np.square(mass @ main) + 1e-6)
        columns = [
            shots > 0,
            np.log1p(np.minimum(shots, MAX_SHOTS)) / 2,
            fit.clip(-4, 4) / 2,
            examples @ self.remoteness * 3,
            bias.clip(-4, 4),
            np.log(votes * classes + 0.1) / 2,
            trust.clip(-4, 4) / 2,
            np.log(stray + 0.1) * (shots.any() and pool > 0),
            np.sqrt(tail) * 5 - 1,
            min(spread, 2) * 2 - 1,
            min(bias.std(), 2) * 2 - 1,
            np.log1p(min(pool, MAX_ROWS)) / 2 - 2.5,
            np.log(min(classes, MAX_CLASSES)) - 2,
            has_prior,
            np.log(np.clip(kurtosis, 1, 10)) * 3 - 1,
        ]
        return np.stack(np.broadcast_arrays(*columns), axis=1, dtype=np.float32)


def _ridge(points: np.ndarray, targets: np.ndarray) -> Affine:
    centre, mean = (x.sum(axis=0) / max(len(x), 1) for x in (points, targets))
    points, targets = points - centre, targets - mean
    penalty = np.eye(min(points.shape), dtype=np.float32) * RIDGE
    if len(points) < points.shape[1]:
        weights = points.T @ np.linalg.solve(points @ points.T + penalty, targets)
    else:
        weights = np.linalg.solve(points.T @ points + penalty, points.T @ targets)
    return Affine(weights, mean - centre @ weights)
