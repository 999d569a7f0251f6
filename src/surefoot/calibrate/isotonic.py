"""Isotonic regression: for each class (Zadrozny and Elkan 2002), or for all (Zhang et al. 2020)."""

from collections.abc import Iterable

import numpy as np

from surefoot._utils.chunks import CHUNK_CELLS, LARGE_CHUNK_CELLS, row_slices, threaded_map
from surefoot._utils.rows import NARROW, flat_cells, normalise, pick
from surefoot.calibrate.base import ChunkCalibrator, supported
from surefoot.scores import Scores

TIE_BREAK = 1e-9  # times p, added so that a flat step keeps the classes in order


class Isotonic(ChunkCalibrator):
    """A rising map for each class's probability, then normalised.

    Attributes:
        knots_: (2, K) the inputs and outputs of every map, end to end.
        starts_: (C + 1,) where each class's knots begin.
    """

    name = "isotonic"
    stored = ("knots_", "starts_")
    knots_: np.ndarray
    starts_: np.ndarray

    def _fit(self, scores: Scores, labels: np.ndarray) -> None:
        scores.confidence  # noqa: B018  (worked out once, before the threads need it)

        def fit_columns(columns: slice) -> list[np.ndarray]:
            block = scores.probability_columns(columns)
            return [
                _knots(values[labels == column], [values])
                for column, values in enumerate(block, columns.start)
            ]

        groups = row_slices(scores.n_classes, len(scores), LARGE_CHUNK_CELLS)
        maps = [knots for group in threaded_map(fit_columns, groups) for knots in group]
        self.starts_ = np.cumsum([0, *(knots.shape[1] for knots in maps)])
        self.knots_ = np.concatenate(maps, axis=1)
        self.knots_[1] = supported(self.knots_[1], len(scores), scores.n_classes)

    def _probabilities(self, chunk: Scores) -> np.ndarray:
        block = np.asfortranarray(chunk.new_probabilities())
        for values, start, stop in zip(block.T, self.starts_, self.starts_[1:], strict=False):
            values[:] = np.interp(values, *self.knots_[:, start:stop])
        return normalise(block)

    def _chunk_cells(self) -> int:
        # Each class costs a call for each chunk, so many classes need long chunks.
        return CHUNK_CELLS if self.n_classes_ < NARROW else LARGE_CHUNK_CELLS


class MulticlassIsotonic(ChunkCalibrator):
    """One rising map for all probabilities, then normalised. Predictions never change.

    Attributes:
        knots_: (2, K) the map's inputs and outputs.
    """

    name = "multiclass-isotonic"
    stored = ("knots_",)
    knots_: np.ndarray

    def _fit(self, scores: Scores, labels: np.ndarray) -> None:
        own = scores.map_chunks(lambda chunk, rows: pick(chunk.new_probabilities(), labels[rows]))
        chunks = scores.chunks(LARGE_CHUNK_CELLS)
        values = (chunk.fill(Scores.new_probabilities).ravel() for chunk in chunks)
        self.knots_ = _knots(np.concatenate(own), values)
        self.knots_[1] = supported(self.knots_[1], len(scores), scores.n_classes)

    def _probabilities(self, chunk: Scores) -> np.ndarray:
        block = chunk.new_probabilities()
        values = block.ravel("A")
        values[:] = np.interp(values, *self.knots_) + TIE_BREAK * values
        normalise(block)
        # Rounding can swallow the tie-break, in float32 above all.
        top = flat_cells(block, chunk.predictions)
        values[top] = np.nextafter(values[top], 1)
        return block


def _knots(positives: np.ndarray, parts: Iterable[np.ndarray]) -> np.ndarray:
    """The least-squares rising fit to "is a positive", over all values in `parts` (sorted here).

    A step can only start at a positive, so each is pooled with the negatives up to the next.
    Steps are joined by straight lines, as in scikit-learn.
    """
    from scipy.optimize import isotonic_regression

    if not len(positives):
        return np.zeros((2, 1))
    starts, hits = np.unique(positives, return_counts=True)
    below, before, total = np.zeros(len(starts), np.int64), np.full(len(starts), -1.0), 0
    for values in parts:
        values.sort()
        rank = values.searchsorted(starts)
        below += rank
        np.maximum(before, np.where(rank > 0, values[rank - 1], -1), out=before)
        total += len(values)
    sizes = np.diff(below, append=total)
    fit = isotonic_regression(hits / sizes, weights=sizes)
    first = fit.blocks[:-1]
    inputs = np.stack([before[first], starts[first]], axis=1).ravel()
    outputs = np.repeat(np.append(0, fit.x[first]), 2)[1:-1]
    return np.stack([inputs, outputs])[:, inputs >= 0]
