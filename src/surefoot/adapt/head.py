"""What every head offers."""

from collections.abc import Sequence
from typing import Protocol, Self

import numpy as np

from surefoot._utils.part import Part
from surefoot.adapt.task import Task, Views
from surefoot.estimate import Estimate
from surefoot.scores import Scores


class Head(Protocol):
    """A fitted classifier on cached features: a fixed function, in NumPy."""

    @property
    def views(self) -> tuple[str, ...]:
        """The views that it reads."""

    @property
    def held_out_(self) -> Scores | None:
        """Each example's scores from a fit without it, if there are any. Even ones say nothing."""

    def predict(self, views: Views) -> Scores:
        """Score images against the named classes. A row never depends on the other rows."""

    def accuracy(self, scores: Scores, views: Views) -> Estimate:
        """The accuracy of `scores = predict(views)`, with a 90% interval, without labels."""

    def with_classes(self, classes: Sequence[str], text: np.ndarray) -> Self:
        """A new head for `classes`, whose unit text embeddings are the rows of `text`.

        Names that it already has keep their examples. The others are known by name alone.
        """

    def to_part(self) -> Part:
        """The stored form, whose `kind` is the head's `--method` name."""


class FewShotHead(Head, Protocol):
    """A head that needs nothing but a task to be fitted, and nothing but its part to be rebuilt."""

    def fit(self, task: Task) -> Self:
        """Learn from the task's names, examples and pool."""

    @classmethod
    def from_part(cls, part: Part) -> Self:
        """Rebuild what `to_part` stored."""
