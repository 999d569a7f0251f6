"""The protocol of the estimators, and what they share: the reference, its temperature, a prior."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from surefoot._utils.priors import PriorLike, parse_prior
from surefoot.calibrate import Temperature
from surefoot.errors import InputError
from surefoot.estimate.chances import chances_at
from surefoot.estimate.line import ProbitLine
from surefoot.estimate.outlook import Outlook
from surefoot.estimate.result import UNCHECKED, Estimate, Evidence
from surefoot.scores import Scores


@dataclass(frozen=True)
class Reference:
    """Labelled scores that the classifier was not trained on. Labels are column indices."""

    scores: Scores
    labels: np.ndarray

    @property
    def correct(self) -> np.ndarray:
        return self.scores.predictions == self.labels

    @property
    def shares(self) -> np.ndarray:
        return class_shares(self.labels, self.scores.n_classes)


class Estimator(ABC):
    """A number that rises with a classifier's accuracy, worked out from its scores alone.

    A member writes `_score`, and `_fit` if it learns from the reference.

    Attributes:
        prior: The true class shares of the rows to be scored, if known.
        calibrated: Whether the scores are known to be calibrated already.
        is_accuracy: False for a ranking score, which orders test sets but is no accuracy.
        needs_reference: Whether `fit` must be given labelled scores.
        calibrates: Whether scores are first divided by the reference's temperature.
    """

    name: ClassVar[str]
    is_accuracy: ClassVar[bool] = True
    needs_reference: ClassVar[bool] = False
    calibrates: ClassVar[bool] = True

    reference_: Reference | None = None
    calibrator_: Temperature | None = None
    line_: ProbitLine | None = None

    def __init__(self, *, prior: PriorLike | None = None, calibrated: bool = False) -> None:
        self.prior = prior
        self.calibrated = calibrated

    def fit(self, reference: Scores | None = None, labels: Any = None) -> Self:
        """Learn from labelled scores, if there are any."""
        if (reference is None) != (labels is None):
            raise InputError("A reference needs both its scores and its labels.")
        self.reference_ = self.calibrator_ = self.line_ = None
        if reference is not None:
            indices = checked(reference).encode_labels(labels)
            if self.calibrates and not self.calibrated:
                self.calibrator_ = Temperature().fit(reference, indices)
                reference = self.calibrator_.transform(reference)
            self.reference_ = Reference(reference, np.asarray(indices))
            self._fit(self.reference_)
        return self

    def fit_line(self, shifted: Iterable[tuple[Scores, Any]]) -> Self:
        """Learn which accuracy goes with which score, from (scores, labels) of shifted sets."""
        if self.is_accuracy:
            raise InputError(f"Only a ranking score needs shifted sets, and {self.name} is none.")
        values, accuracies = [], []
        for scores, labels in shifted:
            values.append(self.as_fraction(self.score(scores)))
            accuracies.append(float(np.mean(scores.predictions == scores.encode_labels(labels))))
        self.line_ = ProbitLine.fit(values, accuracies)
        return self

    def as_fraction(self, score: float) -> float:
        """`score` on a scale from 0 to 1, as the probit needs."""
        return score

    def score(self, scores: Scores) -> float:
        """The method's number for these rows: an accuracy only if `is_accuracy`."""
        return float(self._score(*self._prepared(scores)))

    def estimate(self, scores: Scores) -> Estimate:
        """The accuracy. Except for `auto`, the interval allows for sampling and not for shift."""
        if self.line_ is not None:
            return self.line_.estimate(self.as_fraction(self.score(scores)))
        if not self.is_accuracy:
            raise InputError(
                f"{self.name} is a ranking score, not an accuracy. Use estimate.create(...).score, "
                "or map it to an accuracy with fit_line."
            )
        result = Estimate.of_proportion(self.score(scores), self._trials(len(scores)))
        if self.checked:
            return result
        return replace(result, evidence=Evidence(cause="unchecked", reason=UNCHECKED))

    def outlook(self, scores: Scores) -> Outlook:
        """`estimate`, with what it implies for each row and each class."""
        accuracy, (prepared, _) = self.estimate(scores), self._prepared(scores)
        return Outlook(prepared, accuracy, chances_at(self._chances(prepared), accuracy.value))

    @property
    def checked(self) -> bool:
        """Whether any labels stand behind the confidence of the scores."""
        return self.reference_ is not None or self.calibrated

    def _chances(self, scores: Scores) -> np.ndarray:
        return scores.confidence

    def _trials(self, rows: int) -> float:
        """The size of one sample that is as noisy as these rows and the reference together."""
        return 1 / (1 / rows + (1 / len(self.reference_.labels) if self.reference_ else 0))

    def _prepared(self, scores: Scores) -> tuple[Scores, np.ndarray]:
        """Calibrated scores in the reference's column order, and the expected class shares."""
        count = checked(scores).n_classes
        if self.reference_ is None and self.needs_reference:
            raise InputError(f"The method {self.name} needs a labelled reference.")
        shares = self.reference_.shares if self.reference_ else np.full(count, 1 / count)
        if self.prior is not None:
            shares = parse_prior(self.prior, scores.classes)
        if self.reference_ is not None:
            known = self.reference_.scores
            order = scores.column_order(known.classes if known.named else None, known.n_classes)
            if self.calibrator_ is not None:
                scores = self.calibrator_.transform(scores)
            if order is not None:
                scores = scores.reordered(order)
                shares = shares if self.prior is None else shares[order]
            if known.named and not scores.named:
                scores = replace(scores, classes=known.classes, named=True)
        return scores, shares

    def _fit(self, reference: Reference) -> None:  # noqa: B027 (most members learn nothing)
        """Set the fitted attributes."""

    @abstractmethod
    def _score(self, scores: Scores, shares: np.ndarray) -> float:
        """The number for prepared scores, whose classes are expected in these `shares`."""


def checked(scores: Scores) -> Scores:
    """`scores`, if they are Scores with at least one row."""
    if not isinstance(scores, Scores):
        raise InputError("Wrap the array in Scores.from_logits or Scores.from_probabilities.")
    if not len(scores):
        raise InputError("The scores have no rows.")
    return scores


def class_shares(columns: np.ndarray, n_classes: int) -> np.ndarray:
    """(C,) the share of `columns` that each class has."""
    return np.bincount(columns, minlength=n_classes) / len(columns)
