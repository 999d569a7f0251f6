"""The checkpoint's plain answer."""

from typing import Self

import numpy as np

from surefoot._utils.part import Part
from surefoot.adapt.embedding_head import EmbeddingHead, HeldOut
from surefoot.adapt.task import Task, Views, zero_shot_logits
from surefoot.scores import Scores


class ZeroShot(EmbeddingHead):
    """Classify by name alone. Examples change no answer, but they check the accuracy estimate."""

    name = "zero-shot"

    def _fit_examples(self, task: Task) -> HeldOut | None:
        rows = np.arange(len(task.labels))
        return (self.predict(task.examples).logits, rows) if len(rows) else None

    def predict(self, views: Views) -> Scores:
        logits = zero_shot_logits(views, self.text_, self.logit_scale_)
        return Scores.from_logits(logits, self.classes_)

    @classmethod
    def from_part(cls, part: Part) -> Self:
        return cls()._restore(part)
