"""All that top-label metrics need of a classifier: how sure it was, and whether it was right."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from surefoot._utils.labels import as_array, row_name
from surefoot.errors import InputError
from surefoot.scores import Scores


@dataclass(frozen=True, eq=False)
class Outcomes:
    """A log of top-1 answers. Top-label metrics take one in place of scores and labels.

    Attributes:
        confidence: (N,) float64 in [0, 1].
        correct: (N,) bool.
        classes: The names of the classes, if the log has each row's prediction and label.
        pairs: Then (N, 2) those two, as indices of `classes`.
    """

    confidence: np.ndarray
    correct: np.ndarray
    classes: tuple[str, ...] | None = None
    pairs: np.ndarray | None = None

    @classmethod
    def from_arrays(cls, confidence: Any, correct: Any) -> Self:
        """Check two columns, and wrap them."""
        sure, right = as_array(confidence).astype(np.float64).ravel(), as_array(correct).ravel()
        if len(sure) != len(right) or not len(sure):
            raise InputError(f"There are {len(sure)} confidences and {len(right)} outcomes.")
        for values, valid, wanted in (
            (sure, (sure >= 0) & (sure <= 1.001), "a confidence between 0 and 1"),
            (right, (right == 0) | (right == 1), "true or false"),
        ):
            if not valid.all():
                row = valid.argmin()
                raise InputError(f"In {row_name(row)}, {values[row]} is not {wanted}.")
        return cls(np.minimum(sure, 1), right.astype(bool))

    def with_classes(self, predicted: Sequence[str], actual: Sequence[str]) -> Self:
        """With each row's predicted and true class, for a table of classes."""
        names, indices = np.unique(np.array([predicted, actual], str), return_inverse=True)
        return replace(self, classes=tuple(names.tolist()), pairs=indices.reshape(2, -1).T)

    def __len__(self) -> int:
        return len(self.correct)

    def __getitem__(self, rows: Any) -> Self:
        pairs = None if self.pairs is None else self.pairs[rows]
        return type(self)(self.confidence[rows], self.correct[rows], self.classes, pairs)


def checked_scores(scores: Any) -> Scores:
    """Refuse a bare array, whose kind would have to be guessed."""
    if not isinstance(scores, Scores):
        raise InputError(
            f"Expected Scores, not {type(scores).__name__}. "
            "Make them with Scores.from_logits or Scores.from_probabilities."
        )
    return scores


def checked_labels(scores: Scores, labels: Any) -> np.ndarray:
    """`encode_labels`, for arguments that come straight from a user."""
    if not len(checked_scores(scores)) or labels is None:
        raise InputError("The labels are missing." if len(scores) else "The scores have no rows.")
    return scores.encode_labels(labels)


def correctness(scores: Scores | Outcomes, labels: Any) -> np.ndarray:
    """(N,) whether each prediction is right."""
    if isinstance(scores, Outcomes):
        return scores.correct
    return np.asarray(checked_labels(scores, labels)) == scores.predictions


def outcomes(scores: Scores | Outcomes, labels: Any) -> Outcomes:
    """The top-1 view of labelled scores."""
    correct = correctness(scores, labels)
    return Outcomes(scores.confidence, correct)
