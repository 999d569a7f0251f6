"""The default head's side of the `Head` protocol."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from surefoot._utils.chunks import row_slices, sampled_rows
from surefoot._utils.part import Part
from surefoot._utils.rows import sigmoid
from surefoot.adapt.accuracy import Grounds, estimate_accuracy
from surefoot.adapt.default import storage
from surefoot.adapt.default.confidence import chance_log_odds, probabilities, shift_spread
from surefoot.adapt.default.drift import drift
from surefoot.adapt.default.fitting import fit_task, name_logits
from surefoot.adapt.default.weights import Weights, shipped
from surefoot.adapt.space import VIEW_WEIGHTS
from surefoot.adapt.task import Task, Views
from surefoot.estimate import Estimate
from surefoot.scores import Scores

MAX_POOL = 6000  # more adds time, and size to the stored model
ROWS_AT_ONCE = 512
MIN_ADDED_SHARE = 0.25  # of an even one


class DefaultHead:
    """Learns from class names, examples and the unlabelled pool, in whatever mix there is.

    Args:
        weights: In place of the shipped ones.

    Attributes:
        views: Once fitted, only those that the task had.
        held_out_: Each example's scores from a fit that did not have its label, nor those of its
            group. Even scores for one that its class cannot spare, and None if none can be spared
            or if the head was loaded.
    """

    views: tuple[str, ...] = tuple(VIEW_WEIGHTS)
    held_out_: Scores | None = None

    def __init__(self, *, weights: Weights | None = None) -> None:
        self._weights = weights

    def fit(self, task: Task) -> Self:
        self.views = tuple(view for view in VIEW_WEIGHTS if view in task.examples)
        sample = sampled_rows(len(task.pool[self.views[0]]), MAX_POOL)
        self._task = replace(
            task,
            examples={view: task.examples[view] for view in self.views},
            pool={view: task.pool[view][sample] for view in self.views},
        )
        self._fitted, held_out = fit_task(self._task, self._weights or shipped())
        self.held_out_ = None if held_out is None else _scores(held_out, task.classes)
        return self

    @property
    def example_points(self) -> np.ndarray:
        """The examples, as `project` gives them."""
        return self._fitted.readout.examples.gate.examples

    def project(self, views: Views) -> np.ndarray:
        """The images as points of the head's `Space`."""
        return self._fitted.space.project(views)

    def predict(self, views: Views) -> Scores:
        fitted, classes = self._fitted, self._task.classes
        result = np.empty((len(views[self.views[0]]), len(classes)), np.float32)
        for run in row_slices(len(result), 1, ROWS_AT_ONCE):
            _, logits, answers = self._read(views, run)
            log_odds = chance_log_odds(answers, fitted.weights.chance, len(classes))
            result[run] = probabilities(logits, sigmoid(log_odds + fitted.shift))
        return _scores(result, classes)

    def accuracy(self, scores: Scores, views: Views) -> Estimate:
        runs = (self._read(views, run)[::2] for run in row_slices(len(scores), 1, ROWS_AT_ONCE))
        points, answers = map(np.concatenate, zip(*runs, strict=True))
        fitted = self._fitted
        grounds = Grounds(
            fitted.validation,
            examples=self.example_points,
            shots=np.bincount(self._task.labels, minlength=scores.n_classes),
            spread=shift_spread(answers, fitted.weights.spread),
            drift=drift(points, scores.predictions, fitted.readout.points, fitted.labels),
        )
        return estimate_accuracy(scores, points, grounds, shift=-fitted.shift)

    def with_classes(self, classes: Sequence[str], text: np.ndarray) -> Self:
        task, places = self._task, {name: index for index, name in enumerate(classes)}
        column = np.array([places.get(name, -1) for name in task.classes])
        shown = column[task.labels] >= 0
        # Images of a dropped class would be forced into the others, and teach them wrongly.
        pooled = np.ones(len(task.pool[self.views[0]]), bool)
        if pooled.any():
            pooled = column[self.predict(task.pool).predictions] >= 0
        prior = None
        if task.prior is not None and set(classes) <= set(task.classes):
            shares = task.prior[[task.classes.index(name) for name in classes]]
            prior = shares / shares.sum() if shares.any() else None
        examples = {view: rows[shown] for view, rows in task.examples.items()}
        pool = {view: rows[pooled] for view, rows in task.pool.items()}
        labels, groups = column[task.labels][shown], task.groups[shown]
        changed = Task(
            tuple(classes), examples, labels, groups, pool, text, task.logit_scale, prior
        )
        head = type(self)(weights=self._weights).fit(changed)
        # A class that the old pool lacks would be judged absent, yet it was added to be found.
        sizes = np.bincount(head._fitted.labels[len(labels) :], minlength=len(classes))
        added = np.isin(classes, task.classes, invert=True)
        if (sizes[added] < MIN_ADDED_SHARE * sizes.mean()).any():
            head.fit(replace(changed, pool={view: rows[:0] for view, rows in pool.items()}))
        return head

    def to_part(self) -> Part:
        return storage.to_part(self._task, self._fitted)

    @classmethod
    def from_part(cls, part: Part) -> Self:
        head, task, fitted = cls(), storage.task_of(part), storage.fitted_of(part)
        if fitted is None:
            return head.fit(task)
        head._task, head._fitted, head.views = task, fitted, tuple(task.examples)
        return head

    def _read(self, views: Views, run: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Some images' points, their logits, and what `describe_answers` says of them."""
        views = {view: views[view][run] for view in self.views}
        points = self.project(views)
        return points, *self._fitted.readout(points, name_logits(self._task, views))


def _scores(chances: np.ndarray, classes: Sequence[str]) -> Scores:
    return Scores.from_logits(np.log(chances), classes)
