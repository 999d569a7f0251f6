"""Kernel ridge regression on each view, mixed with the zero-shot logits."""

from dataclasses import replace
from typing import Self

import numpy as np

from surefoot import estimate
from surefoot.adapt.task import Task, Views
from surefoot.part import Part
from surefoot.scores import Scores

PENALTY = 0.03
POOL_SAMPLE = 2000


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)


class DefaultHead:
    """Fuses the class names with the examples in every view."""

    views: tuple[str, ...] = ("embedding", "early", "middle", "late", "ssl")
    held_out_: Scores | None

    def fit(self, task: Task) -> Self:
        step = max(1, len(task.pool["embedding"]) // POOL_SAMPLE)
        self._task = task = replace(task, pool={v: task.pool[v][::step] for v in self.views})
        seen = {v: np.concatenate([task.examples[v], task.pool[v]]) for v in self.views}
        self._centres = {v: x.sum(0) / max(len(x), 1) for v, x in seen.items()}
        self._weights = np.array([1.0] + [4.0] * len(self.views))
        self.held_out_ = None
        targets = np.eye(len(task.classes))[task.labels] - 1 / len(task.classes)
        self._duals, held_out = {}, [self._zero_shot(task.examples)]
        for view in self.views:
            kernel = self._kernel(task.examples, view)
            inverse = np.linalg.inv(kernel + PENALTY * np.eye(len(kernel)))
            self._duals[view] = inverse @ targets
            held_out.append(targets - self._duals[view] / np.diag(inverse)[:, None])
        if len(task.labels):
            stack = np.array(held_out)
            if np.bincount(task.labels).max() > 1:
                self._weights = self._mix(stack, task.labels)
            self.held_out_ = Scores.from_logits(np.tensordot(self._weights, stack, 1), task.classes)
        return self

    def predict(self, views: Views) -> Scores:
        parts = [self._kernel(views, v) @ self._duals[v] for v in self.views]
        logits = np.tensordot(self._weights, np.array([self._zero_shot(views), *parts]), 1)
        return Scores.from_logits(logits, self._task.classes)

    def accuracy(self, scores: Scores, views: Views) -> "estimate.Estimate":
        return estimate.accuracy(scores)

    def with_classes(self, classes: tuple[str, ...], text: np.ndarray) -> Self:
        task = self._task
        index = np.array([classes.index(c) if c in classes else -1 for c in task.classes])
        kept = index[task.labels] >= 0
        examples = {v: task.examples[v][kept] for v in self.views}
        labels, groups = index[task.labels][kept], task.groups[kept]
        return type(self)().fit(
            Task(tuple(classes), examples, labels, groups, task.pool, text, task.logit_scale)
        )

    def to_part(self) -> Part:
        task = self._task
        arrays = {"labels": task.labels, "groups": task.groups, "text": task.text}
        arrays |= {f"examples.{v}": task.examples[v] for v in self.views}
        arrays |= {f"pool.{v}": task.pool[v] for v in self.views}
        settings = {"classes": list(task.classes), "logit_scale": float(task.logit_scale)}
        return Part("auto", settings, arrays)

    @classmethod
    def from_part(cls, part: Part) -> Self:
        arrays, settings = part.arrays, part.settings
        task = Task(
            tuple(settings["classes"]),
            {v: arrays[f"examples.{v}"] for v in cls.views},
            arrays["labels"],
            arrays["groups"],
            {v: arrays[f"pool.{v}"] for v in cls.views},
            arrays["text"],
            settings["logit_scale"],
        )
        return cls().fit(task)

    def _zero_shot(self, views: Views) -> np.ndarray:
        return self._task.logit_scale * _unit(views["embedding"]) @ self._task.text.T

    def _kernel(self, views: Views, view: str) -> np.ndarray:
        rows, examples = (
            _unit(x[view] - self._centres[view]) for x in (views, self._task.examples)
        )
        return np.exp(rows.astype(np.float64) @ examples.T - 1)

    def _mix(self, stack: np.ndarray, labels: np.ndarray) -> np.ndarray:
        from scipy.optimize import minimize
        from scipy.special import log_softmax

        def loss(weights: np.ndarray) -> float:
            log_p = log_softmax(np.tensordot(weights, stack, 1), axis=1)
            pull = np.sum((weights / self._weights - 1) ** 2)
            return float(pull - log_p[np.arange(len(labels)), labels].sum())

        return minimize(loss, self._weights, bounds=[(0, None)] * len(stack)).x
