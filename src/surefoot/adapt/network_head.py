"""The head of a model from `surefoot train`, whose network has already worked out the logits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from surefoot import estimate
from surefoot._utils.part import Part
from surefoot.adapt.task import Views
from surefoot.errors import InputError
from surefoot.scores import Scores

LOGITS_VIEW = "logits"


@dataclass(frozen=True)
class NetworkHead:
    """Names the network's logits, and estimates their accuracy.

    Attributes:
        reference: The network's scores on its validation images.
        labels: The true columns of those.
    """

    views: ClassVar[tuple[str, ...]] = (LOGITS_VIEW,)
    held_out_: ClassVar[None] = None

    reference: Scores
    labels: np.ndarray

    def predict(self, views: Views) -> Scores:
        return Scores.from_logits(views[LOGITS_VIEW], self.reference.classes)

    def accuracy(self, scores: Scores, views: Views) -> estimate.Estimate:
        names = np.array(self.reference.classes)[self.labels]  # a name may look like a number
        return estimate.accuracy(scores, self.reference, names)

    def with_classes(self, classes: Sequence[str], text: np.ndarray) -> Self:
        raise InputError("A trained network's classes are fixed.")

    def to_part(self) -> Part:
        arrays = {"logits": self.reference.logits, "labels": self.labels}
        return Part("network", {"classes": list(self.reference.classes)}, arrays)

    @classmethod
    def from_part(cls, part: Part) -> Self:
        reference = Scores.from_logits(part.arrays["logits"], part.settings["classes"])
        return cls(reference, part.arrays["labels"])
