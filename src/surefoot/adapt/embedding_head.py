"""What the published heads share: the class names' embeddings, and an estimate of accuracy."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np

from surefoot._utils.chunks import sampled_rows
from surefoot._utils.part import Part
from surefoot.adapt.accuracy import Grounds, estimate_accuracy, log_odds_of
from surefoot.adapt.neighbours import independence
from surefoot.adapt.space import Space
from surefoot.adapt.task import Task, Views, spread_over_classes
from surefoot.adapt.validation import MAX_COMPARED, Validation, matched_groups, proximity_across
from surefoot.estimate import Estimate
from surefoot.scores import Scores

# Until examples check them, these heads' log-odds are often off by this much, and at times by more.
SPREAD = 1.4
WIDTH = 256  # of the space in which distances are matched
UNKNOWN_PROXIMITY = 0.15  # format 1 kept no distances, so its examples count for under half

# The logits of some examples from fits that lacked them, and those examples' rows in the task.
HeldOut = tuple[np.ndarray, np.ndarray]


class EmbeddingHead(ABC):
    """A head on a vision-language embedding. A subclass gives `_fit_examples` and its logits.

    Attributes:
        validation_: How the held-out examples fared.
        examples_kept_: The embeddings of some examples, to tell how far later images lie from them.
        shots_: How many examples each class has.
    """

    name: ClassVar[str]
    views: tuple[str, ...] = ("embedding",)
    held_out_: Scores | None = None

    def fit(self, task: Task) -> Self:
        self.classes_, self.text_ = tuple(task.classes), task.text
        self.logit_scale_ = float(task.logit_scale)
        self.shots_ = np.bincount(task.labels, minlength=len(task.classes))
        kept = spread_over_classes(task.labels)[:MAX_COMPARED]
        self.examples_kept_ = task.examples["embedding"][kept].astype(np.float16)
        examples, pool = _points(task.examples["embedding"], task.pool["embedding"])
        groups = matched_groups(examples, task.labels, task.groups, pool)
        self.validation_ = Validation.none()
        if held_out := self._fit_examples(replace(task, groups=groups)):
            logits, rows = held_out
            proximity = proximity_across(examples, groups)
            worth = independence(groups)[rows]
            self.validation_ = _validation(logits, task.labels[rows], worth, proximity)
        return self

    @abstractmethod
    def _fit_examples(self, task: Task) -> HeldOut | None:
        """Learn from the examples."""

    @abstractmethod
    def predict(self, views: Views) -> Scores:
        """As in `Head`."""

    def accuracy(self, scores: Scores, views: Views) -> Estimate:
        examples, points = _points(self.examples_kept_, views["embedding"])
        mix = self.validation_.mix_deviation()
        grounds = Grounds(self.validation_, examples, self.shots_, SPREAD, mix_deviation=mix)
        return estimate_accuracy(scores, points, grounds)

    def with_classes(self, classes: Sequence[str], text: np.ndarray) -> Self:
        head, shots = copy.copy(self), dict(zip(self.classes_, self.shots_, strict=True))
        head.classes_, head.text_ = tuple(classes), text
        head.shots_ = np.array([shots.get(name, 0) for name in classes])
        column = {name: index for index, name in enumerate(classes)}
        head.validation_ = self.validation_.relabelled([column.get(c, -1) for c in self.classes_])
        return head

    def to_part(self) -> Part:
        settings = {"classes": list(self.classes_), "logit_scale": self.logit_scale_}
        arrays = {"text": self.text_, "shots": self.shots_, "examples_kept": self.examples_kept_}
        return Part(self.name, settings, arrays, {"validation": self.validation_.to_part()})

    def _restore(self, part: Part) -> Self:
        """Take on what `to_part` stored."""
        arrays = part.arrays
        self.classes_, self.text_ = tuple(part.settings["classes"]), arrays["text"]
        self.logit_scale_ = part.settings["logit_scale"]
        if "validation" in part.parts:
            self.validation_ = Validation.from_part(part.parts["validation"])
            self.shots_, self.examples_kept_ = arrays["shots"], arrays["examples_kept"]
            return self
        # Format 1 kept the held-out logits, if there were any.
        self.validation_, self.examples_kept_ = Validation.none(), self.text_[:0]
        if "reference" in arrays:
            logits, labels = arrays["reference"], arrays["reference_labels"]
            self.validation_ = _validation(logits, labels, np.ones(len(labels)), UNKNOWN_PROXIMITY)
        self.shots_ = np.bincount(self.validation_.labels, minlength=len(self.classes_))
        return self


def _points(examples: np.ndarray, images: np.ndarray) -> list[np.ndarray]:
    """The examples and a sample of the images, in the space of both."""
    views = {"embedding": np.vstack([examples, images[sampled_rows(len(images), MAX_COMPARED)]])}
    return np.split(Space.fit(views, WIDTH).project(views), [len(examples)])


def _validation(
    logits: np.ndarray, labels: np.ndarray, worth: np.ndarray, proximity: float
) -> Validation:
    scores = Scores.from_logits(logits)
    right = scores.predictions == labels
    return Validation(log_odds_of(scores.confidence), right, labels, worth, proximity)
