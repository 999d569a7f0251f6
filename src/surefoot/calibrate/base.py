"""What every calibrator shares: class matching, zeros in probabilities, chunks and storage."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np

from surefoot._utils.chunks import CHUNK_CELLS
from surefoot._utils.part import Part
from surefoot.errors import InputError
from surefoot.metrics.outcomes import checked_labels, checked_scores
from surefoot.scores import Scores

HIGHEST_FLOOR = 0.005  # what rounding to two decimals can hide in a zero
CLASS_KEYS = ("classes_", "n_classes_", "floor_")
SAMPLE_CELLS = 2**23  # what a search may hold in memory: 64 MB as float64


class Calibrator(ABC):
    """A map from scores to better calibrated scores, fitted on labelled ones.

    A member writes `_fit` and `_transform`, and lists in `stored` what a saved one needs.

    Attributes:
        classes_: The class names seen in `fit`, or None if the scores had none.
        floor_: The probability that an exact 0 is taken to stand for.
    """

    name: ClassVar[str]
    stored: ClassVar[tuple[str, ...]] = ()  # keys in saved files, so never to be renamed
    classes_: list[str] | None
    n_classes_: int
    floor_: float

    def fit(self, scores: Scores, labels: Any) -> Self:
        """Learn from labelled scores that the classifier was not trained on."""
        indices = checked_labels(scores, labels)
        self._note_classes(scores)
        self._fit(scores.floored(self.floor_), indices)
        return self

    def transform(self, scores: Scores) -> Scores:
        """Calibrated scores, with the columns of `scores`. Rows never affect each other."""
        order = self._column_order(scores)
        return self._transform(scores.floored(self.floor_), order)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one safetensors file, which `calibrate.load` reads."""
        from surefoot.io.store.parts import save_file

        save_file(self.to_part(), path)

    def to_part(self) -> Part:
        if not hasattr(self, "floor_"):
            raise InputError(f"Call fit on this {type(self).__name__} first.")
        part = Part(self.name)
        for key in (*CLASS_KEYS, *self.stored):
            value = getattr(self, key)
            (part.arrays if isinstance(value, np.ndarray) else part.settings)[key] = value
        return part

    @classmethod
    def from_part(cls, part: Part) -> Self:
        calibrator, values = cls(), part.settings | part.arrays
        for key in (*CLASS_KEYS, *cls.stored):
            if key not in values:
                raise InputError(f"The saved {cls.name} calibrator is damaged: it lacks {key!r}.")
            setattr(calibrator, key, values[key])
        return calibrator

    def _note_classes(self, scores: Scores) -> None:
        self.classes_ = list(scores.classes) if scores.named else None
        self.n_classes_ = scores.n_classes
        self.floor_ = zero_floor(scores)

    def _column_order(self, scores: Scores) -> list[int] | None:
        if not hasattr(self, "floor_"):
            raise InputError(f"Call fit on this {type(self).__name__} first.")
        return checked_scores(scores).column_order(self.classes_, self.n_classes_)

    @abstractmethod
    def _fit(self, scores: Scores, labels: np.ndarray) -> None:
        """Set the fitted attributes. `labels` are column indices."""

    @abstractmethod
    def _transform(self, scores: Scores, order: list[int] | None) -> Scores:
        """Calibrate `scores`, in which the fitted class i is column `order[i]`."""


class ChunkCalibrator(Calibrator):
    """A calibrator that works out new probabilities, one chunk at a time."""

    def _transform(self, scores: Scores, order: list[int] | None) -> Scores:
        block = in_fitted_order(self._probabilities, order)
        return scores.with_probabilities(lambda chunk, rows: block(chunk), self._chunk_cells())

    def _chunk_cells(self) -> int:
        return CHUNK_CELLS

    @abstractmethod
    def _probabilities(self, chunk: Scores) -> np.ndarray:
        """(n, C) calibrated probabilities, with columns in the fitted order."""


def in_fitted_order(
    block: Callable[[Scores], np.ndarray], order: list[int] | None
) -> Callable[[Scores], np.ndarray]:
    """Let `block` see the columns in `order`, and put its result back in the caller's order."""
    if order is None:
        return block
    back = np.argsort(order)
    return lambda chunk: block(chunk.reordered(order))[:, back]


def supported(rates: np.ndarray, rows: int, n_classes: int) -> np.ndarray:
    """Keep observed rates as far from 0 and 1 as Laplace's rule of succession would."""
    doubt = 1 / (rows + 2)
    return np.clip(rates, doubt / (n_classes - 1), 1 - doubt)


def sample_rows(scores: Scores, limit: int = SAMPLE_CELLS) -> slice | np.ndarray:
    """Every row, or a fixed random choice of at most `limit` that fits in memory."""
    wanted = min(limit, max(1, SAMPLE_CELLS // scores.n_classes))
    if len(scores) <= wanted:
        return slice(None)
    return np.sort(np.random.default_rng(0).choice(len(scores), wanted, replace=False))


def zero_floor(scores: Scores) -> float:
    """If there are zeros, half the smallest other probability: they were rounded from below it."""
    if scores.kind == "logits":
        return 0.0

    def extremes(chunk: Scores, rows: slice) -> tuple[float, float]:
        values = chunk.probabilities
        lowest = values.min()
        return lowest, lowest or np.where(values > 0, values, 1).min()

    lowest, positive = np.min(scores.map_chunks(extremes), axis=0)
    return 0.0 if lowest > 0 else min(float(positive) / 2, HIGHEST_FLOOR)
