"""The one space in which the head works: every view, centred, scaled and joined."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from surefoot._utils.chunks import row_slices
from surefoot._utils.rows import row_dots, unit
from surefoot.adapt.task import Views

# Each view's share of the variance. Fitting these to the task gained under half a point.
SHARES = {"embedding": 1.0, "early": 0.4, "middle": 0.4, "late": 0.4, "ssl": 1.0}
FINAL_VIEWS = ("embedding", "ssl")  # the others have a few huge channels, so are standardised
MAX_AXES = 1024
FINGERPRINT_WIDTH = 48  # keeps squared distances to within about a fifth
SAME_IMAGE = 0.04  # a squared distance, where two unrelated images lie 2 apart


@dataclass(frozen=True)
class Space:
    """Turns views into rows of length about 1, centred on the images that it was fitted to."""

    centres: dict[str, np.ndarray]
    scales: dict[str, np.ndarray]

    @classmethod
    def fit(cls, views: Views) -> Self:
        centres, scales = {}, {}
        for view in filter(views.__contains__, SHARES):
            rows = _comparable(view, views[view])
            centres[view] = centre = rows.sum(axis=0) / max(len(rows), 1)
            variance = np.square(rows - centre).sum(axis=0) / max(len(rows), 1)
            typical = variance.mean() if variance.any() else np.float32(1)
            # The floor matters with a handful of rows, where a channel may be still by chance.
            floor = typical / max(len(rows), 1)
            spread = np.full_like(variance, typical) if view in FINAL_VIEWS else variance + floor
            scales[view] = 1 / np.sqrt(spread * max((variance / spread).sum(), 1))
        return cls(centres, scales)

    def join(self, views: Views) -> tuple[np.ndarray, np.ndarray]:
        """The joined rows, and the log of how far each lay from the centre, against the usual."""
        count = len(views[next(iter(self.centres))])
        rows = np.empty((count, sum(map(len, self.centres.values()))), np.float32)
        remoteness, start = np.zeros(count, np.float32), 0
        total = sum(SHARES[view] for view in self.centres)
        for view in filter(self.centres.__contains__, SHARES):
            centre = self.centres[view]
            block, start = rows[:, start : start + len(centre)], start + len(centre)
            np.subtract(_comparable(view, views[view]), centre, out=block)
            block *= self.scales[view]
            # Halfway to unit length: outliers are tamed, and central rows are not blown up.
            square = (1 + row_dots(block, block)) / 2
            block *= np.sqrt(SHARES[view] / total / square)[:, None]
            remoteness += SHARES[view] / total * np.log(square)
        return rows, remoteness


def _comparable(view: str, rows: np.ndarray) -> np.ndarray:
    return unit(rows) if view == "embedding" else np.asarray(rows, np.float32)


@dataclass(frozen=True)
class Affine:
    """The map `rows @ weights + intercept`."""

    weights: np.ndarray
    intercept: np.ndarray

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return rows @ self.weights + self.intercept

    def then(self, other: "Affine") -> "Affine":
        return Affine(self.weights @ other.weights, other(self.intercept))


def principal_map(rows: np.ndarray) -> tuple[Affine, np.ndarray]:
    """The map onto the rows' principal axes, and the sum of squares along each."""
    centre = rows.sum(axis=0) / max(len(rows), 1)
    axes, variances = _principal_axes(rows - centre)
    return Affine(axes, -centre @ axes), variances


def _principal_axes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For centred rows: orthonormal axes as columns, and the sum of squares along each.

    Past `MAX_AXES` rows the axes come from sums of rows, which keeps the cost linear.
    """
    if len(rows) > MAX_AXES:
        signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), (len(rows), 1))
        sums = np.zeros((MAX_AXES, rows.shape[1]), np.float32)
        for run in row_slices(len(rows), 1, MAX_AXES):
            sums[: run.stop - run.start] += rows[run] * signs[run]
        basis = _principal_axes(sums)[0]
        within = rows @ basis
        variances, rotation = _spectrum(within.T @ within)
        return basis @ rotation, variances
    variances, weights = _spectrum(rows @ rows.T)
    return rows.T @ (weights / np.sqrt(variances)), variances


def _spectrum(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(gram)
    kept = values > 1e-6 * values.max(initial=1)  # the rest is float32's rounding
    return values[kept], vectors[:, kept]


def fingerprints(rows: np.ndarray) -> np.ndarray:
    """A few signed sums of each row, which lie about as far apart as the rows do."""
    # Sines of squares serve as fixed noise: a stored model must not depend on NumPy's generators.
    signs = np.sign(np.sin(np.arange(1.0, rows.shape[1] + 1) ** 2)).astype(np.float32)
    columns = np.arange(rows.shape[1]) % FINGERPRINT_WIDTH
    return rows @ (np.eye(FINGERPRINT_WIDTH, dtype=np.float32)[columns] * signs[:, None])


def nearest(queries: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each query, the nearest key and the squared distance to it."""
    halves = row_dots(keys, keys) / 2
    found = np.zeros(len(queries), int)
    for run in row_slices(len(queries), len(keys)):
        closeness = queries[run] @ keys.T
        closeness -= halves
        found[run] = closeness.argmax(axis=1)
    gaps = queries - keys[found]
    return found, row_dots(gaps, gaps)


def copy_counts(keys: np.ndarray) -> np.ndarray:
    """How many rows each row stands for: 0 if it is a near copy of an earlier one."""
    halves = row_dots(keys, keys) / 2
    first = np.zeros(len(keys), int)
    for run in row_slices(len(keys), max(len(keys), 1)):
        closeness = keys[run] @ keys[: run.stop].T - halves[: run.stop]
        first[run] = (closeness > halves[run, None] - SAME_IMAGE / 2).argmax(axis=1)
    # A copy of a copy stays, so that a slow drift of frames is thinned and not erased.
    first = np.where(first[first] == first, first, np.arange(len(keys)))
    return np.bincount(first, minlength=len(keys))
