"""The one feature space: every view centred, scaled, joined, and projected on its main axes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from surefoot._utils.chunks import LARGE_CHUNK_CELLS, row_slices, sampled_rows
from surefoot._utils.part import Part
from surefoot._utils.rows import row_dots, unit
from surefoot.adapt.task import Views

# Each view's share of the variance. Fitting these to the task gained under half a point.
VIEW_WEIGHTS = {
    "embedding": 1.0,
    "early": 0.4,
    "middle": 0.4,
    "late": 0.4,
    "ssl": 1.0,
    "simclr": 1.0,
}
INTERMEDIATE_VIEWS = ("early", "middle", "late")  # a few channels are huge, so are standardised
WIDTH = 640  # more changes few answers, and every search costs in proportion
MAX_BASIS_ROWS = 4096


@dataclass(frozen=True, eq=False)
class Space:
    """Maps views to points whose dot product is a similarity, near 0 for unrelated images.

    Attributes:
        centres, scales: By view, each channel's mean and the factor that follows it.
        basis: (joined width, at most `WIDTH`) orthonormal columns.
    """

    centres: dict[str, np.ndarray]
    scales: dict[str, np.ndarray]
    basis: np.ndarray

    @classmethod
    def fit(cls, views: Views, width: int = WIDTH) -> Self:
        """The space of any number of images."""
        present = [view for view in VIEW_WEIGHTS if view in views]
        sample = sampled_rows(len(views[present[0]]), MAX_BASIS_ROWS)
        views, count = {view: views[view][sample] for view in present}, max(len(sample), 1)
        centres, scales = {}, {}
        for view in present:
            rows = _comparable(view, views[view])
            centres[view] = centre = rows.sum(axis=0) / count
            variance = np.square(rows - centre).sum(axis=0) / count
            typical = variance.mean() if variance.any() else np.float32(1)
            # The floor matters with a handful of rows, where a channel may be still by chance.
            standardised = view in INTERMEDIATE_VIEWS
            spread = variance + typical / count if standardised else np.full_like(variance, typical)
            scales[view] = 1 / np.sqrt(spread * max((variance / spread).sum(), 1))
        joined = cls(centres, scales, np.zeros((0, 0))).join(views)
        return cls(centres, scales, _main_axes(joined, width))

    def join(self, views: Views) -> np.ndarray:
        """The views side by side, in rows of length about 1."""
        total, blocks = sum(VIEW_WEIGHTS[view] for view in self.centres), []
        for view in self.centres:
            block = self._standardised(view, views)
            # Halfway to unit length: outliers are tamed, and central rows are not blown up.
            block *= np.sqrt(2 * VIEW_WEIGHTS[view] / total / (1 + row_dots(block, block)))[:, None]
            blocks.append(block)
        return np.hstack(blocks)

    def project(self, views: Views) -> np.ndarray:
        """(images, width) points of length 1."""
        return unit(self.coordinates(views))

    def coordinates(self, views: Views) -> np.ndarray:
        """(images, width) rows of length at most 1. What is unlike the fitted images is short."""
        count = len(views[next(iter(self.centres))])
        points = np.empty((count, self.basis.shape[1]), np.float32)
        for run in row_slices(count, len(self.basis), LARGE_CHUNK_CELLS):
            points[run] = unit(self.join({v: views[v][run] for v in self.centres})) @ self.basis
        return points

    def remoteness(self, views: Views) -> np.ndarray:
        """(images,) the log of the squared distance from the centre, about 0 for fitted images."""
        blocks = (self._standardised(view, views) for view in self.centres)
        logs = [np.log(row_dots(block, block) + 1e-6) for block in blocks]
        weights = np.array([VIEW_WEIGHTS[view] for view in self.centres], np.float32)
        return np.average(logs, axis=0, weights=weights)

    def to_part(self) -> Part:
        """The stored form."""
        arrays = {"basis": self.basis}
        for view in self.centres:
            arrays |= {f"centre.{view}": self.centres[view], f"scale.{view}": self.scales[view]}
        return Part("space", {"views": list(self.centres)}, arrays)

    @classmethod
    def from_part(cls, part: Part) -> Self:
        """Rebuild what `to_part` stored."""
        centres, scales = (
            {view: part.arrays[f"{name}.{view}"] for view in part.settings["views"]}
            for name in ("centre", "scale")
        )
        return cls(centres, scales, part.arrays["basis"])

    def _standardised(self, view: str, views: Views) -> np.ndarray:
        return (_comparable(view, views[view]) - self.centres[view]) * self.scales[view]


def _comparable(view: str, rows: np.ndarray) -> np.ndarray:
    return unit(rows) if view == "embedding" else np.asarray(rows, np.float32)


def _main_axes(rows: np.ndarray, width: int) -> np.ndarray:
    """Orthonormal columns that span most of the rows: a randomised range finder."""
    if rows.shape[1] <= width or not len(rows):
        return np.eye(rows.shape[1], min(rows.shape[1], width), dtype=np.float32)
    if len(rows) > width:
        mixing = np.random.default_rng(0).standard_normal((width, len(rows)), np.float32)
        rows = (_orthonormal(mixing @ rows) @ rows.T) @ rows
    return np.ascontiguousarray(_orthonormal(rows).T)


def _orthonormal(rows: np.ndarray) -> np.ndarray:
    """Orthonormal rows with the same span, by way of the small Gram matrix."""
    wide = rows.astype(np.float64)
    values, vectors = np.linalg.eigh(wide @ wide.T)
    kept = values >= 1e-9 * values[-1]
    whitening = vectors[:, kept] / np.sqrt(np.maximum(values[kept], 1e-30))
    return (whitening.T @ wide).astype(np.float32)
