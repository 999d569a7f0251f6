"""The figure that is watched: the accuracy, or one class's precision, recall or F1."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from surefoot._utils.labels import match_label, some
from surefoot.errors import InputError
from surefoot.estimate.outlook import Outlook
from surefoot.metrics.by_class import class_metrics
from surefoot.metrics.intervals import Interval, proportion

CLASS_FIGURES = {"recall": "recall", "precision": "precision", "f1": "F1"}
# A class that is never predicted has failed if this many rows of it were due. With fewer, it is
# absent by chance more than one time in twenty.
MIN_DUE = 3


@dataclass(frozen=True)
class Metric:
    """`figure` is "accuracy", or one of `CLASS_FIGURES` for the class `of`."""

    figure: str = "accuracy"
    of: str | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        """From "accuracy", "recall:CLASS", "precision:CLASS" or "f1:CLASS"."""
        figure, _, name = text.partition(":")
        figure = figure.strip().lower()
        if figure not in (CLASS_FIGURES if name else ["accuracy"]):
            raise InputError(
                f"Unknown metric {text!r}. Choose from: accuracy, recall:CLASS, precision:CLASS, "
                "f1:CLASS."
            )
        return cls(figure, name or None)

    def __str__(self) -> str:
        return self.figure if self.of is None else f"{self.figure}:{self.of}"

    @property
    def title(self) -> str:
        """Such as "accuracy" and "recall of fox"."""
        return self.figure if self.of is None else f"{CLASS_FIGURES[self.figure]} of {self.of}"

    def estimated(self, outlook: Outlook, due: np.ndarray | None = None) -> Interval | None:
        """The figure without labels, or None if the rows are too few to show it.

        Args:
            due: (C,) how many rows of each class a slice of this size usually has.
        """
        if self.of is None:
            return Interval(**outlook.accuracy.bounds())
        column = self._column(outlook.scores.classes)
        if outlook.classes[column].predicted:
            return getattr(outlook.classes[column], f"{self.figure}_interval")
        return Interval(0.0, 0.0, 0.0) if due is None or due[column] >= MIN_DUE else None

    def measured(
        self, names: Sequence[str], predicted: np.ndarray, labels: np.ndarray
    ) -> Interval | None:
        """The figure on rows whose true columns are `labels`, if they show it."""
        if self.of is None:
            return proportion(np.count_nonzero(predicted == labels), len(labels))
        column = self._column(names)
        own = class_metrics(["", self.of], 1 * (predicted == column), 1 * (labels == column))[1]
        return getattr(own, f"{self.figure}_interval")

    def _column(self, names: Sequence[str]) -> int:
        if (name := match_label(str(self.of), names)) is None:
            raise InputError(f"--metric names {self.of!r}, but the classes are {some(names)}.")
        return names.index(name)
