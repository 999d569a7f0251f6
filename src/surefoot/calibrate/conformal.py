"""Split conformal prediction: sets of classes that hold the label at a chosen rate."""

import math
import warnings
from fractions import Fraction
from typing import Any, Self

import numpy as np

from surefoot._utils.labels import some
from surefoot._utils.rows import pick
from surefoot.calibrate.base import in_fitted_order
from surefoot.errors import InputError
from surefoot.metrics.intervals import check_fraction
from surefoot.metrics.outcomes import checked_labels, checked_scores
from surefoot.scores import Scores


class Conformal:
    """Sets that hold the true class for at least `coverage` of rows like those seen in `fit`.

    Args:
        method: "lac" keeps the classes above a probability, which gives the smallest sets
            (Sadinle et al. 2019). "aps" takes classes from the top until their mass passes a
            threshold (Romano et al. 2020, not randomised), and never gives an empty set.
        by_class: Hold the rate within each true class.

    Attributes:
        thresholds_: (C,) the highest nonconformity in a set. Infinite, so that the class is in
            every set, where there were fewer than `rows_needed` rows.
    """

    thresholds_: np.ndarray
    classes_: tuple[str, ...] | None

    def __init__(
        self,
        *,
        coverage: float = 0.9,
        method: str = "lac",
        by_class: bool = False,
    ) -> None:
        check_fraction(coverage, "coverage")
        if method not in ("lac", "aps"):
            raise InputError(f"Unknown conformal method {method!r}. Choose from: lac, aps.")
        self.coverage, self.method, self.by_class = coverage, method, by_class
        self._rate = Fraction(str(coverage))  # in floats, 0.9 / (1 − 0.9) is above 9

    @property
    def rows_needed(self) -> int:
        """The fewest labelled rows, of each class if `by_class`, that can support the coverage."""
        return math.ceil(self._rate / (1 - self._rate))

    def fit(self, scores: Scores, labels: Any) -> Self:
        """Set the thresholds, from rows that neither the classifier nor a calibrator has seen."""
        indices = checked_labels(scores, labels)
        self.classes_ = scores.classes if scores.named else None
        own = np.concatenate(scores.map_chunks(lambda chunk, rows: self._own(chunk, indices[rows])))
        groups = [own]
        if self.by_class:
            counts = np.bincount(indices, minlength=scores.n_classes)
            groups = np.split(own[np.argsort(indices)], counts.cumsum()[:-1])
        self.thresholds_ = np.resize([self._quantile(group) for group in groups], scores.n_classes)
        if short := np.flatnonzero(np.isinf(self.thresholds_)).tolist():
            outcome = f"There are {len(scores)}, so every set is the full set."
            if self.by_class:
                names = some([scores.classes[column] for column in short])
                outcome = f"These classes have fewer, so they are in every set: {names}."
            each = " of each class" if self.by_class else ""
            needs = f"A coverage of {self.coverage} needs {self.rows_needed} labelled rows{each}."
            warnings.warn(f"{needs} {outcome}", stacklevel=2)
        return self

    def predict(self, scores: Scores) -> np.ndarray:
        """(N, C) whether each class is in each row's set, with the columns of `scores`."""
        if not hasattr(self, "thresholds_"):
            raise InputError("Call fit on this Conformal first.")
        order = checked_scores(scores).column_order(self.classes_, len(self.thresholds_))
        return scores.fill(in_fitted_order(self._sets, order), bool)

    def _quantile(self, values: np.ndarray) -> float:
        rank = math.ceil((len(values) + 1) * self._rate) - 1
        return float(np.partition(values, rank)[rank]) if rank < len(values) else np.inf

    def _own(self, chunk: Scores, labels: np.ndarray) -> np.ndarray:
        """The labels' nonconformity: minus their probability, or the mass that ranks above them."""
        block = chunk.new_probabilities()
        own = pick(block, labels)
        if self.method == "lac":
            return -own
        ranked, above = _mass_above(block)
        return pick(above, np.count_nonzero(ranked > own[:, None], axis=1))

    def _sets(self, chunk: Scores) -> np.ndarray:
        block = chunk.new_probabilities()
        limits = self.thresholds_.astype(block.dtype)
        if self.method == "lac":
            return block >= -limits
        ranked, above = _mass_above(block)
        if not self.by_class:
            return block >= pick(ranked, np.count_nonzero(above <= limits[0], axis=1) - 1)[:, None]
        # Tied classes all take the mass above the first of them.
        above[:, 1:][ranked[:, 1:] == ranked[:, :-1]] = 0
        masses = np.empty_like(above)
        np.put_along_axis(masses, np.argsort(-block), np.maximum.accumulate(above, axis=1), axis=1)
        return masses <= limits


def _mass_above(block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's probabilities, falling, and the sum of those before each."""
    ranked = np.negative(block, order="C")
    ranked.sort(axis=1)
    np.negative(ranked, out=ranked)
    above = np.zeros_like(ranked)
    np.cumsum(ranked[:, :-1], axis=1, out=above[:, 1:])
    return ranked, above
