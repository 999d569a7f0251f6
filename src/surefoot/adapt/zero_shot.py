"""The checkpoint's plain answer, on which the baseline heads build."""

import copy
from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np

from surefoot import estimate
from surefoot._utils.part import Part
from surefoot._utils.rows import unit
from surefoot.adapt.task import Task, Views
from surefoot.scores import Scores


def zero_shot_logits(views: Views, text: np.ndarray, logit_scale: float) -> np.ndarray:
    """Scaled cosines between images and class names, of shape (images, classes)."""
    return unit(views["embedding"]) @ (np.float32(logit_scale) * text.astype(np.float32)).T


class ZeroShot:
    """Classify by name alone. Examples change no answer, but they inform the accuracy estimate.

    Attributes:
        reference_: Scores of examples that the head had not learned from, with their labels.
            None if there are none, or if a class has no example to speak for it.
    """

    name: ClassVar[str] = "zero-shot"
    views: tuple[str, ...] = ("embedding",)

    def fit(self, task: Task) -> Self:
        self.classes_ = tuple(task.classes)
        self.text_ = task.text
        self.logit_scale_ = float(task.logit_scale)
        self.prior_ = task.prior
        self.reference_: tuple[Scores, np.ndarray] | None = None
        held_out = self._fit_examples(task)
        if held_out is not None and len(np.unique(task.labels)) == len(task.classes):
            logits, labels = held_out
            self.reference_ = Scores.from_logits(logits, self.classes_), labels
        return self

    def _fit_examples(self, task: Task) -> tuple[np.ndarray, np.ndarray] | None:
        """Learn from the examples. Returns the logits and labels of those that were held out."""
        return (self._predict_logits(task.examples), task.labels) if len(task.labels) else None

    def _predict_logits(self, views: Views) -> np.ndarray:
        return zero_shot_logits(views, self.text_, self.logit_scale_)

    def predict(self, views: Views) -> Scores:
        return Scores.from_logits(self._predict_logits(views), self.classes_)

    def accuracy(self, scores: Scores, views: Views) -> estimate.Estimate:
        reference, labels = self.reference_ or (None, None)
        return estimate.accuracy(
            scores, reference=reference, reference_labels=labels, prior=self.prior_
        )

    def with_classes(self, classes: Sequence[str], text: np.ndarray) -> Self:
        head = copy.copy(self)
        head.classes_, head.text_ = tuple(classes), text
        head.prior_ = head.reference_ = None
        if not set(classes) <= set(self.classes_):
            return head
        kept = np.array([self.classes_.index(name) for name in classes])
        if self.prior_ is not None and self.prior_[kept].sum() > 0:
            head.prior_ = self.prior_[kept] / self.prior_[kept].sum()
        if self.reference_ is not None:
            scores, labels = self.reference_
            rows, new_labels = np.nonzero(labels[:, None] == kept)
            if len(rows):
                logits = scores.logits[np.ix_(rows, kept)]
                head.reference_ = Scores.from_logits(logits, head.classes_), new_labels
        return head

    def to_part(self) -> Part:
        arrays = {"text": self.text_}
        if self.prior_ is not None:
            arrays["prior"] = self.prior_
        if self.reference_ is not None:
            scores, labels = self.reference_
            arrays |= {"reference": scores.logits, "reference_labels": labels}
        settings = {"classes": list(self.classes_), "logit_scale": self.logit_scale_}
        return Part(self.name, settings, arrays)

    @classmethod
    def from_part(cls, part: Part) -> Self:
        head = cls()
        head.classes_ = tuple(part.settings["classes"])
        head.logit_scale_ = part.settings["logit_scale"]
        head.text_ = part.arrays["text"]
        head.prior_ = part.arrays.get("prior")
        head.reference_ = None
        if "reference" in part.arrays:
            scores = Scores.from_logits(part.arrays["reference"], head.classes_)
            head.reference_ = scores, part.arrays["reference_labels"]
        return head
