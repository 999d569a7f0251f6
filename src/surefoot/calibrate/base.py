"""What every calibrator shares: class matching, zeros in probabilities, chunks and storage."""

import os
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np

from surefoot.errors import InputError
from surefoot.part import Part
from surefoot.scores import Scores

HIGHEST_FLOOR = 0.005  # what rounding to two decimals can hide in a zero


class Calibrator(ABC):
    """A map from scores to better calibrated scores, fitted on labelled ones.

    A member writes `_fit` and `_write`. Its options are its attributes without a trailing
    underscore and its fitted state those with one; both are stored.

    Attributes:
        classes_: The class names seen in `fit`, or None if the scores had none.
        floor_: The probability that an exact 0 is taken to stand for.
    """

    name: ClassVar[str]
    classes_: list[str] | None
    n_classes_: int
    floor_: float

    def fit(self, scores: Scores, labels: Any) -> Self:
        """Learn from labelled scores that the classifier was not trained on."""
        if not isinstance(scores, Scores):
            raise InputError("Wrap the array in Scores.from_logits or Scores.from_probabilities.")
        indices = scores.encode_labels(labels)
        if not len(scores):
            raise InputError("The scores have no rows.")
        self.classes_ = list(scores.classes) if scores.named else None
        self.n_classes_ = scores.n_classes
        self.floor_ = _floor(scores)
        self._fit(scores.floored(self.floor_), indices)
        return self

    def transform(self, scores: Scores) -> Scores:
        """Calibrated scores, with the rows and columns of `scores`. Rows never affect each other."""
        if not hasattr(self, "floor_"):
            raise InputError(f"Call fit on this {type(self).__name__} first.")
        order = scores.column_order(self.classes_, self.n_classes_)
        return self._transform(scores.floored(self.floor_), order)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one safetensors file, which `calibrate.load` reads."""
        from surefoot.io.parts import save_file

        save_file(self.to_part(), path)

    def to_part(self) -> Part:
        part = Part(self.name)
        for key, value in vars(self).items():
            if isinstance(value, Calibrator):
                part.parts[key] = value.to_part()
            elif isinstance(value, np.ndarray):
                part.arrays[key] = value
            else:
                part.settings[key] = value
        return part

    @classmethod
    def from_part(cls, part: Part) -> Self:
        from surefoot.calibrate import from_part

        calibrator = cls.__new__(cls)
        inner = {key: from_part(value) for key, value in part.parts.items()}
        vars(calibrator).update(part.settings | part.arrays | inner)
        return calibrator

    @abstractmethod
    def _fit(self, scores: Scores, labels: np.ndarray) -> None:
        """Set the fitted attributes. `labels` are column indices."""

    @abstractmethod
    def _transform(self, scores: Scores, order: list[int] | None) -> Scores:
        """Calibrate `scores`, in which the fitted class i is column `order[i]`."""


class ChunkCalibrator(Calibrator):
    """A calibrator that works out new probabilities, one chunk at a time."""

    def _transform(self, scores: Scores, order: list[int] | None) -> Scores:
        def write(chunk: Scores, out: np.ndarray) -> None:
            if order is None:
                out[:] = self._probabilities(chunk)
            else:
                out[:, order] = self._probabilities(chunk.reordered(order))

        return scores.with_probabilities(scores.fill(write))

    @abstractmethod
    def _probabilities(self, chunk: Scores) -> np.ndarray:
        """(n, C) calibrated probabilities, with columns in the fitted order."""


def _floor(scores: Scores) -> float:
    """Half the smallest probability on show, if there are zeros: they were rounded from below it."""
    if scores.kind == "logits":
        return 0.0

    def extremes(chunk: Scores, rows: slice) -> tuple[float, float]:
        values = chunk.probabilities
        lowest = values.min()
        return lowest, lowest or np.where(values > 0, values, 1).min()

    lowest, positive = np.min(scores.map_chunks(extremes), axis=0)
    return 0.0 if lowest > 0 else min(float(positive) / 2, HIGHEST_FLOOR)
