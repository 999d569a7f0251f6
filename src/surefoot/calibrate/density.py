"""Density-ratio calibration, DEN (Xiong et al. 2023)."""

from typing import Any, Self

import numpy as np

from surefoot._utils.rows import flat_cells, row_sums
from surefoot.calibrate.base import Calibrator
from surefoot.errors import InputError
from surefoot.metrics.neighbours import checked_proximity
from surefoot.metrics.outcomes import checked_labels
from surefoot.scores import Scores

NODES = 256  # along each axis of the grid on which the densities are held
NARROWEST = 1 / (NODES - 1)  # a bandwidth, as a share of the axis, that the grid still resolves
NO_DATA = 1e-10  # a density this low leaves the confidence as it was


class DensityRatio(Calibrator):
    """Set confidence from kernel densities of right and wrong rows over confidence and proximity.

    The other classes share the remainder, so a prediction can change. Without proximity
    (see `metrics.proximity`) the densities are over confidence alone.

    Attributes:
        accuracy_: (NODES, NODES or 1) the calibrated confidence at each node.
        proximity_range_: The ends of the second axis, or None.
    """

    name = "density-ratio"
    stored = ("accuracy_", "proximity_range_")
    accuracy_: np.ndarray
    proximity_range_: list[float] | None

    def fit(self, scores: Scores, labels: Any, *, proximity: Any = None) -> Self:
        indices = checked_labels(scores, labels)
        self._note_classes(scores)
        self._fit(scores.floored(self.floor_), indices, proximity)
        return self

    def transform(self, scores: Scores, *, proximity: Any = None) -> Scores:
        order = self._column_order(scores)
        return self._transform(scores.floored(self.floor_), order, proximity)

    def _fit(self, scores: Scores, labels: np.ndarray, proximity: Any = None) -> None:
        self.proximity_range_ = None
        if proximity is not None:
            proximity = checked_proximity(proximity, len(scores))
            self.proximity_range_ = [float(proximity.min()), float(proximity.max())]
        points = self._points(scores, proximity)
        correct = scores.predictions == labels
        right, wrong = (_density(points[:, rows]) for rows in (correct, ~correct))
        unchanged = np.linspace(0, 1, NODES)[:, None]
        doubt = 1 / (len(scores) + 2)
        accuracy = (right + NO_DATA * unchanged) / (right + wrong + NO_DATA)
        self.accuracy_ = accuracy.clip(doubt, 1 - doubt)

    def _transform(self, scores: Scores, order: list[int] | None, proximity: Any = None) -> Scores:
        if (proximity is None) != (self.proximity_range_ is None):
            needs = "with" if proximity is None else "without"
            raise InputError(f"This calibrator was fitted {needs} proximity. Apply it {needs} too.")
        corners = _corners(self._points(scores, proximity))
        confidence = np.sum([self.accuracy_.take(node) * share for node, share in corners], axis=0)

        def shared_out(chunk: Scores, rows: slice) -> np.ndarray:
            block = chunk.new_probabilities()
            block += np.finfo(block.dtype).tiny  # baselines that are all 0 share equally
            top = flat_cells(block, chunk.predictions)
            block.ravel("A")[top] = 0
            block *= ((1 - confidence[rows]) / row_sums(block)).astype(block.dtype)[:, None]
            block.ravel("A")[top] = confidence[rows]
            return block

        return scores.with_probabilities(shared_out)

    def _points(self, scores: Scores, proximity: Any) -> np.ndarray:
        """(axes, N) in the unit square."""
        if self.proximity_range_ is None:
            return scores.confidence[None]
        low, high = self.proximity_range_
        position = (checked_proximity(proximity, len(scores)) - low) / ((high - low) or 1)
        return np.stack([scores.confidence, position.clip(0, 1)])


def _corners(points: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """The flat grid nodes around each point, with their linear weights."""
    corners: list[tuple[Any, Any]] = [(0, 1.0)]
    for position in points * (NODES - 1):
        left = np.minimum(position.astype(np.intp), NODES - 2)
        nodes = (left, left + 1 - position), (left + 1, position - left)
        corners = [(node * NODES + i, weight * w) for node, weight in corners for i, w in nodes]
    return corners


def _density(points: np.ndarray) -> np.ndarray:
    """The sum of Gaussian kernels on the grid, with the normal reference bandwidth."""
    axes, count = points.shape
    grid = np.zeros(NODES**axes)
    for node, weight in _corners(points):
        grid += np.bincount(node, weight, len(grid))
    grid = grid.reshape(NODES, -1)
    nodes = np.linspace(0, 1, NODES)
    for axis, values in enumerate(points if count else ()):
        bandwidth = max(1.06 * values.std() * count ** (-1 / (4 + axes)), NARROWEST)
        kernel = np.exp(-0.5 * ((nodes[:, None] - nodes) / bandwidth) ** 2) / bandwidth
        grid = grid @ kernel if axis else kernel @ grid
    return grid
