"""The default head's side of the `Head` protocol."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from surefoot._utils.chunks import row_slices, sampled_rows
from surefoot._utils.part import Part
from surefoot._utils.rows import row_dots, sigmoid
from surefoot.adapt.default import storage
from surefoot.adapt.default.accuracy import estimate_accuracy
from surefoot.adapt.default.confidence import chance_log_odds, probabilities, shift_range
from surefoot.adapt.default.fitting import fit_task
from surefoot.adapt.default.names import names_of
from surefoot.adapt.default.pool import MAX_POOL
from surefoot.adapt.default.space import SAME_IMAGE, SHARES, fingerprints, nearest
from surefoot.adapt.task import Task, Views
from surefoot.estimate import Estimate
from surefoot.scores import Scores

ROWS_AT_ONCE = 512


class DefaultHead:
    """Learns from class names, examples and the unlabelled pool, in whatever mix there is.

    Attributes:
        views: Once fitted, only those that the task had.
        held_out_: Each example's scores from a fit that did not have its label, nor those of its
            group. Even scores for one that its class cannot spare, and None if none can be spared
            or if the head was loaded.
    """

    views: tuple[str, ...] = tuple(SHARES)
    held_out_: Scores | None = None

    def fit(self, task: Task) -> Self:
        self.views = tuple(view for view in SHARES if view in task.examples)
        sample = sampled_rows(len(task.pool[self.views[0]]), MAX_POOL)
        self._task = replace(
            task,
            examples={view: task.examples[view] for view in self.views},
            pool={view: task.pool[view][sample] for view in self.views},
        )
        self._fitted, held_out = fit_task(self._task)
        self.held_out_ = None if held_out is None else _scores(held_out, task.classes)
        return self

    def predict(self, views: Views) -> Scores:
        result = np.empty((len(views[self.views[0]]), len(self._task.classes)), np.float32)
        for run in row_slices(len(result), 1, ROWS_AT_ONCE):
            logits, log_odds, _, _ = self._read(views, run)
            result[run] = probabilities(logits, sigmoid(log_odds + self._fitted.shift))
        return _scores(result, self._task.classes)

    def accuracy(self, scores: Scores, views: Views) -> Estimate:
        runs = (self._read(views, run)[2:] for run in row_slices(len(scores), 1, ROWS_AT_ONCE))
        log_doubt, prints = map(np.concatenate, zip(*runs, strict=True))
        shots = np.bincount(self._task.labels, minlength=scores.n_classes)
        evidence = self._fitted.log_likelihood
        # Held-out examples cannot narrow the doubt about classes that have only a name.
        named = np.mean(shots[scores.predictions] == 0)
        checked, unchecked = shift_range(log_doubt, evidence), shift_range(log_doubt, 0 * evidence)
        drift = self._fitted.familiar.drift(prints, scores.predictions)
        return estimate_accuracy(scores, checked + named * (unchecked - checked), drift, shots)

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
        return type(self)().fit(changed)

    def to_part(self) -> Part:
        return storage.to_part(self._task, self._fitted)

    @classmethod
    def from_part(cls, part: Part) -> Self:
        head = cls()
        head._task, head._fitted = storage.from_part(part)
        head.views = tuple(head._task.examples)
        return head

    def _read(self, views: Views, run: slice) -> tuple[np.ndarray, ...]:
        """Logits, the log-odds of being right, the log of the doubt, and fingerprints."""
        fitted, classes = self._fitted, len(self._task.classes)
        views = {view: views[view][run] for view in self.views}
        joined, remoteness = fitted.space.join(views)
        mapped, prints = fitted.linear(joined), fingerprints(joined)
        if len(fitted.prints):
            match, distance = nearest(prints, fitted.prints)
            sameness = (2 - distance / SAME_IMAGE).clip(0, 1)
            mapped[:, :classes] -= sameness[:, None] * fitted.own_votes[match]
        names = fitted.name_trust * names_of(self._task, views)
        names, sides = fitted.sides(joined, row_dots(joined, joined), names)
        logits, signs = fitted.readout(mapped, names, sides, remoteness)
        return logits, *chance_log_odds(signs, fitted.judge, classes), prints


def _scores(chances: np.ndarray, classes: Sequence[str]) -> Scores:
    return Scores.from_logits(np.log(chances), classes)
