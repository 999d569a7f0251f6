"""Bins of confidence, and the totals in them from which every binned error follows."""

import math
from typing import Literal, NamedTuple

import numpy as np

from surefoot._utils.chunks import row_slices, threaded_sum
from surefoot._utils.rows import pick
from surefoot.errors import InputError
from surefoot.metrics.outcomes import Outcomes
from surefoot.scores import Scores

Binning = Literal["width", "mass"]
MAX_BINS = 10_000


class Totals(NamedTuple):
    """Rows, right answers and summed confidence, with bins along the last axis."""

    rows: np.ndarray
    correct: np.ndarray
    confidence: np.ndarray

    @classmethod
    def of(cls, seen: Outcomes, index: np.ndarray, shape: tuple[int, ...]) -> "Totals":
        """Add each outcome to the flat bin `index`."""
        size = math.prod(shape)
        tally = np.bincount(2 * index + seen.correct, minlength=2 * size).reshape(*shape, 2)
        confidence = np.bincount(index, seen.confidence, size).reshape(shape)
        return cls(tally.sum(axis=-1), tally[..., 1], confidence)

    @property
    def weighted_gaps(self) -> np.ndarray:
        """Each bin's |accuracy − confidence|, times its share of the rows."""
        return np.abs(self.confidence - self.correct) / self.rows.sum(axis=-1, keepdims=True)

    def mean(self, total: np.ndarray) -> np.ndarray:
        """A total divided by each bin's rows; 0 in an empty bin."""
        return total / np.maximum(self.rows, 1)


def check_bins(bins: int) -> None:
    if not isinstance(bins, int | np.integer) or not 1 <= bins <= MAX_BINS:
        raise InputError(f"The number of bins must be from 1 to {MAX_BINS:,}, not {bins!r}.")


def width_index(values: np.ndarray, bins: int) -> np.ndarray:
    """Equal-width bins [low, high) on [0, 1], with 1 in the last."""
    check_bins(bins)
    # The nudge keeps 0.29 × 100 = 28.999999999999996 on its edge.
    index = np.multiply(values, bins * (1 + 1e-15), dtype=np.float64).astype(np.intp)
    return np.minimum(index, bins - 1, out=index)


def mass_edges(values: np.ndarray, bins: int) -> np.ndarray:
    """The inner edges of equal-mass bins [low, high). Ties share a bin, so some may be empty."""
    check_bins(bins)
    return np.sort(values)[np.arange(1, bins) * len(values) // bins]


def bin_index(values: np.ndarray, bins: int, binning: Binning) -> np.ndarray:
    """The bin of each value."""
    if binning == "width":
        return width_index(values, bins)
    if binning != "mass":
        raise InputError(f"Unknown binning {binning!r}. Choose from: width, mass.")
    edges = mass_edges(values, bins)
    # For a few edges, one comparison each beats a binary search on unsorted values.
    index = np.zeros(len(values), np.min_scalar_type(bins))
    for edge in edges:
        index += values >= edge
    return index.astype(np.intp)


def top_label_totals(seen: Outcomes, bins: int, binning: Binning = "width") -> Totals:
    """(bins,) totals of the predictions."""
    if binning != "width":
        return Totals.of(seen, bin_index(seen.confidence, bins, binning), (bins,))

    def tally(rows: slice) -> Totals:
        return Totals.of(seen[rows], width_index(seen.confidence[rows], bins), (bins,))

    return Totals(*threaded_sum(tally, row_slices(len(seen), 2)))


def past_first_bin(block: np.ndarray, bins: int) -> tuple[np.ndarray, np.ndarray]:
    """The cells of `block.ravel("A")` that may lie past the first bin, and their flat (class, bin).

    A row has at most `bins` of them, so with many classes nearly all the work is saved.
    """
    flat = block.ravel("A")
    cells = np.flatnonzero(flat > (1 - 1e-6) / bins)
    columns = cells // len(block) if block.flags.f_contiguous else cells % block.shape[1]
    return cells, columns * bins + width_index(flat[cells], bins)


def class_totals(scores: Scores, labels: np.ndarray, bins: int) -> Totals:
    """(C, bins) totals of each class against the rest, in equal-width bins."""
    check_bins(bins)
    size = scores.n_classes * bins

    def tally(chunk: Scores, rows: slice) -> np.ndarray:
        block = chunk.new_probabilities()
        own = labels[rows] * bins + width_index(pick(block, labels[rows]), bins)
        cells, index = past_first_bin(block, bins)
        values = block.ravel("A")[cells]
        totals = np.empty((3, size))
        totals[0] = np.bincount(index, minlength=size)
        totals[1] = np.bincount(own, minlength=size)
        totals[2] = np.bincount(index, values, size)
        totals[2, ::bins] += block.sum(axis=0) - totals[2].reshape(-1, bins).sum(axis=1)
        return totals

    rows, correct, confidence = scores.sum_chunks(tally).reshape(3, scores.n_classes, bins)
    rows[:, 0] += len(scores) - rows.sum(axis=1)
    return Totals(rows, correct, confidence)
