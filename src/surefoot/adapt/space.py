"""One small space in which all the views of an image count together."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from surefoot._utils.part import Part
from surefoot._utils.rows import unit
from surefoot.adapt.task import Views

SHARES = {"embedding": 0.3, "early": 0.1, "middle": 0.1, "late": 0.2, "ssl": 0.3}
WIDTH = 192  # more changes few neighbours, and every search costs in proportion


@dataclass(frozen=True, eq=False)
class Space:
    """The main directions of the centred views, in which a dot product is a similarity."""

    centres: dict[str, np.ndarray]
    basis: np.ndarray

    @classmethod
    def fit(cls, views: Views) -> Self:
        """The space of one or more images."""
        centres = {view: views[view].mean(axis=0) for view in SHARES if view in views}
        rows = _joined(views, centres)
        sketch = rows
        if len(rows) > WIDTH:
            mixing = np.random.default_rng(0).standard_normal((WIDTH, len(rows)), np.float32)
            sketch = (_orthonormal(mixing @ rows) @ rows.T) @ rows
        return cls(centres, _orthonormal(sketch).T)

    def project(self, views: Views) -> np.ndarray:
        """(images, width) rows of length at most 1. What is unlike the fitted images is short."""
        return _joined(views, self.centres) @ self.basis

    def to_part(self) -> Part:
        """The stored form."""
        return Part("space", arrays={"basis": self.basis, **self.centres})

    @classmethod
    def from_part(cls, part: Part) -> Self:
        """Rebuild what `to_part` stored."""
        centres = {view: part.arrays[view] for view in SHARES if view in part.arrays}
        return cls(centres, part.arrays["basis"])


def nearest(rows: np.ndarray, among: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's `count` most similar rows of `among`, best first: positions and similarities."""
    similarity = rows @ among.T
    every = np.arange(len(rows))
    found, values = [], []
    # For so few, repeated maxima are several times as fast as a partition.
    for _ in range(min(count, len(among))):
        found.append(similarity.argmax(axis=1))
        values.append(similarity[every, found[-1]])
        similarity[every, found[-1]] = -np.inf
    return np.stack(found, axis=1), np.stack(values, axis=1)


def _joined(views: Views, centres: dict[str, np.ndarray]) -> np.ndarray:
    total = sum(SHARES[view] for view in centres)
    return np.hstack([unit(views[v] - c) * (SHARES[v] / total) ** 0.5 for v, c in centres.items()])


def _orthonormal(rows: np.ndarray) -> np.ndarray:
    """Orthonormal rows with the same span, by way of the small Gram matrix."""
    wide = rows.astype(np.float64)
    values, vectors = np.linalg.eigh(wide @ wide.T)
    kept = values > 1e-9 * values[-1]
    return ((vectors[:, kept] / np.sqrt(values[kept])).T @ wide).astype(np.float32)
